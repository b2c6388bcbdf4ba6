"""Plans for softmax."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from aclpy.core.info import Array, TensorInfo
from aclpy.core.plan import Argument, Input, Launch, Output, Plan, Table, Target
from aclpy.ops.common.elements import scale_of, zero_of
from aclpy.ops.common.planning import width_of
from aclpy.ops.reduce.plans.reduce import Grid, ReduceProblem, Slices


def exponentials(source: TensorInfo, beta: float) -> Array:
    """For each distance of a stored element from its slice's maximum, the exponential in units of 2^-31."""
    distances = np.arange(1 << 8 * width_of(source))
    return np.asarray(np.rint(2.0**31 * np.exp(-abs(beta) * scale_of(source) * distances)), np.uint32)


def fixed_gain(output: TensorInfo) -> tuple[int, int]:
    """A gain of at most 2^31 and a shift, such that `gain / 2 ** (shift + 2)` is the output's steps in 1."""
    shift = min(29 - math.frexp(1 / scale_of(output))[1], 31)
    return round(2 ** (shift + 2) / scale_of(output)), shift


def softmax(
    source: TensorInfo, output: TensorInfo, axis: int, beta: float, log: bool, target: Target
) -> Iterator[Plan]:
    slices, sign, table = Slices(source, [axis]), math.copysign(1, beta), Table(lambda: exponentials(source, beta))

    def in_floats(grid: Grid) -> Iterator[Launch]:
        numbers = {"sign": sign, "magnitude": abs(beta)}
        yield grid.launch("softmax", {"LOG": int(log)}, src=Input(0), dst=Output(0), shape=grid.shape, **numbers)

    def in_fixed_point(grid: Grid) -> Iterator[Launch]:
        (gain, shift), highest = fixed_gain(output), int(np.iinfo(output.data_type.dtype).max)
        memories: dict[str, Argument] = {"src": Input(0), "exponentials": table, "dst": Output(0)}
        numbers = {"sign": int(sign), "gain": gain, "shift": shift, "zero": zero_of(output), "highest": highest}
        yield grid.launch("softmax_quantized", {}, **memories, shape=grid.shape, **numbers)

    if source.data_type.is_float:
        # The logarithm is a built-in, and on vectors wider than a register those hang some compilers.
        return ReduceProblem(slices, in_floats, most_lanes=target.vector_width if log else 16).plans(target)
    return ReduceProblem(slices, in_fixed_point, most_lanes=target.vector_width, total_bytes=8).plans(target)
