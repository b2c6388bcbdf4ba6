"""Plans for convolution_tiles.cl and convolution_registers.cl: an implicit GEMM on a GPU."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from aclpy.core.plan import Launch, Plan, Struct, Target, struct
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar
from aclpy.ops.conv.plans import epilogue
from aclpy.ops.conv.plans.igemm import Igemm


class _Block(NamedTuple):
    """A work-group computes MC pixels by NC channels, KC input channels at a time. Each item has MR by NR of them."""

    mc: int
    nc: int
    kc: int
    mr: int
    nr: int

    @property
    def items(self) -> int:
        return self.mc // self.mr * self.nc // self.nr

    @property
    def local_bytes(self) -> int:
        return 2 * self.kc * (self.mc + 4 + self.nc) * 4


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


def tiles(gemm: Igemm, target: Target) -> Iterator[Plan]:
    def cost(block: _Block) -> float:
        """The multiply-adds, padding and idle compute units included, over their speed."""
        groups = max(_grid(gemm.cut(block.nc), block)[1], 2 * target.compute_units)
        return groups * round_up(gemm.work.group_in, block.kc) * block.mc * block.nc / _BLOCKS[block]

    blocks = [b for b in _BLOCKS if b.items <= target.max_group_size and b.local_bytes <= target.local_bytes]
    for block, effort in planning.by_effort(sorted(blocks, key=cost)):
        name = planning.plan_name(target, gemm.technique("tiles"), block.mc, block.nc, block.kc, group=block.items)
        yield Plan(name, [_launch("tiles", gemm.cut(block.nc), block, block.items)], effort)


def registers(gemm: Igemm, target: Target) -> Iterator[Plan]:
    """Each work-item has a block of its own."""
    shapes = [(4, 4 if gemm.n <= 4 else 8), (2, 8), (4, 16), (8, 8)]
    for (mr, nr), group, effort in planning.with_groups(shapes, target):
        name = planning.plan_name(target, gemm.technique("registers"), mr, nr, group=group)
        yield Plan(name, [_launch("registers", gemm.cut(nr), _Block(mr, nr, 4, mr, nr), group)], effort)


def _grid(gemm: Igemm, block: _Block) -> tuple[Struct, int]:
    """The `Blocking` struct, and the number of blocks in all phases and groups."""
    counts = {"n_tiles": gemm.n_tiles(block.nc), "phases": gemm.phases, "blocks": ceil_div(gemm.m, block.mc)}
    blocking = struct("Blocking", **planning.fast_divs(**counts, columns=gemm.phase_w, rows=gemm.phase_h))
    return blocking, math.prod(counts.values()) * gemm.work.filters.groups


def _launch(kernel: str, gemm: Igemm, block: _Block, group: int) -> Launch:
    work, (blocking, blocks) = gemm.work, _grid(gemm, block)
    defines = {
        **planning.element_defines(work.source),
        **epilogue.defines(work),
        **{name.upper(): size for name, size in block._asdict().items()},
        "VEC": 4,
        "SERIAL": 0,
        "PLANAR": int(is_planar(work.source)),
        "WHOLE_IN": int(not is_planar(work.source) and work.group_in % 4 == 0),
        "WHOLE_OUT": int(gemm.stores_whole(4)),
        "SUBPIXEL": int(gemm.is_subpixel),
    }
    arguments = gemm.arguments(gemm.packing(block.nc), round_up(work.group_in, block.kc), blocking)
    return Launch(f"conv/convolution_{kernel}", defines, arguments, blocks * block.items, group, block.items > 1)
