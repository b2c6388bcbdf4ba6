"""Plans for convolution_panels.cl: an implicit GEMM on blocks of output pixels that stay in a core's cache."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from aclpy.core.plan import Effort, Launch, Local, Plan, Target, struct
from aclpy.core.replays import opaque
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.conv.plans import sums
from aclpy.ops.conv.plans.igemm import Igemm
from aclpy.ops.conv.plans.microkernel import Tile, caches_in, tiles_for, with_cache_budgets

_PIXEL_BYTES = 16


class _Block(NamedTuple):
    """A work-item's pixels. While blocks are compared, each field is an array."""

    images: int
    slices: int
    rows: int
    columns: int

    @property
    def pixels(self) -> int:
        return math.prod(self)


def plans(gemm: Igemm, target: Target) -> Iterator[Plan]:
    """There is none if no patch fits in local memory."""
    if gemm.work.has_residual and is_planar(gemm.work.source):
        return
    tiles, is_first = tiles_for(gemm, target), True
    if _is_bound_by_stores(gemm):
        tiles.sort(key=lambda tile: ceil_div(gemm.n, tile.nr))
    # A third side of halo leaves a patch of many channels too few pixels to repay the reading of the weights.
    for (tile, kilobytes), effort in with_cache_budgets(tiles, (1 + gemm.work.window.is_volume) * caches_in(target)):
        if launch := _launch(gemm.cut(tile.nr), tile, min(kilobytes << 10, target.local_bytes * 3 // 4), target):
            name = planning.plan_name(target, gemm.technique("panels"), tile.mr, tile.nr, kilobytes)
            yield Plan(name, [launch], Effort.RAPID if is_first else effort)
            is_first = False


def _is_bound_by_stores(gemm: Igemm) -> bool:
    """Short sums of sub-pixels. Their output is best written in order: a row at a time, in the fewest passes."""
    return gemm.is_subpixel and gemm.work.group_in * sums.most_taps(gemm.work) <= 32


def _launch(gemm: Igemm, tile: Tile, budget: int, target: Target) -> Launch | None:
    work, k_lanes, n_tiles = gemm.work, gemm.k_lanes(target), gemm.n_tiles(tile.nr)
    is_transposed_in = is_planar(work.source) and work.group_in >= tile.lanes
    pitch = round_up(work.group_in, tile.lanes * k_lanes if is_transposed_in else 1)
    are_neighbours = pitch == work.group_in and not work.transposed and work.window.x.dilation == 1
    merged = work.window.x.kernel if are_neighbours else 1
    depth, taps = ceil_div(work.group_in * merged, k_lanes), ceil_div(sums.most_taps(work), merged)
    run_taps, run_steps = max(tile.run(taps * depth) // depth, 1), tile.run(depth)
    is_one_run = run_taps == taps and run_steps == depth
    reaches = list(zip(*gemm.offsets, strict=True))
    halo = tuple(max(reach) - min(reach) for reach in reaches)
    staged_phases = gemm.phases if is_planar(work.source) and not gemm.is_subpixel else 0
    layout = _Layout(tile, gemm.step, halo, pitch, 4 // k_lanes, staged_phases, is_one_run)

    whole = _Block(sizes_of(work.output).n, gemm.phase_d, gemm.phase_h, gemm.phase_w)
    largest = whole._replace(images=1, slices=1, rows=1) if _is_bound_by_stores(gemm) else whole
    problem = _Problem(whole, work.filters.groups, n_tiles, gemm.taps // merged * depth, target.compute_units)
    block, shares = _best_block(layout, problem, largest, budget)
    if not shares:
        return None
    images, slices, rows, columns = map(ceil_div, whole, block)
    (front, top, left), (patch_d, patch_h, patch_w) = (-min(reach) for reach in reaches), layout.patch_size(block)
    blocking = struct(
        "Blocking",
        **planning.fast_divs(columns=columns, rows=rows, slices=slices, images=images, shares=shares),
        block_n=block.images, block_d=block.slices, block_h=block.rows, block_w=block.columns,
        share_n_tiles=ceil_div(n_tiles, shares),
        halo_front=front, halo_top=top, halo_left=left,
        patch_d=patch_d, patch_h=patch_h, patch_w=patch_w, pitch=pitch,
        run_taps=gemm.taps if is_one_run else run_taps, run_steps=run_steps,
    )  # fmt: skip
    local = dict(zip(("patch", "pixels", "staged", "waiting"), map(Local, layout.local_bytes(block)), strict=True))
    arguments = gemm.arguments(gemm.packing(tile.nr, tile.lanes, k_lanes), depth, blocking, merged, **local)
    defines = tile.defines(work, k_lanes) | {"PLANAR": int(is_planar(work.source)), "SUBPIXEL": int(gemm.is_subpixel)}
    items = images * slices * rows * columns * shares * work.filters.groups
    return Launch("conv/convolution_panels", defines, arguments, items, 1)


class _Layout(NamedTuple):
    """A work-item's local memory: its patch of input, its list of output pixels, and NCHW outputs to transpose."""

    tile: Tile
    step: tuple[int, ...]
    halo: tuple[int, ...]
    pitch: int
    operand_bytes: int
    staged_phases: int
    is_one_run: bool

    def patch_size(self, block: _Block) -> list[int]:
        return [(size - 1) * step + 1 + halo for size, step, halo in zip(block[1:], self.step, self.halo, strict=True)]

    def local_bytes(self, block: _Block) -> tuple[int, ...]:
        patch = block.images * math.prod(self.patch_size(block)) * self.pitch + self.tile.lanes + 3
        staged = block.pixels * self.staged_phases * self.tile.nr * 4 if self.staged_phases else 4
        rows = round_up(block.pixels, self.tile.mr)
        waiting = 4 if self.is_one_run else 4 * rows * self.tile.nr
        return patch * self.operand_bytes, rows * _PIXEL_BYTES, staged, waiting


class _Problem(NamedTuple):
    """What the cores have to divide among them."""

    whole: _Block
    groups: int
    n_tiles: int
    steps: int
    """Along K."""
    cores: int

    def cycles(self, tile: Tile, block: _Block, shares: Any, patch_bytes: Any) -> Any:
        """A rough time: the busiest core's products, and the copying and weight traffic around them."""
        items = math.prod(map(ceil_div, self.whole, block)) * shares * self.groups
        rows = ceil_div(self.n_tiles, shares) * self.steps * tile.vectors
        products = rows * round_up(block.pixels, tile.mr) / 2
        copying = patch_bytes / 16 + 200 * block.pixels // block.columns + 500
        # Cores do not keep pace with each other, so the last item is partly waited for.
        return (ceil_div(items, self.cores) + 0.1) * (products + rows + copying)


@opaque
def _best_block(layout: _Layout, problem: _Problem, largest: _Block, budget: int) -> tuple[_Block, int]:
    """And the number of work-items that share its N tiles, which is 0 if no block fits the budget."""
    counts = sorted({ceil_div(problem.n_tiles, size) for size in _divisions(problem.n_tiles, 2 * problem.cores)})
    options = np.array(list(_blocks(largest)), np.float64)  # In integers, the bytes of a vast one could overflow.
    blocks = _Block(*options.T[..., None])
    nbytes = layout.local_bytes(blocks)
    cycles = np.where(sum(nbytes) <= budget, problem.cycles(layout.tile, blocks, np.array(counts), nbytes[0]), np.inf)
    best, count = divmod(int(cycles.argmin()), len(counts))
    return _Block(*map(int, options[best])), counts[count] if cycles[best, count] < np.inf else 0


def _blocks(whole: _Block) -> Iterator[tuple[int, ...]]:
    """Whole images, or bands of rows, or pieces of a few rows. In a volume, those of a few slices."""
    yield from ((images, *whole[1:]) for images in _divisions(whole.images))
    depths = dict.fromkeys(ceil_div(whole.slices, ceil_div(whole.slices, most)) for most in (8, 4, 2, 1))
    widths = _divisions(whole.columns)
    for slices, rows in itertools.product(depths, _divisions(whole.rows)):
        yield from itertools.product([1], [slices], [rows], widths if rows <= 8 else widths[:1])


def _divisions(size: int, most: int = 1 << 31) -> list[int]:
    """The sizes of parts when `size` is cut evenly into a range of counts up to `most`."""
    counts, count = [], 1
    while count <= min(size, most):
        counts.append(count)
        count += 1 + count // 8
    return sorted({ceil_div(size, count) for count in counts} | ({1} if most >= size else set()), reverse=True)
