"""A convolution's weights and epilogue, as kernel arguments."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any

import numpy as np

from aclpy.info import Array, TensorInfo
from aclpy.ops.activation import Activation, ActivationFunction, staircase
from aclpy.ops.elements import zero_of
from aclpy.ops.filtering import Filtering
from aclpy.ops.plans.common import EXACT_FLOAT_PRODUCTS, Epilogue
from aclpy.plan import Defines, Packed, Table
from aclpy.sizes import round_up

_PACKED_AT_ONCE = 1 << 16
"""So many weights stay in the cache while they are rearranged."""


class _Stage(enum.IntEnum):
    """The stages of panels.h."""

    SLOPES = 1
    LOW = 2
    HIGH = 4
    HARD_SWISH = 8
    AFFINE = 16
    LONG_SUMS = 32


def curve_defines(activation: Activation, output: TensorInfo) -> Defines:
    return {} if activation.bounds or not output.data_type.is_float else {"CURVE": f"CURVE_{activation.function}"}


def stairs(activation: Activation, output: TensorInfo) -> tuple[Table | None, int]:
    """The `stairs` of general_sum.h and their count: none for floats, or for a clamp."""
    if activation.bounds or output.data_type.is_float:
        return None, 0
    rows = staircase(activation, output)
    return Table(lambda: rows), len(rows)


def tail_defines(work: Filtering) -> Defines:
    """For kernels that have all of the tail built in."""
    flags = {"SLOPED": bool(work.tail.slopes), "AFFINE": work.tail.is_affine}
    return {**curve_defines(work.activation, work.output), **{name: 1 for name, is_set in flags.items() if is_set}}


def staged_defines(work: Filtering) -> Defines:
    """For kernels that read `Epilogue.stages`."""
    return (
        {} if work.activation.function is ActivationFunction.HARD_SWISH else curve_defines(work.activation, work.output)
    )


def epilogue_of(work: Filtering, pitch: int = 0) -> Epilogue:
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
        pitch=pitch,
        gain=work.tail.gain,
        shift=work.tail.shift,
        stages=sum(stage for stage, is_set in stages.items() if is_set),
    )


def table_of(work: Filtering, bias: Array, channels: Array) -> Array:
    """The table of `Terms`, with these channels of each group in turn."""
    rows: list[Any] = [bias, work.tail.slopes] if work.tail.slopes else [bias]
    if work.output.data_type.is_quantized:
        rows = [bias & 255, work.multipliers, bias & ~255]
    return np.array(rows, np.float32).reshape(len(rows), work.filters.groups, -1)[..., channels]


def terms(work: Filtering, channels: Array) -> tuple[Packed | Table, Epilogue]:
    """`table_of` as an argument, and its epilogue."""
    epilogue = epilogue_of(work, work.filters.groups * len(channels))
    if work.has_bias:
        return Packed(2, lambda bias: table_of(work, bias, channels)), epilogue
    return Table(lambda: table_of(work, np.zeros(work.filters.channels("O"), np.int32), channels)), epilogue


@dataclass(frozen=True, eq=False)
class Packing:
    """Panels of output channels, as phases.h has them."""

    work: Filtering
    channels: Array
    """Each lane's, as (panel, lane)."""
    pairs: bool
    """Whether a number is two 16-bit weights."""

    @classmethod
    def of(cls, work: Filtering, panel: int, vector: int, pairs: bool) -> Packing:
        """Each `vector` lanes that would pass the last channel move back, as far as they can."""
        starts = np.arange(0, round_up(work.group_out, panel), vector).clip(max=max(work.group_out - vector, 0))
        return cls(work, (starts[:, None] + np.arange(vector)).clip(max=work.group_out - 1).reshape(-1, panel), pairs)

    @property
    def count(self) -> int:
        return len(self.channels)

    def terms(self) -> tuple[Packed | Table, Epilogue]:
        return terms(self.work, self.channels.ravel())

    def weights(self, taps: Array, depth: int, merged: int = 1) -> Packed:
        """`taps` is their order, or a matrix that mixes them. Each `merged` of them are padded to `depth` numbers."""
        work, pair, lanes = self.work, 2 if self.pairs else 1, self.channels.shape[1]
        dtype = np.float32 if work.source.data_type.is_float else np.int16 if self.pairs else np.int32
        runs = len(taps) // merged

        def pack(weights: Array) -> Array:
            filters = work.centered_weights(weights).reshape(-1, work.group_out, work.group_in, work.window.taps)
            packed = np.zeros((len(filters), self.count, runs, depth * pair, lanes), dtype)
            batch = max(_PACKED_AT_ONCE // packed[:, 0].size, 1)
            for first in range(0, self.count, batch):
                lines = filters[:, self.channels[first : first + batch]].transpose(0, 1, 4, 3, 2)
                if taps.ndim == 2:
                    with np.errstate(invalid="ignore", over="ignore"):
                        lines = np.einsum("pt,gbtx->gbpx", taps, lines.reshape(*lines.shape[:3], -1))
                else:
                    lines = lines[:, :, taps]
                packed[:, first : first + batch, :, : merged * work.group_in] = lines.reshape(
                    *lines.shape[:2], runs, -1, lanes
                )
            return packed.reshape(-1, pair, lanes).swapaxes(1, 2)

        return Packed(1, pack)
