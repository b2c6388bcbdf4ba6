"""Plans for deconvolution_panels.cl: the register tile, and blocks of cells that stay in a core's cache."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from aclpy.ops.filtering import Filtering
from aclpy.ops.images import is_planar, sizes_of
from aclpy.ops.plans import common
from aclpy.ops.plans.phases import Phases
from aclpy.ops.window import ceil_div
from aclpy.plan import Launch, Local, Plan, Target

_CELL_BYTES = 16


class _Tile(NamedTuple):
    cells: int
    vectors: int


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
    phases, tiles = Phases(work), _tiles(work, target)
    options = [(tiles[0], 192), (tiles[0], 96), (tiles[0], 320), *((tile, 192) for tile in tiles[1:])]
    for (tile, kilobytes), effort in common.by_effort(options):
        if launch := _Layout(phases, tile, target).launch(min(kilobytes << 10, target.local_bytes * 3 // 4)):
            name = common.plan_name(target, "panels", tile.cells, tile.vectors * target.vector_width, kilobytes)
            yield Plan(name, [launch], effort)


def _tiles(work: Filtering, target: Target) -> list[_Tile]:
    """Tiles that fill the registers, those that pad the output channels least first."""
    spare = 1 if work.source.data_type.is_float else 2  # the input, and an integer product on its way

    def tile_of(vectors: int) -> _Tile:
        return _Tile(min((target.vector_registers - vectors - spare) // vectors, 8), vectors)

    def cost(tile: _Tile) -> float:
        """A core issues about two loads or two multiply-adds a cycle, and needs eight sums in flight."""
        sums = tile.cells * tile.vectors
        slots = max(sums, tile.cells + tile.vectors, 8) + 0.5
        return ceil_div(work.group_out, tile.vectors * target.vector_width) * slots / tile.cells

    return sorted(map(tile_of, (2, 3, 4, 1)), key=cost)


class _Layout:
    """Where a work-item keeps its patch, cells and held sums."""

    def __init__(self, phases: Phases, tile: _Tile, target: Target) -> None:
        self.phases, self.tile, self.target = phases, tile, target
        work = phases.work
        self.pairs = work.source.data_type.is_quantized
        self.depth = ceil_div(work.group_in, 2 if self.pairs else 1)
        self.pitch = common.round_up(self.depth, target.vector_width)
        self.panel = tile.vectors * target.vector_width
        rows, columns = zip((0, 0), *phases.offsets, strict=True)
        self.halo_top, self.halo_left = -min(rows), -min(columns)
        self.halo_h, self.halo_w = max(rows) - min(rows), max(columns) - min(columns)

    def local_bytes(self, block: _Block) -> tuple[int, int, int]:
        patch = block.images * (block.rows + self.halo_h) * (block.columns + self.halo_w) * self.pitch * 4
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
            block.rows + self.halo_h,
            block.columns + self.halo_w,
            self.pitch,
        )
        local = [Local(size) for size in self.local_bytes(block)]
        arguments = phases.arguments(self.panel, self.depth, self.pairs, blocking, local)
        defines = {
            **phases.defines(self.target.vector_width, serial=True),
            "TILE_CELLS": self.tile.cells,
            "TILE_VECTORS": self.tile.vectors,
        }
        items = counts[0] * counts[1] * counts[2] * slices * work.filters.groups
        return Launch("deconvolution_panels.cl", "deconvolution_panels", defines, arguments, items, 1)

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
        rows = panels * work.window.taps * self.depth * self.tile.vectors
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
