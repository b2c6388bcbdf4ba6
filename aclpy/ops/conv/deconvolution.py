"""Deconvolution, also known as transposed convolution."""

from __future__ import annotations

from dataclasses import dataclass

from aclpy.core import checks
from aclpy.core.plan import Infos
from aclpy.core.quantization import QuantizationInfo
from aclpy.errors import ArgumentError
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.images import Axes, output_like, sizes_of
from aclpy.ops.common.window import NO_PADDING, Padding, Pair, Window
from aclpy.ops.conv.base import ConvOperator
from aclpy.ops.conv.problem import ConvProblem, WeightOrder, check_operands


@dataclass(frozen=True)
class Deconvolution(ConvOperator):
    """(input, weights, bias or None) to one output, in which each input pixel adds a copy of the filter:

    `out[o, y * stride + ky * dilation - top, ...] += in[i, y, ...] * weights[o, i, ky, ...]`.
    Padding crops the result; output padding and inner borders give some of it back, or add to it.
    """

    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    dilation: Pair = (1, 1)
    output_padding: Pair = (0, 0)
    inner_border_top: int = 0
    inner_border_right: int = 0
    groups: int = 1
    weight_order: WeightOrder = "OIHW"
    activation: Activation = Activation()
    output_quantization: QuantizationInfo | None = None

    def _checked(self, inputs: Infos) -> ConvProblem:
        source, filters = check_operands(inputs, self.weight_order, checks.integer("groups", self.groups, 1))
        y, x = Window.of(filters.kernel, self.stride, self.dilation, self.padding)
        top = _below("inner_border_top", self.inner_border_top, "stride_y", y.stride)
        right = _below("inner_border_right", self.inner_border_right, "stride_x", x.stride)
        more_y, more_x = (
            _below(f"output_padding {axis.name}", more, "stride or dilation", max(axis.stride, axis.dilation))
            for axis, more in zip((y, x), self.output_padding, strict=True)
        )
        y = y._replace(before=y.before - top, after=y.after - more_y)
        x = x._replace(after=x.after - right - more_x)
        n, _, h, w = sizes_of(source)
        sizes = Axes(n, filters.channels("O"), y.spread(h), x.spread(w))
        output = output_like(source, sizes, self.output_quantization)
        epilogue = self._epilogue(self.activation)
        return ConvProblem(source, filters, inputs[2] is not None, output, Window(y, x), epilogue, True)


def _below(name: str, value: int, limit_name: str, limit: int) -> int:
    number = checks.integer(name, value, 0)
    if number >= limit:
        raise ArgumentError(f"{name} is {number}, but must be below the {limit_name}, {limit}")
    return number
