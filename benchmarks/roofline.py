"""The least time that a layer could take on the device, from its measured multiply-add and copy rates."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyopencl as cl

from aclpy.runtime.devices import Device
from benchmarks import timing

_CHAINS, _STEPS = 12, 4096  # Twelve sums hide the latency and still fit in sixteen registers.
_VECTOR_BYTES = 16


class Roofline:
    """Measures a device's limits with the same clock that times the layers."""

    def __init__(self, queue: cl.CommandQueue, device: Device, with_events: bool) -> None:
        self._queue, self._with_events = queue, with_events
        target, is_cpu = device.target, device.kind == "cpu"
        lanes = target.vector_width if is_cpu else 1
        self._group = 1 if is_cpu else min(256, target.max_group_size)
        self._run = 1024 if is_cpu else 1
        defines = {"REAL": "float" if lanes == 1 else f"float{lanes}", "CHAINS": _CHAINS, "STEPS": _STEPS}
        options = [f"-D{name}={value}" for name, value in (defines | {"RUN": self._run}).items()]
        program = cl.Program(queue.context, Path(__file__).with_suffix(".cl").read_text()).build(options)
        self._copy, multiply_add = cl.Kernel(program, "copy"), cl.Kernel(program, "multiply_add")

        items = target.compute_units * self._group * (256 if is_cpu else 32)
        sums = self._buffer(items * lanes * 4)
        arguments = (queue, (items,), (self._group,), sums, np.float32(0.5), np.float32(1))
        seconds = self._seconds(lambda: multiply_add(*arguments), bursts=3)
        self.multiply_add_rate = items * lanes * _CHAINS * _STEPS / seconds
        """In F32, a second."""
        self.copy_rates: dict[int, float] = {}
        """By footprint, as far as measured."""

    def copy_rate(self, footprint: int) -> float:
        """Bytes read plus written a second, by the better of a kernel and the driver's own copy.

        It depends on the footprint, as a small layer lives in cache.
        """
        group_bytes = _VECTOR_BYTES * self._run * self._group
        groups = max(1, round(footprint / 2 / group_bytes))
        size = groups * group_bytes
        if 2 * size not in self.copy_rates:
            queue, source, target = self._queue, self._buffer(size), self._buffer(size)
            self.copy_rates[2 * size] = (2 * size) / min(
                self._seconds(lambda: self._copy(queue, (groups * self._group,), (self._group,), source, target)),
                self._seconds(lambda: cl.enqueue_copy(queue, target, source)),
            )
        return self.copy_rates[2 * size]

    def _buffer(self, size: int) -> cl.Buffer:
        buffer = cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, size)
        # Pages that were never written would all be one shared page of zeros.
        cl.enqueue_fill_buffer(self._queue, buffer, np.uint32(0x9E3779B9), 0, size).wait()
        return buffer

    def _seconds(self, enqueue: Callable[[], cl.Event], bursts: int = 2) -> float:
        def time_with_events(runs: int) -> list[float]:
            events = [enqueue() for _ in range(runs)]
            self._queue.finish()
            return [(event.profile.end - event.profile.start) * 1e-9 for event in events]

        def burst() -> list[float]:
            if self._with_events:
                return timing.event_burst(time_with_events)
            return timing.burst(lambda: enqueue().wait())

        return min(statistics.median(burst()) for _ in range(bursts))
