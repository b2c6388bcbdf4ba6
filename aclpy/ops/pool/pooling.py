"""Max, average and Lp pooling."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, DataType, HostTensor, Named, TensorInfo
from aclpy.core.plan import Infos, Operands, Operator, Plan, Table, Target
from aclpy.core.quantization import QuantizationInfo, rescale, saturate
from aclpy.core.tape import on_tape
from aclpy.errors import ArgumentError
from aclpy.ops.common import images
from aclpy.ops.common.elements import centered, scale_ratio, zero_of
from aclpy.ops.common.techniques import plans_of
from aclpy.ops.common.window import NO_PADDING, Padding, Rounding, Sides, Window, WindowAxis
from aclpy.ops.pool.indexing import NO_INDEX, IndexBase, index_steps
from aclpy.ops.pool.plans import pooling as plans
from aclpy.ops.pool.plans.pooling import Pool, real_taps

_ORDERED_TYPES = (*checks.WINDOW_TYPES, DataType.U8, DataType.S8, DataType.S16)


@dataclass(frozen=True)
class _Pooling(Operator):
    kernel: Sides | None
    """None pools each whole plane, or with three strides each whole volume."""
    stride: Sides = (1, 1)
    padding: Padding = NO_PADDING
    dilation: Sides = (1, 1)
    rounding: Rounding = Rounding.FLOOR
    output_quantization: QuantizationInfo | None = None

    has_8_bit_form = True

    def window(self, source: TensorInfo) -> Window:
        return Window.of(self.kernel or images.sides_of(source), self.stride, self.dilation, self.padding)

    def _checked(self, inputs: Infos, types: tuple[DataType, ...]) -> Pool:
        source = images.check_source(inputs[0], types, len(self.kernel or self.stride))
        window = self.window(source)
        sizes = *images.sizes_of(source)[:2], *window.steps(source, self.rounding)
        return Pool(source, images.output_like(source, sizes, self.output_quantization), window)


@dataclass(frozen=True)
class MaxPooling(_Pooling):
    """An input to its windows' maxima, and their indices if there is an `index_base`.

    The first maximum in row-major order wins, but the last NaN beats all. Padding takes no part.
    """

    index_base: IndexBase | None = None
    index_type: DataType = DataType.U32
    finite: bool = False
    """Start from the lowest finite value, not from minus infinity."""
    magnitudes: bool = False
    """Take the maximum of absolute values."""

    @property
    def image_inputs(self) -> tuple[int, ...]:
        return () if self.index_base is IndexBase.ITEM else (0,)  # Such indices depend on the layout.

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        pool = self._checked(inputs, _ORDERED_TYPES)
        if self.index_base is None:
            return (pool.output,)
        if self.index_base is IndexBase.WINDOW:
            checks.integer("the number of taps that indices count", pool.window.taps)
        return pool.output, TensorInfo(pool.output.shape, self.index_type, None, pool.output.data_layout)

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        """Along one axis at a time, from the last."""
        source = checks.instance("input", inputs[0], HostTensor)
        output, *indices = self.infer([source.info])
        window = self.window(source.info)
        steps = index_steps(self.index_base or IndexBase.WINDOW, source.info, window)
        x = centered(images.to_planar(source), source.info).astype(np.float64)
        best, places = np.abs(x) if self.magnitudes else x, np.zeros(x.shape, np.int64)
        index_parts = (steps.column, steps.tap_column), (steps.row, steps.tap_row), (steps.slice, steps.tap_slice)
        for axis, index_part in zip(range(-1, -1 - len(window), -1), index_parts, strict=False):
            turned = best.swapaxes(axis, -1), places.swapaxes(axis, -1)
            found = _running_maximum(*turned, window[axis], images.sides_of(output)[axis], *index_part)
            best, places = (array.swapaxes(axis, -1) for array in found)

        is_empty = places == NO_INDEX
        if output.data_type.is_float:
            values = np.maximum(best, self._lowest(output))
        else:
            scaled = rescale(best, scale_ratio(source.info, output))
            values = saturate(np.where(is_empty, -np.inf, scaled), zero_of(output), output.data_type.dtype)
        if self.index_base is None:
            return (images.from_planar(values, output),)
        channels = np.ix_(*map(range, places.shape))[1]
        places = np.where(is_empty, NO_INDEX, places + channels * steps.channel)
        return images.from_planar(values, output), images.from_planar(places, indices[0])

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        pool = self._checked(inputs, _ORDERED_TYPES)
        work = plans.Maximum(pool, self.index_base, self.index_type, self._lowest(pool.output), self.magnitudes)
        return plans_of(plans.MAX_TECHNIQUES, work, target)

    def _lowest(self, output: TensorInfo) -> float:
        is_finite = self.finite and output.data_type.is_float
        return float(np.finfo(output.data_type.dtype).min) if is_finite else -math.inf


def _taps_on_input(slide: WindowAxis, steps: int, size: int) -> Iterator[tuple[int, slice, slice]]:
    """Each tap that is not always in the padding, with `WindowAxis.meet`."""
    first, end = real_taps(slide, steps, size)
    runs = np.unique(np.stack([first, end], axis=1), axis=0)
    for tap in sorted({tap for run in runs.tolist() for tap in range(*run)}):
        yield tap, *slide.meet(tap, steps, size)


def _running_maximum(
    x: Array, indices: Array, slide: WindowAxis, steps: int, origin_step: int, tap_step: int
) -> tuple[Array, Array]:
    """The maxima along the last axis, and their `indices` plus this axis's part: `NO_INDEX` in an empty window."""
    best = np.full((*x.shape[:-1], steps), -np.inf)
    found = np.full(best.shape, NO_INDEX)
    origins = np.arange(steps) * slide.stride - slide.before
    for tap, windows, places in _taps_on_input(slide, steps, x.shape[-1]):
        seen, inner = x[..., places], indices[..., places]
        wins = ((seen > best[..., windows]) | np.isnan(seen) | (found[..., windows] == NO_INDEX)) & (inner != NO_INDEX)
        np.copyto(best[..., windows], seen, where=wins)
        np.copyto(found[..., windows], inner + origins[windows] * origin_step + tap * tap_step, where=wins)
    return best, found


def _running_sum(x: Array, slide: WindowAxis, steps: int) -> Array:
    sums = np.zeros((*x.shape[:-1], steps), x.dtype)
    for _, windows, places in _taps_on_input(slide, steps, x.shape[-1]):
        sums[..., windows] += x[..., places]
    return sums


class Counted(Named):
    """Which of a window's taps a mean divides by."""

    REAL = enum.auto()
    """Those on the input."""
    PADDED = enum.auto()
    """Those on the input or its padding, but not those that overhang it."""
    NONE = enum.auto()


@dataclass(frozen=True)
class MeanPooling(_Pooling):
    """An input to `(gain * sum(x ** power) / count) ** (1 / power)` of each window; 0 for an empty one.

    A power of 1 gives the average and 2 gives ACL's L2 pool.
    """

    counted: Counted = Counted.PADDED
    power: float = 1.0
    gain: float = 1.0

    image_inputs = (0,)

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        pool = self._checked(inputs, checks.WINDOW_TYPES)
        if not 0 < self.power < math.inf:
            raise ArgumentError(f"norm_type is {self.power}, but must be positive")
        if pool.source.data_type.is_quantized and self.power not in (1, 2):
            raise ArgumentError(f"norm_type is {self.power}, but must be 1 or 2 for {pool.source.data_type}")
        checks.multiplier(abs(self._full_gain(pool)), f"(input scale / output scale) ** {self.power:g}")
        return (pool.output,)

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        source = checks.instance("input", inputs[0], HostTensor)
        pool = self._checked([source.info], checks.WINDOW_TYPES)
        output, sides = pool.output, images.sides_of(pool.output)
        values = centered(images.to_planar(source), source.info)
        rows, table = self._factors(pool)
        factors = table[rows].reshape(sides)
        with np.errstate(all="ignore"):
            sums = values ** (self.power if output.data_type.is_float else int(self.power))
            for axis in range(-1, -1 - len(sides), -1):
                sums = _running_sum(sums.swapaxes(axis, -1), pool.window[axis], sides[axis]).swapaxes(axis, -1)
            if output.data_type.is_float:
                return (images.from_planar((sums * factors) ** (1 / self.power), output),)
        means = rescale(sums, factors).astype(np.float64)
        steps = np.sqrt(means) if self.power == 2 else means
        return (images.from_planar(saturate(steps, zero_of(output), output.data_type.dtype), output),)

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        pool = self._checked(inputs, checks.WINDOW_TYPES)
        table = Table(functools.partial(on_tape, MeanPooling._table, self, pool))
        full = self._full_gain(pool) / (1 if self.counted is Counted.NONE else pool.window.taps)
        return plans_of(plans.MEAN_TECHNIQUES, plans.Mean(pool, table, full, float(self.power)), target)

    def _table(self, pool: Pool) -> Array:
        return plans.factors_table(*self._factors(pool))

    def _full_gain(self, pool: Pool) -> float:
        return float(self.gain * scale_ratio(pool.source, pool.output) ** self.power)

    def _factors(self, pool: Pool) -> tuple[Array, Array]:
        """What each window's sum is multiplied by: `factors[rows]` has a row for each of an output channel's."""
        *outer, across = map(self._counts, pool.window, images.sides_of(pool.output), images.sides_of(pool.source))
        heights, rows = np.unique(functools.reduce(np.multiply.outer, outer).ravel(), return_inverse=True)
        return rows, self._full_gain(pool) / np.maximum(heights[:, None] * across, 1)

    def _counts(self, slide: WindowAxis, steps: int, size: int) -> Array:
        if self.counted is Counted.NONE:
            return np.ones(steps, np.int64)
        if self.counted is Counted.PADDED:
            slide, size = slide._replace(before=0), slide.before + size + slide.after
        first, end = real_taps(slide, steps, size)
        return np.asarray(np.maximum(end - first, 0))
