"""Plans for softmax."""

from __future__ import annotations

import math

import numpy as np

from aclpy.info import Array, TensorInfo
from aclpy.ops.images import scale_of


def exponentials(source: TensorInfo, beta: float) -> Array:
    """For each distance of an 8-bit element from its line's peak, the exponential in units of 2^-31."""
    return np.asarray(np.rint(2.0**31 * np.exp(-abs(beta) * scale_of(source) * np.arange(256))), np.uint32)


def fixed_gain(output: TensorInfo) -> tuple[int, int]:
    """A gain of at most 2^31 and a shift, such that `gain / 2 ** (shift + 2)` is the output's steps in 1."""
    shift = min(29 - math.frexp(1 / scale_of(output))[1], 31)
    return round(2 ** (shift + 2) / scale_of(output)), shift
