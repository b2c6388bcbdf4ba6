"""The host's side of panels.h: which tile of registers suits a product on a CPU."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from aclpy.core.plan import Effort, Target
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.conv.plans import tail
from aclpy.ops.conv.plans.packing import Packing
from aclpy.ops.conv.problem import ConvProblem


class Tile(NamedTuple):
    """Cells by vectors of output channels."""

    cells: int
    vectors: int
    lanes: int

    @property
    def panel(self) -> int:
        return self.vectors * self.lanes

    def packing(self, work: ConvProblem) -> Packing:
        return Packing.of(work, self.panel, self.lanes, pairs=work.source.data_type.is_quantized)

    def defines(self, work: ConvProblem) -> dict[str, int | str]:
        sizes = {"TILE_CELLS": self.cells, "TILE_VECTORS": self.vectors, "VEC": self.lanes}
        return {**planning.element_defines(work.source), **tail.staged_defines(work), **sizes, "SERIAL": 1}


def tiles_for(work: ConvProblem, target: Target, subpixels: int = 0) -> list[Tile]:
    """Tiles that fill the registers, those that pad the output channels or the lanes of `subpixels` least first."""
    outputs = subpixels or work.group_out
    spare = 1 if work.source.data_type.is_float else 2  # the input, and an integer product on its way
    # A residual is read in whole vectors, and sub-pixels are stored so.
    lanes = (
        planning.lanes_within(outputs, target.vector_width) if work.has_residual or subpixels else target.vector_width
    )

    def tile_of(vectors: int) -> Tile:
        return Tile(min((target.vector_registers - vectors - spare) // vectors, 8), vectors, lanes)

    def cost(tile: Tile) -> float:
        """A core issues about two loads or two multiply-adds a cycle, and needs eight sums in flight."""
        sums = tile.cells * tile.vectors
        slots = max(sums, tile.cells + tile.vectors, 8) + 0.5
        return ceil_div(outputs, tile.panel) * slots / tile.cells

    return sorted(map(tile_of, (2, 3, 4, 1) if outputs >= lanes else (1,)), key=cost)


def with_cache_budgets(tiles: list[Tile]) -> Iterator[tuple[tuple[Tile, int], Effort]]:
    """As `by_effort`, each tile with the kilobytes that a work-item's block may take."""
    return planning.by_effort([(tiles[0], 192), (tiles[0], 96), (tiles[0], 320), *((tile, 192) for tile in tiles[1:])])
