"""The first buffer of megakernel.cl: a header, small constants, the counters, the stages and their words."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aclpy.core.info import Array
from aclpy.runtime.executable import bytes_of
from aclpy.runtime.memory.pools import Region

MOST_BUFFERS = 40
LINE_BYTES = 64

Place = Region | bytes | None
"""A region, a small constant, or a null pointer."""
Stage = tuple[Hashable, Sequence[Place | Hashable]]
"""The key of a call. For each of its pointers a place, or the key of what comes with each size or with each run."""


class Call(NamedTuple):
    """A launch, but for its pointers."""

    words: tuple[int, ...]
    """Its `CallHeader`, then the other arguments."""
    local_bytes: int


class Table(NamedTuple):
    """All that one megakernel takes."""

    contents: Array
    buffers: list[Any]
    """The others, each as a memory or as the key of one that comes with each run."""
    local_bytes: int


class _Addresses(NamedTuple):
    """Places as task.h has them: a buffer's number, and a line in it."""

    pairs: list[int]
    buffers: dict[Hashable, int]
    constants: bytearray

    def extended(self, places: Iterable[Place | Hashable]) -> _Addresses:
        pairs, buffers, constants = self.pairs.copy(), self.buffers.copy(), self.constants.copy()
        for place in places:
            if place is None:
                pairs += 0, 0
            elif type(place) is bytes:
                pairs += 1, len(constants) // LINE_BYTES
                constants += place + bytes(-len(place) % LINE_BYTES)
            else:
                whole, offset = (place.whole, place.offset) if type(place) is Region else (place, 0)
                pairs += buffers.setdefault(whole, 2 + len(buffers)), offset // LINE_BYTES
        return _Addresses(pairs, buffers, constants)


class Stages:
    """Stages in their order. All that no size changes is worked out once."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._stages = stages
        calls, pointers = [call for call, _ in stages], [each for _, own in stages for each in own]
        fixed = dict.fromkeys(each for each in pointers if isinstance(each, Place))
        self._calls, self._keys = dict.fromkeys(calls), dict.fromkeys(each for each in pointers if each not in fixed)
        self._fixed = _Addresses([], {}, bytearray(LINE_BYTES)).extended(fixed)
        self._call_numbers, self._pointer_numbers = _ranks(calls, self._calls), _ranks(pointers, fixed | self._keys)
        self._pointer_starts = 2 * _starts(len(own) for _, own in stages)

    def tables(self, calls: Mapping[Any, Call], places: Mapping[Any, Place], workers: int) -> list[Table]:
        """For one size. Stages that need more buffers than a kernel takes are halved."""
        addresses = self._fixed.extended(map(places.get, self._keys, self._keys))
        if len(addresses.buffers) > MOST_BUFFERS:
            return [table for half in self._halves for table in half.tables(calls, places, workers)]
        return [self._table([calls[key] for key in self._calls], addresses, workers)]

    @functools.cached_property
    def _halves(self) -> tuple[Stages, Stages]:
        middle = len(self._stages) // 2
        return Stages(self._stages[:middle]), Stages(self._stages[middle:])

    def _table(self, calls: Sequence[Call], addresses: _Addresses, workers: int) -> Table:
        pairs, buffers, constants = addresses
        constants[:12] = bytes_of((len(constants), len(self._stages), workers))  # The kernel's `Header`.
        counters = bytes((2 + len(self._stages) * (workers + 1)) * LINE_BYTES)
        pointers = np.array(pairs, np.int64).reshape(-1, 2)[self._pointer_numbers].ravel()
        call_starts = pointers.size + _starts(len(call.words) for call in calls)
        stages = np.column_stack([call_starts[self._call_numbers], self._pointer_starts]).ravel()
        values = np.fromiter(itertools.chain.from_iterable(call.words for call in calls), np.int64)
        words = np.concatenate([stages, pointers, values]).astype(np.uint32)
        local_bytes = max([LINE_BYTES, *(call.local_bytes for call in calls)])
        return Table(np.frombuffer(constants + counters + words.tobytes(), np.uint8), list(buffers), local_bytes)


def _ranks(items: Sequence[Hashable], distinct: Iterable[Hashable]) -> Array:
    numbers = {item: number for number, item in enumerate(distinct)}
    return np.array([numbers[item] for item in items], np.intp)


def _starts(lengths: Iterable[int]) -> Array:
    return np.cumsum([0, *lengths])[:-1]
