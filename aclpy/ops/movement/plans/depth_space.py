"""Plans for depth-to-space and space-to-depth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Plan, Target
from aclpy.ops.common import planning
from aclpy.ops.common.elements import needs_requantizing
from aclpy.ops.common.images import is_planar, sizes_of, strides_of
from aclpy.ops.common.techniques import ANY, CPU_OR_GPU, Technique
from aclpy.ops.movement.plans import interleave, movement


class _Axis(NamedTuple):
    """One of the six axes that both sides share, with its stride on each."""

    size: int
    deep: int
    wide: int


class Blocks(NamedTuple):
    """A rearrangement whose operands have passed all checks."""

    source: TensorInfo
    output: TensorInfo
    block: int
    mode: str
    to_space: bool

    def axes(self) -> dict[str, _Axis]:
        """n, c, y and x as on the deep side; Y and X count within a block."""
        deep_info, wide_info = (self.source, self.output) if self.to_space else (self.output, self.source)
        deep, wide, b = strides_of(deep_info), strides_of(wide_info), self.block
        n, _, h, w = sizes_of(deep_info)
        c = sizes_of(wide_info).c
        channel, column = (1, c) if self.mode == "DCR" else (b * b, 1)
        return {
            "n": _Axis(n, deep.n, wide.n),
            "c": _Axis(c, deep.c * channel, wide.c),
            "y": _Axis(h, deep.y, wide.y * b),
            "x": _Axis(w, deep.x, wide.x * b),
            "Y": _Axis(b, deep.c * column * b, wide.y),
            "X": _Axis(b, deep.c * column, wide.x),
        }


def _interleaved(work: Blocks, target: Target) -> Iterator[Plan]:
    return interleave.plans(_interleaving(work, target.family == "cpu"), [work.source, work.output], target)


def _general(work: Blocks, target: Target) -> Iterator[Plan]:
    axes = [
        movement.Axis(size, deep, wide) if work.to_space else movement.Axis(size, wide, deep)
        for size, deep, wide in work.axes().values()
    ]
    return movement.general([movement.Copy(work.source, work.output, axes).merged()], target)


def _interleaving(work: Blocks, serial: bool) -> interleave.Interleaving:
    n, c, y, x, block_y, block_x = work.axes().values()
    block = work.block
    if is_planar(work.source):  # A wide row interleaves `block` deep rows.
        return interleave.Interleaving(
            block, block, x.size, _deep_planes(block_y, y, c, n), work.to_space, block_x.deep
        )
    if work.mode == "DCR" or c.size == 1:  # A block's row is one run on both sides.
        # Runs are taken in the order of the output, or if they share cache lines, of the deep side.
        is_short = block * c.size * planning.width_of(work.source) < 64
        inner = (block_y, x) if is_short and serial else (x, block_y)
        return interleave.Interleaving(1, 1, block * c.size, _deep_planes(*inner, y, n), work.to_space)
    # A deep pixel interleaves the pixels of its block.
    axes = [interleave.Axis(size, wide, deep) for size, deep, wide in (x, _Axis(1, 0, 0), y, n)]
    return interleave.Interleaving(block**2, block, c.size, axes, not work.to_space, block_x.wide, block_y.wide)


def _deep_planes(*axes: _Axis) -> list[interleave.Axis]:
    return [interleave.Axis(*axis) for axis in axes]


TECHNIQUES: Sequence[Technique[Blocks]] = (
    Technique(CPU_OR_GPU, _interleaved, when=lambda work, _: not needs_requantizing(work.source, work.output)),
    Technique(ANY, _general),
)
