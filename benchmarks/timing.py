"""Timing in short bursts, by the host's clock or by the device's."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from aclpy.runtime.context import CLEvent
from aclpy.runtime.tuning.roofline import span_of
from benchmarks import host

K = TypeVar("K")

_WARM_UP_SECONDS = 0.005
_BURST_SECONDS = 0.015
_MOST_EVENT_RUNS = 10


def in_turns(
    bursts: Mapping[K, Callable[[], list[float]]],
    rounds: int,
    is_hopeless: Callable[[K, Mapping[K, list[float]]], bool],
) -> dict[K, list[float]]:
    """The samples of each, from one burst a round. One that is hopeless after a round takes no more turns."""
    samples: dict[K, list[float]] = {key: [] for key in bursts}
    running = list(bursts)
    for _ in range(rounds):
        for key in running:
            samples[key] += bursts[key]()
        running = [key for key in running if not is_hopeless(key, samples)]
    return samples


def burst(call: Callable[[], object]) -> list[float]:
    """The seconds that each call of one burst takes, with no other library's threads still running."""
    host.wait_until_idle()
    with host.workers_kept_apart():
        _repeat(call, _WARM_UP_SECONDS)
    return _repeat(call, _BURST_SECONDS)


def event_burst(time_with_events: Callable[[int], list[float]]) -> list[float]:
    """The device's seconds for each run of one burst."""
    (warm_up,) = time_with_events(1)
    return time_with_events(max(1, min(_MOST_EVENT_RUNS, int(_BURST_SECONDS / max(warm_up, 1e-6)))))


def device_seconds(events: Sequence[CLEvent]) -> float:
    """From the start of the first to the end of the last. They are complete."""
    start, end = span_of(events)
    return (end - start) * 1e-9


def _repeat(call: Callable[[], object], seconds: float) -> list[float]:
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or not samples:
        call()
        samples.append(time.perf_counter() - start)
    return samples
