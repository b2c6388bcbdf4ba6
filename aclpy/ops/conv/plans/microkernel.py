"""The host's side of microkernel.h: which register tile suits a GEMM on a CPU."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from aclpy.core.plan import Effort, Target
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.conv.plans import epilogue
from aclpy.ops.conv.plans.igemm import Igemm
from aclpy.ops.conv.problem import ConvProblem

_RUN_BYTES = 24 << 10
_LIGHT_WEIGHTS = 16 << 10


class Tile(NamedTuple):
    """MR output pixels by NR output channels, which are `vectors` registers of `lanes` each."""

    mr: int
    vectors: int
    lanes: int
    streams: int

    @property
    def nr(self) -> int:
        return self.vectors * self.lanes

    def run(self, depth: int) -> int:
        """The steps along K in a run of weights. Runs are even, and fit the first cache."""
        return depth if self.mr == 1 else ceil_div(depth, ceil_div(4 * self.nr * depth, _RUN_BYTES))

    def defines(self, work: ConvProblem, k_lanes: int = 1) -> dict[str, int | str]:
        sizes = {"MR": self.mr, "NR": self.nr, "VEC": self.lanes}
        sizes |= {"STREAMS": self.streams} if self.mr == 1 else {}
        sizes |= {"QUADS": 1, "NATIVE_QUADS": 1} if k_lanes == 4 else {}
        return {**planning.element_defines(work.source), **epilogue.staged_defines(work), **sizes, "SERIAL": 1}


def tiles_for(gemm: Igemm, target: Target) -> list[Tile]:
    """Tiles that fill the registers, those that pad N least first."""
    work = gemm.work
    spare = 2 if gemm.k_lanes(target) == 2 else 1  # the input, and an integer product on its way
    # A residual is read in whole vectors, and sub-pixels are stored so.
    is_whole = work.has_residual or gemm.is_subpixel
    lanes = planning.lanes_within(gemm.n, target.vector_width) if is_whole else target.vector_width

    # Each tile takes a build. Wider ones save only loads, which cost little while the weights are in the first caches.
    is_light = gemm.n * gemm.taps * work.group_in <= _LIGHT_WEIGHTS

    def tile_of(vectors: int) -> Tile:
        rows = min((target.vector_registers - vectors - spare) // vectors, gemm.tallest_tile)
        return Tile(rows, vectors, lanes, target.read_streams)

    def cost(tile: Tile) -> float:
        """A core issues about two loads or two multiply-adds a cycle, and needs eight sums in flight."""
        sums = tile.mr * tile.vectors
        slots = max(sums, tile.mr + tile.vectors, 8) + 0.5
        return ceil_div(gemm.n, tile.nr) * slots / tile.mr * (0.98 if is_light and tile.vectors == 2 else 1)

    return sorted(map(tile_of, (2, 3, 4, 1) if gemm.n >= lanes else (1,)), key=cost)


def caches_in(target: Target) -> int:
    """How many times a core's second cache holds 512 KB, up to 4. PoCL gives its size as that of local memory."""
    return min(max(target.local_bytes >> 19, 1), 4)


def with_cache_budgets(tiles: list[Tile], scale: int) -> Iterator[tuple[tuple[Tile, int], Effort]]:
    """As `by_effort`, each tile with the kilobytes that a work-item's block may take."""
    options = [(tiles[0], 192), (tiles[0], 96), (tiles[0], 320), *((tile, 192) for tile in tiles[1:])]
    return planning.by_effort((tile, kilobytes * scale) for tile, kilobytes in options)
