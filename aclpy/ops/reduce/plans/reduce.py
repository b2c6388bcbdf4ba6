"""The host's side of reduce.h: the techniques that all kernels of the family share. Their list is at the end."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Effort, Launch, Plan, Struct, Target, struct
from aclpy.core.replays import larger, smaller
from aclpy.core.sizes import ceil_div, round_up
from aclpy.core.tape import on_tape
from aclpy.ops.common import planning
from aclpy.ops.common.techniques import ANY, CPU, GPU, Technique, plans_of

_MOST_GROUP = 256
"""As in reduce.h."""
_LEAST_RANK = 3
"""Of the kept axes and of the reduced ones, so that all tensors of up to rank 6 share a build."""
_SHORT = 8
"""A CPU gathers from rows below this length."""
_BLOCK_BYTES = 64 << 10
"""A part of an image that stays in a core's cache while one vector of columns after another is reduced."""
_LEAST_SPLIT = 1 << 16
"""Fewer elements do not repay a second launch."""


class Axis(NamedTuple):
    """A size, and the elements from one position to the next."""

    size: int
    stride: int


class MergedAxes(NamedTuple):
    """An operand's axes, merged where its strides allow, fastest first."""

    kept: list[Axis]
    reduced: list[Axis]

    @classmethod
    def of(cls, shape: Sequence[int], axes: Sequence[int], operand: Sequence[int]) -> MergedAxes:
        """For a reduction over `axes` of `shape`, to which the shape `operand` broadcasts."""
        both, stride = cls([], []), 1
        for axis in reversed(range(len(shape))):
            size, merged = shape[axis], both.reduced if axis in axes else both.kept
            if size <= 1:
                continue
            varies = len(shape) - axis <= len(operand) and operand[axis - len(shape)] > 1
            if merged and merged[-1].size * merged[-1].stride == stride * varies:
                merged[-1] = Axis(merged[-1].size * size, merged[-1].stride)
            else:
                merged.append(Axis(size, stride * varies))
            stride *= size if varies else 1
        return both

    def fields(self, rank: int) -> dict[str, Struct | int]:
        """`Axes kept, reduced` of a struct."""
        fields: dict[str, Struct | int] = {}
        for name, axes in self._asdict().items():
            sizes, strides = zip(*axes, *[Axis(1, 0)] * (rank - len(axes)), strict=True)
            fields[name] = struct("Axes", extents=tuple(map(planning.fast_div, sizes)), strides=strides)
        return fields


class Slices:
    """A tensor as `results` slices of `length` elements, which lie `inner` apart if their axes merge into one."""

    def __init__(self, source: TensorInfo, axes: Sequence[int], others: Sequence[MergedAxes] = ()) -> None:
        """`others` are the axes of the kernel's other operands."""
        self.source = source
        self.axes = MergedAxes.of(source.shape, axes, source.shape)
        self.rank = max(_LEAST_RANK, *(len(axes) for each in (self.axes, *others) for axes in each))
        self.length = math.prod(source.shape[axis] for axis in axes)
        self.results = math.prod(size for axis, size in enumerate(source.shape) if axis not in axes)
        self.inner = self.axes.reduced[0].stride if self.axes.reduced else self.results
        self.is_multi_axis = len(self.axes.reduced) > 1
        self.row = self.axes.reduced[0].size if self.is_multi_axis else self.length

    def vectors_and_steps(self, technique: str, lanes: int) -> tuple[int, int]:
        """How many vectors of slices there are, and how many whole vectors lie along each."""
        if technique == "rows":
            padded = self.length // self.row * round_up(self.row, lanes) if self.is_multi_axis else self.length
            return self.results, padded // lanes
        if technique == "columns":
            return self.results // self.inner * ceil_div(self.inner, lanes), self.length
        return ceil_div(self.results, lanes), self.length


class Grid(NamedTuple):
    """How one plan shares the slices among its work-items."""

    defines: Defines
    shape: Struct
    items: int
    group: int
    parts: int

    def launch(self, kernel: str, defines: Defines, **arguments: Argument) -> Launch:
        teams = bool(self.defines["TEAMS"])
        return Launch(f"reduce/{kernel}", {**self.defines, **defines}, arguments, self.items, self.group, teams)


class ReduceProblem(NamedTuple):
    """Slices, a kernel's launches on a grid, and what that kernel can do."""

    slices: Slices
    launches: Callable[[Grid], Iterator[Launch]]
    can_split: bool = False
    can_gather: bool = True
    can_multi_axis: bool = False
    most_lanes: int = 16
    total_bytes: int = 4
    is_ordered: bool = False
    """One lane must take a whole slice from first to last, so that all plans round alike."""

    def plans(self, target: Target) -> Iterator[Plan]:
        return plans_of(TECHNIQUES, self, target)

    @property
    def can_vectorize(self) -> bool:
        """Rows that are padded to whole vectors make a slice of many axes up to twice as long."""
        size = self.slices.source.size
        return size > 0 and (not self.slices.is_multi_axis or (self.can_multi_axis and size < checks.LIMIT // 2))

    @property
    def has_rows(self) -> bool:
        return self.can_vectorize and self.slices.inner == 1 and not self.is_ordered

    @property
    def is_short(self) -> bool:
        wants_to_gather = self.can_gather and (self.slices.length < _SHORT or self.is_ordered)
        return wants_to_gather and not self.slices.is_multi_axis and self.slices.results >= _SHORT


def _plan(
    p: ReduceProblem, target: Target, technique: str, lanes: int, parts: int, team: int, group: int, effort: Effort
) -> Plan:
    s, is_general = p.slices, technique == "general"
    is_serial, has_teams = (not is_general and target.family == family for family in ("cpu", "gpu"))
    vectors, steps = s.vectors_and_steps(technique, lanes)
    part_steps = ceil_div(steps, parts)
    parts = ceil_div(steps, part_steps) if steps else 1
    tasks, along = vectors * parts, lanes if technique == "rows" else 1
    each = ceil_div(tasks, planning.enough_items(target)) if is_serial else 1

    # Each axis costs a division for each load, so a tuned plan has none to spare.
    rank = max(map(len, s.axes)) if s.is_multi_axis and not is_general else s.rank
    padded = MergedAxes(s.axes.kept, [Axis(round_up(s.row, lanes), 1), *s.axes.reduced[1:]])
    axes = padded if technique == "rows" else s.axes
    multi_axis = axes.fields(rank) | {"row": s.row} if s.is_multi_axis or is_general else {}
    shape = struct(
        "ReduceShape",
        vectors=planning.fast_div(larger(ceil_div(s.inner, lanes), 1)),
        parts=planning.fast_div(parts),
        length=steps * along if s.is_multi_axis else s.length,
        inner=s.inner,
        part_length=part_steps * along,
        results=s.results,
        tasks=tasks,
        tasks_each=each,
        team=team,
        **multi_axis,
    )
    defines = planning.element_defines(s.source) | {"VEC": lanes, "SERIAL": int(is_serial), "TEAMS": int(has_teams)}
    defines |= {name.upper(): int(name == technique) for name in ("rows", "columns", "short")}
    defines |= {"MULTI_AXIS": int(bool(multi_axis)), "RANK": rank, "SPLIT": int(parts > 1)}
    defines |= planning.subgroup_defines(target) if has_teams else {}
    name = planning.plan_name(target, technique + "_split" * (parts > 1), team, lanes, group=group)
    launches = p.launches(Grid(defines, shape, ceil_div(tasks, each) * team, group, parts))
    return Plan("general" if is_general else name, list(launches), effort)


def _parts(p: ReduceProblem, steps: int, wanted: int) -> list[int]:
    """Into how many parts to split a slice, best guess first. Joining them must cost little beside reducing one."""
    most = smaller(on_tape(math.isqrt, steps) // 2, 128)
    if not p.can_split or most < 2:
        return [1]
    if wanted < 2 or p.slices.source.size < _LEAST_SPLIT:
        return [1, smaller(larger(wanted, 2), most)]
    return [smaller(wanted, most), 1]


def _on_cpu(technique: str, p: ReduceProblem, target: Target) -> Iterator[Plan]:
    s = p.slices
    # Two registers to a vector hide the latency of a sum, and make whole cache lines.
    most_lanes = min(2 * target.vector_width, p.most_lanes)
    lanes = planning.lanes_within({"rows": s.row, "columns": s.inner, "short": _SHORT}[technique], most_lanes)
    vectors, steps = s.vectors_and_steps(technique, lanes)
    blocks = s.length * s.inner * planning.width_of(s.source) // _BLOCK_BYTES if s.inner > lanes else 1
    for parts in _parts(p, steps, larger(planning.enough_items(target) // vectors, blocks)):
        yield _plan(p, target, technique, lanes, parts, team=1, group=1, effort=Effort.RAPID)


def _on_gpu(technique: str, p: ReduceProblem, target: Target) -> Iterator[Plan]:
    s, (group, *others) = p.slices, planning.team_groups(target, _MOST_GROUP)
    fitting = max(target.local_bytes // (_MOST_GROUP * p.total_bytes), 1)
    most_lanes = planning.lanes_within(fitting, min(p.most_lanes, 4 if planning.width_of(s.source) >= 4 else 8))
    lanes = planning.lanes_dividing([s.row if technique == "rows" else s.inner], most_lanes)
    vectors, steps = s.vectors_and_steps(technique, lanes)
    # A group reads whole cache lines: a team does so along a row, and neighbouring teams across columns.
    neighbours = 1 if technique == "rows" else planning.lanes_within(s.inner // lanes, 8)
    least, most = 16 if technique == "rows" else 1, 1 if p.is_ordered else max(group // neighbours, 1)
    filling = ceil_div(1024 * target.compute_units, vectors)
    for parts in _parts(p, steps, min(filling, steps // 8) // most):
        team = planning.lanes_within(max(min(max(filling // parts, least), steps // parts // 2), 1), most)
        options = [(size, group) for size in (team, min(4 * team, most), max(team // 4, 1))]
        for sizes, effort in planning.by_effort([*options, *((min(team, each), each) for each in others)]):
            yield _plan(p, target, technique, lanes, parts, *sizes, effort)


def _general(p: ReduceProblem, target: Target) -> Iterator[Plan]:
    """One slice for each work-item, on any axes."""
    yield _plan(p, target, "general", 1, 1, 1, planning.group_size(target, 64), Effort.RAPID)


# Rows and columns each come with their `_split` form, where the kernel has one.
TECHNIQUES: Sequence[Technique[ReduceProblem]] = (
    Technique(CPU, partial(_on_cpu, "columns"), lambda p, _: p.can_vectorize and p.slices.inner > 1),
    Technique(CPU, partial(_on_cpu, "short"), lambda p, _: p.can_vectorize and p.slices.inner == 1 and p.is_short),
    Technique(CPU, partial(_on_cpu, "rows"), lambda p, _: p.has_rows and not p.is_short),
    Technique(GPU, partial(_on_gpu, "columns"), lambda p, _: p.can_vectorize and p.slices.inner > 1),
    Technique(GPU, partial(_on_gpu, "rows"), lambda p, _: p.has_rows),
    Technique(ANY, _general),
)
