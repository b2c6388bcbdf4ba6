"""Plans that interleave a few strands of elements, or pull them apart."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Defines, Input, Launch, Output, Plan, Target
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning

MOST_WAYS = 16


class Axis(NamedTuple):
    """An axis that both sides share, with its stride on each."""

    size: int
    strand: int
    woven: int


ONCE = Axis(1, 0, 0)


class Loom(NamedTuple):
    """The work as interleave.cl sees it: `ways` strands of `length` elements, in rows of `block`, along four axes."""

    ways: int
    block: int
    length: int
    axes: Sequence[Axis]
    weaves: bool
    """Whether the strands are the source."""
    way_step: int = 0
    row_step: int = 0


def plans(loom: Loom, tensors: Sequence[TensorInfo], target: Target) -> Iterator[Plan]:
    """For a source and an output of one type."""
    serial, width = target.family == "cpu", planning.width_of(tensors[0])
    if loom.ways > MOST_WAYS:
        return
    # Runs may be moved in wider elements than they are made of.
    merged = math.gcd(loom.length, max(4 // width, 1)) if loom.ways == 1 else 1
    width, length = width * merged, loom.length // merged
    axes = [Axis(size, strand // merged, woven // merged) for size, strand, woven in loom.axes]
    most = min((4 * target.vector_width if serial else 16) // width, 16)
    stream = planning.should_stream(target, tensors, width, length)
    if stream:
        most, options = planning.LINE_LANES, [planning.LINE_LANES]
    elif serial:
        widest = planning.lanes_within(length, most)
        options = [widest, max(widest // 2, 1)]
    else:
        # One access covers the woven side, so that neighbouring work-items touch neighbouring memory on both.
        share = planning.lanes_within(max(most // loom.ways, 1), most)
        options = [planning.lanes_dividing([length], lanes) for lanes in (share, min(2 * share, most), most)]

    # AVX2 shuffles narrow elements only within 16 bytes. Weaving many into wider vectors ran ten times slower.
    widest_woven = 16 // width if width < 4 and loom.ways > 2 else most
    for lanes, group, effort in planning.with_groups(options, target):
        sizes = [ceil_div(length, lanes), *(axis.size for axis in axes)]
        struct = (
            *map(planning.fast_div, sizes),
            *(lanes, *(axis.strand for axis in axes)),
            *(lanes * loom.ways, *(axis.woven for axis in axes)),
            *(length, loom.way_step, loom.row_step),
        )
        defines: Defines = {
            "ELEMENT": planning.BITS_TYPES[width],
            "VEC": lanes,
            "SERIAL": int(serial),
            "STREAM": int(stream),
            "WAYS": loom.ways,
            "BLOCK": loom.block,
            "WEAVE": int(loom.weaves),
            "WIDE": planning.lanes_dividing([loom.ways * lanes], widest_woven),
        }
        items = math.prod(sizes[3:] if serial else sizes)
        launch = Launch("movement/interleave:weave", defines, [Input(0), Output(0), struct], items, group)
        yield Plan(planning.plan_name(target, "weave", loom.ways, lanes, group=group), [launch], effort)
