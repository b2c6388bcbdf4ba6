"""Plans for convolution_winograd.cl."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from aclpy.core.plan import Input, Launch, Local, Output, Plan, Table, Target, struct
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.conv.plans import tail
from aclpy.ops.conv.plans.packing import operands
from aclpy.ops.conv.plans.phases import Phases
from aclpy.ops.conv.plans.register_tile import Tile, tiles_for, with_cache_budgets
from aclpy.ops.conv.problem import ConvProblem

_POINTS = 16
_TAPS_TO_POINTS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
_FILTER_TO_SPECTRUM = np.kron(_TAPS_TO_POINTS, _TAPS_TO_POINTS)


def suits(phases: Phases, target: Target) -> bool:
    work = phases.work
    is_dense = work.source.data_type.is_float and not is_planar(work.source) and work.filters.groups == 1
    is_plain = not work.transposed and all((s.kernel, s.stride, s.dilation) == (3, 1, 1) for s in work.window)
    return is_dense and is_plain and work.group_in >= target.vector_width


def pays(phases: Phases, target: Target) -> bool:
    """Whether the products outweigh the transforms, and the reading of 16 weights in place of 9."""
    fewer, more = sorted((phases.work.group_in, phases.work.group_out))
    weights_stay_cached = fewer * more <= 64 * 64
    return suits(phases, target) and fewer >= 12 and (weights_stay_cached or _cells(phases.work) >= 32)


def plans(phases: Phases, target: Target) -> Iterator[Plan]:
    for (tile, kilobytes), effort in with_cache_budgets(tiles_for(phases.work, target)):
        if launch := _launch(phases.work, tile, kilobytes << 10, target):
            yield Plan(planning.plan_name(target, "winograd", tile.cells, tile.panel, kilobytes), [launch], effort)


def _cells(work: ConvProblem) -> int:
    n, _, h, w = sizes_of(work.output)
    return n * ceil_div(h, 2) * ceil_div(w, 2)


def _launch(work: ConvProblem, tile: Tile, budget: int, target: Target) -> Launch | None:
    output, cells, panels = sizes_of(work.output), _cells(work), tile.packing(work)
    tile_bytes = 4 * _POINTS * tile.cells * (work.group_in + tile.panel)
    # Fewer than three tiles would wait for the weights.
    most_tiles = min(max(budget // tile_bytes, 3), (target.local_bytes - (4 << 10)) // tile_bytes)
    if most_tiles < 1:
        return None
    tiles, units = ceil_div(cells, tile.cells), target.compute_units
    block_cells = ceil_div(tiles, ceil_div(tiles, most_tiles)) * tile.cells
    blocks = ceil_div(cells, block_cells)
    slice_panels = ceil_div(panels.count, 1 if blocks >= 8 * units or blocks % units == 0 else units)
    # The spare line spreads the points over the cache's sets.
    pitch = block_cells * work.group_in + planning.LINE_LANES
    counts = planning.fast_divs(blocks=blocks, columns=ceil_div(output.w, 2), rows=ceil_div(output.h, 2))
    arguments = {
        **operands(work, panels.weights(_FILTER_TO_SPECTRUM, work.group_in), panels.channels),
        "residual": Input(3) if work.has_residual else None,
        "zeros": Table(lambda: np.zeros(work.group_in, np.float32)),
        "dst": Output(0),
        "spectra": Local(4 * _POINTS * pitch),
        "products": Local(4 * _POINTS * block_cells * tile.panel),
        "g": work.window.geometry(work.source, work.output),
        "panels": panels.count,
        "b": struct("Blocking", **counts, cells=cells, block_cells=block_cells, slice_panels=slice_panels, pitch=pitch),
        "e": tail.epilogue_of(work, panels.channels.size),
    }
    items = blocks * ceil_div(panels.count, slice_panels)
    return Launch("conv/convolution_winograd", tile.defines(work), arguments, items, 1)
