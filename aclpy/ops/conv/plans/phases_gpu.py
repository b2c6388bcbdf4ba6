"""Plans for convolution_tiles.cl and convolution_registers.cl, the kernels of phases_gpu.h."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from aclpy.core.plan import Defines, Launch, Plan, Struct, Target, struct
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar
from aclpy.ops.conv.plans import tail
from aclpy.ops.conv.plans.phases import Phases


def _defines(phases: Phases) -> Defines:
    work = phases.work
    interleaved = not is_planar(work.source)
    return {
        **planning.element_defines(work.source),
        **tail.defines(work),
        "VEC": 4,
        "SERIAL": 0,
        "PLANAR": int(not interleaved),
        "WHOLE_IN": int(interleaved and work.group_in % 4 == 0),
        "WHOLE_OUT": int(phases.stores_whole(4)),
        "SUBPIXEL": int(phases.is_subpixel),
    }


def _grid(phases: Phases, block: int, panel: int) -> tuple[Struct, int]:
    """The `Blocking` struct, and the number of blocks of cells by channels in all phases and groups."""
    counts = {"panels": phases.panels(panel), "phases": phases.count, "blocks": ceil_div(phases.cells, block)}
    blocking = struct("Blocking", **planning.fast_divs(**counts, columns=phases.cell_columns, rows=phases.cell_rows))
    return blocking, math.prod(counts.values()) * phases.work.filters.groups


def registers(phases: Phases, target: Target) -> Iterator[Plan]:
    vectors = 1 if phases.lanes <= 4 else 2
    for (cells, width), group, effort in planning.with_groups([(4, vectors), (2, 2), (4, 4), (8, 2)], target):
        cut = phases.cut(4 * width)
        grid, items = _grid(cut, cells, 4 * width)
        arguments = cut.arguments(cut.packing(4 * width, 1, pairs=False), round_up(cut.work.group_in, 4), grid)
        defines = {**_defines(cut), "TILE_CELLS": cells, "TILE_VECTORS": width}
        launch = Launch("conv/convolution_registers", defines, arguments, items, group)
        yield Plan(
            planning.plan_name(target, cut.technique("registers"), cells, 4 * width, group=group), [launch], effort
        )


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


def tiles(phases: Phases, target: Target) -> Iterator[Plan]:
    work = phases.work

    def cost(block: _Block) -> float:
        """The multiply-adds, padding and idle compute units included, over their speed."""
        groups = max(_grid(phases.cut(block.panel), block.cells, block.panel)[1], 2 * target.compute_units)
        depth = round_up(work.group_in, block.slab)
        return groups * depth * block.cells * block.panel / _BLOCKS[block]

    blocks = [b for b in _BLOCKS if b.group <= target.max_group_size and b.local_bytes <= target.local_bytes]
    for block, effort in planning.by_effort(sorted(blocks, key=cost)):
        cut = phases.cut(block.panel)
        grid, groups = _grid(cut, block.cells, block.panel)
        arguments = cut.arguments(cut.packing(block.panel, 1, pairs=False), round_up(work.group_in, block.slab), grid)
        defines = {
            **_defines(cut),
            "BLOCK": block.cells,
            "PANEL": block.panel,
            "SLAB": block.slab,
            "TILE_CELLS": block.item_cells // 4,
            "TILE_VECTORS": block.item_channels // 4,
        }
        launch = Launch(
            "conv/convolution_tiles", defines, arguments, groups * block.group, block.group, cooperative=True
        )
        yield Plan(planning.plan_name(target, cut.technique("tiles"), *block[:3], group=block.group), [launch], effort)
