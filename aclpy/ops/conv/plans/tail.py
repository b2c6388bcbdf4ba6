"""What follows a convolution's sums, as the defines and arguments of epilogue.h."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.core.plan import Argument, Defines, Packed, Table
from aclpy.ops.common.activation import Activation, ActivationFunction, staircase
from aclpy.ops.common.elements import zero_of
from aclpy.ops.common.planning import Epilogue
from aclpy.ops.conv.plans.sums import EXACT_FLOAT_PRODUCTS
from aclpy.ops.conv.problem import ConvProblem


class _Stage(enum.IntEnum):
    """The stages of panels.h."""

    SLOPES = 1
    LOW = 2
    HIGH = 4
    HARD_SWISH = 8
    AFFINE = 16
    LONG_SUMS = 32


def suits_tuned_kernels(activation: Activation, output: TensorInfo) -> bool:
    """64-bit sums and activation tables are left to the general kernels."""
    return output.data_type.is_float or (output.data_type is not DataType.QSYMM16 and activation.bounds is not None)


def curve_defines(activation: Activation, output: TensorInfo) -> Defines:
    return {} if activation.bounds or not output.data_type.is_float else {"CURVE": f"CURVE_{activation.function}"}


def stairs(activation: Activation, output: TensorInfo) -> dict[str, Argument]:
    """The arguments for general_sum.h: no table for floats, or for a clamp."""
    rows = np.empty(0) if activation.bounds or output.data_type.is_float else staircase(activation, output)
    return {"stairs": Table(lambda: rows) if len(rows) else None, "stair_count": len(rows)}


def defines(work: ConvProblem) -> Defines:
    """For kernels that have all of the tail built in."""
    flags = {"SLOPED": bool(work.tail.slopes), "AFFINE": work.tail.is_affine}
    return {**curve_defines(work.activation, work.output), **{name: 1 for name, is_set in flags.items() if is_set}}


def staged_defines(work: ConvProblem) -> Defines:
    """For kernels that read `Epilogue.stages`."""
    return (
        {} if work.activation.function is ActivationFunction.HARD_SWISH else curve_defines(work.activation, work.output)
    )


def epilogue_of(work: ConvProblem, channels: int) -> Epilogue:
    """For a table of `Terms` with so many channels in each group."""
    low, high = work.activation.bounds or (-np.inf, np.inf)
    stages = {
        _Stage.LOW: low > -np.inf,
        _Stage.HIGH: high < np.inf,
        _Stage.SLOPES: bool(work.tail.slopes),
        _Stage.HARD_SWISH: work.activation.function is ActivationFunction.HARD_SWISH,
        _Stage.AFFINE: work.tail.is_affine,
        _Stage.LONG_SUMS: work.group_in * work.window.taps > EXACT_FLOAT_PRODUCTS,
    }
    return Epilogue.of(work.source, work.output, work.activation)._replace(
        weight_zero=zero_of(work.filters.info),
        pitch=work.filters.groups * channels,
        gain=work.tail.gain,
        shift=work.tail.shift,
        stages=sum(stage for stage, is_set in stages.items() if is_set),
    )


def table_of(work: ConvProblem, bias: Array, channels: Array) -> Array:
    """The table of `Terms`, with these channels of each group in turn."""
    rows: list[Any] = [bias, work.tail.slopes] if work.tail.slopes else [bias]
    if work.output.data_type.is_quantized:
        rows = [bias & 255, work.multipliers, bias & ~255]
    return np.array(rows, np.float32).reshape(len(rows), work.filters.groups, -1)[..., channels]


def terms(work: ConvProblem, channels: Array) -> Packed | Table:
    """`table_of` as an argument."""
    if work.has_bias:
        return Packed(2, lambda bias: table_of(work, bias, channels))
    return Table(lambda: table_of(work, np.zeros(work.filters.channels("O"), np.int32), channels))
