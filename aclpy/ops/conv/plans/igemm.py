"""The host's side of igemm.h: a convolution as an implicit GEMM for each phase of its stride."""

from __future__ import annotations

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array
from aclpy.core.plan import Argument, Input, Local, Output, Packed, Struct, Table, Target, struct
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning
from aclpy.ops.common.elements import zero_of
from aclpy.ops.common.images import depth_of, is_planar, sizes_of, strides_of
from aclpy.ops.common.window import WindowAxis
from aclpy.ops.conv.plans import epilogue, sums
from aclpy.ops.conv.plans.packing import Packing, in_own_width, operands
from aclpy.ops.conv.problem import ConvProblem

_MOST_PHASES = 1024
_MOST_REACH = 4096

Taps = list[tuple[int, int]]
"""Taps along one axis, each with the offset of the input that it reads from the output pixel's own."""


def taps_by_phase(axis: WindowAxis, transposed: bool) -> list[Taps]:
    """A deconvolution has a phase for each place in a period of its stride. A convolution has one."""
    if not transposed:
        return [[(tap, tap * axis.dilation - axis.before) for tap in range(axis.kernel)]]
    phases: list[Taps] = [[] for _ in range(axis.stride)]
    for tap in range(axis.kernel):
        periods, phase = divmod(tap * axis.dilation - axis.before, axis.stride)
        phases[phase].append((tap, -periods))
    return phases


class Columns(NamedTuple):
    """A phase's columns of a period, and the taps of the first."""

    first: int
    width: int
    taps: Taps


class Igemm:
    """The GEMMs of a convolution's phases, each with `m` rows, and the arguments that all their kernels take.

    `period`, `step` and each of the taps' `offsets` are (z, y, x), for an image too.
    """

    is_subpixel = False
    is_raw = False
    """Its sums are stored with no epilogue."""
    packs_on_host = True
    alpha = 1.0
    merged = 1
    """The neighbouring taps that count as one on a GPU."""
    lead = 0
    pixel_lanes = 1
    tallest_tile = 8
    """The most rows in a CPU's register tile."""

    def __init__(self, work: ConvProblem) -> None:
        self.work = work
        self.n = work.group_out
        z, y, x = work.window.z, work.window.y, work.window.x
        slices, rows = taps_by_phase(z, work.transposed), taps_by_phase(y, work.transposed)
        self.columns = self._columns()
        self.period = len(slices), len(rows), sum(columns.width for columns in self.columns)
        self.step = (1, 1, 1) if work.transposed else (z.stride, y.stride, x.stride)
        self._table: list[tuple[int, ...]] = []
        self._order: list[int] = []
        self.offsets: list[tuple[int, int, int]] = []
        for place_z, place_y, columns in itertools.product(range(len(slices)), range(len(rows)), self.columns):
            first = len(self._order)
            for (kz, dz), (ky, dy), (kx, dx) in itertools.product(slices[place_z], rows[place_y], columns.taps):
                self._order.append((kz * y.kernel + ky) * x.kernel + kx)
                self.offsets.append((dz, dy, dx))
            self._table.append((place_z, place_y, columns.first, columns.width, first, len(self._order)))
        self.phases, self.taps = len(self._table), len(self._order)
        output = sizes_of(work.output)
        sides = depth_of(work.output), output.h, self.lead + output.w
        self.phase_d, self.phase_h, self.phase_w = map(ceil_div, sides, self.period)
        self.m = output.n * self.phase_d * self.phase_h * self.phase_w
        self.frame = work.window.frame(work.source, work.output)
        self.group_strides = work.group_in * strides_of(work.source).c, work.group_out * strides_of(work.output).c

    @staticmethod
    def suits(work: ConvProblem, width: int = 1) -> bool:
        """For phases of about `width` columns."""
        period = math.prod(axis.stride for axis in work.window)
        is_small = period <= _MOST_PHASES * width and work.output.size < checks.LIMIT // 2
        *reaches, reach_x = (max(axis.span, abs(axis.before), abs(axis.after)) for axis in work.window)
        is_near = max(reaches) <= _MOST_REACH and reach_x <= _MOST_REACH * width
        return is_near and is_small and sums.are_exact_in_integers(work)

    def technique(self, kernel: str) -> str:
        return f"subpixel_{kernel}" if self.is_subpixel else kernel

    def cut(self, nr: int) -> Igemm:
        """The same, for a kernel whose N tiles have `nr` lanes."""
        return self

    def n_tiles(self, nr: int) -> int:
        """How many a group has."""
        return ceil_div(self.n, nr)

    def packing(self, nr: int, vector: int = 1, k_lanes: int = 1) -> Packing:
        return Packing(self.work, _channels(self.n, nr, vector), k_lanes)

    def k_lanes(self, target: Target) -> int:
        """The operands in a CPU's step along K. Quads need weights that are signed bytes once centered."""
        work, weights = self.work, self.work.filters.info
        if not work.source.data_type.is_quantized:
            return 1
        is_symmetric = zero_of(weights) == 128 * (weights.data_type.dtype == np.uint8)
        is_plain = self.packs_on_host and not self.is_subpixel and not is_planar(work.source)
        return 4 if target.has_quads and is_symmetric and is_plain else 2

    def stores_whole(self, lanes: int) -> bool:
        """Whether each vector of outputs is one aligned store."""
        return not is_planar(self.work.output) and self.work.group_out % lanes == 0

    def operands(self, packing: Packing, depth: int, merged: int = 1) -> dict[str, Argument]:
        """For `depth` steps along K a tap. Each `merged` neighbouring taps of a convolution count as one."""
        return operands(self.work, packing.weights(np.array(self._order), depth, merged, self._spans), packing.channels)

    def words(self, packing: Packing, depth: int, k_lanes: int, zero: int) -> tuple[Argument, Argument]:
        """A GPU's weights and corrections, for `depth` operands a tap of `k_lanes` channels each.

        8-bit weights are stored with the zero point `zero`.
        """
        centered = packing.weights(np.array(self._order), depth * k_lanes, self.merged)
        lanes, spans = packing.channels.shape[1], [slice(*span) for span in self._spans]

        def corrections(weights: Array) -> Array:
            by_tap = centered.pack(weights).reshape(-1, self.taps // self.merged, depth * k_lanes, lanes).sum(axis=2)
            by_phase = np.stack([by_tap[:, span].sum(axis=1) for span in spans], axis=1)
            return np.asarray(by_phase * -zero_of(self.work.source)).astype(np.int32)

        is_quantized = self.work.source.data_type.is_quantized
        added = Packed(1, corrections, key=(centered.key, *self._table)) if is_quantized else None
        return in_own_width(self.work, centered, k_lanes, lanes, zero), added

    def residual(self) -> Argument:
        return Input(3) if self.work.has_residual else None

    def epilogue(self, packing: Packing) -> planning.Epilogue:
        return epilogue.struct_of(self.work, packing.channels.size)

    def sizes(self, packing: Packing, depth: int, merged: int = 1) -> Struct:
        return struct(
            "Igemm",
            group_in=self.work.group_in, group_out=self.work.group_out,
            depth=depth, taps=self.taps // merged, n_tiles=packing.count, phases=self.phases,
            period_d=self.period[0], period_h=self.period[1], period_w=self.period[2],
            step_d=self.step[0], step_h=self.step[1], step_w=self.step[2],
            in_group=self.group_strides[0], out_group=self.group_strides[1],
            lead=self.lead, pixel_lanes=self.pixel_lanes,
        )  # fmt: skip

    def arguments(
        self, packing: Packing, depth: int, blocking: Struct, merged: int = 1, **local: Local
    ) -> dict[str, Argument]:
        table = [(*place, first // merged, end // merged) for *place, first, end in self._table]
        return {
            **self.operands(packing, depth, merged),
            "phases": Table(lambda: np.array(table, np.int32)),
            "taps": Table(lambda: np.array(self.offsets[::merged], np.int32)),
            "residual": self.residual(),
            "dst": Output(0),
            **local,
            **self.frame,
            "gemm": self.sizes(packing, depth, merged),
            "b": blocking,
            "e": self.epilogue(packing),
        }

    @property
    def _spans(self) -> list[tuple[int, int]]:
        """The first and the end of each phase's taps."""
        return [(first, end) for *_, first, end in self._table]

    def _columns(self) -> list[Columns]:
        return [Columns(x, 1, taps) for x, taps in enumerate(taps_by_phase(self.work.window.x, self.work.transposed))]


@functools.lru_cache(256)
def _channels(count: int, nr: int, vector: int) -> Array:
    """Each `vector` lanes that would pass the last channel move back, as far as they can."""
    starts = np.arange(0, round_up(count, nr), vector).clip(max=max(count - vector, 0))
    channels: Array = (starts[:, None] + np.arange(vector)).clip(max=count - 1).reshape(-1, nr)
    return channels
