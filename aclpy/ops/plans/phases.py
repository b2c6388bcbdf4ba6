"""The host's side of phases.h, a convolution as one matrix product for each phase, and its GPU plans."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aclpy.ops import checks
from aclpy.ops.filtering import Filtering
from aclpy.ops.images import is_planar, sizes_of, strides_of
from aclpy.ops.plans import common, packing
from aclpy.ops.plans.packing import Packing
from aclpy.ops.window import Slide
from aclpy.plan import Argument, Defines, Input, Launch, Output, Plan, Struct, Table, Target
from aclpy.sizes import ceil_div, round_up

_MOST_PHASES = 1024
_MOST_REACH = 4096
_EXACT_INT_PRODUCTS = checks.LIMIT // 255**2


def _taps_by_phase(slide: Slide, transposed: bool) -> list[list[tuple[int, int]]]:
    """For each place in a cell, its taps and the offset from the cell of the input that each reads."""
    if not transposed:
        return [[(tap, tap * slide.dilation - slide.before) for tap in range(slide.kernel)]]
    phases: list[list[tuple[int, int]]] = [[] for _ in range(slide.stride)]
    for tap in range(slide.kernel):
        cells, phase = divmod(tap * slide.dilation - slide.before, slide.stride)
        phases[phase].append((tap, -cells))
    return phases


def most_taps(work: Filtering) -> int:
    """The most taps that reach one output."""
    if not work.transposed:
        return work.window.taps
    return math.prod(ceil_div(s.kernel, s.stride // math.gcd(s.stride, s.dilation)) for s in work.window)


def is_exact_in_integers(work: Filtering) -> bool:
    """Whether no quantized sum can overflow 32 bits."""
    return work.source.data_type.is_float or most_taps(work) * work.group_in <= _EXACT_INT_PRODUCTS


class Operands(NamedTuple):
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
        return is_near and is_small and is_exact_in_integers(work)

    def operands(self, panels: Packing, depth: int, merged: int) -> Operands:
        """For `depth` numbers a tap. Each `merged` neighbouring taps of a convolution count as one."""
        (terms, epilogue), residual = panels.terms(), Input(3) if self.work.has_residual else None
        return Operands(Input(0), panels.weights(np.array(self._order), depth, merged), terms, residual, epilogue)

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


def gpu_plans(phases: Phases, target: Target) -> Iterator[Plan]:
    for technique in (_tiles, registers) if target.has_fast_local_memory else (registers, _tiles):
        yield from technique(phases, target)


def _gpu_defines(phases: Phases) -> Defines:
    work = phases.work
    interleaved = not is_planar(work.source)
    return {
        **common.element_defines(work.source),
        **packing.tail_defines(work),
        "VEC": 4,
        "SERIAL": 0,
        "PLANAR": int(not interleaved),
        "WHOLE_IN": int(interleaved and work.group_in % 4 == 0),
        "WHOLE_OUT": int(interleaved and work.group_out % 4 == 0),
    }


def _in_order(phases: Phases, panel: int) -> Packing:
    return Packing.of(phases.work, panel, 1, pairs=False)


def _grid(phases: Phases, block: int, panel: int) -> tuple[Struct, int]:
    """The `Grid` struct, and the number of blocks of cells by channels in all phases and groups."""
    counts = ceil_div(phases.work.group_out, panel), phases.count, ceil_div(phases.cells, block)
    grid = tuple(map(common.extent, (*counts, phases.cell_columns, phases.cell_rows)))
    return grid, math.prod(counts) * phases.work.filters.groups


def registers(phases: Phases, target: Target) -> Iterator[Plan]:
    vectors = 1 if phases.work.group_out <= 4 else 2
    for (cells, width), group, effort in common.with_groups([(4, vectors), (2, 2), (4, 4), (8, 2)], target):
        grid, items = _grid(phases, cells, 4 * width)
        arguments = phases.arguments(_in_order(phases, 4 * width), round_up(phases.work.group_in, 4), grid)
        defines = {**_gpu_defines(phases), "TILE_CELLS": cells, "TILE_VECTORS": width}
        launch = Launch("convolution_registers.cl", "convolution_registers", defines, arguments, items, group)
        yield Plan(common.plan_name(target, "registers", cells, 4 * width, group=group), [launch], effort)


class _Block(NamedTuple):
    """A work-group's share of the product, and each item's."""

    cells: int
    panel: int
    slab: int
    item_cells: int
    item_channels: int

    @property
    def group(self) -> int:
        return self.cells // self.item_cells * self.panel // self.item_channels

    @property
    def local_bytes(self) -> int:
        return 2 * self.slab * (self.cells + 4 + self.panel) * 4


# Each with its speed relative to the others when it is full, as measured on an NVIDIA H200.
_BLOCKS = {
    _Block(128, 128, 8, 8, 8): 1.0,
    _Block(128, 64, 16, 8, 8): 0.97,
    _Block(128, 128, 16, 8, 8): 0.93,
    _Block(128, 64, 8, 8, 8): 0.86,
    _Block(64, 64, 16, 4, 4): 0.78,
    _Block(128, 32, 8, 8, 4): 0.7,
    _Block(128, 16, 8, 4, 4): 0.5,
    _Block(32, 32, 8, 4, 4): 0.45,
}


def _tiles(phases: Phases, target: Target) -> Iterator[Plan]:
    work = phases.work

    def cost(block: _Block) -> float:
        """The multiply-adds, padding and idle compute units included, over their speed."""
        groups = max(_grid(phases, block.cells, block.panel)[1], 2 * target.compute_units)
        depth = round_up(work.group_in, block.slab)
        return groups * depth * block.cells * block.panel / _BLOCKS[block]

    blocks = [b for b in _BLOCKS if b.group <= target.max_group_size and b.local_bytes <= target.local_bytes]
    for block, effort in common.by_effort(sorted(blocks, key=cost)):
        grid, groups = _grid(phases, block.cells, block.panel)
        arguments = phases.arguments(_in_order(phases, block.panel), round_up(work.group_in, block.slab), grid)
        defines = {
            **_gpu_defines(phases),
            "BLOCK": block.cells,
            "PANEL": block.panel,
            "SLAB": block.slab,
            "TILE_CELLS": block.item_cells // 4,
            "TILE_VECTORS": block.item_channels // 4,
        }
        name = "convolution_tiles"
        launch = Launch(f"{name}.cl", name, defines, arguments, groups * block.group, block.group, cooperative=True)
        yield Plan(common.plan_name(target, "tiles", *block[:3], group=block.group), [launch], effort)
