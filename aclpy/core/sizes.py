"""Arithmetic on sizes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

LIMIT = 2**31
"""Kernels count elements and positions in 32-bit integers."""


def ceil_div(size: int, unit: int) -> int:
    """For integers, and a positive unit."""
    return (size + (unit - 1)) // unit


def round_up(size: int, unit: int) -> int:
    return ceil_div(size, unit) * unit


def dense_strides(shape: Sequence[int]) -> list[int]:
    """In elements."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def essential(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A NumPy-order shape without its leading 1s."""
    return next((shape[i:] for i, size in enumerate(shape) if size != 1), ())


def broadcast(*shapes: Sequence[int]) -> tuple[int, ...] | None:
    """The shape that they broadcast to, if any. NumPy's function refuses high ranks."""
    shape = [1] * max(map(len, shapes))
    for own in shapes:
        for axis, size in enumerate(own, len(shape) - len(own)):
            if shape[axis] == 1:
                shape[axis] = size
            elif size not in (1, shape[axis]):
                return None
    return tuple(shape)


def transposed(entries: Sequence[T], order: Sequence[int]) -> tuple[T, ...]:
    """A shape, or any entries for each axis, after `np.transpose(x, order)`."""
    return tuple(entries[axis] for axis in order)
