"""Plans for elementwise formulas. The lists of techniques are at the end."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Struct, Table, Target, struct
from aclpy.core.quantization import saturate
from aclpy.core.sizes import ceil_div
from aclpy.errors import ArgumentError
from aclpy.ops.common import planning
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.elements import centered, scale_of, zero_of
from aclpy.ops.common.techniques import ANY, CPU, GPU, TUNED, Technique, plans_of
from aclpy.ops.elementwise.formula import Formula, evaluate_as_written
from aclpy.ops.elementwise.plans.codegen import generate

MOST_OPERANDS = 6
_MOST_AXES = 8
_NO_AXIS = struct("WalkAxis", extent=struct("FastDiv", size=0, magic=0, shift=0), strides=(0,) * MOST_OPERANDS)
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


class _Program(NamedTuple):
    """The work, with the defines and the first arguments that all its techniques share."""

    work: Work
    defines: Defines
    arguments: Mapping[str, Argument]
    vectors_kernel: str = "elementwise/elementwise_vectors"


def elementwise(work: Work, target: Target) -> Iterator[Plan]:
    """The plans of `Elementwise`."""
    sources = {f"src{index}": Input(index) if index < len(work.sources) else None for index in range(MOST_OPERANDS)}
    return plans_of(ELEMENTWISE if work.output.size else EMPTY, _program(work, sources), target)


def widening(work: Work, kinds: Sequence[DataType], target: Target) -> Iterator[Plan]:
    """The plans of `Widened`. `work` is in the wide type, and `kinds` are those of the two inputs and the output."""
    _, defines, arguments, _ = _program(work, {"first": Input(0), "second": Input(1)})
    types = dict(zip(("FIRST", "SECOND", "RESULT"), map(planning.c_type, kinds), strict=True))
    program = _Program(work, {**defines, **types}, arguments, "elementwise/widening")
    return plans_of(WIDENING if work.output.size else EMPTY, program, target)


def _program(work: Work, sources: Mapping[str, Argument]) -> _Program:
    """With the defines of formula.h."""
    output, kind = work.output, work.output.data_type
    defines = {**planning.element_defines(output), "OPERANDS": len(work.sources), "INTEGER": 0, "SATURATE": 0}
    epilogue = planning.Epilogue.of(output, output, work.steps.clamp if work.steps else None)
    if kind.is_quantized and not work.steps:
        defines |= {"INTEGER": 32, "NUMBERS": 0}
        return _Program(work, defines, {**sources, "dst": Output(0), "table": Table(work.table), "e": epilogue})
    text, numbers = generate(work.steps.formula if work.steps else work.formula, kind)
    if not kind.is_float and not kind.is_quantized:
        defines |= {"INTEGER": 32 if planning.width_of(output) <= 2 else 64, "SATURATE": int(work.saturate)}

    def table() -> Array:
        with np.errstate(over="ignore"):
            return np.array(numbers or [0], f"int{defines['INTEGER']}" if defines["INTEGER"] else np.float32)

    arguments = {**sources, "dst": Output(0), "table": Table(table) if numbers else None, "e": epilogue}
    return _Program(work, defines | {"FORMULA": text, "NUMBERS": len(numbers)}, arguments)


def _walk(axes: Sequence[Axis]) -> Struct:
    """The `Walk` of broadcast.h."""
    padding = (0,) * (MOST_OPERANDS - len(axes[0].strides))
    used = [struct("WalkAxis", extent=planning.fast_div(size), strides=strides + padding) for size, strides in axes]
    return struct("Walk", rank=len(axes), axes=(*used, *[_NO_AXIS] * (_MOST_AXES - len(axes))))


def _bits(flags: Sequence[int]) -> int:
    return sum(bool(flag) << index for index, flag in enumerate(flags))


def _vectors(program: _Program, lanes: int, group: int) -> Launch:
    row, *outer = program.work.axes
    axes = [Axis(row.size // lanes, tuple(stride * lanes for stride in row.strides)), *outer]
    spread = _bits([lanes > 1 and not stride for stride in row.strides])
    defines = {**program.defines, "VEC": lanes, "SERIAL": 0, "SPREAD": spread}
    count = program.work.output.size // lanes
    arguments = {**program.arguments, "walk": _walk(axes), "count": count}
    return Launch(program.vectors_kernel, defines, arguments, count, group)


def _cpu_rows(program: _Program, target: Target) -> Iterator[Plan]:
    work, width = program.work, planning.width_of(program.work.output)
    row, *outer = work.axes
    widest, period, cyclic = widest_vector(target, width), 1, 0
    if outer and row.size < widest <= row.size * outer[0].size:
        # Rows that are shorter than a vector join up, unless an input has one value for each of them.
        pairs = list(zip(row.strides, outer[0].strides, strict=True))
        if all(along or not across for along, across in pairs):
            period, cyclic = row.size, _bits([along and not across for along, across in pairs])
            row = Axis(row.size * outer.pop(0).size, row.strides)
    lanes, share = planning.lanes_within(row.size, widest), share_of(work.output.size, target)
    rows, (pieces, piece) = work.output.size // row.size, pieces_of(row.size, share)
    depth = ceil_div(rows, max(work.output.size // share, 1))
    stream = planning.should_stream(target, [*work.sources, work.output], width, row.size)
    spread = _bits([not stride for stride in row.strides])
    defines = {**program.defines, "VEC": lanes, "SERIAL": 1, "STREAM": int(stream), "SPREAD": spread, "CYCLIC": cyclic}
    split = struct("Split", rows=rows, length=row.size, depth=depth, pieces=pieces, width=piece, period=period)
    arguments = {**program.arguments, "walk": _walk(outer or [Axis(1, ())]), "split": split}
    launch = Launch("elementwise/elementwise_rows", defines, arguments, ceil_div(rows, depth) * pieces, 1)
    yield Plan(planning.plan_name(target, "rows", lanes), [launch])


def _gpu_vectors(program: _Program, target: Target) -> Iterator[Plan]:
    widest = widest_vector(target, planning.width_of(program.work.output))
    options = [planning.lanes_dividing([program.work.axes[0].size], lanes) for lanes in (widest, widest // 2)]
    for lanes, group, effort in planning.with_groups(options, target):
        yield Plan(planning.plan_name(target, "vectors", lanes, group=group), [_vectors(program, lanes, group)], effort)


def _widened(program: _Program, target: Target) -> Iterator[Plan]:
    lanes = planning.lanes_dividing([program.work.axes[0].size], 4)
    yield Plan(f"{target.family}.widened", [_vectors(program, lanes, planning.group_size(target, 64))])


def _general(program: _Program, target: Target) -> Iterator[Plan]:
    yield Plan("general", [_vectors(program, 1, planning.group_size(target, 64))])


# The family is each technique's only condition: all of them take any shape and type.
ELEMENTWISE = (Technique(CPU, _cpu_rows), Technique(GPU, _gpu_vectors), Technique(ANY, _general))
WIDENING = (Technique(TUNED, _widened), Technique(ANY, _general))
EMPTY: tuple[Technique[Any]] = (Technique(ANY, lambda problem, target: [Plan("general", [])]),)
