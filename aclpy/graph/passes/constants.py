"""Computes the layers whose inputs are all constant."""

from __future__ import annotations

from aclpy.graph.core import Node, Storage, Value
from aclpy.graph.passes.rewriting import Replacement, Sweep, source_of
from aclpy.info import Array, as_stored
from aclpy.ops.cast import Cast


def fold_constant(sweep: Sweep, node: Node) -> Replacement:
    """By the operator's reference."""
    if any(value.storage.contents is None for value in node.operands):
        return None
    arrays = node.evaluate(value.contents if value else None for value in node.inputs)
    return [
        Value(Storage(as_stored(array, output.info.data_type)), output.info)
        for array, output in zip(arrays, node.outputs, strict=True)
    ]


def fold_constant_but_weights(sweep: Sweep, node: Node) -> Replacement:
    """Leaves 8-bit constants undequantized, for the 8-bit layers that may yet read them."""
    return None if dequantizes(node) else fold_constant(sweep, node)


def dequantizes(node: Node) -> bool:
    """Whether the layer turns 8-bit quantized elements into floats."""
    if not isinstance(node.operator, Cast):
        return False
    stored = source_of(node).info.data_type
    return stored.is_quantized and stored.dtype.itemsize == 1 and node.operator.data_type.is_float


def is_constant(sweep: Sweep, value: Value) -> bool:
    """Whether the value is a constant, or a dequantized one."""
    node = sweep.producer(value)
    return (source_of(node) if node and dequantizes(node) else value).storage.contents is not None


def contents_of(sweep: Sweep, value: Value) -> Array | None:
    """The elements of a value, if it `is_constant`."""
    node = sweep.producer(value)
    if node and is_constant(sweep, value):
        return node.evaluate([source_of(node).contents])[0].reshape(value.shape)
    return value.contents
