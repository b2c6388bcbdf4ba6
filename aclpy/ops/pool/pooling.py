"""Max, average and Lp pooling."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, DataType, HostTensor, Named, TensorInfo
from aclpy.core.plan import Infos, Operands, Operator, Plan, Target
from aclpy.core.quantization import QuantizationInfo, rescale, saturate
from aclpy.errors import ArgumentError
from aclpy.ops.common import images
from aclpy.ops.common.elements import centered, scale_ratio, zero_of
from aclpy.ops.common.techniques import plans_of
from aclpy.ops.common.window import NO_PADDING, Padding, Pair, Rounding, Window, WindowAxis
from aclpy.ops.pool.indexing import NO_INDEX, IndexBase, index_steps
from aclpy.ops.pool.plans import pooling as plans
from aclpy.ops.pool.plans.pooling import Pool, real_taps

_ORDERED_TYPES = (*checks.WINDOW_TYPES, DataType.U8, DataType.S8, DataType.S16)


@dataclass(frozen=True)
class _Pooling(Operator):
    kernel: Pair | None
    """None pools each whole plane."""
    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    dilation: Pair = (1, 1)
    rounding: Rounding = Rounding.FLOOR
    output_quantization: QuantizationInfo | None = None

    has_8_bit_form = True

    def window(self, source: TensorInfo) -> Window:
        _, _, h, w = images.sizes_of(source)
        return Window.of(self.kernel or (h, w), self.stride, self.dilation, self.padding)

    def _checked(self, inputs: Infos, types: tuple[DataType, ...]) -> Pool:
        source = checks.image("input", inputs[0], types)
        window = self.window(source)
        output = images.output_like(source, window.steps(source, self.rounding), self.output_quantization)
        return Pool(source, output, window)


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
        """Along rows, then down columns."""
        source = checks.instance("input", inputs[0], HostTensor)
        output, *indices = self.infer([source.info])
        _, channels, out_h, out_w = images.sizes_of(output)
        window = self.window(source.info)
        x = centered(images.to_planar(source), source.info).astype(np.float64)
        across, kx = _running_maximum(np.abs(x) if self.magnitudes else x, window.x, out_w)
        best, ky = (a.swapaxes(2, 3) for a in _running_maximum(across.swapaxes(2, 3), window.y, out_h))

        top = np.arange(out_h)[:, None] * window.y.stride - window.y.before
        left = np.arange(out_w) * window.x.stride - window.x.before
        kx = np.take_along_axis(kx, np.where(ky < 0, 0, top + ky * window.y.dilation), axis=2)
        is_empty = (ky < 0) | (kx < 0)
        if output.data_type.is_float:
            values = np.maximum(best, self._lowest(output))
        else:
            steps = rescale(best, scale_ratio(source.info, output))
            values = saturate(np.where(is_empty, -np.inf, steps), zero_of(output), output.data_type.dtype)
        if self.index_base is None:
            return (images.from_planar(values, output),)
        channel, row, column, tap_row, tap_column = index_steps(self.index_base, source.info, window)
        origins = np.arange(channels)[:, None, None] * channel + top * row + left * column
        places = np.where(is_empty, NO_INDEX, origins + ky * tap_row + kx * tap_column)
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


def _running_maximum(x: Array, slide: WindowAxis, steps: int) -> tuple[Array, Array]:
    """The maxima along the last axis and their taps, which are -1 in an empty window."""
    best = np.full((*x.shape[:-1], steps), -np.inf)
    taps = np.full(best.shape, -1)
    for tap, windows, places in _taps_on_input(slide, steps, x.shape[-1]):
        seen = x[..., places]
        wins = (seen > best[..., windows]) | np.isnan(seen) | (taps[..., windows] < 0)
        np.copyto(best[..., windows], seen, where=wins)
        np.copyto(taps[..., windows], tap, where=wins)
    return best, taps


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
        output, (y, x) = pool.output, pool.window
        _, _, out_h, out_w = images.sizes_of(output)
        values = centered(images.to_planar(source), source.info)
        rows, factors = self._factors(pool)
        with np.errstate(all="ignore"):
            across = _running_sum(values ** (self.power if output.data_type.is_float else int(self.power)), x, out_w)
            sums = _running_sum(across.swapaxes(2, 3), y, out_h).swapaxes(2, 3)
            if output.data_type.is_float:
                return (images.from_planar((sums * factors[rows]) ** (1 / self.power), output),)
        means = rescale(sums, factors[rows]).astype(np.float64)
        steps = np.sqrt(means) if self.power == 2 else means
        return (images.from_planar(saturate(steps, zero_of(output), output.data_type.dtype), output),)

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        pool = self._checked(inputs, checks.WINDOW_TYPES)
        return plans_of(plans.MEAN_TECHNIQUES, plans.Mean(pool, *self._factors(pool), float(self.power)), target)

    def _full_gain(self, pool: Pool) -> float:
        return float(self.gain * scale_ratio(pool.source, pool.output) ** self.power)

    def _factors(self, pool: Pool) -> tuple[Array, Array]:
        """What each window's sum is multiplied by: `factors[rows]` has the shape of an output plane."""
        (y, x), source, output = pool.window, images.sizes_of(pool.source), images.sizes_of(pool.output)
        heights, rows = np.unique(self._counts(y, output.h, source.h), return_inverse=True)
        counts = heights[:, None] * self._counts(x, output.w, source.w)
        return rows, self._full_gain(pool) / np.maximum(counts, 1)

    def _counts(self, slide: WindowAxis, steps: int, size: int) -> Array:
        if self.counted is Counted.NONE:
            return np.ones(steps, np.int64)
        if self.counted is Counted.PADDED:
            slide, size = slide._replace(before=0), slide.before + size + slide.after
        first, end = real_taps(slide, steps, size)
        return np.asarray(np.maximum(end - first, 0))
