"""How long a convolution's quantized sums are, and which types hold them exactly."""

from __future__ import annotations

import math

from aclpy.core import checks
from aclpy.core.sizes import ceil_div
from aclpy.ops.conv.problem import ConvProblem

EXACT_FLOAT_PRODUCTS = 256
"""A float holds the sum of this many products of 8-bit differences exactly."""
_EXACT_INT_PRODUCTS = checks.LIMIT // 255**2


def most_taps(work: ConvProblem) -> int:
    """The most taps that reach one output."""
    if not work.transposed:
        return work.window.taps
    return math.prod(ceil_div(a.kernel, a.stride // math.gcd(a.stride, a.dilation)) for a in work.window)


def are_exact_in_floats(work: ConvProblem) -> bool:
    """For one input channel."""
    return work.source.data_type.is_float or most_taps(work) <= EXACT_FLOAT_PRODUCTS


def are_exact_in_integers(work: ConvProblem, gain: int = 1) -> bool:
    """Of 32 bits, for all input channels, when they come out `gain` times too large."""
    return work.source.data_type.is_float or gain * most_taps(work) * work.group_in <= _EXACT_INT_PRODUCTS
