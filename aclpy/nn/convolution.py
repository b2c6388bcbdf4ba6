"""Convolutions."""

from __future__ import annotations

from aclpy.core import checks
from aclpy.errors import ArgumentError
from aclpy.nn import arguments
from aclpy.nn.arguments import Layout, Quantization, Size
from aclpy.nn.call import Call, ImageCall, named_errors
from aclpy.nn.operands import Tensor
from aclpy.ops.common.window import Padding, Pair
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.deconvolution import Deconvolution
from aclpy.ops.conv.depthwise import DepthwiseConvolution


def _window(call: Call, stride: Size, padding: Size | str, dilation: Size) -> tuple[Pair, Padding, Pair]:
    strides, dilations = arguments.pair("stride", stride, 1), arguments.pair("dilation", dilation, 1)
    if not isinstance(padding, str) or padding == "valid":
        return strides, arguments.padding(0 if isinstance(padding, str) else padding), dilations
    if padding != "same" or strides != (1, 1):
        raise ArgumentError(f"padding is {padding!r}, but must be numbers, 'valid', or with a stride of 1 'same'")
    y, x = ((size - 1) * step for size, step in zip((1, 1, *call.info(1).shape)[-2:], dilations, strict=True))
    return strides, ((y // 2, y - y // 2), (x // 2, x - x // 2)), dilations


@named_errors
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
    *,
    layout: Layout = None,
    output_quantization: Quantization = None,
) -> Tensor:
    """Convolution. `weight` is (output channels, input channels / groups, kh, kw).

    `padding` may also be "valid", or with a stride of 1 "same".
    """
    call = ImageCall({"input": input, "weight": weight, "bias": bias}, layout)
    operator = Convolution(
        *_window(call, stride, padding, dilation),
        groups=checks.integer("groups", groups, 1),
        output_quantization=arguments.quantization(output_quantization),
    )
    return call.run(operator)[0]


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
        arguments.pair("stride", stride, 1),
        arguments.padding(padding),
        arguments.pair("dilation", dilation, 1),
        arguments.pair("output_padding", output_padding, 0),
        groups=checks.integer("groups", groups, 1),
        weight_order="IOHW",
        output_quantization=arguments.quantization(output_quantization),
    )
    return ImageCall({"input": input, "weight": weight, "bias": bias}, layout).run(operator)[0]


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
    call = ImageCall({"input": input, "weight": weight, "bias": bias}, layout)
    window = _window(call, stride, padding, dilation)
    return call.run(DepthwiseConvolution(*window, output_quantization=arguments.quantization(output_quantization)))[0]
