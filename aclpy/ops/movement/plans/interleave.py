"""Plans that interleave a few planes of elements, or pull them apart."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Defines, Input, Launch, Output, Plan, Target, struct
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning

MOST_WAYS = 16


class Axis(NamedTuple):
    """An axis that both sides share, with its stride on each."""

    size: int
    plane: int
    mixed: int


ONCE = Axis(1, 0, 0)


class Interleaving(NamedTuple):
    """For interleave_planes.cl: `ways` planes of `length` elements, in rows of `block`, along four axes."""

    ways: int
    block: int
    length: int
    axes: Sequence[Axis]
    zips: bool
    """Whether the planes are the source."""
    way_step: int = 0
    row_step: int = 0


def plans(work: Interleaving, tensors: Sequence[TensorInfo], target: Target) -> Iterator[Plan]:
    """For a source and an output of one type."""
    serial, width = target.family == "cpu", planning.width_of(tensors[0])
    if work.ways > MOST_WAYS:
        return
    # Runs may be moved in wider elements than they are made of.
    merged = math.gcd(work.length, max(4 // width, 1)) if work.ways == 1 else 1
    width, length = width * merged, work.length // merged
    axes = [Axis(size, plane // merged, mixed // merged) for size, plane, mixed in work.axes]
    most = min((4 * target.vector_width if serial else 16) // width, 16)
    stream = planning.should_stream(target, tensors, width, length)
    if stream:
        most, options = planning.LINE_LANES, [planning.LINE_LANES]
    elif serial:
        widest = planning.lanes_within(length, most)
        options = [widest, max(widest // 2, 1)]
    else:
        # One access covers the mixed side, so that neighbouring work-items touch neighbouring memory on both.
        share = planning.lanes_within(max(most // work.ways, 1), most)
        options = [planning.lanes_dividing([length], lanes) for lanes in (share, min(2 * share, most), most)]

    # AVX2 shuffles narrow elements only within 16 bytes. Interleaving many into wider vectors ran ten times slower.
    widest_mixed = 16 // width if width < 4 and work.ways > 2 else most
    for lanes, group, effort in planning.with_groups(options, target):
        sizes = [ceil_div(length, lanes), *(axis.size for axis in axes)]
        shape = struct(
            "Interleaving",
            extents=tuple(map(planning.fast_div, sizes)),
            plane_strides=(lanes, *(axis.plane for axis in axes)),
            mixed_strides=(lanes * work.ways, *(axis.mixed for axis in axes)),
            length=length,
            way_step=work.way_step,
            row_step=work.row_step,
        )
        defines: Defines = {
            "ELEMENT": planning.BITS_TYPES[width],
            "VEC": lanes,
            "SERIAL": int(serial),
            "STREAM": int(stream),
            "WAYS": work.ways,
            "BLOCK": work.block,
            "ZIP": int(work.zips),
            "WIDE": planning.lanes_dividing([work.ways * lanes], widest_mixed),
        }
        items = math.prod(sizes[3:] if serial else sizes)
        launch = Launch(
            "movement/interleave_planes", defines, {"src": Input(0), "dst": Output(0), "work": shape}, items, group
        )
        yield Plan(planning.plan_name(target, "weave", work.ways, lanes, group=group), [launch], effort)
