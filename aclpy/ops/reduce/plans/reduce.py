"""The host's side of reduce.h: ways to walk the elements that share a result."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Effort, Launch, Plan, Struct, Target
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning

_MOST_GROUP = 256
"""As in reduce.h."""
_LEAST_AXES = 3
"""All tensors of up to rank 6 share a build."""
_SHORT = 8
"""A CPU gathers from rows below this length."""
_SLAB_BYTES = 64 << 10
"""A part of an image that stays in a core's cache while one vector of columns after another walks it."""
_LEAST_SPLIT = 1 << 16
"""Fewer elements do not repay a second launch."""


class Axis(NamedTuple):
    """A size, and the elements from one position to the next."""

    size: int
    stride: int


class Spreads(NamedTuple):
    """An operand's axes, merged where its strides allow, fastest first."""

    across: list[Axis]
    """Those that lead from one line to another."""
    along: list[Axis]

    @classmethod
    def of(cls, shape: Sequence[int], axes: Sequence[int], operand: Sequence[int]) -> Spreads:
        """For lines along `axes` of `shape`, to which the shape `operand` broadcasts."""
        spreads, stride = cls([], []), 1
        for axis in reversed(range(len(shape))):
            size, merged = shape[axis], spreads.along if axis in axes else spreads.across
            if size <= 1:
                continue
            varies = len(shape) - axis <= len(operand) and operand[axis - len(shape)] > 1
            if merged and merged[-1].size * merged[-1].stride == stride * varies:
                merged[-1] = Axis(merged[-1].size * size, merged[-1].stride)
            else:
                merged.append(Axis(size, stride * varies))
            stride *= size if varies else 1
        return spreads

    def struct(self, rank: int) -> Struct:
        """Two `Spread`s."""
        padded = (axes + [Axis(1, 0)] * (rank - len(axes)) for axes in self)
        return tuple((*(planning.fast_div(a.size) for a in axes), *(a.stride for a in axes)) for axes in padded)


class Walk(NamedTuple):
    """One way through a tensor's lines."""

    name: str
    defines: Defines
    lines: Struct
    items: int
    group: int
    parts: int = 1
    effort: Effort = Effort.RAPID

    def launch(self, path: str, defines: Defines, arguments: Sequence[Argument]) -> Launch:
        teams = bool(self.defines["TEAMS"])
        return Launch(path, {**self.defines, **defines}, arguments, self.items, self.group, teams)

    def plan(self, *launches: Launch) -> Plan:
        return Plan(self.name, launches, self.effort)


class Lines:
    """A tensor as `results` lines of `length` elements, which lie `inner` apart if their axes merge into one."""

    def __init__(self, source: TensorInfo, axes: Sequence[int], others: Sequence[Spreads] = ()) -> None:
        """`others` are the spreads of the kernel's other operands."""
        self.source = source
        self.spreads = Spreads.of(source.shape, axes, source.shape)
        self.rank = max(_LEAST_AXES, *(len(axes) for each in (self.spreads, *others) for axes in each))
        self.length = math.prod(source.shape[axis] for axis in axes)
        self.results = math.prod(size for axis, size in enumerate(source.shape) if axis not in axes)
        self.inner = self.spreads.along[0].stride if self.spreads.along else self.results
        self.is_spread = len(self.spreads.along) > 1
        self.row = self.spreads.along[0].size if self.is_spread else self.length

    def walks(
        self,
        target: Target,
        *,
        split: bool = False,
        gather: bool = True,
        spread: bool = False,
        most_lanes: int = 16,
        lane_bytes: int = 4,
    ) -> Iterator[Walk]:
        """The walks for `target`, best guess first and the general one last.

        A kernel says whether it can `split` lines, `gather` from short ones and follow those that `spread` over axes
        that do not merge, and how wide the type is that it folds.
        """
        # Rows that are counted as whole vectors make a line up to twice as long.
        can_follow = not self.is_spread or (spread and self.source.size < checks.LIMIT // 2)
        if target.family != "general" and can_follow and self.source.size:
            if target.family == "cpu":
                yield from self._on_cpu(target, split, gather and not self.is_spread, most_lanes)
            else:
                yield from self._on_gpu(target, split, most_lanes, lane_bytes)
        yield self._general(target)

    def _general(self, target: Target) -> Walk:
        """One line for each work-item, on any axes."""
        defines = self._defines("SCATTERED", 1, "general", 1)
        lines = self._struct("SCATTERED", 1, 1, self.length, self.results, 1, 1)
        return Walk("general", defines, lines, self.results, planning.group_size(target, 64))

    def _on_cpu(self, target: Target, split: bool, gather: bool, most_lanes: int) -> Iterator[Walk]:
        # Two registers to a vector hide the latency of a sum, and make whole cache lines.
        most_lanes = min(2 * target.vector_width, most_lanes)
        if self.inner > 1:
            kind, lanes = "COLUMNS", planning.lanes_within(self.inner, most_lanes)
        elif gather and self.length < _SHORT <= self.results:
            kind, lanes = "SHORT", min(_SHORT, most_lanes)
        else:
            kind, lanes = "ROWS", planning.lanes_within(self.row, most_lanes)
        vectors, steps = self._vectors_and_steps(kind, lanes)
        slabs = self.length * self.inner * planning.width_of(self.source) // _SLAB_BYTES if self.inner > lanes else 1
        for parts in self._parts(split, steps, max(planning.enough_items(target) // vectors, slabs)):
            yield self._walk(target, kind, lanes, parts, 1, 1, Effort.RAPID)

    def _on_gpu(self, target: Target, split: bool, most_lanes: int, lane_bytes: int) -> Iterator[Walk]:
        kind, contiguous = ("COLUMNS", self.inner) if self.inner > 1 else ("ROWS", self.row)
        fitting = planning.lanes_within(max(target.local_bytes // (_MOST_GROUP * lane_bytes), 1), most_lanes)
        lanes = planning.lanes_dividing([contiguous], min(fitting, 4 if planning.width_of(self.source) == 4 else 8))
        vectors, steps = self._vectors_and_steps(kind, lanes)
        group = planning.group_size(target, _MOST_GROUP)
        # A group reads whole cache lines: a team does so along a row, and neighbouring teams across columns.
        least, most = (
            (16, group) if kind == "ROWS" else (1, max(group // planning.lanes_within(self.inner // lanes, 8), 1))
        )
        filling = ceil_div(1024 * target.compute_units, vectors)
        for parts in self._parts(split, steps, min(filling, steps // 8) // most):
            team = planning.lanes_within(max(min(max(filling // parts, least), steps // parts // 2), 1), most)
            for size, effort in planning.by_effort([team, min(4 * team, most), max(team // 4, 1)]):
                yield self._walk(target, kind, lanes, parts, size, group, effort)

    def _vectors_and_steps(self, kind: str, lanes: int) -> tuple[int, int]:
        """How many vectors of lines there are, and how many whole vectors lie along each."""
        if kind == "ROWS":
            return self.results, self._length(kind, lanes) // lanes
        run = self.inner if kind == "COLUMNS" else self.results
        return self.results // run * ceil_div(run, lanes), self.length

    def _parts(self, split: bool, steps: int, wanted: int) -> list[int]:
        """Into how many parts to cut a line, best guess first. Joining them must cost little beside walking one."""
        most = min(math.isqrt(steps) // 2, 128)
        if not split or most < 2:
            return [1]
        if wanted < 2 or self.source.size < _LEAST_SPLIT:
            return [1, min(max(wanted, 2), most)]
        return [min(wanted, most), 1]

    def _walk(self, target: Target, kind: str, lanes: int, parts: int, team: int, group: int, effort: Effort) -> Walk:
        vectors, steps = self._vectors_and_steps(kind, lanes)
        part_steps = ceil_div(steps, parts)
        parts = ceil_div(steps, part_steps)
        tasks = vectors * parts
        each = ceil_div(tasks, planning.enough_items(target)) if target.family == "cpu" else 1
        part_length = part_steps * (lanes if kind == "ROWS" else 1)
        lines = self._struct(kind, lanes, parts, part_length, tasks, each, team)
        technique = kind.lower() + ("_split" if parts > 1 else "")
        name = planning.plan_name(target, technique, team, lanes, group=group)
        defines = self._defines(kind, lanes, target.family, parts)
        return Walk(name, defines, lines, ceil_div(tasks, each) * team, group, parts, effort)

    def _rank(self, kind: str) -> int:
        """Each axis costs a division for each load, so a tuned walk has none to spare."""
        return max(map(len, self.spreads)) if self.is_spread and kind != "SCATTERED" else self.rank

    def _along(self, kind: str, lanes: int) -> list[Axis]:
        """A line's axes as the kernel counts them."""
        along = self.spreads.along
        return [Axis(round_up(self.row, lanes), 1), *along[1:]] if self.is_spread and kind == "ROWS" else along

    def _length(self, kind: str, lanes: int) -> int:
        return math.prod(axis.size for axis in self._along(kind, lanes)) if self.length else 0

    def _struct(self, kind: str, lanes: int, parts: int, part_length: int, tasks: int, each: int, team: int) -> Struct:
        vectors = max(ceil_div(self.inner, lanes), 1)
        sizes = self._length(kind, lanes), self.inner, part_length, self.results
        lines = planning.fast_div(vectors), planning.fast_div(parts), *sizes, tasks, each, team
        spreads = self.spreads._replace(along=self._along(kind, lanes)).struct(self._rank(kind)), self.row
        return (*lines, *spreads) if self.is_spread or kind == "SCATTERED" else lines

    def _defines(self, kind: str, lanes: int, family: str, parts: int) -> Defines:
        return {
            **planning.element_defines(self.source),
            "WALK": kind,
            "SPREAD": int(self.is_spread or kind == "SCATTERED"),
            "VEC": lanes,
            "SERIAL": int(family == "cpu"),
            "TEAMS": int(family == "gpu"),
            "SPLIT": int(parts > 1),
            "AXES": self._rank(kind),
        }
