"""The host's side of the kernels' shared headers: defines, structs and grids."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from aclpy.core.info import DataType, TensorInfo
from aclpy.core.plan import Argument, Defines, Effort, Launch, Struct, Target, struct
from aclpy.core.replays import opaque
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.elements import needs_requantizing, scale_ratio, zero_of

T = TypeVar("T")

_C_TYPES = {"f4": "float", "f2": "ushort", "u1": "uchar", "i1": "char", "i2": "short", "u2": "ushort"}
_C_TYPES |= {"u4": "uint", "i4": "int", "u8": "ulong", "i8": "long", "f8": "double"}
BITS_TYPES = {1: "char", 2: "short", 4: "int", 8: "long"}
"""Kernels that only copy are typed by their elements' width."""

SCALAR: Defines = {"VEC": 1, "SERIAL": 0}
LINE_LANES = 16
"""Four-byte elements in a CPU's cache line."""


def c_type(data_type: DataType) -> str:
    return _C_TYPES[data_type.dtype.str[1:]]


def width_of(info: TensorInfo) -> int:
    """Bytes in an element."""
    return info.data_type.dtype.itemsize


def element_defines(info: TensorInfo) -> dict[str, int | str]:
    """For element.h."""
    kind = info.data_type
    if kind is DataType.F64:  # Like the wide integers, it does not pass through a float. DOUBLE is for wide.h.
        return {"ELEMENT": "double", "HALF": 0, "QUANTIZED": 1, "DOUBLE": 1}
    return {"ELEMENT": c_type(kind), "HALF": int(kind is DataType.F16), "QUANTIZED": int(not kind.is_float)}


def copy_defines(source: TensorInfo, output: TensorInfo) -> dict[str, int | str]:
    """For general kernels that move elements, and requantize them only if they must."""
    if needs_requantizing(source, output):
        return {**SCALAR, **element_defines(source), "REQUANTIZE": 1}
    return {**SCALAR, "ELEMENT": BITS_TYPES[width_of(source)], "HALF": 0, "QUANTIZED": 1, "REQUANTIZE": 0}


def bits_defines(width: int) -> Defines:
    """For kernels that copy aligned pieces of `width` bytes, up to 16."""
    element, lanes = BITS_TYPES[min(width, 4)], max(width // 4, 1)
    return {"VEC": lanes, "SERIAL": 0, "ELEMENT": element, "HALF": 0, "QUANTIZED": 1, "REQUANTIZE": 0}


def lane_defines(width: int, lanes: int) -> Defines:
    """For kernels that move elements of `width` bytes from lane to lane."""
    return {"ELEMENT": BITS_TYPES[width], "VEC": lanes, "SERIAL": 0}


def pattern(element: bytes) -> Struct:
    """Eight bytes of an element, with which a kernel fills."""
    bits = int.from_bytes(element * (8 // len(element)), "little")
    return bits & 0xFFFFFFFF, bits >> 32


class Epilogue(NamedTuple):
    """The struct of epilogue.h."""

    low: float
    high: float
    a: float
    b: float
    rescale: float
    in_zero: int
    weight_zero: int
    out_zero: int
    pitch: int
    gain: float = 1.0
    shift: float = 0.0
    residual_gain: float = 1.0
    stages: int = 0

    @classmethod
    def of(cls, source: TensorInfo, output: TensorInfo, activation: Activation | None = None) -> Epilogue:
        activation = activation or Activation()
        if output.data_type.is_float:
            low, high = activation.bounds or (-math.inf, math.inf)
        elif width_of(output) <= 2:
            low, high = (activation.stored_bounds(output).astype(np.float64) - zero_of(output)).tolist()
        else:  # Wider integers are only copied.
            low, high = 0.0, 0.0
        a, b, rescale = float(activation.a), float(activation.b), scale_ratio(source, output)
        return cls(low, high, a, b, rescale, zero_of(source), 0, zero_of(output), 0)


@opaque
@functools.lru_cache(1024)
def fast_div(size: int) -> Struct:
    """The `FastDiv` of prelude.h: Granlund and Montgomery's constants for dividing by `size`."""
    shift = (size - 1).bit_length()
    return struct("FastDiv", size=size, magic=(((1 << shift) - size) << 32) // size + 1, shift=shift)


def fast_divs(**sizes: int) -> dict[str, Struct]:
    return {name: fast_div(size) for name, size in sizes.items()}


@opaque
def lanes_within(size: int, most: int) -> int:
    """The widest vector of at most `most` lanes that fits in `size`."""
    return 1 << (min(size, most).bit_length() - 1)


@opaque
def lanes_dividing(sizes: Sequence[int], most: int) -> int:
    """The widest vector of at most `most` lanes that stays aligned in rows of these sizes."""
    return math.gcd(most, *sizes)


def group_size(target: Target, wanted: int = 128) -> int:
    return lanes_within(target.max_group_size, wanted)


def group_sizes(target: Target) -> list[int]:
    """Those to try on a GPU for work-items that do not cooperate, best guess first."""
    return list(dict.fromkeys(group_size(target, size) for size in (128, 256, 64, 512, 32)))[:4]


def team_groups(target: Target, largest: int) -> list[int]:
    """The work-group sizes to try for a cooperative kernel, best guess first."""
    best = group_size(target, largest)
    return list(dict.fromkeys(max(best // part, 1) for part in (1, 2, 4)))


def fixed_group_defines(target: Target, group: int) -> Defines:
    """For fixed_group.h."""
    return {"FIXED_GROUP": group} if target.family == "gpu" and target.gpu_family == "apple" else {}


def subgroup_defines(target: Target) -> Defines:
    """For subgroup.h."""
    return {"NATIVE_SUBGROUPS": 1} if target.family == "gpu" and target.has_subgroups else {}


def enough_items(target: Target) -> int:
    """CPU work-items among which the cores can even out their loads."""
    return 8 * target.compute_units


def should_stream(target: Target, tensors: Sequence[TensorInfo], width: int, run: int) -> bool:
    """Whether a CPU's stores should bypass the cache, in vectors of `LINE_LANES` elements of `width` bytes.

    The work must overflow the cache, and each store must be a whole line: parts of lines are ten times slower.
    """
    if not (target.family == "cpu" and target.may_stream and width == 4):
        return False
    return sum(info.total_size for info in tensors) > target.cache_bytes // 2 and run % LINE_LANES == 0


def general_launch(
    path: str, defines: Defines, arguments: Mapping[str, Argument], items: int, target: Target
) -> Launch:
    return Launch(path, defines, arguments, items, group_size(target, 64))


def by_effort(options: Iterable[T]) -> Iterator[tuple[T, Effort]]:
    """Distinct options, best guess first, each with the effort at which a tuner reaches it."""
    seen: set[T] = set()
    for option in options:  # Most callers want only the first.
        if option not in seen:
            yield option, Effort.RAPID if not seen else Effort.NORMAL if len(seen) < 4 else Effort.EXHAUSTIVE
            seen.add(option)


def with_groups(options: Iterable[T], target: Target) -> Iterator[tuple[T, int, Effort]]:
    """As `by_effort`, with a work-group size. A GPU tries other sizes too, which need no new build."""
    for option, effort in by_effort(options):
        for rank, size in enumerate([1] if target.family == "cpu" else group_sizes(target)):
            yield option, size, Effort(min(effort + (rank > 0), Effort.EXHAUSTIVE))


def plan_name(target: Target, technique: str, *sizes: int, group: int = 1) -> str:
    return f"{target.family}.{technique}:{'x'.join(map(str, sizes))}" + (f"/{group}" if group > 1 else "")
