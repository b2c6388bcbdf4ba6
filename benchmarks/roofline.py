"""The device's limits, by the same clock that times the layers."""

from __future__ import annotations

import statistics

import pyopencl as cl

from aclpy.runtime import roofline
from aclpy.runtime.context import Context
from aclpy.runtime.devices import Device
from benchmarks import timing

_BURSTS = 3


class Roofline(roofline.Roofline):
    """Timed in bursts."""

    def __init__(self, queue: cl.CommandQueue, device: Device, with_events: bool) -> None:
        def clock(enqueue: roofline.Enqueue) -> float:
            def time_with_events(runs: int) -> list[float]:
                events = [enqueue() for _ in range(runs)]
                queue.finish()
                return [(event.profile.end - event.profile.start) * 1e-9 for event in events]

            def burst() -> list[float]:
                return timing.event_burst(time_with_events) if with_events else timing.burst(lambda: enqueue().wait())

            return min(statistics.median(burst()) for _ in range(_BURSTS))

        super().__init__(Context(device, queue), clock)
