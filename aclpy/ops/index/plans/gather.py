"""Plans for gather.cl."""

from __future__ import annotations

import math
from collections.abc import Iterator

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Input, Launch, Output, Plan, Target
from aclpy.ops.common import planning
from aclpy.ops.common.runs import BYTES, shares


def gather(source: TensorInfo, indices: TensorInfo, axis: int, zero: bytes, target: Target) -> Iterator[Plan]:
    """A copy of one run for each index and each place on the axes before `axis`."""
    rows, run = math.prod(source.shape[:axis]) * indices.size, math.prod(source.shape[axis + 1 :])
    width = planning.width_of(source)
    if not rows * run:
        yield Plan("general", [])
        return

    def arguments(run: int) -> list[Argument]:
        sizes = (planning.fast_div(run), planning.fast_div(indices.size), rows, source.shape[axis])
        return [Input(0), Input(1), Output(0), (*sizes, int(planning.width_of(indices) == 8), planning.pattern(zero))]

    def vectors(lanes: int) -> list[Launch]:
        defines, items = planning.bits_defines(lanes * width), rows * run // lanes
        return [planning.general_launch("index/gather:gather_general", defines, arguments(run // lanes), items, target)]

    if target.family == "cpu":
        items = shares(rows, rows * run * width, target)
        launch = Launch("index/gather:gather_runs", BYTES, [*arguments(run), width], items, 1)
        yield Plan("cpu.runs", [launch])
    elif target.family == "gpu":
        yield Plan("gpu.runs", vectors(planning.lanes_dividing([run], 16 // width)))
    yield Plan("general", vectors(1))
