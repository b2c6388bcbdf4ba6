"""Plans for converting element types. The list of techniques is at the end."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aclpy.core.info import DataType, TensorInfo
from aclpy.core.plan import Defines, Input, Launch, Output, Plan, Struct, Table, Target, struct
from aclpy.ops.common import planning
from aclpy.ops.common.elements import zero_of
from aclpy.ops.common.techniques import ANY, CPU, GPU, Technique, plans_of
from aclpy.ops.elementwise.plans.elementwise import EMPTY, pieces_of, share_of, widest_vector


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

    @property
    def run(self) -> int:
        """How many consecutive elements share a multiplier."""
        return math.prod(self.source.shape[self.axis + 1 :]) if len(self.multipliers) > 1 else self.output.size


def cast(work: Work, target: Target) -> Iterator[Plan]:
    """The plans of `Cast`."""
    return plans_of(CAST if work.output.size else EMPTY, work, target)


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
    in_zero, multiplier, out_zero = float(zero_of(work.source)), work.multipliers[0], zero_of(work.output)
    return defines, struct("Conversion", in_zero=in_zero, multiplier=multiplier, low=low, high=high, out_zero=out_zero)


def _launch(work: Work, target: Target, lanes: int, group: int, serial: bool = False) -> Launch:
    (defines, conversion), count, per_channel = _program(work), work.output.size, len(work.multipliers) > 1
    pieces, width = pieces_of(count, share_of(count, target)) if serial else (count // lanes, lanes)
    stream = serial and planning.should_stream(
        target, [work.source, work.output], planning.width_of(work.output), count
    )
    style = {"VEC": lanes, "SERIAL": int(serial), "STREAM": int(stream), "PER_CHANNEL": int(per_channel)}
    table = Table(lambda: np.array(work.multipliers, np.float32)) if per_channel else None
    operands = {"src": Input(0), "dst": Output(0), "multipliers": table, "conversion": conversion}
    sizes = {"count": count, "pieces": pieces, "width": width}
    channels = {"run": planning.fast_div(work.run), "channels": planning.fast_div(len(work.multipliers))}
    return Launch("elementwise/cast", {**defines, **style}, {**operands, **sizes, **channels}, pieces, group)


def _cpu_vectors(work: Work, target: Target) -> Iterator[Plan]:
    widest, per_channel = widest_vector(target, planning.width_of(work.output)), len(work.multipliers) > 1
    lanes = planning.lanes_dividing([work.run], widest) if per_channel else planning.lanes_within(work.run, widest)
    yield Plan(planning.plan_name(target, "vectors", lanes), [_launch(work, target, lanes, 1, serial=True)])


def _gpu_vectors(work: Work, target: Target) -> Iterator[Plan]:
    widest = widest_vector(target, max(planning.width_of(work.source), planning.width_of(work.output)))
    for lanes, group, effort in planning.with_groups([planning.lanes_dividing([work.run], widest)], target):
        name = planning.plan_name(target, "vectors", lanes, group=group)
        yield Plan(name, [_launch(work, target, lanes, group)], effort)


def _general(work: Work, target: Target) -> Iterator[Plan]:
    yield Plan("general", [_launch(work, target, 1, planning.group_size(target, 64))])


CAST = (Technique(CPU, _cpu_vectors), Technique(GPU, _gpu_vectors), Technique(ANY, _general))
