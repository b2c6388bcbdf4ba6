"""The summary's figures for each layer, as a bar chart."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.results import Score


def draw(scores: Sequence[Score], title: str, path: Path) -> None:
    """One panel a score, with a bar for each layer and a line at 1."""
    layers = list(dict.fromkeys(layer for score in scores for layer in score.figures))
    figure = Figure(figsize=(3 + 3.2 * len(scores), 1.6 + 0.26 * len(layers)), layout="constrained")
    figure.suptitle(f"{title}\nLonger is better for aclpy", fontsize=10)
    panels = figure.subplots(1, len(scores), sharey=True, squeeze=False)[0]
    for panel, score in zip(panels, scores, strict=True):
        values = list(score.figures.values())
        target = score.worst_target or score.mean_target or 1
        colours = ["#2a78b5" if value >= target else "#d9822b" for value in values]
        bars = panel.barh([layers.index(layer) for layer in score.figures], values, color=colours)
        panel.bar_label(bars, fmt="%.2f", padding=2, fontsize=7)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_title(f"{score.work}\ngeometric mean {score.geometric_mean:.2f}", fontsize=9)
    panels[0].set_yticks(range(len(layers)), layers, fontsize=8)
    panels[0].set_ylim(len(layers) - 0.4, -0.6)
    figure.savefig(path, dpi=130)
