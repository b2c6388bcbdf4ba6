"""Plans for resizing. Kernels see pixels of channels; an NCHW tensor is many images of one channel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Table, Target, struct
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning
from aclpy.ops.common.elements import needs_requantizing
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.common.runs import BYTES, shares
from aclpy.ops.common.techniques import ANY, CPU, GPU, Technique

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

    def arguments(self, channels: int) -> dict[str, Argument]:
        """Those of resize.h, for pixels of `channels` units."""
        (n, c, in_h, in_w), (_, _, h, w) = sizes_of(self.source), sizes_of(self.output)
        units, out_w, out_h = map(planning.fast_div, (channels, w, h))
        source = {"images": n * c // self.channels, "in_h": in_h, "in_w": in_w}
        sizes = struct("Resizing", channels=units, out_w=out_w, out_h=out_h, **source, border=self.border)
        return {"src": Input(0), "dst": Output(0), "rows": self.rows, "columns": self.columns, "r": sizes}


def _pixels(work: Resizing, target: Target) -> Iterator[Plan]:
    lanes = planning.lanes_dividing([work.channels], 4 if work.blends else 16 // planning.width_of(work.source))
    yield Plan(planning.plan_name(target, "pixels", lanes), [_vectors(work, lanes, target)])


def _general(work: Resizing, target: Target) -> Iterator[Plan]:
    yield Plan("general", [_vectors(work, 1, target)])


def _vectors(work: Resizing, lanes: int, target: Target) -> Launch:
    defines: Defines = {**planning.bits_defines(lanes * planning.width_of(work.source)), "BLEND": 0}
    if work.blends:
        defines = {**planning.SCALAR, **planning.element_defines(work.source), "VEC": lanes, "BLEND": 1}
    arguments = {**work.arguments(work.channels // lanes), "e": planning.Epilogue.of(work.source, work.output)}
    items = work.output.size // lanes
    return planning.general_launch("resize/resize_general", defines, arguments, items, target)


def _blended_rows(work: Resizing, target: Target) -> Iterator[Plan]:
    row = sizes_of(work.output).w * work.channels
    strip = round_up(ceil_div(row, ceil_div(row, _STRIP)), 64)
    rows, lanes = work.output.size // row, target.vector_width
    defines = {**planning.element_defines(work.source), "VEC": lanes, "SERIAL": 1, "STRIP": _STRIP}
    arguments = {**work.arguments(work.channels), "strip": strip, "e": planning.Epilogue.of(work.source, work.output)}
    # Each band of rows starts by blending two of the input's, so strips are divided first.
    strips = ceil_div(row, strip)
    bands = ceil_div(shares(rows * strips, 4 * work.output.size, target), strips)
    launch = Launch("resize/resize_rows", defines, arguments, strips * bands, 1)
    yield Plan(planning.plan_name(target, "rows", lanes), [launch])


def _copied_rows(work: Resizing, target: Target) -> Iterator[Plan]:
    rows = work.output.size // (sizes_of(work.output).w * work.channels)
    arguments = {**work.arguments(work.channels), "width": planning.width_of(work.source)}
    yield Plan(
        "cpu.runs", [Launch("resize/resize_runs", BYTES, arguments, shares(rows, work.output.total_size, target), 1)]
    )


TECHNIQUES: Sequence[Technique[Resizing]] = (
    Technique(CPU, _blended_rows, when=lambda work, _: work.output.size > 0 and work.blends),
    Technique(CPU, _copied_rows, when=lambda work, _: work.output.size > 0 and not work.blends),
    Technique(GPU, _pixels),
    Technique(ANY, _general),
)
