"""`CLConvolutionLayer`, `CLDeconvolutionLayer` and `CLDepthwiseConvolutionLayer`."""

from __future__ import annotations

from typing import Any

from aclpy.acl import arguments
from aclpy.acl.descriptors import ActivationLayerInfo, PadStrideInfo, Size2D, WeightsInfo
from aclpy.acl.function import CLFunction, Work, stated_quantization
from aclpy.acl.shape import operand, with_rank
from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.common.images import is_planar
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.deconvolution import Deconvolution
from aclpy.ops.conv.depthwise import DepthwiseConvolution
from aclpy.runtime.tensor import CLTensor


def _operands(input: object, weights: object, bias: object, weights_rank: int) -> tuple[TensorInfo, TensorInfo, Any]:
    source, filters = operand("input", input), with_rank(operand("weights", weights, weights_rank), 4)
    checks.same_layout("weights", filters, source)
    return source, filters, None if bias is None else operand("bias", bias, 1)


def _check_plain(weights_info: object) -> None:
    if weights_info is not None and checks.instance("weights_info", weights_info, WeightsInfo).are_reshaped:
        raise ArgumentError("weights_info.are_reshaped is true, but weights must come in their plain order")


class CLConvolutionLayer(CLFunction):
    """Convolution. Weights are (O, I / groups, H, W) for NCHW and (O, H, W, I / groups) for NHWC.

    `enable_fast_math` changes nothing.
    """

    _INPUTS = ("input", "weights", "biases")
    _OPTIONAL = ("biases",)
    _KEEPS_LAYOUT = True

    def configure(
        self,
        input: CLTensor,
        weights: CLTensor,
        biases: CLTensor | None,
        output: CLTensor,
        conv_info: PadStrideInfo,
        weights_info: WeightsInfo | None = None,
        dilation: Size2D | int = 1,
        act_info: ActivationLayerInfo | None = None,
        enable_fast_math: bool = False,
        num_groups: int = 1,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input, weights, biases), (output,), conv_info, weights_info, dilation, act_info, num_groups)

    @classmethod
    def validate(
        cls,
        input: TensorInfo,
        weights: TensorInfo,
        biases: TensorInfo | None,
        output: TensorInfo,
        conv_info: PadStrideInfo,
        weights_info: WeightsInfo | None = None,
        dilation: Size2D | int = 1,
        act_info: ActivationLayerInfo | None = None,
        enable_fast_math: bool = False,
        num_groups: int = 1,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate(
            (input, weights, biases), (output,), conv_info, weights_info, dilation, act_info, num_groups
        )

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, weights, biases, output, info, weights_info, dilation, act_info, groups = given
        _check_plain(weights_info)
        inputs = _operands(input, weights, biases, 4)
        stride, padding, rounding = arguments.sliding("conv_info", info)
        operator = Convolution(
            stride,
            padding,
            arguments.pair("dilation", dilation),
            rounding,
            checks.integer("num_groups", groups, 1),
            "OIHW" if is_planar(inputs[0]) else "OHWI",
            arguments.activation(act_info),
            stated_quantization(inputs[0], output),
        )
        return Work(operator, inputs)


class CLDeconvolutionLayer(CLFunction):
    """Transposed convolution. Weights are (O, I, H, W) for NCHW and (O, H, W, I) for NHWC, not flipped.

    Along each axis the output has `stride * (in - 1) + dilation * (kernel - 1) + 1` pixels, less the
    padding, plus the output padding (bottom and right) and the inner border (top or right).
    """

    _INPUTS = ("input", "weights", "bias")
    _OPTIONAL = ("bias",)
    _KEEPS_LAYOUT = True

    def configure(
        self,
        input: CLTensor,
        weights: CLTensor,
        bias: CLTensor | None,
        output: CLTensor,
        deconv_info: PadStrideInfo,
        inner_border_right: int = 0,
        inner_border_top: int = 0,
        *,
        weights_info: WeightsInfo | None = None,
        dilation: Size2D | int = 1,
        output_padding: Size2D | int = 0,
        num_groups: int = 1,
        act_info: ActivationLayerInfo | None = None,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        options = weights_info, dilation, output_padding, num_groups, act_info
        self._configure((input, weights, bias), (output,), deconv_info, inner_border_right, inner_border_top, *options)

    @classmethod
    def validate(
        cls,
        input: TensorInfo,
        weights: TensorInfo,
        bias: TensorInfo | None,
        output: TensorInfo,
        deconv_info: PadStrideInfo,
        inner_border_right: int = 0,
        inner_border_top: int = 0,
        *,
        weights_info: WeightsInfo | None = None,
        dilation: Size2D | int = 1,
        output_padding: Size2D | int = 0,
        num_groups: int = 1,
        act_info: ActivationLayerInfo | None = None,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        options = weights_info, dilation, output_padding, num_groups, act_info
        return cls._validate(
            (input, weights, bias), (output,), deconv_info, inner_border_right, inner_border_top, *options
        )

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, weights, bias, output, info, right, top, *options = given
        weights_info, dilation, output_padding, groups, act_info = options
        _check_plain(weights_info)
        inputs = _operands(input, weights, bias, 4)
        stride, padding, _ = arguments.sliding("deconv_info", info)
        operator = Deconvolution(
            stride,
            padding,
            arguments.pair("dilation", dilation),
            arguments.pair("output_padding", output_padding),
            checks.integer("inner_border_top", top),
            checks.integer("inner_border_right", right),
            checks.integer("num_groups", groups, 1),
            "OIHW" if is_planar(inputs[0]) else "OHWI",
            arguments.activation(act_info),
            stated_quantization(inputs[0], output),
        )
        return Work(operator, inputs)


class CLDepthwiseConvolutionLayer(CLFunction):
    """Filters each channel on its own. Weights are (C * M, H, W) for NCHW and (H, W, C * M) for NHWC.

    Output channel `c * M + m` reads input channel c, where M is the depth multiplier.
    """

    _INPUTS = ("input", "weights", "biases")
    _OPTIONAL = ("biases",)
    _KEEPS_LAYOUT = True

    def configure(
        self,
        input: CLTensor,
        weights: CLTensor,
        biases: CLTensor | None,
        output: CLTensor,
        conv_info: PadStrideInfo,
        depth_multiplier: int = 1,
        act_info: ActivationLayerInfo | None = None,
        dilation: Size2D | int = 1,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input, weights, biases), (output,), conv_info, depth_multiplier, act_info, dilation)

    @classmethod
    def validate(
        cls,
        input: TensorInfo,
        weights: TensorInfo,
        biases: TensorInfo | None,
        output: TensorInfo,
        conv_info: PadStrideInfo,
        depth_multiplier: int = 1,
        act_info: ActivationLayerInfo | None = None,
        dilation: Size2D | int = 1,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input, weights, biases), (output,), conv_info, depth_multiplier, act_info, dilation)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, weights, biases, output, info, multiplier, act_info, dilation = given
        source, filters, bias = _operands(input, weights, biases, 3)
        if is_planar(source):
            filters = filters.set_tensor_shape((filters.shape[1], 1, *filters.shape[2:]))
        stride, padding, rounding = arguments.sliding("conv_info", info)
        operator = DepthwiseConvolution(
            stride,
            padding,
            arguments.pair("dilation", dilation),
            rounding,
            checks.integer("depth_multiplier", multiplier, 1),
            "OIHW" if is_planar(source) else "IHWO",
            arguments.activation(act_info),
            stated_quantization(source, output),
        )
        return Work(operator, (source, filters, bias))
