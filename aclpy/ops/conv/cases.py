"""Cases of the three kinds of convolution. Between them they use every activation."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from aclpy.core.info import DataType, TensorInfo
from aclpy.core.quantization import QuantizationInfo
from aclpy.ops.case import F16, F32, NCDHW, NCHW, NDHWC, NHWC, QS8, QS16, QU8, ZERO_POINTS, Case, image, rescaled
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.activation import ActivationFunction as F
from aclpy.ops.common.images import sizes_of
from aclpy.ops.common.window import Rounding, Sides
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.deconvolution import Deconvolution
from aclpy.ops.conv.depthwise import DepthwiseConvolution as Depthwise
from aclpy.ops.conv.integer import IntegerConvolution

_WEIGHT_SCALE = 0.002
_PAD_1 = ((1, 1), (1, 1))
_UNEVEN = ((1, 0), (1, 2))
_UNEVEN_3D = ((0, 1), *_UNEVEN)
_DENSE_3D = (1, 1, 1)


def layer(
    feature: str,
    operator: Convolution | Deconvolution | Depthwise,
    source: TensorInfo,
    outputs: int,
    kernel: Sides,
    activation: Activation = Activation(),
    has_bias: bool = True,
    per_channel: bool = False,
    has_residual: bool = False,
) -> Case:
    kind, channels = source.data_type, sizes_of(source).c
    groups = channels if isinstance(operator, Depthwise) else operator.groups
    sizes = {"O": outputs, "I": channels, **dict(zip("DHW"[-len(kernel) :], kernel, strict=True))}
    sizes["O" if operator.weight_order.startswith("IO") else "I"] //= groups
    shape = tuple(sizes[axis] for axis in operator.weight_order)
    weights = TensorInfo(shape, kind)
    if kind.is_quantized:
        if per_channel:
            scales = QuantizationInfo(_WEIGHT_SCALE * np.linspace(0.5, 1.5, outputs))
            weights = TensorInfo(shape, DataType.QSYMM8_PER_CHANNEL, scales)
        else:
            weights = TensorInfo(shape, kind, QuantizationInfo(_WEIGHT_SCALE, ZERO_POINTS[kind] + 9))
        phases = math.prod(operator.stride) if isinstance(operator, Deconvolution) else 1
        products = channels // groups * max(math.prod(kernel) / phases, 1)
        # Random sums then fill the output's range, and only a few saturate.
        largest_weight = 2 ** (8 * weights.data_type.dtype.itemsize - 1)
        ratio = _WEIGHT_SCALE * largest_weight * math.sqrt(products) * 0.77
        operator = replace(operator, output_quantization=rescaled(kind, ratio))
    bias = TensorInfo((outputs,), DataType.S32 if kind.is_quantized else kind) if has_bias else None
    residual = operator.infer([source, weights, bias]) if has_residual else ()
    return Case.of(feature, replace(operator, activation=activation), source, weights, bias, *residual)


def _slopes(count: int) -> tuple[float, ...]:
    return tuple(np.linspace(-0.5, 1.5, count).tolist())


# fmt: off
CONVOLUTION = (
    layer("ragged", Convolution((2, 3), _UNEVEN), image((2, 11, 7, 13), F32, NHWC), 19, (3, 4)),
    layer("ragged", Convolution((1, 2), _UNEVEN, (2, 1)), image((2, 11, 7, 19), F32, NCHW), 13, (2, 3)),
    layer("first", Convolution((2, 2), _UNEVEN, weight_order="OHWI"), image((1, 3, 13, 17), QU8, NHWC), 7, (3, 3)),
    layer("first", Convolution((2, 1), _PAD_1), image((2, 3, 7, 11), QU8, NCHW), 13, (2, 3), per_channel=True),
    layer("dilated_groups", Convolution((1, 1), _UNEVEN, (2, 3), Rounding.CEIL, 3), image((1, 15, 7, 11), F32, NHWC),
          57, (3, 2), has_bias=False),
    layer("fused", Convolution((1, 1), _PAD_1, slopes=_slopes(20), gain=1.5, shift=-0.25),
          image((1, 8, 5, 7), F32, NHWC), 20, (3, 3), Activation(F.HARD_SWISH), has_residual=True),
    layer("winograd", Convolution((1, 1), _UNEVEN), image((2, 19, 6, 8), F32, NHWC), 13, (3, 3)),
    layer("winograd", Convolution((1, 1), _UNEVEN), image((2, 22, 6, 8), QU8, NHWC), 13, (3, 3)),
    layer("pointwise", Convolution(slopes=_slopes(43)), image((2, 13, 5, 7), F32, NHWC), 43, (1, 1), has_residual=True),
    layer("pointwise", Convolution(), image((1, 37, 5, 13), QS8, NHWC), 29, (1, 1), Activation(F.RELU)),
    layer("pointwise", Convolution(), image((1, 19, 7, 11), F16, NHWC), 5, (1, 1)),
    layer("few_pixels", Convolution((1, 1), _PAD_1), image((1, 76, 3, 5), F32, NHWC), 12, (3, 3), has_residual=True),
    layer("one_row", Convolution(), image((1, 211, 1, 1), F32, NHWC), 157, (1, 1)),
    layer("quads", Convolution((2, 1), _UNEVEN, groups=2), image((2, 46, 7, 11), QS8, NHWC), 46, (3, 3),
          per_channel=True),
    layer("one_pixel", Convolution(), image((2, 208, 1, 1), QS8, NHWC), 23, (1, 1), per_channel=True),
    layer("two_pixels", Convolution(), image((1, 150, 2, 3), F16, NCHW), 19, (2, 2)),
    layer("thin", Convolution((1, 1), _PAD_1), image((1, 19, 7, 11), F32, NHWC), 2, (3, 2)),
    layer("thin", Convolution((1, 1), _UNEVEN), image((1, 91, 5, 7), F16, NHWC), 2, (4, 3)),
)

DECONVOLUTION = (
    layer("ragged", Deconvolution((2, 3), _UNEVEN), image((2, 11, 5, 7), F32, NHWC), 19, (3, 4)),
    layer("ragged", Deconvolution((3, 2), _UNEVEN, weight_order="IOHW"), image((2, 7, 5, 13), F32, NCHW), 11, (4, 3),
          has_bias=False),
    layer("ragged", Deconvolution((2, 3), _UNEVEN), image((2, 7, 5, 11), QU8, NCHW), 13, (3, 4)),
    layer("aligned", Deconvolution((2, 2), _PAD_1, weight_order="OHWI"), image((1, 24, 5, 12), F32, NHWC), 80, (4, 4),
          Activation(F.RELU)),
    layer("aligned", Deconvolution((2, 2), _PAD_1), image((2, 12, 5, 16), F16, NCHW), 24, (4, 4),
          Activation(F.LEAKY_RELU, 0.25)),
    layer("per_channel", Deconvolution((2, 2), _PAD_1, weight_order="OHWI"), image((1, 20, 5, 7), QS8, NHWC), 16,
          (3, 5), Activation(F.LU_BOUNDED_RELU, 9, -7), per_channel=True),
    layer("dilated_groups", Deconvolution((2, 1), _UNEVEN, (2, 3), (1, 2), groups=3, weight_order="IOHW"),
          image((2, 15, 5, 7), F16, NHWC), 21, (3, 2), Activation(F.HARD_SWISH)),
    layer("inner_borders", Deconvolution((3, 4), inner_border_top=2, inner_border_right=1, groups=2),
          image((3, 14, 2, 5), F32, NHWC), 22, (2, 3)),
    layer("long_sums", Deconvolution((1, 1), _PAD_1), image((1, 67, 2, 5), QU8, NHWC), 7, (3, 3), has_bias=False),
    layer("one_pixel", Deconvolution((2, 2)), image((1, 5, 1, 1), F32, NHWC), 7, (3, 2)),
    layer("thin", Deconvolution((2, 2), _PAD_1), image((2, 19, 7, 11), F32, NHWC), 3, (4, 4)),
    layer("thin", Deconvolution((2, 2), _PAD_1), image((2, 5, 11, 24), F32, NCHW), 1, (4, 3), Activation(F.LOGISTIC)),
    layer("thin_groups", Deconvolution((2, 2), _UNEVEN, groups=2), image((1, 160, 5, 7), QU8, NHWC), 6, (4, 3)),
    layer("thin", Deconvolution((1, 3), _UNEVEN), image((2, 7, 5, 13), QS8, NCHW), 3, (2, 5), per_channel=True),
    layer("depthwise", Deconvolution((2, 2), _PAD_1, groups=20), image((2, 20, 7, 11), F32, NHWC), 20, (4, 3)),
    layer("depthwise", Deconvolution((2, 2), _UNEVEN, output_padding=(0, 1), groups=3), image((2, 3, 7, 28), F16, NCHW),
          6, (3, 4), Activation(F.LEAKY_RELU, 0.25)),
    layer("subpixel", Deconvolution((2, 24), ((1, 0), (28, 8))), image((2, 5, 2, 4), F32, NCHW), 2, (3, 64)),
    layer("subpixel", Deconvolution((3, 23), ((0, 1), (5, 9))), image((1, 5, 2, 3), QU8, NHWC), 3, (2, 47),
          per_channel=True),
    layer("many_phases", Deconvolution((5, 18), ((6, 1), (7, 20)), inner_border_top=2, groups=5),
          image((1, 5, 2, 3), QS8, NHWC), 10, (9, 31), per_channel=True),
    layer("wide_sums", Deconvolution((2, 3), _UNEVEN), image((2, 11, 5, 7), QS16, NHWC), 3, (3, 4)),
    layer("table", Deconvolution((2, 2), _PAD_1), image((2, 7, 3, 5), QU8, NCHW), 11, (3, 4), Activation(F.HARD_SWISH)),
)

DEPTHWISE = (
    layer("ragged", Depthwise((1, 1), _PAD_1, weight_order="IHWO"), image((2, 19, 7, 23), F32, NHWC), 19, (3, 3)),
    layer("ragged", Depthwise((1, 1), _UNEVEN), image((2, 3, 19, 37), F32, NCHW), 3, (3, 3), has_bias=False),
    layer("aligned", Depthwise((1, 1), _PAD_1), image((1, 48, 11, 20), F32, NHWC), 48, (3, 3),
          Activation(F.BOUNDED_RELU, 0.75)),
    layer("aligned", Depthwise((2, 2), _PAD_1), image((2, 3, 37, 64), F16, NCHW), 3, (3, 3), Activation(F.SWISH, 1.5)),
    layer("aligned", Depthwise((1, 1), ((1, 1), (2, 2))), image((2, 3, 19, 48), QS8, NCHW), 3, (3, 5)),
    layer("per_channel", Depthwise((2, 2), _UNEVEN, weight_order="IHWO"), image((2, 32, 11, 23), QU8, NHWC), 32, (3, 3),
          Activation(F.RELU), per_channel=True),
    layer("dilated", Depthwise((1, 1), ((2, 1), (3, 3)), (2, 3)), image((1, 16, 13, 29), F16, NHWC), 16, (3, 2),
          Activation(F.TANH, 1.5, 0.5)),
    layer("dilated_times_2", Depthwise((1, 2), ((2, 1), (2, 2)), (3, 2)), image((2, 3, 17, 41), F32, NCHW), 6, (2, 3),
          Activation(F.ELU, 0.5)),
    layer("times_2", Depthwise((2, 1), _UNEVEN), image((2, 12, 7, 13), QS8, NHWC), 24, (2, 3)),
    layer("times_3", Depthwise((1, 1), _PAD_1), image((2, 7, 5, 11), F32, NHWC), 21, (3, 2), Activation(F.GELU)),
    layer("times_4", Depthwise((3, 2), rounding=Rounding.CEIL), image((2, 5, 11, 17), F32, NHWC), 20, (3, 2),
          Activation(F.SOFT_RELU)),
    layer("tall", Depthwise((1, 1), ((3, 3), (2, 2))), image((1, 11, 13, 17), F32, NHWC), 11, (7, 5),
          Activation(F.ABS)),
    layer("fused", Depthwise((2, 2), _PAD_1, slopes=_slopes(12), gain=-2, shift=1), image((1, 12, 7, 11), F32, NHWC),
          12, (2, 3)),
    layer("one_channel", Depthwise(), image((2, 1, 5, 7), F32, NHWC), 1, (2, 3), Activation(F.SQRT)),
    layer("all_border", Depthwise((1, 1), ((2, 3), (4, 1))), image((3, 5, 1, 2), F32, NCHW), 5, (3, 3),
          Activation(F.SQUARE)),
    layer("one_tap", Depthwise((2, 1)), image((2, 3, 5, 7), F16, NHWC), 3, (1, 1), Activation(F.LINEAR, -2, 0.5)),
    layer("wide_sums", Depthwise((1, 2), _UNEVEN), image((2, 5, 7, 11), QS16, NCHW), 10, (3, 4), per_channel=True),
    layer("table", Depthwise((1, 1), _PAD_1), image((2, 5, 7, 11), QS8, NHWC), 5, (3, 3), Activation(F.ELU, 2)),
)

VOLUMES = (
    layer("volume", Convolution((2, 1, 3), _UNEVEN_3D, (2, 1, 1), weight_order="DHWIO"),
          image((2, 11, 9, 5, 13), F32, NDHWC), 19, (3, 2, 4), has_residual=True),
    layer("volume", Convolution((1, 2, 1), ((2, 1), *_UNEVEN), _DENSE_3D, weight_order="OIDHW"),
          image((2, 3, 5, 7, 11), QU8, NCDHW), 13, (4, 2, 3), per_channel=True),
    layer("winograd_volume", Convolution((2, 1, 1), ((2, 1), *_UNEVEN), (2, 1, 1), weight_order="OIDHW"),
          image((2, 19, 7, 6, 8), F32, NDHWC), 13, (2, 3, 3)),
    layer("volume", Deconvolution((3, 2, 2), ((1, 2), *_UNEVEN), _DENSE_3D, (1, 0, 1), weight_order="IODHW"),
          image((2, 7, 3, 5, 11), F32, NCDHW), 11, (4, 2, 3)),
    layer("volume", Deconvolution((2, 2, 3), _UNEVEN_3D, (3, 1, 1), (0, 0, 0), groups=2, weight_order="IODHW"),
          image((2, 22, 3, 5, 4), F32, NDHWC), 38, (2, 3, 4)),
    layer("volume", Depthwise((2, 1, 1), _UNEVEN_3D, _DENSE_3D, weight_order="OIDHW"),
          image((2, 12, 6, 7, 11), F32, NDHWC), 12, (4, 2, 3), Activation(F.RELU)),
    layer("volume", Depthwise((1, 1, 2), ((2, 1), *_UNEVEN), (2, 1, 1), weight_order="OIDHW"),
          image((2, 3, 5, 7, 37), QS8, NCDHW), 6, (3, 2, 3), per_channel=True),
    layer("depthwise_volume", Deconvolution((3, 2, 2), ((1, 2), *_UNEVEN), _DENSE_3D, (1, 0, 0), groups=3,
          weight_order="IODHW"), image((2, 3, 4, 5, 11), F32, NCDHW), 3, (5, 2, 3)),
)
# fmt: on

INTEGERS = (
    Case.of(
        "mixed_signs",
        IntegerConvolution(Convolution((2, 1), _UNEVEN), 121, -3),
        image((2, 11, 7, 13), DataType.U8, NHWC),
        TensorInfo((19, 11, 3, 2), DataType.S8),
    ),
    Case.of(
        "groups",
        IntegerConvolution(Convolution((1, 2), _PAD_1, groups=2), -5, 131),
        image((2, 6, 5, 19), DataType.S8, NCHW),
        TensorInfo((22, 3, 2, 3), DataType.U8),
    ),
)

CASES = (*CONVOLUTION, *DECONVOLUTION, *DEPTHWISE, *VOLUMES, *INTEGERS)
