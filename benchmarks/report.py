"""Results as plain text, in columns of fixed width so that rows can be printed as they come."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks import ACLPY
from benchmarks.results import Result, Score, rival

_ROW = "{:<38} {:<4} {:<6} {:>9} {:>6} {:>8}  {:<18} {:>9}  {}"
_SCORE = "{:<38} {:>6} {:>8} {:>8} {:>8} {:>8}  {}"

HEADER = _ROW.format("layer", "type", "layout", "aclpy ms", "ratio", "roofline", "against", "its ms", "plan")


def rows(results: Sequence[Result]) -> Iterator[str]:
    """A line for each of aclpy's results. The ratio is the other's time over aclpy's."""
    for ours in (each for each in results if each.library == ACLPY):
        work = (f"{ours.layer} {ours.mode}", ours.dtype, ours.layout)
        if ours.seconds is None:
            yield f"{_ROW.format(*work, 'FAILED', *[''] * 5).rstrip()}  {ours.plan} {ours.fault}"
            continue
        other = rival(results, ours)
        if other is None:
            ratio = name = its_time = "-"
        else:
            ratio, its_time = f"{other.seconds / ours.seconds:.2f}", f"{other.seconds * 1e3:.3f}"
            name = "aclpy f32" if other.library == ACLPY else other.contender
        share = f"{ours.roofline_share:.0%}"
        yield _ROW.format(*work, f"{ours.seconds * 1e3:.3f}", ratio, share, name, its_time, ours.plan)


def summary(title: str, scores: Sequence[Score]) -> Iterator[str]:
    """The geometric mean and the worst layer of each score, beside their targets."""
    yield _SCORE.format(title, "layers", "geomean", "target", "worst", "target", "worst layer")
    for score in scores:
        mean, worst = score.geometric_mean, score.figures[score.worst_layer]
        figures = (mean, score.mean_target, worst, score.worst_target)
        cells = ("-" if figure is None else f"{figure:.2f}" for figure in figures)
        yield _SCORE.format(score.work, len(score.figures), *cells, score.worst_layer)


def dropouts(results: Sequence[Result]) -> Iterator[str]:
    """How often each peer failed or was wrong. The JSON has the reasons, and what each one lacks."""
    faults = Counter(
        (each.contender, each.dtype, each.fault.partition(":")[0])
        for each in results
        if each.fault and each.library != ACLPY and not each.fault.startswith("unsupported")
    )
    for (contender, dtype, fault), count in sorted(faults.items()):
        yield f"Not timed: {contender} in {dtype}, {fault} ({count}x)"
