"""Sub-pixel convolution: a deconvolution whose products have the stride's columns in place of output channels."""

from __future__ import annotations

import itertools
import math

import numpy as np

from aclpy.core import checks
from aclpy.core.plan import Target
from aclpy.ops.common.images import is_planar, sizes_of, strides_of
from aclpy.ops.conv.plans.packing import Packing
from aclpy.ops.conv.plans.phases import Columns, Phases, taps_by_phase
from aclpy.ops.conv.problem import ConvProblem


def suits(work: ConvProblem, target: Target) -> bool:
    x = work.window.x
    has_few_channels = is_planar(work.source) or work.group_out < 8
    is_wide = x.dilation == 1 and 4 <= x.stride < checks.LIMIT // 2 // max(strides_of(work.output).x, 1)
    return work.transposed and has_few_channels and is_wide and Phases.suit(work, width=16)


def pays(work: ConvProblem, target: Target) -> bool:
    """Whether columns fill more lanes than channels do, or NCHW has too many phases to stage and transpose."""
    if not suits(work, target):
        return False
    phases = Subpixels(work)
    has_many_phases = is_planar(work.source) and math.prod(phases.cell) >= 256
    return has_many_phases or phases.cell[1] * phases.pixel_lanes > len(phases.columns) * work.group_out


class Subpixels(Phases):
    """Phases that are as many columns wide as `panel` lanes hold. Until it is cut, they are as wide as can be."""

    is_subpixel = True

    def __init__(self, work: ConvProblem, panel: int = checks.LIMIT) -> None:
        is_dense = not is_planar(work.source) and work.filters.groups == 1
        self.pixel_lanes = work.group_out if is_dense and work.group_out <= panel else 1
        # Cells start where an input's filter does, so their columns differ only in whether a last tap reaches them.
        self.lead = work.window.x.before % work.window.x.stride
        self._most_columns = panel // self.pixel_lanes
        super().__init__(work)
        self.lanes = max(columns.width for columns in self.columns) * self.pixel_lanes

    def cut(self, panel: int) -> Phases:
        return Subpixels(self.work, panel)

    def panels(self, panel: int) -> int:
        return self.work.group_out // self.pixel_lanes

    def packing(self, panel: int, vector: int, pairs: bool) -> Packing:
        columns, channels = np.divmod(np.arange(panel), self.pixel_lanes)
        return Packing(self.work, np.arange(self.panels(panel))[:, None] + channels, pairs, columns)

    def stores_whole(self, lanes: int) -> bool:
        widths = self.lead, sizes_of(self.work.output).w, *(columns.width for columns in self.columns)
        return strides_of(self.work.output).x == self.pixel_lanes and math.gcd(*widths) * self.pixel_lanes % lanes == 0

    def _columns(self) -> list[Columns]:
        x = self.work.window.x
        taps = taps_by_phase(x._replace(before=x.before - self.lead), transposed=True)
        # A weight of zero for a missing tap would spread an infinite input to outputs that it does not reach.
        spans = itertools.pairwise([0, x.kernel % x.stride, x.stride])
        return [
            Columns(first, min(self._most_columns, end - first), taps[first])
            for start, end in spans
            for first in range(start, end, self._most_columns)
        ]
