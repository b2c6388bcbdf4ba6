"""PyTorch's arguments as operators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from aclpy.errors import ArgumentError
from aclpy.info import DataLayout, DataType
from aclpy.nn.call import Call, Tensor, named_errors
from aclpy.ops import checks
from aclpy.ops.deconvolution import Deconvolution
from aclpy.ops.depth_space import DepthToSpace, SpaceToDepth
from aclpy.ops.depthwise import DepthwiseConvolution
from aclpy.ops.indexing import IndexBase
from aclpy.ops.pooling import Counted, MaxPooling, MeanPooling
from aclpy.ops.unpooling import MaxUnpooling
from aclpy.ops.window import Padding, Pair, Rounding
from aclpy.quantization import QuantizationInfo

Size = int | Sequence[int]
"""One number for both axes, or (height, width)."""
Layout = str | DataLayout | None
Quantization = QuantizationInfo | None


def _numbers(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Sequence) or np.ndim(value) else [value]


def _pair(name: str, value: Any, least: int) -> Pair:
    if type(value) is int and least <= value < checks.LIMIT:
        return value, value
    values = _numbers(value)
    if len(values) not in (1, 2):
        raise ArgumentError(f"{name} is {value!r}, but must be one integer or two")
    return checks.integer(name, values[0], least), checks.integer(name, values[-1], least)


def _padding(value: Size) -> Padding:
    y, x = _pair("padding", value, 0)
    return (y, y), (x, x)


def _pool(kernel_size: Size, stride: Size | None, padding: Size) -> tuple[Pair, Pair, Padding]:
    kernel = _pair("kernel_size", kernel_size, 1)
    is_default = stride is None or (isinstance(stride, Sequence) and not stride)
    return kernel, kernel if is_default else _pair("stride", stride, 1), _padding(padding)


def _rounding(ceil_mode: bool) -> Rounding:
    return Rounding.CEIL_INSIDE if ceil_mode else Rounding.FLOOR


def _quantization(value: Quantization) -> Quantization:
    return None if value is None else checks.instance("output_quantization", value, QuantizationInfo)


@named_errors
def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """Transposed convolution. `weight` is (input channels, output channels / groups, kh, kw)."""
    operator = Deconvolution(
        _pair("stride", stride, 1),
        _padding(padding),
        _pair("dilation", dilation, 1),
        _pair("output_padding", output_padding, 0),
        groups=checks.integer("groups", groups, 1),
        weight_order="IOHW",
        output_quantization=_quantization(output_quantization),
    )
    return Call({"input": input, "weight": weight, "bias": bias}, layout).run(operator)[0]


@named_errors
def depthwise_conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """`conv2d` with one group for each input channel. `weight` is (channels * multiplier, 1, kh, kw).

    `padding` may also be "valid", or with a stride of 1 "same".
    """
    call = Call({"input": input, "weight": weight, "bias": bias}, layout)
    strides, dilations = _pair("stride", stride, 1), _pair("dilation", dilation, 1)
    if not isinstance(padding, str):
        pads = _padding(padding)
    elif padding == "valid":
        pads = _padding(0)
    elif padding == "same" and strides == (1, 1):
        kernel = (1, 1, *(call.infos[1].shape if call.infos[1] else ()))[-2:]
        y, x = ((size - 1) * step for size, step in zip(kernel, dilations, strict=True))
        pads = (y // 2, y - y // 2), (x // 2, x - x // 2)
    else:
        raise ArgumentError(f"padding is {padding!r}, but must be numbers, 'valid', or with a stride of 1 'same'")
    quantization = _quantization(output_quantization)
    return call.run(DepthwiseConvolution(strides, pads, dilations, output_quantization=quantization))[0]


@named_errors
def max_pool2d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """Each window's maximum; with `return_indices`, also its place `y * W + x` as int64."""
    operator = MaxPooling(
        *_pool(kernel_size, stride, padding),
        _pair("dilation", dilation, 1),
        _rounding(ceil_mode),
        _quantization(output_quantization),
        IndexBase.PLANE if return_indices else None,
        DataType.S64,
    )
    results = Call({"input": input}, layout).run(operator)
    return tuple(results) if return_indices else results[0]


@named_errors
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    output_size: Sequence[int] | None = None,
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """Each value at its index, among zeros. `output_size` is (H, W), or a whole shape in the input's layout."""
    call = Call({"input": input, "indices": indices}, layout, only_copies=True)
    call.as_images(1)
    size = None
    if output_size is not None:
        sizes = _numbers(output_size)
        if len(sizes) not in (2, 3, 4):
            raise ArgumentError(f"output_size is {output_size!r}, but must be (H, W) or a whole shape")
        has_channels_last = len(sizes) > 2 and call.layout is DataLayout.NHWC
        size = _pair("output_size", sizes[-3:-1] if has_channels_last else sizes[-2:], 1)
    operator = MaxUnpooling(
        *_pool(kernel_size, stride, padding),
        output_size=size,
        index_base=IndexBase.PLANE,
        output_quantization=_quantization(output_quantization),
    )
    return call.run(operator)[0]


@named_errors
def avg_pool2d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """Each window's average, or its sum over `divisor_override`."""
    counted, gain = Counted.PADDED if count_include_pad else Counted.REAL, 1.0
    if divisor_override is not None:
        if checks.integer("divisor_override", divisor_override) == 0:
            raise ArgumentError("divisor_override is 0, but must not be zero")
        counted, gain = Counted.NONE, 1 / int(divisor_override)
    window = (*_pool(kernel_size, stride, padding), (1, 1), _rounding(ceil_mode), _quantization(output_quantization))
    return Call({"input": input}, layout).run(MeanPooling(*window, counted, gain=gain))[0]


@named_errors
def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: Size,
    stride: Size | None = None,
    ceil_mode: bool = False,
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` of each window; for infinity, the largest magnitude.

    As in PyTorch, the sum of a window that `ceil_mode` cuts short is scaled up to a whole window's.
    """
    if not checks.is_number(norm_type) or norm_type <= 0:
        raise ArgumentError(f"norm_type is {norm_type!r}, but must be a positive number")
    window = *_pool(kernel_size, stride, 0), (1, 1), _rounding(ceil_mode), _quantization(output_quantization)
    call = Call({"input": input}, layout)
    if math.isinf(norm_type):
        return call.run(MaxPooling(*window, magnitudes=True))[0]
    return call.run(MeanPooling(*window, power=float(norm_type), gain=math.prod(window[0])))[0]


def _rearranged(
    kind: type[DepthToSpace | SpaceToDepth],
    input: Tensor,
    name: str,
    block: int,
    mode: str,
    layout: Layout,
    quantization: Quantization,
) -> Tensor:
    operator = kind(checks.integer(name, block, 1), checks.instance("mode", mode, str), _quantization(quantization))
    return Call({"input": input}, layout, any_batch=True, only_copies=True).run(operator)[0]


@named_errors
def depth_to_space(
    input: Tensor,
    block_size: int,
    mode: str = "DCR",
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """Spreads each pixel's channels over a block of pixels, in TensorFlow's order ("DCR") or PyTorch's ("CRD")."""
    return _rearranged(DepthToSpace, input, "block_size", block_size, mode, layout, output_quantization)


@named_errors
def space_to_depth(
    input: Tensor,
    block_size: int,
    mode: str = "DCR",
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """The inverse of `depth_to_space`."""
    return _rearranged(SpaceToDepth, input, "block_size", block_size, mode, layout, output_quantization)


@named_errors
def pixel_shuffle(
    input: Tensor, upscale_factor: int, *, layout: Layout = None, output_quantization: Quantization = None
) -> Tensor:
    """`depth_to_space` in the order "CRD"."""
    return _rearranged(DepthToSpace, input, "upscale_factor", upscale_factor, "CRD", layout, output_quantization)


@named_errors
def pixel_unshuffle(
    input: Tensor, downscale_factor: int, *, layout: Layout = None, output_quantization: Quantization = None
) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    return _rearranged(SpaceToDepth, input, "downscale_factor", downscale_factor, "CRD", layout, output_quantization)
