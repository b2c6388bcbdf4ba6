"""A convolution's weights, in the order in which a kernel reads them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from aclpy.core.info import Array
from aclpy.core.plan import Argument, Input, Packed
from aclpy.core.sizes import round_up
from aclpy.ops.conv.plans import tail
from aclpy.ops.conv.problem import ConvProblem

_PACKED_AT_ONCE = 1 << 16
"""So many weights stay in the cache while they are rearranged."""


def operands(work: ConvProblem, weights: Packed, channels: Array | None = None) -> dict[str, Argument]:
    """Every tuned kernel's first arguments. `channels` is the order of a group's outputs, if they are rearranged."""
    channels = np.arange(work.group_out) if channels is None else channels.ravel()
    return {"src": Input(0), "weights": weights, "terms": tail.terms(work, channels)}


def channels_in_vectors(channels: int, lanes: int) -> Array:
    """The channel in each lane of each vector, the last of which moves back until it fits."""
    return np.minimum(np.arange(0, channels, lanes), channels - lanes)[:, None] + np.arange(lanes)


@dataclass(frozen=True, eq=False)
class Packing:
    """Panels of output channels, as phases.h has them."""

    work: ConvProblem
    channels: Array
    """Each lane's, as (panel, lane)."""
    pairs: bool
    """Whether a number is two 16-bit weights."""
    columns: Array | None = None
    """For sub-pixels, how far each lane's tap is from the first lane's."""

    @classmethod
    def of(cls, work: ConvProblem, panel: int, vector: int, pairs: bool) -> Packing:
        """Each `vector` lanes that would pass the last channel move back, as far as they can."""
        starts = np.arange(0, round_up(work.group_out, panel), vector).clip(max=max(work.group_out - vector, 0))
        return cls(work, (starts[:, None] + np.arange(vector)).clip(max=work.group_out - 1).reshape(-1, panel), pairs)

    @property
    def count(self) -> int:
        return len(self.channels)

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
                lines = self._lines(filters, self.channels[first : first + batch], taps)
                packed[:, first : first + batch, :, : merged * work.group_in] = lines.reshape(
                    *lines.shape[:2], runs, -1, lanes
                )
            return packed.reshape(-1, pair, lanes).swapaxes(1, 2)

        return Packed(1, pack)

    def _lines(self, filters: Array, channels: Array, taps: Array) -> Array:
        """From (group, output, input, tap) to (group, panel, tap, input, lane)."""
        if self.columns is not None:  # Lanes past a phase's last column are never stored.
            own = (taps[:, None] + self.columns).clip(max=filters.shape[-1] - 1)
            return filters[:, channels[:, None], :, own].transpose(3, 0, 1, 4, 2)
        lines = filters[:, channels].transpose(0, 1, 4, 3, 2)
        if taps.ndim == 1:
            return lines[:, :, taps]
        with np.errstate(invalid="ignore", over="ignore"):
            mixed: Array = np.einsum("pt,gbtx->gbpx", taps, lines.reshape(*lines.shape[:3], -1))
        return mixed
