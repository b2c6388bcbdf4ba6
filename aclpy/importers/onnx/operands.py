"""How converters read and check their operands."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from aclpy.core.info import Array
from aclpy.errors import ArgumentError
from aclpy.graph.ir import Value
from aclpy.importers.builder import axis_of
from aclpy.importers.onnx.converters import Ints

MOST_MADE = 1 << 26
"""A node may always make so many elements. More need data of a fitting size."""


def check_growth(shape: Sequence[int], allowed: int = 0) -> None:
    """Stops a few damaged bytes from asking for a huge tensor. The model's data may justify `allowed` elements."""
    if math.prod(shape) > (limit := max(MOST_MADE, allowed)):
        raise ArgumentError(f"it makes shape {tuple(shape)}, but the limit for so little data is {limit} elements")


def broadcasting(function: Callable[..., Array], *arrays: Array) -> Array:
    """Shape arithmetic by a NumPy function."""
    check_growth(np.broadcast_shapes(*(array.shape for array in arrays)), max(array.size for array in arrays))
    return np.asarray(function(*arrays))


def known(value: Value) -> Array:
    """The elements of a value that must be constant."""
    if (contents := value.contents) is None:
        raise ArgumentError(f"an operand of shape {value.shape} is computed, but must be a constant")
    return contents


def integers(name: str, array: Array, count: int | None = None) -> Ints:
    """A list of sizes, axes or positions."""
    if array.dtype.kind not in "iu" or array.ndim > 1:
        raise ArgumentError(f"{name} is {array.dtype} of shape {array.shape}, but must be a list of integers")
    if count is not None and array.size != count:
        raise ArgumentError(f"{name} has {array.size} values, but must have {count}")
    return tuple(array.ravel().tolist())


def scalar(name: str, array: Array) -> float:
    """The only element."""
    if array.size != 1:
        raise ArgumentError(f"{name} has shape {array.shape}, but must hold one number")
    number: float = array.item()
    return number


def axes_of(axes: Array | Ints | None, rank: int) -> Ints:
    """Distinct axes counted from the front; by default all."""
    if axes is None:
        return tuple(range(rank))
    given = axes if isinstance(axes, tuple) else integers("axes", axes)
    result = tuple(axis_of(axis, rank) for axis in given)
    if len(set(result)) != len(result):
        raise ArgumentError(f"axes are {given}, but must be distinct")
    return result


def along(vector: Value, axis: int, like: Value) -> Value:
    """A view of a vector that broadcasts along one axis of `like`."""
    rank = len(like.shape)
    size = like.shape[axis := axis_of(axis, rank)]
    if vector.shape != (size,):
        raise ArgumentError(
            f"an operand has shape {vector.shape}, but must have ({size},), as axis {axis} of the input"
        )
    return vector.reshaped((size, *[1] * (rank - axis - 1)))
