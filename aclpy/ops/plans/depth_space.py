"""Plans for depth-to-space and space-to-depth."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from aclpy.info import TensorInfo
from aclpy.ops.images import is_planar, needs_requantizing, sizes_of, strides_of
from aclpy.ops.plans import common
from aclpy.ops.window import ceil_div
from aclpy.plan import Argument, Defines, Input, Launch, Output, Plan, Target

_MOST_WAYS = 16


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
            "y": _Axis(h, deep.h, wide.h * b),
            "x": _Axis(w, deep.w, wide.w * b),
            "Y": _Axis(b, deep.c * column * b, wide.h),
            "X": _Axis(b, deep.c * column, wide.w),
        }


class _Loom(NamedTuple):
    """The work as weave.cl sees it."""

    ways: int
    length: int
    axes: list[_Axis]
    way_step: int = 0
    row_step: int = 0
    strands_are_deep: bool = True


def rearrangement(work: Blocks, target: Target) -> Iterator[Plan]:
    if target.family != "general" and not needs_requantizing(work.source, work.output):
        yield from _weave(work, target)
    yield _general(work, target)


def _loom(work: Blocks, serial: bool) -> _Loom:
    n, c, y, x, block_y, block_x = work.axes().values()
    if is_planar(work.source):  # A wide row weaves `block` deep rows.
        return _Loom(work.block, x.size, [block_y, y, c, n], block_x.deep)
    one = _Axis(1, 0, 0)
    if work.mode == "DCR" or c.size == 1:  # A block's row is one run on both sides.
        # Runs are taken in the order of the output, or if they share cache lines, of the deep side.
        is_short = work.block * c.size * common.width_of(work.source) < 64
        return _Loom(1, work.block * c.size, [block_y, x, y, n] if is_short and serial else [x, block_y, y, n])
    # A deep pixel weaves the pixels of its block.
    return _Loom(work.block**2, c.size, [x, one, y, n], block_x.wide, block_y.wide, strands_are_deep=False)


def _weave(work: Blocks, target: Target) -> Iterator[Plan]:
    serial = target.family == "cpu"
    loom, width = _loom(work, serial), common.width_of(work.source)
    if loom.ways > _MOST_WAYS:
        return
    # Runs may be moved in wider elements than they are made of.
    merged = math.gcd(loom.length, max(4 // width, 1)) if loom.ways == 1 else 1
    width, length = width * merged, loom.length // merged
    axes = [_Axis(size, deep // merged, wide // merged) for size, deep, wide in loom.axes]
    most = min((4 * target.vector_width if serial else 16) // width, 16)
    stream = common.should_stream(target, [work.source, work.output], width, length)
    if stream:
        most, options = common.LINE_LANES, [common.LINE_LANES]
    elif serial:
        widest = common.lanes_within(length, most)
        options = [widest, max(widest // 2, 1)]
    else:
        # One access covers the woven side, so that neighbouring work-items touch neighbouring memory on both.
        share = common.lanes_within(max(most // loom.ways, 1), most)
        options = [common.lanes_dividing([length], lanes) for lanes in (share, min(2 * share, most), most)]

    # AVX2 shuffles narrow elements only within 16 bytes. Weaving many into wider vectors ran ten times slower.
    widest_woven = 16 // width if width < 4 and loom.ways > 2 else most
    for lanes, group, effort in common.with_groups(options, target):
        sizes = [ceil_div(length, lanes), *(axis.size for axis in axes)]
        deep, wide = [axis.deep for axis in axes], [axis.wide for axis in axes]
        strand_strides, woven_strides = (deep, wide) if loom.strands_are_deep else (wide, deep)
        struct = (
            *map(common.extent, sizes),
            *(lanes, *strand_strides),
            *(lanes * loom.ways, *woven_strides),
            *(length, loom.way_step, loom.row_step),
        )
        defines: Defines = {
            "ELEMENT": common.BITS_TYPES[width],
            "VEC": lanes,
            "SERIAL": int(serial),
            "STREAM": int(stream),
            "WAYS": loom.ways,
            "BLOCK": min(work.block, loom.ways),
            "WEAVE": int(loom.strands_are_deep == work.to_space),
            "WIDE": common.lanes_dividing([loom.ways * lanes], widest_woven),
        }
        items = math.prod(sizes[3:] if serial else sizes)
        launch = Launch("weave.cl", "weave", defines, [Input(0), Output(0), struct], items, group)
        yield Plan(common.plan_name(target, "weave", loom.ways, lanes, group=group), [launch], effort)


def _general(work: Blocks, target: Target) -> Plan:
    pairs = [(a.wide, a.deep, a.size) if work.to_space else (a.deep, a.wide, a.size) for a in work.axes().values()]
    _, strides, sizes = zip(*sorted(pairs), strict=True)
    count = work.output.size
    permutation = (*map(common.extent, sizes), *strides)
    arguments: list[Argument] = [Input(0), Output(0), count, permutation, common.Epilogue.of(work.source, work.output)]
    defines = common.copy_defines(work.source, work.output)
    return Plan(
        "general", [common.general_launch("permute_general.cl", "permute_general", defines, arguments, count, target)]
    )
