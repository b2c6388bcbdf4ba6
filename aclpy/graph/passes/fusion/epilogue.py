"""Folds what follows a convolution into it: `activation(prelu(sum * scale + bias + residual)) * gain + shift`.

A batch normalization arrives as a scale and a bias for each channel, and a ReLU as a clamp.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from aclpy.graph.ir import Node, Storage, Value
from aclpy.graph.passes.fusion.algebra import Factor, affine_step, as_clamp, clamp, clamp_step, narrowed, with_formula
from aclpy.graph.passes.fusion.chains import float_formula
from aclpy.graph.passes.fusion.filters import Filter, channel_constants, filters_of, finite_constant, scaled_weights
from aclpy.graph.passes.rewriting import Replacement, Sweep, same_axes, same_meaning, viewed_like, writing
from aclpy.ops.common.activation import Activation, ActivationFunction
from aclpy.ops.common.images import sizes_of
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Apply, Binary, Formula, Operand
from aclpy.ops.matmul.matmul import MatMul

_NO_ACTIVATION = Activation()
_LARGEST = float(np.finfo(np.float32).max)


def fold_epilogue(sweep: Sweep, node: Node) -> Replacement:
    """Peels steps off a float formula, from the convolution's result outward, and leaves the rest of it.

    The convolution moves to the formula's place, so its residual is computed first.
    """
    if (formula := float_formula(node)) is None:
        return None
    operands = node.operands
    for index, value in enumerate(operands):
        layer = sweep.private_producer(value)
        if not layer or not isinstance(layer.operator, Filter):
            continue
        epilogue = _Epilogue(layer, layer.operator, value, operands)
        peeled: Formula = Operand(index)
        with np.errstate(all="ignore"):
            while len(readers := _readers(formula, peeled)) == 1 and epilogue.absorb(readers[0], peeled):
                peeled = readers[0]
            if isinstance(peeled, Operand):
                continue
            if peeled == formula:
                return epilogue.replacement(node.outputs[0])
            operands[index] = Value(Storage(), value.info)
            rest = with_formula(node, _replaced(formula, peeled, Operand(index)), operands)
            fused = epilogue.replacement(operands[index])
            return fused and rest and fused + rest
    return None


def fold_quantized_clamp(sweep: Sweep, node: Node) -> Replacement:
    """A clamp that keeps the quantization becomes the activation of the layer before it."""
    if not isinstance(node.operator, Elementwise) or len(node.inputs) != 1:
        return None
    source, output = node.source, node.outputs[0]
    layer = sweep.private_producer(source) if source.info.data_type.is_quantized else None
    if not layer or not isinstance(layer.operator, Filter | MatMul):
        return None
    (inner, low, high), bounds = as_clamp(node.operator.formula), layer.operator.activation.bounds
    if (
        inner != Operand(0)
        or not bounds
        or not (same_meaning(source, output) and same_meaning(source, layer.outputs[0]))
    ):
        return None
    operator = layer.operator.changed(activation=clamp(*narrowed(bounds, low, high)))
    return [writing(output, layer.name, operator, layer.inputs)]


class _Epilogue:
    """A convolution that takes on steps for as long as they come in the order of its formula."""

    def __init__(self, node: Node, operator: Filter, view: Value, operands: Sequence[Value]) -> None:
        self.node, self.operator, self.view, self.operands = node, operator, view, list(operands)
        self.source, self.weights, self.bias, self.residual = (*node.inputs, None)[:4]
        self.channels = sizes_of(node.outputs[0].info).c
        self.constant = channel_constants(operands, view.shape, node.outputs[0].info)
        self.scale: Factor = 1.0
        self.offset: Factor = 0.0
        self.slopes, self.activation = operator.slopes, operator.activation
        self.gain, self.shift = operator.gain, operator.shift

    def absorb(self, step: Apply, inner: Formula) -> bool:
        """Takes on a step whose argument `inner` is the result so far, if there is a place for it."""
        is_open = (self.gain, self.shift) == (1, 0)
        is_linear = is_open and not self.slopes and self.activation == _NO_ACTIVATION
        if line := affine_step(step, inner, self.constant):
            return (is_linear and self._into_weights(*line)) or self._into_gain(*line)
        if (limits := clamp_step(step)) and is_open and (bounds := self.activation.bounds):
            self.activation = clamp(*narrowed(bounds, *limits[1:]))
            return True
        function = step.function
        if isinstance(function, Activation) and function.function is ActivationFunction.HARD_SWISH:
            # Any other curve would cost one more build of a large kernel.
            if is_free := is_open and self.activation == _NO_ACTIVATION:
                self.activation = function
            return is_free
        if not is_linear:
            return False
        if isinstance(function, Activation) and function.function is ActivationFunction.LEAKY_RELU:
            return self._into_slopes(function.a)
        if function is Binary.PRELU:
            return step.arguments[0] == inner and self._into_slopes(self.constant(step.arguments[1]))
        return function is Binary.ADD and self._into_residual(step.arguments[step.arguments[0] == inner])

    def replacement(self, output: Value) -> list[Node] | None:
        """The convolution with all that it has taken on, if its weights and bias stay finite."""
        bias = self.bias
        if np.any(self.offset != 0) or (bias and np.any(self.scale != 1)):
            old = np.asarray(bias.contents, np.float64) if bias else np.zeros(self.channels)
            if not (bias := finite_constant(old * self.scale + self.offset, output.info.data_type)):
                return None
        if not (weights := scaled_weights(self.node, "O", self.scale)):
            return None
        inputs = [self.source, weights, bias, *filter(None, [self.residual])]
        operator = self.operator.changed(
            slopes=self.slopes, activation=self.activation, gain=self.gain, shift=self.shift
        )
        return [writing(output, self.node.name, operator, inputs)]

    def _into_weights(self, a: Factor, b: Factor) -> bool:
        can_scale = self.weights and self.weights.storage.contents is not None and not self.residual
        if (self.bias and self.bias.storage.contents is None) or not (can_scale or np.all(a == 1)):
            return False
        self.scale, self.offset = self.scale * a, self.offset * a + b
        return True

    def _into_gain(self, a: Factor, b: Factor) -> bool:
        gain, shift = self.gain * a, self.shift * a + b
        if not (isinstance(gain, float) and isinstance(shift, float) and abs(gain) + abs(shift) < _LARGEST):
            return False
        self.gain, self.shift = gain, shift
        return True

    def _into_slopes(self, slopes: Factor | None) -> bool:
        if slopes is None or not math.isfinite(np.sum(slopes)):
            return False
        self.slopes = tuple(np.broadcast_to(np.asarray(slopes, np.float64), self.channels).tolist())
        return True

    def _into_residual(self, other: Formula) -> bool:
        if self.residual or not isinstance(self.operator, Convolution) or not isinstance(other, Operand):
            return False
        value, filters = self.operands[other.index], filters_of(self.node)
        is_depthwise = filters.groups == filters.channels("I")
        if is_depthwise or value.storage is self.view.storage or not same_axes(value, self.view):
            return False
        self.residual = viewed_like(value, self.node.outputs[0])
        return True


def _readers(formula: Formula, part: Formula) -> list[Apply]:
    """The distinct steps that have `part` as an argument."""
    if not isinstance(formula, Apply):
        return []
    found = [formula] if any(_is_same(argument, part) for argument in formula.arguments) else []
    for argument in formula.arguments:
        if argument is not part and isinstance(argument, Apply):
            found += [reader for reader in _readers(argument, part) if reader not in found]
    return found


def _is_same(a: Formula, b: Formula) -> bool:
    """`a == b`, with an early answer for most that differ."""
    if isinstance(a, Apply) and isinstance(b, Apply) and a is not b:
        return a.function == b.function and all(map(_is_same, a.arguments, b.arguments))
    return a is b or (type(a) is type(b) and a == b)


def _replaced(formula: Formula, old: Formula, new: Formula) -> Formula:
    if formula == old or not isinstance(formula, Apply):
        return new if formula == old else formula
    return Apply(formula.function, tuple(_replaced(argument, old, new) for argument in formula.arguments))
