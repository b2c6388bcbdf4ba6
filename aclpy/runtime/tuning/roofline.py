"""The least time that work could take on a device, from its measured multiply-add and copy rates."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyopencl as cl

from aclpy.core.plan import Defines, Input, Launch, Output, Plan, Target
from aclpy.errors import DeviceError
from aclpy.runtime.context import Context
from aclpy.runtime.executable import Executable
from aclpy.runtime.memory.buffer import Memory

_CHAINS, _STEPS = 12, 4096  # Twelve sums hide the latency and still fit in sixteen registers.
_VECTOR_BYTES = 16
_LEAST_FOOTPRINT, _MOST_FOOTPRINT = 1 << 20, 1 << 28
"""A smaller copy times the launch, and a larger one only the same memory for longer."""
_RUNS = 12

Enqueue = Callable[[], cl.Event]


def span_of(events: Sequence[cl.Event]) -> tuple[int, int]:
    """When the first began and the last ended, in nanoseconds. They come from a `Context.timed`, and are complete."""
    try:
        return events[0].profile.start, events[-1].profile.end
    except cl.Error as error:
        raise DeviceError(f"the driver gives no times for its launches: {error}") from error


def launches(target: Target, copy_groups: int = 1) -> tuple[Launch, Launch]:
    """One that only multiplies and adds, and one that only copies."""
    is_cpu = target.family == "cpu"
    lanes, run, group = (target.vector_width, 1024, 1) if is_cpu else (1, 1, min(256, target.max_group_size))
    defines: Defines = {"LANES": lanes, "CHAINS": _CHAINS, "STEPS": _STEPS, "RUN": run}
    items = target.compute_units * group * (256 if is_cpu else 32)
    return (
        Launch("runtime/multiply_add", defines, {"out": Output(0), "factor": 0.5, "term": 1.0}, items, group),
        Launch("runtime/copy", defines, {"from": Input(0), "to": Output(0)}, copy_groups * group, group),
    )


class Roofline:
    """Measures each limit once."""

    def __init__(self, context: Context, clock: Callable[[Enqueue], float] | None = None) -> None:
        """`clock` gives the seconds that a command takes. The default reads events, so it needs a `Context.timed`."""
        self._context, self._clock = context, clock or _best_seconds
        arithmetic, copy = launches(context.device.target)
        self._group_bytes = _VECTOR_BYTES * int(copy.defines["RUN"]) * copy.group
        sums = arithmetic.items * int(arithmetic.defines["LANES"])
        with self._measuring():
            self.multiply_add_rate = sums * _CHAINS * _STEPS / self._seconds(arithmetic, None, self._filled(4 * sums))
            """In F32, a second."""
        self.copy_rates: dict[int, float] = {}
        """By footprint, as far as measured."""

    def copy_rate(self, footprint: int) -> float:
        """Bytes read plus written a second, by the better of a kernel and the driver's own copy.

        It depends on the footprint, as a small layer lives in cache.
        """
        groups = max(1, round(footprint / 2 / self._group_bytes))
        size = groups * self._group_bytes
        if 2 * size not in self.copy_rates:
            with self._measuring():
                source, target = self._filled(size), self._filled(size)
                self.copy_rates[2 * size] = (2 * size) / min(
                    self._seconds(launches(self._context.device.target, groups)[1], source, target),
                    self._clock(lambda: cl.enqueue_copy(self._context.queue, target.handle, source.handle)),
                )
        return self.copy_rates[2 * size]

    def least_seconds(self, multiply_adds: int, nbytes: int) -> float:
        """The longer of the two times. Footprints are rounded to powers of two, so that few are measured."""
        footprint = min(max(nbytes, _LEAST_FOOTPRINT), _MOST_FOOTPRINT, self._context.device.max_allocation_bytes)
        return max(multiply_adds / self.multiply_add_rate, nbytes / self.copy_rate(1 << footprint.bit_length() - 1))

    def _seconds(self, launch: Launch, source: Memory | None, target: Memory) -> float:
        executable = Executable(self._context, Plan(launch.kernel, [launch]), [])
        return self._clock(lambda: executable.run([source], [target])[0])

    def _filled(self, nbytes: int) -> Memory:
        """Pages that were never written would all be one shared page of zeros."""
        memory = Memory.allocate(self._context, nbytes)
        cl.enqueue_fill_buffer(self._context.queue, memory.handle, np.array([0x9E3779B9], np.uint32), 0, nbytes).wait()
        return memory

    @contextlib.contextmanager
    def _measuring(self) -> Iterator[None]:
        try:
            yield
        except cl.Error as error:
            raise DeviceError(f"the limits of {self._context.device.name} cannot be measured: {error}") from error


_rooflines: weakref.WeakKeyDictionary[Context, Roofline] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def roofline_of(context: Context) -> Roofline:
    """The one that all work on `context` shares."""
    with _lock:
        if context not in _rooflines:
            _rooflines[context] = Roofline(context.timed())
        return _rooflines[context]


def _best_seconds(enqueue: Enqueue) -> float:
    events = [enqueue() for _ in range(_RUNS)]
    cl.wait_for_events(events)
    spans = (span_of([event]) for event in events)
    return min((end - start for start, end in spans if end > start), default=1) * 1e-9
