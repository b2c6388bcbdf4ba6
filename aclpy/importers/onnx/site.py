"""Where a converter puts its layers, and the checks that converters share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from aclpy.errors import ArgumentError
from aclpy.graph.core import Graph, Node, Storage, Value
from aclpy.importers.onnx.converters import Ints, Role
from aclpy.importers.onnx.steps import Step
from aclpy.info import Array, DataType
from aclpy.ops.elementwise import Elementwise
from aclpy.ops.formula import Formula, Operand, evaluate
from aclpy.plan import Operator

FEW = 64
"""Constants with no more elements than this are taken for shape arithmetic, and computed at once."""
MOST_MADE = 1 << 26
"""The most elements that a node may make out of smaller constants, or out of very little data."""
_MOST_GROWTH = 1 << 16

X, Y = Operand(0), Operand(1)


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
        sizes, made = [value.info.size for value in node.operands], node.outputs[0].info
        check_growth(made.shape, max(sizes) if self.step.is_constant else math.prod(filter(None, sizes)) * _MOST_GROWTH)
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


def check_growth(shape: Sequence[int], allowed: int = 0) -> None:
    """Stops a few damaged bytes from asking for a huge tensor. Its operands may justify `allowed` elements."""
    if math.prod(shape) > (limit := max(MOST_MADE, allowed)):
        raise ArgumentError(f"it makes shape {tuple(shape)}, but the limit for such small operands is {limit} elements")


def broadcasting(function: Callable[..., Array], *arrays: Array) -> Array:
    """Shape arithmetic by a NumPy function."""
    check_growth(np.broadcast_shapes(*(array.shape for array in arrays)), max(array.size for array in arrays))
    return np.asarray(function(*arrays))


def known(value: Value) -> Array:
    """The elements of a value that must be constant."""
    if (contents := value.contents) is None:
        raise ArgumentError(f"an operand of shape {value.shape} is computed, but must be a constant")
    return contents


def integers(name: str, array: Array, count: int | None = None) -> Ints:
    """A list of sizes, axes or positions."""
    if array.dtype.kind not in "iu" or array.ndim > 1:
        raise ArgumentError(f"{name} is {array.dtype} of shape {array.shape}, but must be a list of integers")
    if count is not None and array.size != count:
        raise ArgumentError(f"{name} has {array.size} values, but must have {count}")
    return tuple(array.ravel().tolist())


def scalar(name: str, array: Array) -> float:
    """The only element."""
    if array.size != 1:
        raise ArgumentError(f"{name} has shape {array.shape}, but must hold one number")
    number: float = array.item()
    return number


def axis_of(axis: int, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        raise ArgumentError(f"axis is {axis}, but the tensor has rank {rank}")
    return axis % rank


def axes_of(axes: Array | Ints | None, rank: int) -> Ints:
    """Distinct axes counted from the front; by default all."""
    if axes is None:
        return tuple(range(rank))
    given = axes if isinstance(axes, tuple) else integers("axes", axes)
    result = tuple(axis_of(axis, rank) for axis in given)
    if len(set(result)) != len(result):
        raise ArgumentError(f"axes are {given}, but must be distinct")
    return result


def along(vector: Value, axis: int, like: Value) -> Value:
    """A view of a vector that broadcasts along one axis of `like`."""
    rank = len(like.shape)
    size = like.shape[axis := axis_of(axis, rank)]
    if vector.shape != (size,):
        raise ArgumentError(
            f"an operand has shape {vector.shape}, but must have ({size},), as axis {axis} of the input"
        )
    return vector.reshaped((size, *[1] * (rank - axis - 1)))
