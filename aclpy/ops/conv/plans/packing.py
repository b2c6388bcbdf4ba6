"""Packing: a convolution's weights, in the order in which a kernel reads them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aclpy.core.info import Array
from aclpy.core.plan import Argument, Input, Packed
from aclpy.ops.conv.plans import epilogue
from aclpy.ops.conv.problem import ConvProblem

_PACKED_AT_ONCE = 1 << 16
"""So many weights stay in the cache while they are rearranged."""


def operands(work: ConvProblem, weights: Packed, channels: Array | None = None) -> dict[str, Argument]:
    """Every tuned kernel's first arguments. `channels` is the order of a group's outputs, if they are rearranged."""
    channels = np.arange(work.group_out) if channels is None else channels.ravel()
    return {"src": Input(0), "weights": weights, "params": epilogue.params(work, channels)}


def in_own_width(work: ConvProblem, centered: Packed, k_lanes: int, lanes: int, zero: int) -> Packed:
    """From rows of `lanes` 32-bit weights to the input's width. Each `k_lanes` neighbours along K become one word."""

    def pack(weights: Array) -> Array:
        rows = centered.pack(weights).reshape(-1, k_lanes, lanes).swapaxes(1, 2)
        stored = (rows + zero if zero else rows).astype(work.source.data_type.dtype, "C")
        return stored.view(np.uint32) if k_lanes > 1 else stored

    return Packed(1, pack, key=centered.key and (centered.key, k_lanes, lanes, zero))


def channels_in_vectors(channels: int, lanes: int) -> Array:
    """The channel in each lane of each vector, the last of which moves back until it fits."""
    return np.minimum(np.arange(0, channels, lanes), channels - lanes)[:, None] + np.arange(lanes)


@dataclass(frozen=True, eq=False)
class Packing:
    """The weights in N tiles, as igemm.h has them."""

    work: ConvProblem
    channels: Array
    """Each lane's output channel, as (N tile, lane)."""
    k_lanes: int
    """The neighbours along K in each 32 bits. Four come after each phase's sums, as microkernel.h has it."""
    columns: Array | None = None
    """For sub-pixels, how far each lane's tap is from the first lane's."""

    @property
    def count(self) -> int:
        return len(self.channels)

    def weights(self, taps: Array, depth: int, merged: int = 1, phases: Sequence[tuple[int, int]] = ()) -> Packed:
        """`taps` is their order, or a matrix that mixes them. Each `merged` of them are padded to `depth` steps.

        Quads need the first and the end of each phase's taps.
        """
        work, pair, lanes = self.work, self.k_lanes, self.channels.shape[1]
        dtype = np.float32 if work.source.data_type.is_float else np.dtype(f"i{4 // pair}")
        runs = len(taps) // merged

        def pack(weights: Array) -> Array:
            filters = work.centered_weights(weights).reshape(-1, work.group_out, work.group_in, work.window.taps)
            packed = np.zeros((len(filters), self.count, runs, depth * pair, lanes), dtype)
            batch = max(_PACKED_AT_ONCE // packed[:, 0].size, 1)
            for first in range(0, self.count, batch):
                part, depths = slice(first, first + batch), slice(merged * work.group_in)
                tiles = self._gather(filters, self.channels[part], taps)
                packed[:, part, :, depths] = tiles.reshape(*tiles.shape[:2], runs, -1, lanes)
            rows = packed.reshape(-1, pair, lanes).swapaxes(1, 2)
            if pair < 4:
                return rows
            totals = [packed[:, :, first // merged : end // merged].sum((2, 3), np.int32) for first, end in phases]
            return np.append(totals, np.ascontiguousarray(rows).view(np.int32))

        orders = (each is not None and (each.shape, each.tobytes()) for each in (self.channels, self.columns, taps))
        return Packed(1, pack, key=(*orders, pair, depth, merged, *phases))

    def _gather(self, filters: Array, channels: Array, taps: Array) -> Array:
        """From (group, output, input, tap) to (group, N tile, tap, input, lane)."""
        if self.columns is not None:  # Lanes past a phase's last column are never stored.
            own = (taps[:, None] + self.columns).clip(max=filters.shape[-1] - 1)
            return filters[:, channels[:, None], :, own].transpose(3, 0, 1, 4, 2)
        tiles = filters[:, channels].transpose(0, 1, 4, 3, 2)
        if taps.ndim == 1:
            return tiles[:, :, taps]
        with np.errstate(invalid="ignore", over="ignore"):
            mixed: Array = np.einsum("pt,gbtx->gbpx", taps, tiles.reshape(*tiles.shape[:3], -1))
        return mixed
