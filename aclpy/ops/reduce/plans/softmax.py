"""Plans for softmax."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from aclpy.core.info import Array, TensorInfo
from aclpy.core.plan import Argument, Input, Output, Plan, Table, Target
from aclpy.ops.common.elements import scale_of, zero_of
from aclpy.ops.common.planning import width_of
from aclpy.ops.reduce.plans.reduce import Lines


def exponentials(source: TensorInfo, beta: float) -> Array:
    """For each distance of a stored element from its line's peak, the exponential in units of 2^-31."""
    distances = np.arange(1 << 8 * width_of(source))
    return np.asarray(np.rint(2.0**31 * np.exp(-abs(beta) * scale_of(source) * distances)), np.uint32)


def fixed_gain(output: TensorInfo) -> tuple[int, int]:
    """A gain of at most 2^31 and a shift, such that `gain / 2 ** (shift + 2)` is the output's steps in 1."""
    shift = min(29 - math.frexp(1 / scale_of(output))[1], 31)
    return round(2 ** (shift + 2) / scale_of(output)), shift


def softmax(
    source: TensorInfo, output: TensorInfo, axis: int, beta: float, log: bool, target: Target
) -> Iterator[Plan]:
    lines, sign = Lines(source, [axis]), math.copysign(1, beta)
    arguments: list[Argument]
    if source.data_type.is_float:
        # The logarithm is a built-in, and on vectors wider than a register those hang some compilers.
        for walk in lines.walks(target, most_lanes=target.vector_width if log else 16):
            arguments = [Input(0), Output(0), walk.lines, sign, abs(beta)]
            yield walk.plan(walk.launch("reduce/softmax", {"LOG": int(log)}, arguments))
    else:
        table, highest = Table(lambda: exponentials(source, beta)), int(np.iinfo(output.data_type.dtype).max)
        for walk in lines.walks(target, most_lanes=target.vector_width, lane_bytes=8):
            arguments = [
                Input(0),
                table,
                Output(0),
                walk.lines,
                int(sign),
                *fixed_gain(output),
                zero_of(output),
                highest,
            ]
            yield walk.plan(walk.launch("reduce/softmax:softmax_quantized", {}, arguments))
