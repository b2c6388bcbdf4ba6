"""What was measured, and the comparisons that are drawn from it."""

from __future__ import annotations

import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from benchmarks import ACLPY


@dataclass(frozen=True)
class Result:
    """One contender on one layer. It has a time, or the reason why not."""

    layer: str
    library: str
    dtype: str
    layout: str
    mode: str = ""
    variant: str = ""
    plan: str = ""
    batch: int = 1
    seconds: float | None = None
    """The median."""
    runs: int = 0
    fault: str | None = None
    copy_seconds: float = 0.0
    """What a copy that moves as many bytes takes."""
    arithmetic_seconds: float = 0.0
    """What the multiply-adds take at the device's F32 rate."""

    @property
    def contender(self) -> str:
        """The library and its variant."""
        return f"{self.library} {self.variant}".strip()

    @property
    def roofline_share(self) -> float:
        """The least possible time over this one."""
        return max(self.copy_seconds, self.arithmetic_seconds) / self.seconds


class Score(NamedTuple):
    """One row of the summary: a figure for each layer, where higher is better, and the targets for them."""

    work: str
    figures: dict[str, float]
    mean_target: float | None = None
    worst_target: float | None = None

    @property
    def geometric_mean(self) -> float:
        """Over the layers."""
        return statistics.geometric_mean(self.figures.values())

    @property
    def worst_layer(self) -> str:
        """The name of the layer with the lowest figure."""
        return min(self.figures, key=self.figures.__getitem__)


def fastest(results: Iterable[Result], **wanted: object) -> Result | None:
    """The quickest of the timed results whose fields have these values."""
    return min(_timed(results, **wanted), key=lambda each: each.seconds, default=None)


def fastest_peer(results: Iterable[Result], **wanted: str) -> Result | None:
    """As `fastest`, among the other libraries."""
    return fastest((each for each in results if each.library != ACLPY), **wanted)


def rival(results: Sequence[Result], ours: Result) -> Result | None:
    """The fastest peer at the very same work. F16 is held against aclpy's own F32 at the same batch."""
    same = {"layer": ours.layer, "layout": ours.layout, "mode": ours.mode}
    if ours.dtype == "f16":
        return fastest(results, library=ACLPY, dtype="f32", batch=ours.batch, **same)
    return fastest_peer(results, dtype=ours.dtype, **same)


def cpu_summary(results: Sequence[Result]) -> list[Score]:
    """The other's time over aclpy's. Rows and layers with nothing to compare are left out."""
    scores = [
        Score("F32, each in its better layout", _by_layer(results, _against_peers, dtype="f32")),
        Score("The same, but for the outliers", _by_layer(results, _unless_outlier, dtype="f32"), 1.3, 0.9),
        Score("F32, NCHW for all", _by_layer(results, _against_peers, dtype="f32", layout="NCHW"), 1.25, 0.8),
        Score("8-bit, each in its better layout", _by_layer(results, _against_peers, dtype="q8"), 1.0, 0.7),
        Score("F16, against aclpy's F32", _by_layer(results, _half_against_single, library=ACLPY), 1.0, 0.8),
    ]
    return [score for score in scores if score.figures]


def gpu_summary(results: Sequence[Result]) -> list[Score]:
    """By type and layout: shares of the copy rate, and for deconvolution the other's time over aclpy's."""
    deconvolutions = [each for each in results if each.layer.startswith("deconv")]
    memory_bound = [each for each in results if not each.layer.startswith("deconv")]
    scores = []
    for dtype, layout in dict.fromkeys((each.dtype, each.layout) for each in results):
        shares = _by_layer(memory_bound, _share_of_copy_rate, library=ACLPY, dtype=dtype, layout=layout)
        scores.append(Score(f"Share of the copy rate, {dtype} {layout}", shares, 0.85))
        ratios = _by_layer(deconvolutions, _against_peers, dtype=dtype, layout=layout)
        scores.append(Score(f"Deconvolution against cuDNN, {dtype} {layout}", ratios, 0.9 if dtype == "f32" else None))
        if dtype == "fast":
            gains = _by_layer(results, partial(_half_against_single, half="fast"), library=ACLPY, layout=layout)
            scores.append(Score(f"Fast math against aclpy's F32, {layout}", gains, 2.0))
    return sorted((score for score in scores if score.figures), key=lambda score: score.work)


def _timed(results: Iterable[Result], **wanted: object) -> list[Result]:
    return [each for each in results if each.seconds and wanted.items() <= vars(each).items()]


def _by_layer(
    results: Sequence[Result], figure: Callable[[list[Result]], float | None], **wanted: str
) -> dict[str, float]:
    layers = dict.fromkeys(each.layer for each in results)
    figures = {layer: figure(_timed(results, layer=layer, **wanted)) for layer in layers}
    return {layer: value for layer, value in figures.items() if value is not None}


def _against_peers(results: list[Result]) -> float | None:
    """The fastest peer picks the channel order, and aclpy must follow."""
    peer = fastest_peer(results)
    ours = peer and fastest(results, library=ACLPY, mode=peer.mode)
    return ours and peer.seconds / ours.seconds


def _unless_outlier(results: list[Result]) -> float | None:
    """No peer has a fast depthwise deconvolution, and a driver takes about as long to wake as the shortest layers."""
    if not (peer := fastest_peer(results)) or peer.seconds < 1e-4 or re.search(r"^deconv.* g\d", peer.layer):
        return None
    return _against_peers(results)


def _half_against_single(results: list[Result], half: str = "f16") -> float | None:
    """Each in its better layout, and in the channel order where F16 fares worse. On a GPU their batches differ."""
    modes = {each.mode for each in results}
    pairs = [[fastest(results, dtype=dtype, mode=mode) for dtype in ("f32", half)] for mode in modes]
    return min((a.seconds / a.batch * b.batch / b.seconds for a, b in pairs if a and b), default=None)


def _share_of_copy_rate(results: list[Result]) -> float | None:
    return min((each.copy_seconds / each.seconds for each in results), default=None)
