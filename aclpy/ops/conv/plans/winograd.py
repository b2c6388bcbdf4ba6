"""Plans for convolution_winograd.cl: F(2x2, 3x3), in Lavin and Gray's notation."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from aclpy.core.info import Array
from aclpy.core.plan import Launch, Local, Output, Plan, Table, Target, struct
from aclpy.core.replays import opaque
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.common.elements import zero_of
from aclpy.ops.common.images import depth_of, is_planar, sizes_of
from aclpy.ops.conv.plans import sums
from aclpy.ops.conv.plans.igemm import Igemm
from aclpy.ops.conv.plans.microkernel import Tile, caches_in, tiles_for, with_cache_budgets
from aclpy.ops.conv.plans.packing import operands
from aclpy.ops.conv.problem import ConvProblem

POINTS = 16
_G = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
WEIGHT_TRANSFORM = np.kron(_G, _G)
_INTEGER_GAIN = 4
"""It makes the transformed weights integers."""
_MOST_SLICES = 7
_MOST_VOLUME_K = 512
"""Beyond it, three register tiles of transformed inputs overflow a core's cache."""


def is_plain_3x3(work: ConvProblem) -> bool:
    """In each slice, if it is a volume."""
    is_dense = work.filters.groups == 1 and not work.transposed
    return is_dense and [(axis.kernel, axis.stride, axis.dilation) for axis in work.window[-2:]] == [(3, 1, 1)] * 2


def suits(gemm: Igemm, target: Target) -> bool:
    work = gemm.work
    is_shallow = work.window.z.kernel <= _MOST_SLICES
    has_vectors = not is_planar(work.source) and work.group_in >= target.vector_width
    has_operands = work.source.data_type.is_float or _suits_pairs(gemm, target)
    return is_plain_3x3(work) and is_shallow and has_vectors and has_operands


def _suits_pairs(gemm: Igemm, target: Target) -> bool:
    """Whether its 8-bit sums are exact in 16-bit pairs. A CPU's quads are faster without Winograd's help."""
    work, operands = gemm.work, (gemm.work.source, gemm.work.filters.info)
    are_near = all(0 <= zero_of(each) - np.iinfo(each.data_type.dtype).min <= 255 for each in operands)
    is_even = gemm.k_lanes(target) == 2 and work.group_in % 2 == 0
    return are_near and is_even and sums.are_exact_in_integers(work, _INTEGER_GAIN)


def pays(gemm: Igemm, target: Target) -> bool:
    """Whether the products outweigh the transforms, and the reading of 16 weights in place of 9."""
    fewer, more = sorted((gemm.work.group_in, gemm.work.group_out))
    window = gemm.work.window
    weights_stay_cached = window.z.kernel * fewer * more <= 64 * 64
    inputs_stay_cached = not window.is_volume or window.z.kernel * gemm.work.group_in <= _MOST_VOLUME_K
    repays_weights = weights_stay_cached or output_tiles(gemm.work) * gemm.k_lanes(target) >= 32
    repays_transforms = fewer >= (12 if gemm.work.source.data_type.is_float else 16)
    return suits(gemm, target) and repays_transforms and repays_weights and inputs_stay_cached


def plans(gemm: Igemm, target: Target) -> Iterator[Plan]:
    # Larger blocks pay only by reading the weights from memory less often.
    scale = caches_in(target) if 4 * POINTS * gemm.work.group_in * gemm.n > 512 << 10 else 1
    for (tile, kilobytes), effort in with_cache_budgets(tiles_for(gemm, target), scale):
        if launch := _launch(gemm, tile, kilobytes << 10, target):
            yield Plan(planning.plan_name(target, "winograd", tile.mr, tile.nr, kilobytes), [launch], effort)


def output_tiles(work: ConvProblem) -> int:
    n, _, h, w = sizes_of(work.output)
    return n * depth_of(work.output) * ceil_div(h, 2) * ceil_div(w, 2)


def _transform(work: ConvProblem) -> Array:
    """From the taps as (slice, row, column) to (point, slice)."""
    slices, gain = work.window.z.kernel, _INTEGER_GAIN if work.source.data_type.is_quantized else 1
    by_slice: Array = np.einsum("pt,zw->pzwt", WEIGHT_TRANSFORM, gain * np.eye(slices, dtype=np.float32))
    return by_slice.reshape(POINTS * slices, -1)


@opaque
def _shares(blocks: int, cores: int) -> int:
    """The cores share each block's N tiles if the blocks alone would load them unevenly."""
    return 1 if blocks >= 8 * cores or blocks % cores == 0 else cores


def _launch(gemm: Igemm, tile: Tile, budget: int, target: Target) -> Launch | None:
    work, packing = gemm.work, gemm.packing(tile.nr, tile.lanes, pair := gemm.k_lanes(target))
    output, m = sizes_of(work.output), output_tiles(work)
    depth = work.window.z.kernel * work.group_in // pair
    tile_bytes = 4 * POINTS * tile.mr * (depth + tile.nr)
    # Fewer than three tiles would wait for the weights.
    most_tiles = min(max(budget // tile_bytes, 3), (target.local_bytes - (4 << 10)) // tile_bytes)
    if most_tiles < 1:
        return None
    tiles = ceil_div(m, tile.mr)
    mc = ceil_div(tiles, ceil_div(tiles, most_tiles)) * tile.mr
    blocks = ceil_div(m, mc)
    share_n_tiles = ceil_div(packing.count, _shares(blocks, target.compute_units))
    # The spare line spreads the points over the cache's sets.
    pitch = mc * depth + planning.LINE_LANES
    columns, rows = ceil_div(output.w, 2), ceil_div(output.h, 2)
    counts = planning.fast_divs(blocks=blocks, columns=columns, rows=rows, slices=depth_of(work.output))
    sizes = {"m": m, "mc": mc, "share_n_tiles": share_n_tiles, "pitch": pitch * pair, "run": tile.run(depth)}
    arguments = {
        **operands(work, packing.weights(_transform(work), work.group_in // pair), packing.channels),
        "residual": gemm.residual(),
        "zeros": Table(lambda: np.full(work.group_in, zero_of(work.source), work.source.data_type.dtype)),
        "dst": Output(0),
        "transformed": Local(4 * POINTS * pitch),
        "products": Local(4 * POINTS * mc * tile.nr),
        "g": work.window.geometry(work.source, work.output),
        "n_tiles": packing.count,
        "b": struct("Blocking", **counts, **sizes),
        "e": gemm.epilogue(packing),
    }
    items = blocks * ceil_div(packing.count, share_n_tiles)
    return Launch("conv/convolution_winograd", tile.defines(work), arguments, items, 1)
