"""Plans for converting element types."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aclpy.core.info import DataType, TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Struct, Table, Target
from aclpy.ops.common import planning
from aclpy.ops.common.elements import zero_of
from aclpy.ops.elementwise.plans.elementwise import pieces_of, share_of, widest_vector


class Work(NamedTuple):
    """A conversion whose operands have passed all checks."""

    source: TensorInfo
    output: TensorInfo
    multipliers: Sequence[float]
    """The input's scale over the output's: one, or one for each position along `axis`."""
    axis: int
    saturate: bool

    @property
    def is_scaled(self) -> bool:
        """Whether either side is quantized."""
        return self.source.data_type.is_quantized or self.output.data_type.is_quantized

    @property
    def is_exact(self) -> bool:
        """Whether both sides are plain integers."""
        return not (self.is_scaled or self.source.data_type.is_float or self.output.data_type.is_float)


def cast(work: Work, target: Target) -> Iterator[Plan]:
    """The plans of `Cast`."""
    count = work.output.size
    if not count:
        yield Plan("general", [])
        return
    defines, conversion = _program(work)
    per_channel = len(work.multipliers) > 1
    run = math.prod(work.source.shape[work.axis + 1 :]) if per_channel else count
    table = Table(lambda: np.array(work.multipliers, np.float32)) if per_channel else None

    def launch(lanes: int, group: int, serial: bool = False, stream: bool = False) -> Launch:
        pieces, width = pieces_of(count, share_of(count, target)) if serial else (count // lanes, lanes)
        sizes = count, pieces, width, planning.fast_div(run), planning.fast_div(len(work.multipliers))
        arguments: list[Argument] = [Input(0), Output(0), table, conversion, *sizes]
        style = {"VEC": lanes, "SERIAL": int(serial), "STREAM": int(stream), "PER_CHANNEL": int(per_channel)}
        return Launch("elementwise/cast", {**defines, **style}, arguments, pieces, group)

    widths = planning.width_of(work.source), planning.width_of(work.output)
    if target.family == "cpu":
        widest = widest_vector(target, widths[1])
        lanes = planning.lanes_dividing([run], widest) if per_channel else planning.lanes_within(count, widest)
        stream = planning.should_stream(target, [work.source, work.output], widths[1], count)
        yield Plan(planning.plan_name(target, "vectors", lanes), [launch(lanes, 1, True, stream)])
    elif target.family == "gpu":
        options = [planning.lanes_dividing([run], widest_vector(target, max(widths)))]
        for lanes, group, effort in planning.with_groups(options, target):
            yield Plan(planning.plan_name(target, "vectors", lanes, group=group), [launch(lanes, group)], effort)
    yield Plan("general", [launch(1, planning.group_size(target, 64))])


def _program(work: Work) -> tuple[Defines, Struct]:
    """The defines of cast.cl that the types decide, and its `Conversion`."""
    source, output = work.source.data_type, work.output.data_type
    defines: dict[str, int | str] = {"FROM": planning.c_type(source), "TO": planning.c_type(output)}
    defines |= {"FROM_HALF": int(source is DataType.F16), "SCALED": int(work.is_scaled)}
    low = high = 0.0
    if output.is_float:
        defines["METHOD"] = "TO_HALF" if output is DataType.F16 else "TO_FLOAT"
    elif output.is_quantized:
        limits, zero = np.iinfo(output.dtype), zero_of(work.output)
        defines["METHOD"], low, high = "QUANTIZE", float(limits.min - zero), float(limits.max - zero)
    elif not work.is_exact:
        limits = np.iinfo(output.dtype)
        defines |= {"METHOD": "TRUNCATE", "MOST": limits.max}
        low, high = float(limits.min), float(limits.max - (limits.max >> 24))  # Its top 24 bits, which a float holds.
    elif work.saturate and not np.can_cast(source.dtype, output.dtype):
        own, limits = np.iinfo(source.dtype), np.iinfo(output.dtype)
        defines |= {"METHOD": "SATURATE", "LEAST": max(own.min, limits.min), "MOST": min(own.max, limits.max)}
    else:
        defines["METHOD"] = "WRAP"
    return defines, (float(zero_of(work.source)), work.multipliers[0], low, high, zero_of(work.output))
