"""Turns a float layer between dequantizing and quantizing casts into the 8-bit layer."""

from __future__ import annotations

import math

import numpy as np

from aclpy.core.info import DataType
from aclpy.core.quantization import QuantizationInfo
from aclpy.graph.ir import Node, Storage, Value, infos_of
from aclpy.graph.passes.constants import contents_of, dequantizes
from aclpy.graph.passes.fusion.algebra import as_clamp, clamp
from aclpy.graph.passes.fusion.chains import float_formula
from aclpy.graph.passes.rewriting import Replacement, Sweep, accepts, if_accepted, same_meaning, viewed_like, writing
from aclpy.ops.common.elements import scale_of, zero_of
from aclpy.ops.elementwise.cast import Cast
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Operand, apply

_ACTIVATION_TYPES = (DataType.QASYMM8, DataType.QASYMM8_SIGNED)


def delay_dequantizing(sweep: Sweep, node: Node) -> Replacement:
    """A layer that only moves or compares elements works on the 8-bit ones, which brings the two casts together."""
    if not node.operator.passes_quantization or not (source := _stored(sweep, node.source)):
        return None
    inputs, outputs, casts = (source, *node.inputs[1:]), list(node.outputs), []
    for place, stored in enumerate(Node.of(node.name, node.operator, inputs).outputs):
        if stored.info.data_type.is_quantized:  # Positions are not.
            real, outputs[place] = outputs[place], stored
            casts.append(writing(real, f"{node.name}/dequantize", Cast(real.info.data_type), [stored]))
    return [Node(node.name, node.operator, inputs, tuple(outputs)), *casts]


def fuse_quantized(sweep: Sweep, node: Node) -> Replacement:
    """Matches at the quantizing cast. A dequantizing cast stays for as long as float layers read it."""
    if not isinstance(node.operator, Cast) or node.operator.data_type not in _ACTIVATION_TYPES:
        return None
    real, output = node.source, node.outputs[0]
    if source := _stored(sweep, real):
        return [source] if same_meaning(source, output) else if_accepted(output, node.name, node.operator, [source])
    layer = sweep.private_producer(real) if real.info.data_type.is_float else None
    if not layer:
        return None
    if fused := _in_8_bits(sweep, layer, output):
        return fused

    # Quantizing keeps the order of numbers, so a clamp can as well come after it.
    if (formula := float_formula(layer)) is None or len(layer.inputs) != 1:
        return None
    inner, low, high = as_clamp(formula)
    before, unclamped = sweep.private_producer(layer.source), Value(Storage(), output.info)
    if inner != Operand(0) or not before or not (fused := _in_8_bits(sweep, before, unclamped)):
        return None
    return [*fused, writing(output, layer.name, Elementwise(apply(clamp(low, high), inner)), [unclamped])]


def _in_8_bits(sweep: Sweep, layer: Node, output: Value) -> list[Node] | None:
    """The layers that write `output` from the 8-bit forms of this layer's inputs, if they all have one."""
    operator = layer.operator
    if not operator.has_8_bit_form or not (source := _stored(sweep, layer.source)):
        return None
    inputs: list[Value | None]
    if not operator.has_weights:
        inputs = [_stored(sweep, value) for value in layer.operands]
        if not all(inputs):
            return None
    else:
        weights = _weights(sweep, layer, source)
        if not weights or len(layer.operands) > 3:
            return None
        bias = (*layer.inputs, None)[2]
        inputs = [source, weights, bias and _bias(sweep, bias, source, weights)]
        if bias and not inputs[2]:
            return None

    kind, quantization = source.info.data_type, output.info.quantization_info
    if kind is output.info.data_type:
        return if_accepted(output, layer.name, operator.changed(output_quantization=quantization), inputs)
    operator = operator.changed(output_quantization=_with_other_sign(output))
    if not accepts(operator, infos_of(inputs)):
        return None
    fused = Node.of(layer.name, operator, inputs)
    return [fused, writing(output, f"{layer.name}/sign", Cast(output.info.data_type, quantization), fused.outputs)]


def _stored(sweep: Sweep, real: Value) -> Value | None:
    """The 8-bit tensor with one scale that `real` is dequantized from, in the shape of `real`."""
    cast = sweep.producer(real)
    if cast and dequantizes(cast) and cast.source.info.data_type in _ACTIVATION_TYPES:
        return viewed_like(cast.source, real)
    return None


def _weights(sweep: Sweep, layer: Node, source: Value) -> Value | None:
    """A layer's weights in a type that goes with that of `source`."""
    real, per_channel = layer.operands[1], layer.operator.weight_scales(layer.infos)
    if not per_channel:
        return _stored(sweep, real)
    cast, (axis, channels) = sweep.producer(real), per_channel
    if not cast or not isinstance(cast.operator, Cast) or not dequantizes(cast):
        return None
    stored = cast.source
    weights, scales = viewed_like(stored, real), stored.info.quantization_info.scale
    if stored.info.data_type is source.info.data_type:
        return weights
    if len(scales) > 1:
        given, wanted = stored.shape[cast.operator.axis :], real.shape[axis:]
        if (given[0], math.prod(given)) != (wanted[0], math.prod(wanted)):
            return None
    if stored.info.data_type.dtype == np.int8 and not any(stored.info.quantization_info.offset):
        return weights.quantized(DataType.QSYMM8_PER_CHANNEL, QuantizationInfo(np.resize(scales, channels)))
    if weights.contents is None or len(scales) > 1:
        return None
    flipped = (weights.contents.view(np.uint8) ^ 0x80).view(source.info.data_type.dtype)
    return Value.constant(flipped, source.info.data_type, _with_other_sign(weights))


def _bias(sweep: Sweep, real: Value, source: Value, weights: Value) -> Value | None:
    """In steps of the sums, if it is a constant and S32 holds them."""
    contents = contents_of(sweep, real)
    if contents is None:
        return None
    scales = np.array(weights.info.quantization_info.scale) * scale_of(source.info)
    steps, limits = np.rint(contents / scales), np.iinfo(np.int32)
    return Value.constant(steps, DataType.S32) if np.all((limits.min <= steps) & (steps <= limits.max)) else None


def _with_other_sign(value: Value) -> QuantizationInfo:
    """The quantization under which the other 8-bit type covers the same numbers."""
    move = -128 if value.info.data_type is DataType.QASYMM8 else 128
    return QuantizationInfo(scale_of(value.info), zero_of(value.info) + move)
