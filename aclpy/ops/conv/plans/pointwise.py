"""Plans for convolution_pointwise.cl."""

from __future__ import annotations

from collections.abc import Iterator

from aclpy.core.info import DataType
from aclpy.core.plan import Launch, Local, Output, Plan, Target, struct
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar
from aclpy.ops.conv.plans.phases import Phases
from aclpy.ops.conv.plans.register_tile import Tile, tiles_for


def suits(phases: Phases, target: Target) -> bool:
    """Whether its input is dense rows, one for each output pixel."""
    is_dense = not is_planar(phases.work.source) and phases.work.filters.groups == 1
    return is_dense and all((s.kernel, s.stride, s.before, s.after) == (1, 1, 0, 0) for s in phases.work.window)


def plans(phases: Phases, target: Target) -> Iterator[Plan]:
    for tile, effort in planning.by_effort(tiles_for(phases.work, target)):
        if launch := _launch(phases, tile, target):
            yield Plan(planning.plan_name(target, "pointwise", tile.cells, tile.panel), [launch], effort)


def _launch(phases: Phases, tile: Tile, target: Target) -> Launch | None:
    work, rows, batch = phases.work, phases.cells, phases.work.filters.groups
    panels = tile.packing(work)
    depth, columns = ceil_div(work.group_in, 2 if panels.pairs else 1), panels.channels.size
    tiles, wanted = ceil_div(rows, tile.cells), ceil_div(planning.enough_items(target), batch)
    # Cores divide the larger side, so that each reads only its part of that.
    if rows >= columns:
        blocks, slices = min(wanted, tiles), 1
    else:
        slices = min(wanted if work.source.data_type is DataType.F32 else 2 * target.compute_units, panels.count)
        blocks = min(ceil_div(wanted, 2 * slices), tiles)
    block_rows, slice_panels = ceil_div(tiles, blocks) * tile.cells, ceil_div(panels.count, slices)
    blocks, slices = ceil_div(rows, block_rows), ceil_div(panels.count, slice_panels)
    # A chunk's input and output stay in the first cache, or in the second if the weights do not.
    own_columns = slice_panels * tile.panel
    budget = 24 << 10 if 4 * depth * own_columns <= 128 << 10 else 128 << 10
    chunk_tiles = max(min(budget, target.local_bytes // 2) // (4 * (depth + min(own_columns, 64)) * tile.cells), 1)
    chunk_rows = min(chunk_tiles * tile.cells, block_rows)

    converted = Local(4 if work.source.data_type is DataType.F32 else 4 * depth * chunk_rows + 4)
    if converted.nbytes > target.local_bytes:
        return None
    sizes = {"rows": rows, "block_rows": block_rows, "chunk_rows": chunk_rows, "slice_panels": slice_panels}
    arguments = {
        **phases.operands(panels, depth),
        "residual": phases.residual(),
        "dst": Output(0),
        "converted": converted,
        "product": phases.product(panels, depth),
        "b": struct("Blocking", **planning.fast_divs(blocks=blocks, slices=slices), **sizes),
        "e": phases.epilogue(panels),
    }
    return Launch("conv/convolution_pointwise", tile.defines(work), arguments, batch * blocks * slices, 1)
