"""The host's side of phases.h: a convolution as one matrix product for each phase."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from aclpy.core import checks
from aclpy.core.plan import Argument, Input, Local, Output, Struct, Table, struct
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar, sizes_of, strides_of
from aclpy.ops.common.window import WindowAxis
from aclpy.ops.conv.plans import sums, tail
from aclpy.ops.conv.plans.packing import Packing, operands
from aclpy.ops.conv.problem import ConvProblem

_MOST_PHASES = 1024
_MOST_REACH = 4096

Taps = list[tuple[int, int]]
"""Taps along one axis, each with the offset from the cell of the input that it reads."""


def taps_by_phase(slide: WindowAxis, transposed: bool) -> list[Taps]:
    """For each place in a cell."""
    if not transposed:
        return [[(tap, tap * slide.dilation - slide.before) for tap in range(slide.kernel)]]
    phases: list[Taps] = [[] for _ in range(slide.stride)]
    for tap in range(slide.kernel):
        cells, phase = divmod(tap * slide.dilation - slide.before, slide.stride)
        phases[phase].append((tap, -cells))
    return phases


class Columns(NamedTuple):
    """A phase's columns of a cell, and the taps of the first."""

    first: int
    width: int
    taps: Taps


class Phases:
    """A convolution's phases, and the arguments that all their kernels take."""

    is_subpixel = False
    lead = 0
    pixel_lanes = 1

    def __init__(self, work: ConvProblem) -> None:
        self.work = work
        self.lanes = work.group_out
        """The most that one phase can fill."""
        rows, self.columns = taps_by_phase(work.window.y, work.transposed), self._columns()
        self.cell = len(rows), sum(columns.width for columns in self.columns)
        self.step = (1, 1) if work.transposed else (work.window.y.stride, work.window.x.stride)
        self._table: list[tuple[int, int, int, int, int]] = []
        self._order: list[int] = []
        self.offsets: list[tuple[int, int]] = []
        for y, (x, width, taps) in itertools.product(range(len(rows)), self.columns):
            first = len(self._order)
            self._order += [ky * work.window.x.kernel + kx for ky, _ in rows[y] for kx, _ in taps]
            self.offsets += [(dy, dx) for _, dy in rows[y] for _, dx in taps]
            self._table.append((y, x, width, first, len(self._order)))
        self.count, self.taps = len(self._table), len(self._order)
        output = sizes_of(work.output)
        self.cell_rows, self.cell_columns = map(ceil_div, (output.h, self.lead + output.w), self.cell)
        self.cells = output.n * self.cell_rows * self.cell_columns
        self.frame = work.window.frame(work.source, work.output)
        self.group_strides = work.group_in * strides_of(work.source).c, work.group_out * strides_of(work.output).c

    @staticmethod
    def suit(work: ConvProblem, width: int = 1) -> bool:
        """For phases of about `width` columns."""
        y, x = work.window
        is_small = y.stride * x.stride <= _MOST_PHASES * width and work.output.size < checks.LIMIT // 2
        reach_y, reach_x = (max(slide.span, abs(slide.before), abs(slide.after)) for slide in work.window)
        is_near = reach_y <= _MOST_REACH and reach_x <= _MOST_REACH * width
        return is_near and is_small and sums.are_exact_in_integers(work)

    def technique(self, kernel: str) -> str:
        return f"subpixel_{kernel}" if self.is_subpixel else kernel

    def cut(self, panel: int) -> Phases:
        """The phases for a kernel whose panels have so many lanes."""
        return self

    def panels(self, panel: int) -> int:
        """How many a group has."""
        return ceil_div(self.work.group_out, panel)

    def packing(self, panel: int, vector: int, pairs: bool) -> Packing:
        return Packing.of(self.work, panel, vector, pairs)

    def stores_whole(self, lanes: int) -> bool:
        """Whether each vector of outputs is one aligned store."""
        return not is_planar(self.work.output) and self.work.group_out % lanes == 0

    def operands(self, panels: Packing, depth: int, merged: int = 1) -> dict[str, Argument]:
        """For `depth` numbers a tap. Each `merged` neighbouring taps of a convolution count as one."""
        return operands(self.work, panels.weights(np.array(self._order), depth, merged), panels.channels)

    def residual(self) -> Argument:
        return Input(3) if self.work.has_residual else None

    def epilogue(self, panels: Packing) -> planning.Epilogue:
        return tail.epilogue_of(self.work, panels.channels.size)

    def product(self, panels: Packing, depth: int, merged: int = 1) -> Struct:
        return struct(
            "Product",
            group_in=self.work.group_in, group_out=self.work.group_out,
            depth=depth, taps=self.taps // merged, panels=panels.count, phases=self.count,
            cell_h=self.cell[0], cell_w=self.cell[1],
            step_h=self.step[0], step_w=self.step[1],
            in_group=self.group_strides[0], out_group=self.group_strides[1],
            lead=self.lead, pixel_lanes=self.pixel_lanes,
        )  # fmt: skip

    def arguments(
        self, panels: Packing, depth: int, blocking: Struct, merged: int = 1, **local: Local
    ) -> dict[str, Argument]:
        table = [(*place, first // merged, end // merged) for *place, first, end in self._table]
        return {
            **self.operands(panels, depth, merged),
            "phases": Table(lambda: np.array(table, np.int32)),
            "taps": Table(lambda: np.array(self.offsets[::merged], np.int32)),
            "residual": self.residual(),
            "dst": Output(0),
            **local,
            **self.frame,
            "product": self.product(panels, depth, merged),
            "b": blocking,
            "e": self.epilogue(panels),
        }

    def _columns(self) -> list[Columns]:
        return [Columns(x, 1, taps) for x, taps in enumerate(taps_by_phase(self.work.window.x, self.work.transposed))]
