"""Plans for elementwise formulas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Table, Target
from aclpy.core.quantization import saturate
from aclpy.core.sizes import ceil_div
from aclpy.errors import ArgumentError
from aclpy.ops.common import planning
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.elements import centered, scale_of, zero_of
from aclpy.ops.elementwise.formula import Formula, evaluate_as_written
from aclpy.ops.elementwise.plans.codegen import spelled

MOST_OPERANDS = 6
_MOST_AXES = 8
_LEAST_SHARE = 2048
"""Fewer elements do not repay a CPU's work-item."""


class Axis(NamedTuple):
    """An axis of the output, with each input's stride along it."""

    size: int
    strides: tuple[int, ...]


class Steps(NamedTuple):
    """A quantized result before rounding, in steps of its scale, as a float32 formula of stored values."""

    formula: Formula
    clamp: Activation


class Work(NamedTuple):
    """An elementwise computation whose operands have passed all checks."""

    formula: Formula
    sources: Sequence[TensorInfo]
    output: TensorInfo
    axes: Sequence[Axis]
    saturate: bool
    steps: Steps | None

    def quantized(self, arrays: Sequence[Array]) -> Array:
        """The stored results for stored inputs, by way of real numbers."""
        reals = [centered(array, info) * scale_of(info) for array, info in zip(arrays, self.sources, strict=True)]
        with np.errstate(over="ignore"):
            steps = evaluate_as_written(self.formula, reals) / scale_of(self.output)
        return saturate(steps, zero_of(self.output), self.output.data_type.dtype)

    def table(self) -> Array:
        """Every quantized result, indexed by the inputs' bits."""
        width, count = planning.width_of(self.output), len(self.sources)
        stored = np.arange(1 << 8 * width).astype(self.output.data_type.dtype)
        return np.broadcast_to(self.quantized(np.ix_(*[stored] * count)), stored.shape * count).copy()


def merged_axes(sources: Sequence[TensorInfo], output: TensorInfo) -> list[Axis]:
    """The fewest axes that cover the output, fastest first. Along the first, each stride is 0 or 1."""
    axes: list[Axis] = []
    spans, previous = [1] * len(sources), None
    for back, size in enumerate(reversed(output.shape), 1):
        if size == 1:
            continue
        moving = [back <= len(source.shape) and source.shape[-back] != 1 for source in sources]
        if moving == previous:
            axes[-1] = Axis(axes[-1].size * size, axes[-1].strides)
        else:
            axes.append(Axis(size, tuple(span * moves for span, moves in zip(spans, moving, strict=True))))
        spans, previous = [span * size if moves else span for span, moves in zip(spans, moving, strict=True)], moving
    if len(axes) > _MOST_AXES:
        raise ArgumentError(
            f"the inputs have shapes {', '.join(str(source.shape) for source in sources)}, "
            f"which broadcast in {len(axes)} runs of axes, but the limit is {_MOST_AXES}"
        )
    return axes or [Axis(1, (1,) * len(sources))]


def share_of(count: int, target: Target) -> int:
    """About how many of `count` elements a CPU's work-item takes."""
    return max(count // planning.enough_items(target), _LEAST_SHARE)


def pieces_of(length: int, share: int) -> tuple[int, int]:
    """The number and width of a row's pieces. They start on cache lines, and the last takes what is left over."""
    pieces = max(length // share, 1)
    return pieces, length // pieces // 64 * 64


def widest_vector(target: Target, width: int) -> int:
    """Lanes for elements of `width` bytes. Bytes load and pack best two registers at a time. Longs fill one."""
    if target.family == "cpu":
        return min(target.vector_width * (2 if width == 1 else 1), 16) // (2 if width == 8 else 1)
    return 8 if width <= 2 else 4


def elementwise(work: Work, target: Target) -> Iterator[Plan]:
    """The plans of `Elementwise`."""
    if not work.output.size:
        yield Plan("general", [])
        return
    defines, constants = _program(work)
    operands = [Input(index) if index < len(work.sources) else None for index in range(MOST_OPERANDS)]
    arguments: list[Argument] = [*operands, Output(0), *constants]
    widest = widest_vector(target, planning.width_of(work.output))
    if target.family == "cpu":
        yield _rows(work, target, widest, defines, arguments)
    elif target.family == "gpu":
        options = [planning.lanes_dividing([work.axes[0].size], lanes) for lanes in (widest, widest // 2)]
        for lanes, group, effort in planning.with_groups(options, target):
            launch = _vectors(work, lanes, group, defines, arguments)
            yield Plan(planning.plan_name(target, "vectors", lanes, group=group), [launch], effort)
    yield Plan("general", [_vectors(work, 1, planning.group_size(target, 64), defines, arguments)])


def widening(work: Work, kinds: Sequence[DataType], target: Target) -> Iterator[Plan]:
    """The plans of `Widened`. `work` is in the wide type, and `kinds` are those of the two inputs and the output."""
    defines, constants = _program(work)
    defines = {**defines, **dict(zip(("FIRST", "SECOND", "RESULT"), map(planning.c_type, kinds), strict=True))}

    def plan(name: str, lanes: int) -> Plan:
        launch = _vectors(
            work, lanes, planning.group_size(target, 64), defines, [Input(0), Input(1), Output(0), *constants]
        )
        return Plan(name, [replace(launch, path="elementwise/widening")] if launch.items else [])

    if target.family != "general":
        yield plan(f"{target.family}.widened", planning.lanes_dividing([work.axes[0].size], 4))
    yield plan("general", 1)


def _program(work: Work) -> tuple[Defines, list[Argument]]:
    """The defines of formula.h, and the kernel's `table` and `e`."""
    output, kind = work.output, work.output.data_type
    defines = {**planning.element_defines(output), "OPERANDS": len(work.sources), "INTEGER": 0, "SATURATE": 0}
    epilogue = planning.Epilogue.of(output, output, work.steps.clamp if work.steps else None)
    if kind.is_quantized and not work.steps:
        return defines | {"INTEGER": 32, "NUMBERS": 0}, [Table(work.table), epilogue]
    text, numbers = spelled(work.steps.formula if work.steps else work.formula, kind)
    if not kind.is_float and not kind.is_quantized:
        defines |= {"INTEGER": 32 if planning.width_of(output) <= 2 else 64, "SATURATE": int(work.saturate)}

    def table() -> Array:
        with np.errstate(over="ignore"):
            return np.array(numbers or [0], f"int{defines['INTEGER']}" if defines["INTEGER"] else np.float32)

    return defines | {"FORMULA": text, "NUMBERS": len(numbers)}, [Table(table) if numbers else None, epilogue]


def _walk(axes: Sequence[Axis]) -> Argument:
    """The `Walk` of broadcast.h."""
    used = [(planning.fast_div(size), strides, (0,) * (MOST_OPERANDS - len(strides))) for size, strides in axes]
    return len(axes), *used, (0,) * ((3 + MOST_OPERANDS) * (_MOST_AXES - len(axes)))


def _bits(flags: Sequence[int]) -> int:
    return sum(bool(flag) << index for index, flag in enumerate(flags))


def _vectors(work: Work, lanes: int, group: int, defines: Defines, arguments: Sequence[Argument]) -> Launch:
    row, *outer = work.axes
    axes = [Axis(row.size // lanes, tuple(stride * lanes for stride in row.strides)), *outer]
    spread = _bits([lanes > 1 and not stride for stride in row.strides])
    defines = {**defines, "VEC": lanes, "SERIAL": 0, "SPREAD": spread, "CYCLIC": 0}
    count = work.output.size // lanes
    return Launch(
        "elementwise/elementwise:elementwise_vectors", defines, [*arguments, _walk(axes), count], count, group
    )


def _rows(work: Work, target: Target, widest: int, defines: Defines, arguments: Sequence[Argument]) -> Plan:
    row, *outer = work.axes
    period, cyclic = 1, 0
    if outer and row.size < widest <= row.size * outer[0].size:
        # Rows that are shorter than a vector join up, unless an input has one value for each of them.
        pairs = list(zip(row.strides, outer[0].strides, strict=True))
        if all(along or not across for along, across in pairs):
            period, cyclic = row.size, _bits([along and not across for along, across in pairs])
            row = Axis(row.size * outer.pop(0).size, row.strides)
    lanes, share = planning.lanes_within(row.size, widest), share_of(work.output.size, target)
    rows, (pieces, width) = work.output.size // row.size, pieces_of(row.size, share)
    depth = ceil_div(rows, max(work.output.size // share, 1))
    stream = planning.should_stream(target, [*work.sources, work.output], planning.width_of(work.output), row.size)
    spread = _bits([not stride for stride in row.strides])
    defines = {**defines, "VEC": lanes, "SERIAL": 1, "STREAM": int(stream), "SPREAD": spread, "CYCLIC": cyclic}
    split = rows, row.size, depth, pieces, width, period
    arguments = [*arguments, _walk(outer or [Axis(1, ())]), split]
    launch = Launch("elementwise/elementwise:elementwise_rows", defines, arguments, ceil_div(rows, depth) * pieces, 1)
    return Plan(planning.plan_name(target, "rows", lanes), [launch])
