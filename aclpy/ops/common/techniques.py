"""Plan choice. Each operator has one ordered list of techniques, and the first that applies is its best guess."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from aclpy.core.plan import Family, Plan, Target

P = TypeVar("P")

CPU: tuple[Family, ...] = ("cpu",)
GPU: tuple[Family, ...] = ("gpu",)
CPU_OR_GPU: tuple[Family, ...] = (*CPU, *GPU)
ANY: tuple[Family, ...] = (*CPU_OR_GPU, "general")


@dataclass(frozen=True)
class Technique(Generic[P]):
    """One row of such a list. `P` is the problem: the operator's checked shapes and parameters."""

    families: tuple[Family, ...]
    plans: Callable[[P, Target], Iterable[Plan]]
    """One for each of its tiles and work-group sizes, best guess first."""
    when: Callable[[P, Target], object] = lambda problem, target: True


def plans_of(techniques: Iterable[Technique[P]], problem: P, target: Target) -> Iterator[Plan]:
    """A technique may have an early row for where it wins and a later one for where it only works: one counts."""
    offered = set()
    for row in techniques:
        if target.family in row.families and row.plans not in offered and row.when(problem, target):
            offered.add(row.plans)
            yield from row.plans(problem, target)
