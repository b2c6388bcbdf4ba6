"""The host's side of phases.h: a convolution as one matrix product for each phase."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aclpy.ops import checks
from aclpy.ops.filtering import Filtering
from aclpy.ops.images import sizes_of, strides_of
from aclpy.ops.plans import common, sums
from aclpy.ops.plans.packing import Packing
from aclpy.ops.window import Slide
from aclpy.plan import Argument, Input, Output, Struct, Table
from aclpy.sizes import ceil_div

_MOST_PHASES = 1024
_MOST_REACH = 4096


def _taps_by_phase(slide: Slide, transposed: bool) -> list[list[tuple[int, int]]]:
    """For each place in a cell, its taps and the offset from the cell of the input that each reads."""
    if not transposed:
        return [[(tap, tap * slide.dilation - slide.before) for tap in range(slide.kernel)]]
    phases: list[list[tuple[int, int]]] = [[] for _ in range(slide.stride)]
    for tap in range(slide.kernel):
        cells, phase = divmod(tap * slide.dilation - slide.before, slide.stride)
        phases[phase].append((tap, -cells))
    return phases


class Reads(NamedTuple):
    """What a product's kernel reads."""

    source: Argument
    weights: Argument
    terms: Argument
    residual: Argument
    epilogue: common.Epilogue


class Phases:
    """A convolution's phases, and the arguments that all their kernels take."""

    def __init__(self, work: Filtering) -> None:
        self.work = work
        rows, columns = (_taps_by_phase(slide, work.transposed) for slide in work.window)
        self.cell = len(rows), len(columns)
        self.step = (1, 1) if work.transposed else (work.window.y.stride, work.window.x.stride)
        self._table: list[tuple[int, int, int, int]] = []
        self._order: list[int] = []
        self.offsets: list[tuple[int, int]] = []
        for y, x in np.ndindex(len(rows), len(columns)):
            first = len(self._order)
            self._order += [ky * work.window.x.kernel + kx for ky, _ in rows[y] for kx, _ in columns[x]]
            self.offsets += [(dy, dx) for _, dy in rows[y] for _, dx in columns[x]]
            self._table.append((y, x, first, len(self._order)))
        self.count = len(self._table)
        output = sizes_of(work.output)
        self.cell_rows, self.cell_columns = ceil_div(output.h, len(rows)), ceil_div(output.w, len(columns))
        self.cells = output.n * self.cell_rows * self.cell_columns
        strides = strides_of(work.source), strides_of(work.output)
        self.strides: tuple[Struct, Struct] = strides
        self.group_strides = work.group_in * strides[0].c, work.group_out * strides[1].c

    @staticmethod
    def suit(work: Filtering) -> bool:
        y, x = work.window
        is_small = y.stride * x.stride <= _MOST_PHASES and work.output.size < checks.LIMIT // 2
        is_near = max(y.span, x.span, abs(y.before), abs(x.before), abs(y.after), abs(x.after)) <= _MOST_REACH
        return is_near and is_small and sums.are_exact_in_integers(work)

    def operands(self, panels: Packing, depth: int, merged: int) -> Reads:
        """For `depth` numbers a tap. Each `merged` neighbouring taps of a convolution count as one."""
        (terms, epilogue), residual = panels.terms(), Input(3) if self.work.has_residual else None
        return Reads(Input(0), panels.weights(np.array(self._order), depth, merged), terms, residual, epilogue)

    def product(self, depth: int, merged: int, panels: Packing) -> Struct:
        sizes = self.work.group_in, self.work.group_out, depth, self.work.window.taps // merged, panels.count
        return *sizes, *self.cell, *self.step, *self.group_strides

    def arguments(
        self, panels: Packing, depth: int, own: Struct, local: Sequence[Argument] = (), merged: int = 1
    ) -> list[Argument]:
        table = [(y, x, first // merged, end // merged) for y, x, first, end in self._table]
        operands = self.operands(panels, depth, merged)
        return [
            *operands[:3],
            Table(lambda: np.array(table, np.int32)),
            Table(lambda: np.array(self.offsets[::merged], np.int32)),
            operands.residual,
            Output(0),
            *local,
            self.work.window.geometry(self.work.source, self.work.output),
            *self.strides,
            self.product(depth, merged, panels),
            own,
            operands.epilogue,
        ]
