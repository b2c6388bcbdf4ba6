"""Where a converter puts its layers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from aclpy.core.info import DataType
from aclpy.core.plan import Operator
from aclpy.graph.ir import Graph, Node, Storage, Value
from aclpy.importers.onnx.converters import Role
from aclpy.importers.onnx.operands import MOST_MADE, broadcasting, check_growth, known
from aclpy.importers.onnx.steps import Step
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Formula, evaluate

FEW = 64
"""Constants with no more elements than this are taken for shape arithmetic, and computed at once."""
_MOST_GROWTH = 1 << 16
"""A layer may make this many times the product of its operands' sizes, or if they are constants, the inputs' size."""


@dataclass
class Site:
    """One node's place in a graph that is being traced."""

    graph: Graph
    step: Step
    opset: int
    pools: dict[Storage, Node] = field(default_factory=dict)
    """For the indices of each MaxPool so far, the layer that found them."""
    layers: int = 0

    def wants(self, output: int) -> bool:
        """Whether anything reads one of the node's outputs."""
        return any(self.step.outputs[output : output + 1])

    def add_all(self, operator: Operator, *inputs: Value | None) -> tuple[Value, ...]:
        """The outputs of a new layer, or constants if it is shape arithmetic."""
        name = f"{self.step.name}:{self.layers}" if self.layers else self.step.name
        node = Node.of(name, operator, inputs)
        made = node.outputs[0].info
        self.check_size(made.shape, *node.operands)
        if self.computes(*node.operands) and (self.step.on_host or made.size <= FEW):
            results = node.evaluate(value.contents if value else None for value in inputs)
            return tuple(Value(Storage(a), value.info) for a, value in zip(results, node.outputs, strict=True))
        self.graph.nodes.append(node)
        self.layers += 1
        return node.outputs

    def add(self, operator: Operator, *inputs: Value | None) -> Value:
        """`add_all`, for an operator with one output."""
        return self.add_all(operator, *inputs)[0]

    def map(self, formula: Formula, *operands: Value) -> Value:
        """A formula of each element. Integers wrap, and only shape arithmetic may be in F64."""
        if all(value.info.data_type is DataType.F64 for value in operands) and self.computes(*operands):
            return Value.constant(broadcasting(lambda *arrays: evaluate(formula, arrays), *map(known, operands)))
        return self.add(Elementwise(formula, saturate=False), *operands)

    def computes(self, *operands: Value) -> bool:
        """Whether work on these operands is shape arithmetic."""
        return self.step.on_host or (
            self.step.is_constant
            and self.step.converter.role is not Role.LAYER
            and all(value.storage.contents is not None and value.info.size <= FEW for value in operands)
        )

    def check_size(self, shape: tuple[int, ...], *operands: Value) -> None:
        """Refuses more elements than a sound model would make out of these operands."""
        if math.prod(shape) > MOST_MADE:
            check_growth(shape, self._justified(operands))

    def _justified(self, operands: tuple[Value, ...]) -> int:
        sizes, inputs = [value.info.size for value in operands], self.graph.inputs.values()
        if not self.step.is_constant:
            return math.prod(filter(None, sizes)) * _MOST_GROWTH
        if not self.step.on_host:
            return max(*sizes, sum(value.info.size for value in inputs) * _MOST_GROWTH)
        tensors = (*inputs, *(value for layer in self.graph.nodes for value in layer.outputs))
        return max(sizes + [value.info.size for value in tensors])
