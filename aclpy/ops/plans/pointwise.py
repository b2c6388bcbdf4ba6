"""Plans for convolution_pointwise.cl."""

from __future__ import annotations

import math
from collections.abc import Iterator

from aclpy.info import DataType
from aclpy.ops.filtering import Filtering
from aclpy.ops.images import is_planar
from aclpy.ops.plans import common
from aclpy.ops.plans.phases import Phases
from aclpy.ops.plans.register_tile import Tile, tiles_for
from aclpy.ops.window import ceil_div
from aclpy.plan import Argument, Launch, Local, Output, Plan, Target


def suits(work: Filtering) -> bool:
    """Whether its input is dense rows, one for each output pixel."""
    is_dense = not is_planar(work.source) and work.filters.groups == 1
    return is_dense and all((s.kernel, s.stride, s.before, s.after) == (1, 1, 0, 0) for s in work.window)


def plans(phases: Phases, target: Target) -> Iterator[Plan]:
    for tile, effort in common.by_effort(tiles_for(phases.work, target)):
        if launch := _launch(phases, tile, target):
            yield Plan(common.plan_name(target, "pointwise", tile.cells, tile.panel), [launch], effort)


def _launch(phases: Phases, tile: Tile, target: Target) -> Launch | None:
    """Blocks of rows stay in the first cache while all panels pass, unless the weights are the larger load."""
    work, rows, batch = phases.work, phases.cells, phases.work.filters.groups
    panels = tile.packing(work)
    depth = ceil_div(work.group_in, 2 if panels.pairs else 1)
    budget = 16 << 10 if 4 * depth * panels.channels.size <= 128 << 10 else 128 << 10
    most_tiles = max(min(budget, target.local_bytes // 2) // (4 * depth * tile.cells), 1)
    tiles, wanted = ceil_div(rows, tile.cells), ceil_div(2 * target.compute_units, batch)
    blocks = ceil_div(tiles, most_tiles)
    if rows >= panels.channels.size:  # Cores divide the larger side, so that each reads only its part of that.
        blocks = common.round_up(blocks, wanted)
    block_rows = ceil_div(tiles, blocks) * tile.cells
    blocks = ceil_div(rows, block_rows)
    slice_panels = ceil_div(panels.count, 1 if blocks >= 4 * wanted else wanted // math.gcd(wanted, blocks))
    slices = ceil_div(panels.count, slice_panels)

    converted = Local(4 if work.source.data_type is DataType.F32 else 4 * depth * min(block_rows, rows) + 4)
    if converted.nbytes > target.local_bytes:
        return None
    *operands, epilogue = phases.operands(panels, depth, 1)
    blocking = common.extent(blocks), common.extent(slices), rows, block_rows, slice_panels
    arguments: list[Argument] = [*operands, Output(0), converted, phases.product(depth, 1, panels), blocking, epilogue]
    name = "convolution_pointwise"
    return Launch(f"{name}.cl", name, tile.defines(work), arguments, batch * blocks * slices, 1)
