"""Plans for resizing. Kernels see pixels of channels; an NCHW tensor is many images of one channel."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Table, Target
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning
from aclpy.ops.common.elements import needs_requantizing
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.common.runs import BYTES, shares

TAP = np.dtype([("first", "i4"), ("second", "i4"), ("near", "f4"), ("far", "f4")])
"""The `Tap` of resize.h."""

_STRIP = 2048
"""The most elements of a row that resize_rows.cl keeps."""


class Resizing(NamedTuple):
    """A resizing whose operands have passed all checks."""

    source: TensorInfo
    output: TensorInfo
    rows: Table
    columns: Table
    linear: bool
    border: float
    """As it would be stored."""

    @property
    def blends(self) -> bool:
        """Otherwise bits are copied."""
        return self.linear or needs_requantizing(self.source, self.output)

    @property
    def channels(self) -> int:
        return 1 if is_planar(self.source) else self.source.shape[3]

    def arguments(self, channels: int) -> list[Argument]:
        """Those of resize.h, for pixels of `channels` units."""
        (n, c, in_h, in_w), (_, _, h, w) = sizes_of(self.source), sizes_of(self.output)
        sizes = (*map(planning.fast_div, (channels, w, h)), n * c // self.channels, in_h, in_w, self.border)
        return [Input(0), Output(0), self.rows, self.columns, sizes]


def resize(work: Resizing, target: Target) -> Iterator[Plan]:
    """Each way to resize on `target`."""
    if target.family == "cpu" and work.output.size:
        yield _blended_rows(work, target) if work.blends else _copied_rows(work, target)
    elif target.family == "gpu":
        lanes = planning.lanes_dividing([work.channels], 4 if work.blends else 16 // planning.width_of(work.source))
        yield Plan(planning.plan_name(target, "pixels", lanes), [_vectors(work, lanes, target)])
    yield Plan("general", [_vectors(work, 1, target)])


def _vectors(work: Resizing, lanes: int, target: Target) -> Launch:
    defines: Defines = {**planning.bits_defines(lanes * planning.width_of(work.source)), "BLEND": 0}
    if work.blends:
        defines = {**planning.SCALAR, **planning.element_defines(work.source), "VEC": lanes, "BLEND": 1}
    arguments = [*work.arguments(work.channels // lanes), planning.Epilogue.of(work.source, work.output)]
    items = work.output.size // lanes
    return planning.general_launch("resize/resize_general", defines, arguments, items, target)


def _blended_rows(work: Resizing, target: Target) -> Plan:
    row = sizes_of(work.output).w * work.channels
    strip = round_up(ceil_div(row, ceil_div(row, _STRIP)), 64)
    rows, lanes = work.output.size // row, target.vector_width
    defines = {**planning.element_defines(work.source), "VEC": lanes, "SERIAL": 1, "STRIP": _STRIP}
    arguments = [*work.arguments(work.channels), strip, planning.Epilogue.of(work.source, work.output)]
    # Each band of rows starts by blending two of the input's, so strips are divided first.
    strips = ceil_div(row, strip)
    bands = ceil_div(shares(rows * strips, 4 * work.output.size, target), strips)
    launch = Launch("resize/resize_rows", defines, arguments, strips * bands, 1)
    return Plan(planning.plan_name(target, "rows", lanes), [launch])


def _copied_rows(work: Resizing, target: Target) -> Plan:
    rows = work.output.size // (sizes_of(work.output).w * work.channels)
    arguments = work.arguments(work.channels)
    items = shares(rows, work.output.total_size, target)
    launch = Launch("resize/resize_runs", BYTES, [*arguments, planning.width_of(work.source)], items, 1)
    return Plan("cpu.runs", [launch])
