"""The host's side of a fair race: its memory allocator, its threads and where they run, and what it is."""

from __future__ import annotations

import contextlib
import ctypes
import os
import platform
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from aclpy.runtime.devices import Device

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Tells glibc to reuse freed blocks, so that a library that allocates its output pays no page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def wait_until_idle(limit: float = 0.5) -> None:
    """Waits for the last library's worker threads to stop spinning."""
    window = 0.011  # Over a scheduler tick, which is when other threads' CPU time is counted.
    deadline = time.perf_counter() + limit
    while time.perf_counter() < deadline:
        before = time.process_time()
        time.sleep(window)
        if time.process_time() - before < window / 10:
            return


@contextlib.contextmanager
def workers_kept_apart() -> Iterator[None]:
    """Keeps unpinned threads off the caller's CPU for a while.

    Linux may wake a worker on its caller's CPU and leave it there for longer than a burst lasts.
    That would handicap the peers against PoCL, whose workers are pinned.
    """
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    if len(allowed) < 2:
        yield
        return
    pinned = set()
    for thread in _threads():
        with contextlib.suppress(ProcessLookupError):
            if os.sched_getaffinity(thread) != allowed:
                pinned.add(thread)
    caller, own = threading.get_native_id(), {min(allowed)}
    _confine(_threads() - pinned - {caller}, allowed - own)
    _confine({caller}, own)
    try:
        yield
    finally:
        _confine(_threads() - pinned, allowed)


def threads_beside(device: Device) -> int:
    """Peers get as many threads as a CPU device has, and beside a GPU the whole CPU."""
    return device.target.compute_units if device.kind == "cpu" else os.cpu_count() or 1


def describe() -> dict[str, object]:
    """The processor, system and Python."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "processor": model[1] if model else platform.processor(),
        "cpus": os.cpu_count(),
        "system": platform.platform(),
        "python": platform.python_version(),
    }


def _threads() -> set[int]:
    return {int(name) for name in os.listdir("/proc/self/task")}


def _confine(threads: set[int], cpus: set[int]) -> None:
    for thread in threads:
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, cpus)
