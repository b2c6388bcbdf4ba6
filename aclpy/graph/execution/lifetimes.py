"""The memory plan: tensors that are never alive together share bytes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from aclpy.core.sizes import round_up
from aclpy.graph.ir import Graph, Storage
from aclpy.runtime.memory.buffer import Memory
from aclpy.runtime.memory.pools import Arena, Region


class Lifetime(NamedTuple):
    """A tensor between two layers."""

    storage: Storage
    nbytes: int
    first: int
    last: int


class MemoryPlan:
    """Where tensors lie in an arena, or in any other on the same device."""

    def __init__(self, lifetimes: Sequence[Lifetime], arena: Arena) -> None:
        self._lifetimes = lifetimes
        self._offsets, self.nbytes = place(lifetimes, arena.alignment, arena.bank_bytes)

    def regions(self, arena: Arena) -> dict[Storage, Region]:
        return {life.storage: arena.region(self._offsets[life.storage], life.nbytes) for life in self._lifetimes}

    def memories(self, arena: Arena) -> dict[Storage, Memory]:
        """For users that mark what they write. Within its lifetime nothing else writes a tensor."""
        return {storage: region.as_memory(is_shared=False) for storage, region in self.regions(arena).items()}


def lifetimes_of(graph: Graph) -> list[Lifetime]:
    """Of all that layers write, apart from the graph's outputs."""
    last_use = {v.storage: step for step, node in enumerate(graph.nodes) for v in (*node.outputs, *node.operands)}
    outputs = {value.storage for value in graph.outputs.values()}
    return [
        Lifetime(value.storage, value.info.total_size, step, last_use[value.storage])
        for step, node in enumerate(graph.nodes)
        for value in node.outputs
        if value.storage not in outputs
    ]


def largest_live_set(lifetimes: Sequence[Lifetime]) -> int:
    """The bytes that no plan can do without."""
    changes = [0] * (2 + max((life.last for life in lifetimes), default=0))
    for _, nbytes, first, last in lifetimes:
        changes[first] += nbytes
        changes[last + 1] -= nbytes
    return max(itertools.accumulate(changes))


_ORDERS: tuple[Callable[[Lifetime], float], ...] = (
    lambda life: -life.nbytes,
    lambda life: -life.nbytes * (life.last - life.first + 1),
    lambda life: life.first - life.last - 1 + 1 / (life.nbytes + 1),
    lambda life: life.first,
    lambda life: -life.last,
)


def place(lifetimes: Sequence[Lifetime], alignment: int, bank: int) -> tuple[dict[Storage, int], int]:
    """Each tensor's offset, and the bytes that all need. None crosses a multiple of `bank` that it need not."""
    best, enough = None, 1.1 * largest_live_set(lifetimes)
    for order in _ORDERS:
        plan = _first_fit(sorted(lifetimes, key=order), alignment, bank)
        best = plan if best is None or plan[1] < best[1] else best
        if best[1] <= enough:
            break
    assert best
    return best


def following(end: int, nbytes: int, alignment: int, bank: int) -> int:
    """The first offset from `end` on at which so many bytes may lie."""
    offset = round_up(end, alignment)
    return round_up(offset, bank) if offset % bank + nbytes > bank else offset


def _first_fit(lifetimes: Sequence[Lifetime], alignment: int, bank: int) -> tuple[dict[Storage, int], int]:
    taken: list[list[tuple[int, int]]] = [[] for _ in range(1 + max((life.last for life in lifetimes), default=0))]
    offsets, total = {}, 0
    for storage, nbytes, first, last in lifetimes:
        offset, steps = 0, taken[first : last + 1]
        for start, end in sorted(set().union(*steps)):
            if offset + nbytes <= start:
                break
            if end > offset:
                offset = following(end, nbytes, alignment, bank)
        offsets[storage], span, total = offset, (offset, offset + nbytes), max(total, offset + nbytes)
        for spans in steps:
            spans.append(span)
    return offsets, total
