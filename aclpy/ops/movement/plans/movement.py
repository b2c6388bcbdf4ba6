"""Plans for strided copies, which carry all the operators of movement."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Input, Launch, Output, Plan, Struct, Target, struct
from aclpy.core.replays import larger, opaque, smaller
from aclpy.core.sizes import ceil_div, dense_strides
from aclpy.ops.common import planning
from aclpy.ops.common.elements import needs_requantizing
from aclpy.ops.common.runs import BYTES, is_large, shares
from aclpy.ops.common.techniques import ANY, CPU, CPU_OR_GPU, Technique, plans_of
from aclpy.ops.movement.plans import interleave

MOST_AXES = 8
"""The highest rank for which copy.h has room."""

_CONSTANT = 1
_TILE_BYTES = 8 << 10
"""A CPU's tile stays in its first cache while the padding on both sides is added."""
_SQUARE = 32
"""The side of a GPU's tiles in transpose_tiles.cl."""


class Axis(NamedTuple):
    """An axis of a copy, with its stride in elements on each side. `size` includes the padding."""

    size: int
    src: int
    dst: int
    before: int = 0
    after: int = 0

    @property
    def is_padded(self) -> bool:
        return bool(self.before or self.after)


_SINGLE = Axis(1, 1, 1)
_UNREAD = planning.Epilogue(0.0, 0.0, 0.0, 0.0, 0.0, 0, 0, 0, 0)


class Copy(NamedTuple):
    """A box of an output, and where its elements come from."""

    source: TensorInfo
    output: TensorInfo
    axes: Sequence[Axis]
    src_start: int = 0
    dst_start: int = 0
    src_index: int = 0
    dst_index: int = 0
    mode: int = _CONSTANT
    """The value of a `PadMode`."""
    fill: bytes = b"\0"
    """The element of constant padding."""

    @classmethod
    def onto(cls, source: TensorInfo, output: TensorInfo, strides: Sequence[int]) -> Copy:
        """A whole output, given the source's stride along each of its axes."""
        return cls(source, output, list(map(Axis, output.shape, strides, dense_strides(output.shape))))

    @classmethod
    def whole(cls, info: TensorInfo, src_index: int = 0) -> Copy:
        """All of an input, as it is."""
        return cls(info, info, [Axis(info.size, 1, 1)], src_index=src_index)

    @classmethod
    def filling(cls, output: TensorInfo, axes: Sequence[Axis], fill: bytes, dst_start: int = 0) -> Copy:
        """A box that reads nothing: it has one more axis, which is all padding."""
        return cls(output, output, [*axes, Axis(1, 0, output.size, before=1)], dst_start=dst_start, fill=fill)

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def requantizes(self) -> bool:
        return needs_requantizing(self.source, self.output)

    def merged(self) -> Copy:
        """The same copy over as few axes as can be, the output's fastest first."""
        axes: list[Axis] = []
        for axis in sorted(self.axes, key=lambda axis: (axis.dst, axis.size)):
            if axis.size == 1 and not axis.is_padded:
                continue
            if axes and not axes[-1].is_padded and (self.mode == _CONSTANT or not axis.is_padded):
                size, src, dst, _, _ = axes[-1]
                if (axis.src, axis.dst) == (src * size, dst * size):
                    axes[-1] = Axis(axis.size * size, src, dst, axis.before * size, axis.after * size)
                    continue
            axes.append(axis)
        return self._replace(axes=axes or [_SINGLE])


def copies(work: Sequence[Copy], target: Target) -> Iterator[Plan]:
    """One launch for each copy that is not empty."""
    return plans_of(TECHNIQUES, [copy.merged() for copy in work if copy.size], target)


def general(work: Sequence[Copy], target: Target) -> Iterator[Plan]:
    """One element for each work-item."""
    yield Plan("general", [_vectors(copy, 1, target) for copy in work if copy.size])


def _runs(work: Sequence[Copy], target: Target) -> Iterator[Plan]:
    launch = _cpu_runs if target.family == "cpu" else _gpu_runs
    yield Plan(f"{target.family}.runs", [launch(copy, target) for copy in work])


def _arguments(copy: Copy, spans: Sequence[int] = (), may_grow: bool = True) -> tuple[dict[str, Argument], int]:
    """The arguments of copy.h, for tiles of `spans` along the first axes; and the number of tiles.

    If it `may_grow`, the last tile takes in what is left over, so that none is narrower than a vector.
    """
    axes, count = [], 1
    for index, (size, src, dst, before, after) in enumerate(copy.axes):
        span = spans[index] if index < len(spans) else 1
        tiles = larger(size // span, 1) if may_grow else ceil_div(size, span)
        count *= tiles
        sizes = {"span": span, "size": size, "before": before, "count": size - before - after}
        axes.append(struct("Axis", tiles=planning.fast_div(tiles), **sizes, src=src, dst=dst))
    box = struct(
        "Box",
        axes=(*axes, *[axes[-1]] * (MOST_AXES + 1 - len(axes))),
        rank=len(axes),
        src_start=copy.src_start,
        dst_start=copy.dst_start,
        mode=copy.mode,
        fill=planning.pattern(copy.fill),
    )
    return {"src": Input(copy.src_index), "dst": Output(copy.dst_index), "count": count, "box": box}, count


def _epilogue(copy: Copy) -> Struct:
    return planning.Epilogue.of(copy.source, copy.output) if copy.requantizes else _UNREAD


def _vectors(copy: Copy, lanes: int, target: Target) -> Launch:
    """One aligned vector of the first axis for each work-item."""
    if lanes > 1:
        run, *others = copy.axes
        axes = [Axis(run.size // lanes, 1, 1, run.before // lanes, run.after // lanes)]
        axes += [axis._replace(src=axis.src // lanes, dst=axis.dst // lanes) for axis in others]
        copy = copy._replace(axes=axes, src_start=copy.src_start // lanes, dst_start=copy.dst_start // lanes)
    defines = planning.bits_defines(lanes * planning.width_of(copy.source))
    if copy.requantizes:
        defines = {**planning.copy_defines(copy.source, copy.output), "VEC": lanes}
    arguments, count = _arguments(copy)
    return planning.general_launch("movement/copy_general", defines, {**arguments, "e": _epilogue(copy)}, count, target)


def _gpu_runs(copy: Copy, target: Target) -> Launch:
    run, *others = copy.axes
    if (run.src, run.dst) != (1, 1) or (run.is_padded and copy.mode != _CONSTANT):
        return _vectors(copy, 1, target)
    places = [run.size, run.before, run.after, copy.src_start, copy.dst_start]
    places += [stride for axis in others for stride in (axis.src, axis.dst)]
    most = 4 if copy.requantizes else 16 // planning.width_of(copy.source)
    return _vectors(copy, planning.lanes_dividing(places, most), target)


def _cpu_runs(copy: Copy, target: Target) -> Launch:
    width, axes = planning.width_of(copy.source), list(copy.axes)
    run = axes.pop(0) if (axes[0].src, axes[0].dst) == (1, 1) else _SINGLE
    # Short runs repay a tile's index arithmetic only if there are many of them.
    enough = smaller(larger([1, *(axis.size for axis in axes)]), 16, ceil_div(512, run.size * width))
    skipped = next((i for i, axis in enumerate(axes) if axis.size >= enough), 0)
    rows = axes.pop(skipped) if axes else _SINGLE
    between = planning.fast_div(math.prod(axis.size for axis in axes[:skipped]))
    spans = _TILE_BYTES // width, ceil_div(_TILE_BYTES, run.size * width)
    arguments, count = _arguments(copy._replace(axes=[run, rows, *axes]), spans)
    defines = BYTES
    if copy.requantizes:
        defines = {**planning.copy_defines(copy.source, copy.output), "VEC": target.vector_width, "SERIAL": 1}
    items = shares(count, copy.size * width, target)
    arguments |= {"between": between, "width": width, "e": _epilogue(copy)}
    return Launch("movement/copy_runs", defines, arguments, items, 1)


def _transposes(copy: Copy) -> bool:
    """Whether it only reads along one axis and writes along another."""
    written, *others = copy.axes
    is_plain = not copy.requantizes and not any(axis.is_padded for axis in copy.axes)
    return is_plain and written.dst == 1 and written.src > 1 and any(axis.src == 1 for axis in others)


def _transposition(work: Sequence[Copy], target: Target) -> Iterator[Plan]:
    """By interleaving if one of the two axes is short, and else in squares."""
    (copy,) = work
    written, *others = copy.axes
    others.remove(read := next(axis for axis in others if axis.src == 1))
    width, shorter = planning.width_of(copy.source), smaller(written.size, read.size)
    side = min(max(16 // width, target.vector_width), 16 if width == 1 else 8) if target.family == "cpu" else 16
    mixing = _interleaving(copy, read, written, others, target) if shorter < side else None
    if mixing:
        yield from interleave.plans(mixing, [copy.source, copy.output], target)
    elif target.family == "gpu" and shorter >= 8:
        arguments, count = _arguments(copy._replace(axes=[written, read, *others]), (_SQUARE, _SQUARE), may_grow=False)
        defines = planning.bits_defines(width)
        for group, effort in planning.by_effort(planning.team_groups(target, 256)):
            launch = Launch("movement/transpose/transpose_tiles", defines, arguments, count * group, group, True)
            yield Plan(planning.plan_name(target, "transpose", _SQUARE, group=group), [launch], effort)
    elif target.family == "cpu" and shorter >= 4 and width <= 4:
        yield from _cpu_squares(copy, read, written, others, planning.lanes_within(shorter, side), target)


def _cpu_squares(
    copy: Copy, read: Axis, written: Axis, others: list[Axis], lanes: int, target: Target
) -> Iterator[Plan]:
    """Straight from registers, or in whole cache lines through a buffer, which wins where those are streamed."""
    width = planning.width_of(copy.source)
    span, defines = 256 // width, {**planning.bits_defines(width), "VEC": lanes, "SERIAL": 1}

    def plan(technique: str, kernel: str, tiles: tuple[dict[str, Argument], int], **more: int) -> Plan:
        (arguments, count), path = tiles, f"movement/transpose/transpose_{kernel}"
        launch = Launch(path, {**defines, **more}, arguments, shares(count, copy.size * width, target), 1)
        return Plan(planning.plan_name(target, technique, lanes), [launch])

    # The inner loop finishes the cache lines of the side whose rows lie further apart.
    pair = [read, written] if written.src > read.dst else [written, read]
    plans = [plan("transpose", "registers", _arguments(copy._replace(axes=[*pair, *others]), (span, 64)))]
    aligned = width * math.gcd(written.size, copy.dst_start, *(axis.dst for axis in (read, *others)))
    if min(read.size, written.size) >= span and aligned % 64 == 0:
        stream = planning.should_stream(target, [copy.source, copy.output], 4, aligned // 4)
        tiles = _arguments(copy._replace(axes=[read, written, *others]), (span, span), may_grow=False)
        plans.insert(0 if stream else 1, plan("lines", "lines", tiles, SIDE=span, STREAM=int(stream)))
    yield from plans


def _interleaving(
    copy: Copy, read: Axis, written: Axis, others: list[Axis], target: Target
) -> interleave.Interleaving | None:
    """A transposition in which the elements of a few long planes alternate densely on one side."""
    zips = written.size < read.size
    ways, plane = (written, read) if zips else (read, written)

    def seen(axis: Axis) -> interleave.Axis:
        return interleave.Axis(axis.size, *((axis.src, axis.dst) if zips else (axis.dst, axis.src)))

    # In a pixel shuffle, the planes lie in rows.
    axes, block, length = [seen(axis) for axis in others], ways.size, plane.size
    rows = next((a for a in axes if a.mixed == block and a.size * block == seen(plane).mixed), interleave.ONCE)
    axes = [axis for axis in axes if axis is not rows]
    count = block * rows.size
    is_whole = copy.size == copy.source.size and all(axis.src > 0 for axis in copy.axes)
    is_long = length >= (4 if target.family == "cpu" and is_large(copy.size) else 16)
    fits = seen(plane).mixed == count <= interleave.MOST_WAYS and len(axes) <= 4
    if not (fits and is_long and (is_whole or written.src == 0)):
        return None
    if target.family == "cpu":  # Its work-items divide the last two axes: short planes join up, and a long one is cut.
        if len(axes) == 1 and length * count * planning.width_of(copy.source) < _TILE_BYTES // 2:
            most = smaller(axes[0].size // planning.enough_items(target), 4 * _TILE_BYTES // (length * count))
            size, plane_step, mixed_step = axes[0]
            joined = _divisor_within(size, most)
            outer = interleave.Axis(size // joined, plane_step * joined, mixed_step * joined)
            axes = [interleave.Axis(joined, plane_step, mixed_step), outer, interleave.ONCE]
        elif len(axes) < 2:
            pieces = _divisor_within(length, smaller(length // 256, 1024))
            length //= pieces
            axes.insert(0, interleave.Axis(pieces, length, length * count))
        axes = axes[:-2] + [interleave.ONCE] * (4 - len(axes)) + axes[-2:]
    axes += [interleave.ONCE] * (4 - len(axes))
    return interleave.Interleaving(count, block, length, axes, zips, seen(ways).plane, rows.plane)


@opaque
def _divisor_within(size: int, most: int) -> int:
    return next((n for n in range(most, 1, -1) if size % n == 0), 1)


def _repeats_elements(work: Sequence[Copy]) -> bool:
    """Whether each element of a large run is written a few times in a row."""
    copy = work[0]
    if len(work) > 1 or len(copy.axes) < 2 or copy.src_start or not is_large(copy.size):
        return False
    written, read, *_ = copy.axes
    return (written.src, written.dst, read.src) == (0, 1, 1) and not any(axis.is_padded for axis in copy.axes)


def _repetition(work: Sequence[Copy], target: Target) -> Iterator[Plan]:
    """An interleaving of one plane with itself."""
    (copy,) = work
    written, read, *others = copy.axes
    if written.size < read.size and (mixing := _interleaving(copy, read, written, others, target)):
        yield from interleave.plans(mixing, [copy.source, copy.output], target)


def _stacking(work: Sequence[Copy]) -> interleave.Stacking | None:
    """The copies of a concatenation or a split, if its parts are alike and alternate in pieces of a few bytes."""
    if len(work) < 2 or any(copy.axes != work[0].axes or copy.requantizes for copy in work):
        return None
    zips, run = work[1].dst_start > 0, max(work[1].dst_start, work[1].src_start)
    width, length = run * planning.width_of(work[0].source), work[0].size // run
    if width not in planning.BITS_TYPES or length < 16:
        return None
    planes = [Input(copy.src_index) if zips else Output(copy.dst_index) for copy in work]
    return interleave.Stacking(planes, work[0].output if zips else work[0].source, width, length, zips)


def _stacked(work: Sequence[Copy], target: Target) -> Iterator[Plan]:
    if (stacking := _stacking(work)) and (stacking.width < 8 or target.has_int64):
        yield from interleave.stacking_plans(stacking, target)


TECHNIQUES: Sequence[Technique[Sequence[Copy]]] = (
    Technique(CPU_OR_GPU, _transposition, when=lambda work, _: len(work) == 1 and _transposes(work[0])),
    Technique(CPU, _repetition, when=lambda work, _: work and _repeats_elements(work)),
    Technique(CPU_OR_GPU, _stacked, when=lambda work, _: is_large(sum(copy.size for copy in work))),
    Technique(CPU_OR_GPU, _runs, when=lambda work, _: len(work) > 0),
    Technique(CPU_OR_GPU, _stacked),
    Technique(ANY, general),
)
