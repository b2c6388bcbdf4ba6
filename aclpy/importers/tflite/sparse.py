"""Sparse constants: a tree with one level for each axis, dense or in compressed rows, and blocks as further axes."""

from __future__ import annotations

import math

import numpy as np

from aclpy.core.info import Array
from aclpy.errors import ModelError
from aclpy.importers.tflite.flat import Table

_DENSE, _COMPRESSED = 0, 1
_INDEX_CODES = {1: "i4", 2: "u2", 3: "u1"}


def places_of(sparsity: Table, shape: tuple[int, ...]) -> Array:
    """Where each stored element lies in the flat dense tensor."""
    order, blocked, levels = sparsity.integers(0), sparsity.integers(1), sparsity.tables(2)
    rank = len(shape)
    if len(levels) != len(order) or sorted(order) != list(range(rank + len(blocked))):
        raise ModelError(f"its sparse traversal order is {order}, but must give each of {len(levels)} levels an axis")
    if len(set(blocked) & set(range(rank))) != len(blocked):
        raise ModelError(f"its sparse block map is {blocked}, but must name distinct axes of shape {shape}")
    extents, steps = list(shape), [math.prod(shape[axis + 1 :]) for axis in range(rank)]
    for number, axis in enumerate(blocked):
        block = levels[order.index(rank + number)].number(1, "int32")
        if block < 1 or shape[axis] % block:
            raise ModelError(f"its sparse block size is {block}, but must divide {shape[axis]}")
        extents.append(block)
        steps.append(steps[axis])
        extents[axis] //= block
        steps[axis] *= block

    places = np.zeros(1, np.int64)
    for axis, level in zip(order, levels, strict=True):
        counts, indices = _children(level, len(places), extents[axis])
        places = np.repeat(places, counts) + indices * steps[axis]
    return places


def _children(level: Table, parents: int, extent: int) -> tuple[Array | int, Array]:
    """How many children each parent has, and all their indices."""
    kind, size = level.number(0, "int8"), level.number(1, "int32")
    if (kind, size) == (_DENSE, extent):
        return extent, np.tile(np.arange(extent), parents)
    if kind != _COMPRESSED:
        raise ModelError(
            f"a sparse level has format {kind} and size {size}, but must be compressed or of size {extent}"
        )
    segments, indices = _indices(level, 2), _indices(level, 4)
    counts = np.diff(segments)
    if len(segments) != parents + 1 or segments[0] or segments[-1] != len(indices) or (counts < 0).any():
        raise ModelError(f"a sparse level's segments do not divide {len(indices)} indices among {parents} rows")
    if (counts > extent).any() or ((indices < 0) | (indices >= extent)).any():
        raise ModelError(f"a sparse level has an index out of range, or too many, for an axis of {extent}")
    return counts, indices


def _indices(level: Table, field: int) -> Array:
    code, vector = _INDEX_CODES.get(level.number(field, "uint8")), level.table(field + 1)
    if not code or not vector:
        raise ModelError("a compressed sparse level lacks its segments or its indices")
    return vector.array(0, code).astype(np.int64)
