"""The device's limits, by the same clock that times the layers."""

from __future__ import annotations

import statistics
from functools import partial

from aclpy.runtime.context import Context
from aclpy.runtime.tuning.roofline import Enqueue, Roofline
from benchmarks import timing

_BURSTS = 3


def roofline_in_bursts(context: Context, with_events: bool) -> Roofline:
    """Each limit is that of the best of a few bursts."""

    def time_with_events(enqueue: Enqueue, runs: int) -> list[float]:
        events = [enqueue() for _ in range(runs)]
        context.finish()
        return [timing.device_seconds([event]) for event in events]

    def burst(enqueue: Enqueue) -> list[float]:
        if with_events:
            return timing.event_burst(partial(time_with_events, enqueue))
        return timing.burst(lambda: enqueue().wait())

    return Roofline(context, lambda enqueue: min(statistics.median(burst(enqueue)) for _ in range(_BURSTS)))
