"""Activation functions, on real values and as tables for quantized ones."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, Named, TensorInfo
from aclpy.core.quantization import saturate
from aclpy.ops.common.elements import scale_of, zero_of


class ActivationFunction(Named):
    """ACL's activation functions. docs/functions.md gives their formulas."""

    IDENTITY = enum.auto()
    RELU = enum.auto()
    BOUNDED_RELU = enum.auto()
    LU_BOUNDED_RELU = enum.auto()
    LEAKY_RELU = enum.auto()
    SOFT_RELU = enum.auto()
    ELU = enum.auto()
    LOGISTIC = enum.auto()
    TANH = enum.auto()
    ABS = enum.auto()
    SQUARE = enum.auto()
    SQRT = enum.auto()
    LINEAR = enum.auto()
    HARD_SWISH = enum.auto()
    SWISH = enum.auto()
    GELU = enum.auto()


_F = ActivationFunction
_erfc = np.vectorize(math.erfc, otypes=[np.float64])
_CURVES: dict[ActivationFunction, Callable[[Array, float, float], Array]] = {
    _F.LEAKY_RELU: lambda x, a, b: np.where(x >= 0, x, a * x),
    _F.SOFT_RELU: lambda x, a, b: np.logaddexp(0, x),
    _F.ELU: lambda x, a, b: np.where(x >= 0, x, a * np.expm1(x)),
    _F.LOGISTIC: lambda x, a, b: 1 / (1 + np.exp(-x)),
    _F.TANH: lambda x, a, b: a * np.tanh(b * x),
    _F.ABS: lambda x, a, b: np.abs(x),
    _F.SQUARE: lambda x, a, b: x * x,
    _F.SQRT: lambda x, a, b: np.sqrt(x),
    _F.LINEAR: lambda x, a, b: a * x + b,
    _F.HARD_SWISH: lambda x, a, b: x * np.clip(x + 3, 0, 6) / 6,
    _F.SWISH: lambda x, a, b: x / (1 + np.exp(-a * x)),
    _F.GELU: lambda x, a, b: 0.5 * x * _erfc(-x / math.sqrt(2)),
}


@dataclass(frozen=True)
class Activation:
    """A function with its parameters."""

    function: ActivationFunction = ActivationFunction.IDENTITY
    a: float = 0.0
    b: float = 0.0

    def check(self) -> None:
        checks.instance("the activation", self.function, ActivationFunction)
        checks.real("the activation's a", self.a)
        checks.real("the activation's b", self.b)

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The range that it clamps to, or None if it is more than a clamp."""
        return {
            _F.IDENTITY: (-math.inf, math.inf),
            _F.RELU: (0.0, math.inf),
            _F.BOUNDED_RELU: (0.0, float(self.a)),
            _F.LU_BOUNDED_RELU: (float(self.b), float(self.a)),
        }.get(self.function)

    def __call__(self, x: Array) -> Array:
        if self.bounds:
            return np.asarray(np.minimum(np.maximum(x, self.bounds[0]), self.bounds[1]))
        with np.errstate(all="ignore"):
            return _CURVES[self.function](x, self.a, self.b)

    def stored_bounds(self, output: TensorInfo) -> Array:
        """The clamp's bounds as stored values of an integer output; the type's, if it is no clamp."""
        bounds = np.array(self.bounds or (-math.inf, math.inf))
        with np.errstate(over="ignore"):
            return saturate(bounds / scale_of(output), zero_of(output), output.data_type.dtype)

    def quantized(self, steps: Array, output: TensorInfo) -> Array:
        """The stored result, for float32 arguments that are measured in steps of the output's scale."""
        dtype = output.data_type.dtype
        if self.bounds:
            low, high = self.stored_bounds(output)
            return np.asarray(np.minimum(np.maximum(saturate(steps, zero_of(output), dtype), low), high))
        starts, levels = activation_table(self, output).T
        return np.asarray(levels[np.searchsorted(starts, steps, side="right") - 1], dtype)


@functools.lru_cache(maxsize=16)
def activation_table(activation: Activation, output: TensorInfo) -> Array:
    """A quantized activation as rows of (first argument, stored result), in rising order.

    The argument is not rounded to the output's scale first, which would clip it to the output's range.
    Each edge is found by bisection on float32 values, counted outward from zero by their bits.
    """

    def value_at(rank: Array) -> Array:
        return np.asarray(np.copysign(np.abs(rank).astype(np.int32).view(np.float32), rank), np.float32)

    def level_at(rank: Array) -> Array:
        real = activation(value_at(rank).astype(np.float64) * scale_of(output))
        return saturate(real / scale_of(output), zero_of(output), output.data_type.dtype)

    largest, width = 0x7F7F0000, 1 << 16
    starts = np.arange(-largest, largest, width)
    while width > 1:
        starts = starts[level_at(starts) != level_at(starts + width)]
        width //= 2
        starts = np.stack([starts, starts + width], axis=1).ravel()
    edges = np.append(-largest, starts[level_at(starts) != level_at(starts + 1)] + 1)
    table = np.stack([value_at(edges), level_at(edges)], axis=1).astype(np.float32)
    table[0, 0] = -np.inf
    return table
