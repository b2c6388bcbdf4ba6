"""Plans for convolution_pointwise.cl: a plain GEMM on a CPU."""

from __future__ import annotations

from collections.abc import Iterator

from aclpy.core.info import DataType
from aclpy.core.plan import Launch, Local, Output, Plan, Target, struct
from aclpy.core.replays import larger, opaque, smaller
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar
from aclpy.ops.conv.plans.igemm import Igemm
from aclpy.ops.conv.plans.microkernel import Tile, caches_in, tiles_for

_LEAST_GEMV_WEIGHTS = 1 << 15
"""Fewer do not repay the build of a kernel for one row."""


def suits(gemm: Igemm, target: Target) -> bool:
    """Whether its input is dense rows, one for each output pixel."""
    is_dense = not is_planar(gemm.work.source) and gemm.work.filters.groups == 1
    return is_dense and all((a.kernel, a.stride, a.before, a.after) == (1, 1, 0, 0) for a in gemm.work.window)


def plans(gemm: Igemm, target: Target) -> Iterator[Plan]:
    is_gemv = gemm.m == 1 and gemm.work.group_in * gemm.n >= _LEAST_GEMV_WEIGHTS
    tiles = [tile._replace(mr=1) if is_gemv else tile for tile in tiles_for(gemm, target)]
    for tile, effort in planning.by_effort(tiles):
        if launch := _launch(gemm, tile, target):
            yield Plan(planning.plan_name(target, "pointwise", tile.mr, tile.nr), [launch], effort)


@opaque
def _division(rows: int, columns: int, wanted: int, slices: int) -> tuple[int, int]:
    """Blocks of rows, and slices of columns. Cores divide the larger side, so that each reads only its part of that."""
    return (wanted, 1) if rows >= columns else (ceil_div(wanted, 2 * slices), slices)


@opaque
def _chunk_budget(rows: int, columns: int, weight_bytes: int, caches: int) -> int:
    """A chunk stays in the first cache where small weights serve many rows. Otherwise a tall one hides their fetch."""
    return 24 << 10 if rows >= columns and weight_bytes <= 128 << 10 else caches << 17


def _launch(gemm: Igemm, tile: Tile, target: Target) -> Launch | None:
    work, rows, batch = gemm.work, gemm.m, gemm.work.filters.groups
    packing = gemm.packing(tile.nr, tile.lanes, gemm.k_lanes(target))
    depth, columns = ceil_div(work.group_in, packing.k_lanes), packing.channels.size
    tiles, wanted = ceil_div(rows, tile.mr), ceil_div(planning.enough_items(target), batch)
    most_slices = wanted if work.source.data_type is DataType.F32 else 2 * target.compute_units
    blocks, slices = _division(rows, columns, wanted, smaller(most_slices, packing.count))
    block_rows, slice_n_tiles = ceil_div(tiles, blocks) * tile.mr, ceil_div(packing.count, slices)
    blocks, slices = ceil_div(rows, block_rows), ceil_div(packing.count, slice_n_tiles)
    own_columns = slice_n_tiles * tile.nr
    budget = _chunk_budget(rows, columns, 4 * depth * own_columns, caches_in(target))
    tile_bytes = 4 * (depth + smaller(own_columns, 64)) * tile.mr
    chunk_rows = smaller(larger(smaller(budget, target.local_bytes // 2) // tile_bytes, 1) * tile.mr, block_rows)

    converted = Local(4 if work.source.data_type is DataType.F32 else 4 * depth * chunk_rows + 4)
    run = tile.run(depth)
    waiting = Local(4 * tile.nr * chunk_rows if run < depth else 4)
    if converted.nbytes + waiting.nbytes > target.local_bytes:
        return None
    sizes = {"rows": rows, "block_rows": block_rows, "chunk_rows": chunk_rows, "slice_n_tiles": slice_n_tiles}
    arguments = {
        **gemm.operands(packing, depth),
        "residual": gemm.residual(),
        "dst": Output(0),
        "converted": converted,
        "waiting": waiting,
        "gemm": gemm.sizes(packing, depth),
        "b": struct("Blocking", **planning.fast_divs(blocks=blocks, slices=slices), **sizes, run=run),
        "e": gemm.epilogue(packing),
    }
    return Launch(
        "conv/convolution_pointwise", tile.defines(work, packing.k_lanes), arguments, batch * blocks * slices, 1
    )
