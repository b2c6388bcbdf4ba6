"""Stores a graph's F32 weights and activations as F16."""

from __future__ import annotations

import numpy as np

from aclpy.errors import ArgumentError
from aclpy.graph.core import Graph, Node, Storage, Value, infos_of
from aclpy.graph.passes.algebra import curve_of
from aclpy.graph.passes.chains import float_formula
from aclpy.graph.passes.identities import remove_identity
from aclpy.graph.passes.rewriting import changed, rewrite, source_of
from aclpy.info import Array, DataType
from aclpy.ops.activation import ActivationFunction
from aclpy.ops.cast import Cast
from aclpy.ops.formula import Apply, Binary, parts_of
from aclpy.ops.movement import Pad
from aclpy.ops.pooling import MeanPooling
from aclpy.ops.reduction import Reduce

F16, F32 = DataType.F16, DataType.F32


def store_as_half(graph: Graph) -> Graph:
    """Inputs and outputs keep their types. So do sums of squares, and a layer whose operator takes no F16."""
    nodes: list[Node] = []
    copies: dict[Storage, dict[DataType, Storage]] = {}
    results, wide = {value.storage for value in graph.outputs.values()}, _around_sums_of_squares(graph)

    def fetch(value: Value, kind: DataType | None, reader: str) -> Value:
        """An F32 value of the old graph, stored as `kind`, or as it first was."""
        if value.info.data_type is not F32:
            return value
        held = copies.setdefault(value.storage, {F32: value.storage})
        first = next(iter(held))
        kind = kind or first
        if kind not in held and value.storage.contents is not None:
            held[kind] = Storage(_halved(value.storage.contents, reader))
        elif kind not in held:
            source = Value(held[first], value.info.set_data_type(first))
            nodes.append(Node.of(f"{reader}/{kind.name.lower()}", Cast(kind), [source]))
            held[kind] = nodes[-1].outputs[0].storage
        return Value(held[kind], value.info.set_data_type(kind))

    for node in graph.nodes:
        operator = node.operator
        kind: DataType | None = F16
        if isinstance(operator, Cast):
            kind = None
            if operator.data_type is F32 and node.outputs[0].storage not in results:
                operator = changed(operator, data_type=F16)
        elif node in wide or not _takes_half(node):
            kind = F32
        elif isinstance(operator, Pad) and source_of(node).info.data_type is F32:
            _halved(np.array(operator.value), node.name)
        inputs = [value and fetch(value, kind, node.name) for value in node.inputs]
        outputs = []
        for old, info in zip(node.outputs, operator.infer(infos_of(inputs)), strict=True):
            outputs.append(Value(old.storage if info.data_type is old.info.data_type else Storage(), info))
            copies[old.storage] = {info.data_type: outputs[-1].storage}
        nodes.append(Node(node.name, operator, tuple(inputs), tuple(outputs)))
    ends = {name: fetch(value, F32, name) for name, value in graph.outputs.items()}
    return rewrite(Graph(graph.inputs, nodes, ends), remove_identity)


def _around_sums_of_squares(graph: Graph) -> set[Node]:
    """The layers that square, add up, and read the sum. In F16 a square overflows from 256, and vanishes below 1e-4."""
    squaring = {node.outputs[0].storage: node for node in graph.nodes if _squares(node)}
    wide: set[Node] = set()
    sums: set[Storage] = set()
    for node in graph.nodes:
        if isinstance(node.operator, Reduce | MeanPooling) and (squarer := squaring.get(source_of(node).storage)):
            wide |= {squarer, node}
            sums.add(node.outputs[0].storage)
        elif any(value.storage in sums for value in node.operands):
            wide.add(node)
    return wide


def _squares(node: Node) -> bool:
    return (formula := float_formula(node)) is not None and any(
        curve_of(part) is ActivationFunction.SQUARE
        or part.function in (Binary.POW, Binary.SQUARED_DIFF)
        or (part.function is Binary.MUL and part.arguments[0] == part.arguments[1])
        for part in parts_of(formula)
        if isinstance(part, Apply)
    )


def _takes_half(node: Node) -> bool:
    try:
        node.operator.infer(
            [info.set_data_type(F16) if info and info.data_type is F32 else info for info in node.infos]
        )
    except ArgumentError:
        return False
    return True


def _halved(array: Array, layer: str) -> Array:
    with np.errstate(over="ignore"):
        halves = array.astype(np.float16)
    lost = array[np.isinf(halves) & np.isfinite(array)]
    if lost.size:
        raise ArgumentError(
            f"layer {layer!r} has the constant {lost[0]:g}, but precision 'f16' holds at most 65504 in magnitude"
        )
    return halves
