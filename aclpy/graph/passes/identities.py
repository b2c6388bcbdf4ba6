"""Removes the layers whose output is their input, bit for bit."""

from __future__ import annotations

import numpy as np

from aclpy.graph.ir import Node, Value
from aclpy.graph.passes.fusion.algebra import affine_in, as_clamp, clamp
from aclpy.graph.passes.fusion.chains import float_formula
from aclpy.graph.passes.rewriting import Replacement, Sweep, same_meaning
from aclpy.ops.elementwise.cast import Cast
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import COMPARISONS, Apply, Binary, Formula, Operand
from aclpy.ops.movement.movement import Concatenate, Pad, Reshape, Slice, Split
from aclpy.ops.resize.resize import Coordinates, Resize


def remove_identity(sweep: Sweep, node: Node) -> Replacement:
    """Permutes are left to the layout pass."""
    if len(node.inputs) != 1 or len(node.outputs) != 1:
        return None
    source, output = node.source, node.outputs[0]
    if source.info.size == output.info.size and same_meaning(source, output) and _copies(node, source, output):
        return [source]
    return None


def remove_round_trip(sweep: Sweep, node: Node) -> Replacement:
    """A comparison's 1s and 0s pass unchanged through a plain type and back."""
    is_plain = isinstance(node.operator, Cast) and not node.source.info.data_type.is_quantized
    there = sweep.producer(node.source) if is_plain else None
    if not there or not isinstance(there.operator, Cast) or there.operator.data_type.is_quantized:
        return None
    truth = there.source
    origin = sweep.producer(truth)
    formula = float_formula(origin) if origin else None
    return [truth] if _is_truth(formula) and same_meaning(truth, node.outputs[0]) else None


def _is_truth(formula: Formula | None) -> bool:
    match formula:
        case Apply(Binary.SUB, (1.0, negated)):
            return _is_truth(negated)
    return isinstance(formula, Apply) and formula.function in COMPARISONS


def _copies(node: Node, source: Value, output: Value) -> bool:
    match node.operator:
        case Cast() | Concatenate() | Pad() | Reshape() | Split():
            return True
        case Slice(steps=steps):
            return source.shape == output.shape and all(
                s == 1 or n == 1 for s, n in zip(steps, output.shape, strict=True)
            )
        case Resize(scales=None | (1, 1), coordinates=coordinates):
            return source.shape == output.shape and coordinates is not Coordinates.TF_HALF_PIXEL_FOR_NN
        case Elementwise(formula=formula):
            return (
                affine_in(formula, Operand(0)) == (1, 0) if output.info.data_type.is_float else _idle(formula, output)
            )
    return False


def _idle(formula: Formula, output: Value) -> bool:
    """Whether an integer formula is its operand, under no clamp that the type's range does not imply."""
    inner, low, high = as_clamp(formula)
    limits = np.iinfo(output.info.data_type.dtype)
    if inner != Operand(0) or not output.info.data_type.is_quantized:
        return formula == Operand(0)
    return bool(np.array_equal(clamp(low, high).stored_bounds(output.info), (limits.min, limits.max)))
