"""Plans for the CPU's products: the register tile, and blocks of cells that stay in a core's cache."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from aclpy.info import DataType, TensorInfo
from aclpy.ops.filtering import Filtering
from aclpy.ops.images import is_planar, sizes_of
from aclpy.ops.plans import common, packing
from aclpy.ops.plans.packing import Packing
from aclpy.ops.plans.phases import Phases, registers
from aclpy.ops.window import ceil_div
from aclpy.plan import Defines, Input, Launch, Local, Output, Plan, Struct, Target

_CELL_BYTES = 16


class Tile(NamedTuple):
    """The registers of panels.h."""

    cells: int
    vectors: int
    lanes: int

    @property
    def panel(self) -> int:
        return self.vectors * self.lanes

    def packing(self, work: Filtering) -> Packing:
        return Packing.of(work, self.panel, self.lanes, pairs=work.source.data_type.is_quantized)

    def defines(self, source: TensorInfo) -> Defines:
        sizes = {"TILE_CELLS": self.cells, "TILE_VECTORS": self.vectors, "VEC": self.lanes}
        return {**common.element_defines(source), **sizes, "SERIAL": 1}


class _Block(NamedTuple):
    """A work-item's cells."""

    images: int
    rows: int
    columns: int

    @property
    def cells(self) -> int:
        return self.images * self.rows * self.columns


def plans(work: Filtering, target: Target) -> Iterator[Plan]:
    if not Phases.suit(work):
        return
    phases = Phases(work)
    # A residual is read in whole vectors.
    lanes = common.lanes_within(work.group_out if work.has_residual else target.vector_width, target.vector_width)
    tiles = tiles_for(work.source, work.group_out, lanes, target)
    is_planned = False
    if _is_pointwise(work):
        for tile, effort in common.by_effort(tiles):
            if launch := _pointwise(phases, tile, target):
                is_planned = True
                yield Plan(common.plan_name(target, "pointwise", tile.cells, tile.panel), [launch], effort)
    options = [(tiles[0], 192), (tiles[0], 96), (tiles[0], 320), *((tile, 192) for tile in tiles[1:])]
    for (tile, kilobytes), effort in common.by_effort(() if work.has_residual and is_planar(work.source) else options):
        if launch := _Layout(phases, tile, target).launch(min(kilobytes << 10, target.local_bytes * 3 // 4)):
            is_planned = True
            yield Plan(common.plan_name(target, "panels", tile.cells, tile.panel, kilobytes), [launch], effort)
    if not is_planned:  # Not even one cell's patch fits. The mobile GPUs' kernel needs none.
        yield from registers(phases, target)


def _is_pointwise(work: Filtering) -> bool:
    is_dense = not is_planar(work.source) and work.filters.groups == 1
    return is_dense and all((s.kernel, s.stride, s.before, s.after) == (1, 1, 0, 0) for s in work.window)


def _pointwise(phases: Phases, tile: Tile, target: Target) -> Launch | None:
    work = phases.work
    panels = tile.packing(work)
    depth = ceil_div(work.group_in, 2 if panels.pairs else 1)
    grid = row_blocks(work.source, phases.cells, work.group_in, panels.count, 1, tile, target)
    if grid is None:
        return None
    (terms, epilogue), residual = panels.terms(), Input(3) if work.has_residual else None
    operands = [Input(0), panels.weights([0], depth), terms, residual, Output(0)]
    arguments = [*operands, grid.converted, phases.product(depth, 1, panels.count), grid.blocking, epilogue]
    defines = {**tile.defines(work.source), **packing.staged_defines(work)}
    return Launch("convolution_pointwise.cl", "convolution_pointwise", defines, arguments, grid.items, 1)


class RowBlocks(NamedTuple):
    """The grid of convolution_pointwise.cl."""

    converted: Local
    blocking: Struct
    items: int


def row_blocks(
    source: TensorInfo, rows: int, depth: int, panels: int, batch: int, tile: Tile, target: Target
) -> RowBlocks | None:
    """Blocks that stay in the first cache while all panels pass, unless the weights are the larger load."""
    row_bytes = depth * (4 if source.data_type.is_float else 2)
    is_converted = source.data_type is not DataType.F32
    budget = 16 << 10 if panels * tile.panel * row_bytes <= 128 << 10 else 128 << 10
    most_tiles = max(min(budget, target.local_bytes // 2) // (row_bytes * tile.cells), 1)
    tiles, wanted = ceil_div(rows, tile.cells), ceil_div(2 * target.compute_units, batch)
    blocks = ceil_div(tiles, most_tiles)
    # Cores share the larger side, so that each reads only its own part of that.
    if rows >= panels * tile.panel:
        blocks = common.round_up(blocks, wanted)
    block_rows = ceil_div(tiles, blocks) * tile.cells
    blocks = ceil_div(rows, block_rows)
    slice_panels = ceil_div(panels, 1 if blocks >= 4 * wanted else wanted // math.gcd(wanted, blocks))
    slices = ceil_div(panels, slice_panels)
    converted = Local(min(block_rows, rows) * row_bytes + 4 if is_converted else 4)
    blocking = common.extent(blocks), common.extent(slices), rows, block_rows, slice_panels
    return RowBlocks(converted, blocking, batch * blocks * slices) if converted.nbytes <= target.local_bytes else None


def tiles_for(source: TensorInfo, channels: int, lanes: int, target: Target) -> list[Tile]:
    """Tiles that fill the registers, those that pad the output channels least first."""
    spare = 1 if source.data_type.is_float else 2  # the input, and an integer product on its way

    def tile_of(vectors: int) -> Tile:
        return Tile(min((target.vector_registers - vectors - spare) // vectors, 8), vectors, lanes)

    def cost(tile: Tile) -> float:
        """A core issues about two loads or two multiply-adds a cycle, and needs eight sums in flight."""
        sums = tile.cells * tile.vectors
        slots = max(sums, tile.cells + tile.vectors, 8) + 0.5
        return ceil_div(channels, tile.panel) * slots / tile.cells

    return sorted(map(tile_of, (2, 3, 4, 1)), key=cost)


class _Layout:
    """Where a work-item keeps its patch, cells and held sums."""

    def __init__(self, phases: Phases, tile: Tile, target: Target) -> None:
        self.phases, self.tile, self.target = phases, tile, target
        work = phases.work
        pair = 2 if work.source.data_type.is_quantized else 1
        is_transposed_in = is_planar(work.source) and work.group_in >= tile.lanes
        self.pitch = common.round_up(work.group_in, tile.lanes * pair if is_transposed_in else 1)
        are_neighbours = self.pitch == work.group_in and not work.transposed and work.window.x.dilation == 1
        self.merged = work.window.x.kernel if are_neighbours else 1
        self.depth = ceil_div(work.group_in * self.merged, pair)
        self.unit_bytes, self.panel = 4 // pair, tile.panel
        rows, columns = zip(*phases.offsets, strict=True)
        self.halo_top, self.halo_left = -min(rows), -min(columns)
        self.halo_h, self.halo_w = max(rows) - min(rows), max(columns) - min(columns)

    def patch_size(self, block: _Block) -> tuple[int, int]:
        step_h, step_w = self.phases.step
        return (block.rows - 1) * step_h + 1 + self.halo_h, (block.columns - 1) * step_w + 1 + self.halo_w

    def local_bytes(self, block: _Block) -> tuple[int, int, int]:
        patch = (block.images * math.prod(self.patch_size(block)) * self.pitch + self.tile.lanes) * self.unit_bytes
        held = block.cells * self.phases.count * self.panel * 4 if is_planar(self.phases.work.source) else 4
        return patch, common.round_up(block.cells, self.tile.cells) * _CELL_BYTES, held

    def launch(self, budget: int) -> Launch | None:
        phases, work = self.phases, self.phases.work
        whole = _Block(sizes_of(work.output).n, phases.cell_rows, phases.cell_columns)
        panels = ceil_div(work.group_out, self.panel)
        choices = [
            (block, slices)
            for block in self._blocks(whole)
            if sum(self.local_bytes(block)) <= budget
            for slices in {ceil_div(panels, size) for size in _divisions(panels, 2 * self.target.compute_units)}
        ]
        if not choices:
            return None
        block, slices = min(choices, key=lambda choice: self._cycles(whole, *choice))
        counts = [ceil_div(size, part) for size, part in zip(whole, block, strict=True)]
        blocking = (
            *map(common.extent, (*reversed(counts), slices)),
            *block,
            ceil_div(panels, slices),
            self.halo_top,
            self.halo_left,
            *self.patch_size(block),
            self.pitch,
        )
        local = [Local(size) for size in self.local_bytes(block)]
        arguments = phases.arguments(self.tile.packing(work), self.depth, blocking, local, self.merged)
        defines = {
            **self.tile.defines(work.source),
            **packing.staged_defines(work),
            "PLANAR": int(is_planar(work.source)),
        }
        items = counts[0] * counts[1] * counts[2] * slices * work.filters.groups
        return Launch("convolution_panels.cl", "convolution_panels", defines, arguments, items, 1)

    def _blocks(self, whole: _Block) -> Iterator[_Block]:
        """Whole images, or bands of rows, or pieces of a few rows."""
        yield from (whole._replace(images=images) for images in _divisions(whole.images))
        for rows, columns in itertools.product(_divisions(whole.rows), _divisions(whole.columns)):
            if columns == whole.columns or rows <= 8:
                yield _Block(1, rows, columns)

    def _cycles(self, whole: _Block, block: _Block, slices: int) -> float:
        """A rough time: the busiest core's products, and the copying and weight traffic around them."""
        work, units = self.phases.work, self.target.compute_units
        panels = ceil_div(ceil_div(work.group_out, self.panel), slices)
        items = slices * work.filters.groups
        for size, part in zip(whole, block, strict=True):
            items *= ceil_div(size, part)
        rows = panels * work.window.taps // self.merged * self.depth * self.tile.vectors
        products = rows * common.round_up(block.cells, self.tile.cells) / 2
        copying = self.local_bytes(block)[0] / 16 + 200 * block.images * block.rows + 500
        # Cores do not keep pace with each other, so the last item is partly waited for.
        return (ceil_div(items, units) + 0.1) * (products + rows + copying)


def _divisions(size: int, most: int = 1 << 31) -> list[int]:
    """The sizes of parts when `size` is cut evenly into a range of counts up to `most`."""
    counts, count = [], 1
    while count <= min(size, most):
        counts.append(count)
        count += 1 + count // 8
    return sorted({ceil_div(size, count) for count in counts} | ({1} if most >= size else set()), reverse=True)
