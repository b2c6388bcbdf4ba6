"""Plans for elementwise formulas. The lists of techniques are at the end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.core.plan import Defines, Input, Launch, Output, Plan, Table, Target, struct
from aclpy.core.quantization import saturate
from aclpy.core.replays import larger
from aclpy.core.sizes import ceil_div
from aclpy.errors import ArgumentError
from aclpy.ops.common import planning
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.elements import centered, scale_of, zero_of
from aclpy.ops.common.techniques import ANY, CPU, CPU_OR_GPU, GPU, Technique, plans_of
from aclpy.ops.elementwise.formula import COMPARISONS, Bitwise, Formula, Ternary, evaluate_as_written, functions_of
from aclpy.ops.elementwise.plans.codegen import generate

MOST_OPERANDS = 6
_MOST_AXES = 8
_NO_AXIS = struct("WalkAxis", extent=struct("FastDiv", size=0, magic=0, shift=0), strides=(0,) * MOST_OPERANDS)
_LEAST_SHARE = 2048
"""Fewer elements do not repay a CPU's work-item."""
_CANNOT_OVERFLOW = {*COMPARISONS, Bitwise.BIT_AND, Bitwise.BIT_OR, Bitwise.BIT_XOR, Ternary.WHERE}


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
    narrow_types: Sequence[DataType] = ()
    """For `Widened`, whose infos have the wide type: the types in memory of both inputs and the output."""
    is_mask: bool = False
    """For `Compare`: the formula gives the output's bytes, which are not encoded as the inputs are."""
    is_complex: bool = False
    """For `ComplexProduct`: the last axis holds the two parts of a number, which must share a vector."""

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
    return larger(count // planning.enough_items(target), _LEAST_SHARE)


def pieces_of(length: int, share: int) -> tuple[int, int]:
    """The number and width of a row's pieces. They start on cache lines, and the last takes what is left over."""
    pieces = larger(length // share, 1)
    return pieces, length // pieces // 64 * 64


def widest_vector(target: Target, width: int) -> int:
    """Lanes for elements of `width` bytes. Bytes load and pack best two registers at a time. Longs fill one."""
    if target.family == "cpu":
        return min(target.vector_width * (2 if width == 1 else 1), 16) // (2 if width == 8 else 1)
    return 8 if width <= 2 else 4


def elementwise(work: Work, target: Target) -> Iterator[Plan]:
    """The plans of `Elementwise`, and of the operators that are one formula."""
    return plans_of(EMPTY if not work.output.size else WIDENED if work.narrow_types else ELEMENTWISE, work, target)


def _formula(work: Work) -> tuple[Defines, Table | None]:
    """The defines that depend on formula.h's kind of arithmetic, and the kernel's `table`."""
    kind = work.sources[0].data_type
    if kind.is_quantized and not work.steps:
        lookup: Defines = {"ARITHMETIC": "BY_LOOKUP", "FORMULA": "look_up(table, x)", "CONSTANTS": 0}
        return {**lookup, "NUMBER": planning.c_type(kind)}, Table(work.table)
    text, constants = generate(work.steps.formula if work.steps else work.formula, kind)
    is_integer = not kind.is_float and not kind.is_quantized
    number: DataType
    if kind is DataType.F64:
        arithmetic, number = "IN_DOUBLES", kind
    elif not is_integer:
        arithmetic, number = "IN_FLOATS", DataType.F32
    elif functions_of(work.formula) <= _CANNOT_OVERFLOW:
        arithmetic, number = "AS_STORED", kind
    else:
        arithmetic, number = "IN_INTEGERS", {4: DataType.S64, 8: kind}.get(kind.dtype.itemsize, DataType.S32)
    table = Table(np.errstate(over="ignore")(lambda: np.array(constants, number.dtype))) if constants else None
    defines: Defines = {"ARITHMETIC": arithmetic, "FORMULA": text, "CONSTANTS": len(constants)}
    return {**defines, "NUMBER": planning.c_type(number), "SATURATE": int(is_integer and work.saturate)}, table


def _launch(work: Work, kernel: str, style: Defines, axes: list[Axis], items: int, group: int, **own: Any) -> Launch:
    """Adds to a kernel's `style` and `own` arguments what formula.h and broadcast.h need."""
    output, count = work.output, len(work.sources)
    formula, table = _formula(work)
    types = dict(zip(("FIRST", "SECOND", "RESULT"), map(planning.c_type, work.narrow_types), strict=False))
    defines = {**planning.element_defines(work.sources[0]), "RESULT": planning.c_type(output.data_type), **types}
    defines |= {"OPERANDS": count, **formula, **style}
    defines |= {name: 1 for name, holds in (("MASK", work.is_mask), ("COMPLEX", work.is_complex)) if holds}
    sources = {f"src{i}": Input(i) if i < count else None for i in range(count if types else MOST_OPERANDS)}
    epilogue = planning.Epilogue.of(output, output, work.steps.clamp if work.steps else None)
    padding = (0,) * (MOST_OPERANDS - count)
    used = [struct("WalkAxis", extent=planning.fast_div(size), strides=strides + padding) for size, strides in axes]
    walk = struct("Walk", rank=len(axes), axes=(*used, *[_NO_AXIS] * (_MOST_AXES - len(axes))))
    arguments = {**sources, "dst": Output(0), "table": table, "e": epilogue, "walk": walk, **own}
    return Launch(f"elementwise/{kernel}", defines, arguments, items, group)


def _bits(flags: Sequence[int]) -> int:
    return sum(bool(flag) << index for index, flag in enumerate(flags))


def _vectors(work: Work, lanes: int, group: int) -> Launch:
    row, *outer = work.axes
    axes = [Axis(row.size // lanes, tuple(stride * lanes for stride in row.strides)), *outer]
    style = {"VEC": lanes, "SERIAL": 0, "SPLAT": _bits([lanes > 1 and not stride for stride in row.strides])}
    kernel, count = "widening" if work.narrow_types else "elementwise_vectors", work.output.size // lanes
    return _launch(work, kernel, style, axes, count, group, count=count)


def _should_stream(work: Work, target: Target, length: int) -> bool:
    """Plain bytes cost so little to compute that they gain too, if rows are whole cache lines."""
    tensors = [*work.sources, work.output]
    if target.may_stream and work.output.data_type is DataType.U8 and length % 4 == 0:
        return planning.should_stream(target, tensors, 4, length // 4)
    return planning.should_stream(target, tensors, planning.width_of(work.output), length)


def _cpu_rows(work: Work, target: Target) -> Iterator[Plan]:
    row, *outer = work.axes
    # More halves than one conversion takes would be loaded one by one.
    size = 2 if work.sources[0].data_type is DataType.F16 else planning.width_of(work.output)
    widest, period, periodic = widest_vector(target, size), 1, 0
    if outer and row.size < widest <= row.size * outer[0].size:
        # Rows that are shorter than a vector join up, unless an input has one value for each of them.
        pairs = list(zip(row.strides, outer[0].strides, strict=True))
        if all(along or not across for along, across in pairs):
            period, periodic = row.size, _bits([along and not across for along, across in pairs])
            row = Axis(row.size * outer.pop(0).size, row.strides)
    lanes, share = planning.lanes_within(row.size, widest), share_of(work.output.size, target)
    rows, (pieces, width) = work.output.size // row.size, pieces_of(row.size, share)
    depth = ceil_div(rows, larger(work.output.size // share, 1))
    stream = _should_stream(work, target, row.size)
    splat = _bits([not stride for stride in row.strides])
    style = {"VEC": lanes, "SERIAL": 1, "STREAM": int(stream), "SPLAT": splat, "PERIODIC": periodic}
    split = struct("Split", rows=rows, length=row.size, depth=depth, pieces=pieces, width=width, period=period)
    axes, items = outer or [Axis(1, (0,) * len(work.sources))], ceil_div(rows, depth) * pieces
    launch = _launch(work, "elementwise_rows", style, axes, items, 1, split=split)
    yield Plan(planning.plan_name(target, "rows", lanes), [launch])


def _gpu_vectors(work: Work, target: Target) -> Iterator[Plan]:
    widest = widest_vector(target, planning.width_of(work.sources[0]))
    options = [planning.lanes_dividing([work.axes[0].size], lanes) for lanes in (widest, widest // 2)]
    for lanes, group, effort in planning.with_groups(options, target):
        yield Plan(planning.plan_name(target, "vectors", lanes, group=group), [_vectors(work, lanes, group)], effort)


def _widened(work: Work, target: Target) -> Iterator[Plan]:
    lanes = planning.lanes_dividing([work.axes[0].size], 4)
    yield Plan(f"{target.family}.widened", [_vectors(work, lanes, planning.group_size(target, 64))])


def _general(work: Work, target: Target) -> Iterator[Plan]:
    yield Plan("general", [_vectors(work, 2 if work.is_complex else 1, planning.group_size(target, 64))])


def _has_vectors(work: Work, target: Target) -> bool:
    """On vectors of doubles, PoCL 7's `pow` can be wrong, and its `fmod` takes seconds over a zero."""
    return work.sources[0].data_type is not DataType.F64


ELEMENTWISE = (
    Technique(CPU, _cpu_rows, when=_has_vectors),
    Technique(GPU, _gpu_vectors, when=_has_vectors),
    Technique(ANY, _general),
)
WIDENED = (Technique(CPU_OR_GPU, _widened), Technique(ANY, _general))
EMPTY: tuple[Technique[Any]] = (Technique(ANY, lambda problem, target: [Plan("general", [])]),)
