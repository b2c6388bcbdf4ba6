"""Convolution."""

from __future__ import annotations

from dataclasses import dataclass

from aclpy.errors import ArgumentError
from aclpy.ops import checks
from aclpy.ops.activation import Activation
from aclpy.ops.filter_operator import FilterOperator
from aclpy.ops.filtering import Filtering, WeightOrder, check_operands
from aclpy.ops.images import output_like
from aclpy.ops.window import NO_PADDING, Padding, Pair, Rounding, Window
from aclpy.plan import Infos
from aclpy.quantization import QuantizationInfo


@dataclass(frozen=True)
class Convolution(FilterOperator):
    """(input, weights, bias or None) to one output. A fourth input, of the output's shape, adds to the sums."""

    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    dilation: Pair = (1, 1)
    rounding: Rounding = Rounding.FLOOR
    groups: int = 1
    weight_order: WeightOrder = "OIHW"
    activation: Activation = Activation()
    output_quantization: QuantizationInfo | None = None

    def _checked(self, inputs: Infos) -> Filtering:
        source, filters = check_operands(inputs, self.weight_order, checks.integer("groups", self.groups, 1))
        window = Window.of(filters.kernel, self.stride, self.dilation, self.padding)
        sizes = window.steps(source, self.rounding)._replace(c=filters.channels("O"))
        output = output_like(source, sizes, self.output_quantization)
        residual = inputs[3] if len(inputs) > 3 else None
        if residual is not None:
            checks.tensor("input", source, checks.FLOAT_TYPES)
            checks.tensor("residual", residual, [source.data_type])
            if residual.shape != output.shape:
                raise ArgumentError(f"residual has shape {residual.shape}, but must have the output's, {output.shape}")
        has_bias = inputs[2] is not None
        return Filtering(source, filters, has_bias, output, window, self._tail(self.activation), False, bool(residual))
