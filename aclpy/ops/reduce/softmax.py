"""Softmax and its logarithm."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.core.plan import Infos, Operands, Operator, Plan, Target
from aclpy.core.quantization import QuantizationInfo, saturate
from aclpy.errors import ArgumentError
from aclpy.ops.common.elements import scale_of, zero_of
from aclpy.ops.reduce.plans import softmax as plans

_FINEST_SCALE = 2.0**-24
"""Below it, fixed point no longer resolves an output's steps."""


@dataclass(frozen=True)
class Softmax(Operator):
    """An input to `exp(beta * x) / sum(exp(beta * x))` along `axis`, or to its logarithm.

    A quantized output by default spans [0, 1) in steps of 2^-8, or in 16 bits 2^-15. It is computed in fixed point, and
    lies within one step of the exact result on an axis of up to 2^23 elements, or in 16 bits 2^16.
    """

    axis: int
    beta: float = 1.0
    log: bool = False
    output_quantization: QuantizationInfo | None = None

    has_8_bit_form = True
    takes_masks = True
    sample_spread = 8.0  # So that some results stand out on a long axis.

    @property
    def normalizes(self) -> bool:
        return not self.log

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        source = checks.tensor("input", inputs[0], checks.FLOAT_TYPES if self.log else checks.WINDOW_TYPES)
        checks.axis(source, self.axis)
        checks.multiplier(abs(checks.real("beta", self.beta)), "the magnitude of beta")
        quantization = self.output_quantization
        if quantization is None and source.data_type is DataType.QSYMM16:
            quantization = QuantizationInfo(2**-15)
        elif quantization is None and source.data_type.is_quantized:
            quantization = QuantizationInfo(1 / 256, np.iinfo(source.data_type.dtype).min)
        output = checks.output(source, source.shape, quantization)
        if scale_of(output) < _FINEST_SCALE:
            raise ArgumentError(f"output has scale {scale_of(output):g}, but must have at least 2^-24")
        return (output,)

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        (array, source), output = self.source_and_output(inputs)
        with np.errstate(all="ignore"):
            x = array.astype(np.float64) * math.copysign(1, self.beta)
            below = x - x.max(self.axis, keepdims=True, initial=-np.inf)
            if source.data_type.is_quantized:
                return (self._in_fixed_point(-below.astype(np.int64), source, output),)
            z = below * abs(self.beta)
            z -= np.log(np.exp(z).sum(self.axis, keepdims=True))
            return ((z if self.log else np.exp(z)).astype(output.data_type.dtype),)

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        source, (output,) = checks.instance("input", inputs[0], TensorInfo), self.infer(inputs)
        return plans.softmax(source, output, self.axis, float(self.beta), self.log, target)

    def permuted(self, order: Sequence[int]) -> Softmax:
        return self.changed(axis=order.index(self.axis))

    def _in_fixed_point(self, distances: Array, source: TensorInfo, output: TensorInfo) -> Array:
        powers = plans.exponentials(source, self.beta).astype(np.int64)[distances]
        gain, shift = plans.fixed_gain(output)
        shares = powers * ((gain << 31) // powers.sum(self.axis, keepdims=True)) >> 32
        return saturate(((shares >> shift) + 1) >> 1, zero_of(output), output.data_type.dtype)
