"""Measurements that need a fresh process. It imports nothing but NumPy and the runtime that it measures."""

from __future__ import annotations

import gc
import importlib
import itertools
import json
import math
import re
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import ACLPY
from benchmarks.models.runtimes import RUNTIMES, Run

_SETTLING_RUNS = 10


class Probe:
    """One model in one runtime. Sizes are the (height, width) of an NCHW input."""

    def __init__(self, runtime: str, path: str, image: str, threads: int) -> None:
        self._runtime, self._path, self._image, self._threads = runtime, path, np.load(image), threads

    def import_only(self) -> None:
        """Leaves the bytecode of what aclpy needs for the model, and builds no kernel."""
        importlib.import_module("aclpy").load(self._path)

    def first_result(self) -> float:
        """The time of day at which it is there."""
        self._load()(self._image)
        return time.time()

    def new_sizes(self, sizes: Sequence[Sequence[int]]) -> list[float]:
        """The seconds that the first run at each size takes more than later ones."""
        run, extras = self._load(), []
        run(self._image)
        for image in map(self._resized, sizes):
            first, *later = (_seconds(run, image) for _ in range(4))
            extras.append(first - statistics.median(later))
        return extras

    def footprint(self) -> list[int]:
        """The resident bytes when idle, with the library and any driver loaded; after some runs; and at the peak."""
        library = importlib.import_module(RUNTIMES[self._runtime].module)
        if self._runtime == ACLPY:
            importlib.import_module("aclpy.importers")  # The package imports its parts at their first use.
            library.CLScheduler.get().default_init()
        idle, run = _resident(), self._load()
        for _ in range(_SETTLING_RUNS):
            run(self._image)
        return [idle, _resident(), _resident("VmHWM")]

    def growth(self, runs: int, sizes: Sequence[Sequence[int]] = ()) -> list[int]:
        """The resident bytes after each tenth of the runs, which take turns with the sizes."""
        run, marks = self._load(), []
        images = map(self._resized, itertools.cycle(sizes)) if sizes else itertools.repeat(self._image)
        for begin, end in itertools.pairwise(math.ceil(runs * tenths / 10) for tenths in range(11)):
            for image in itertools.islice(images, end - begin):
                run(image)
            marks.append(_resident())
        return marks

    def _load(self) -> Run:
        return RUNTIMES[self._runtime].load(self._path, self._image.shape, self._threads)

    def _resized(self, size: Sequence[int]) -> Any:
        return np.resize(self._image, (*self._image.shape[:2], *size))


def _seconds(run: Run, image: Any) -> float:
    start = time.perf_counter()
    run(image)
    return time.perf_counter() - start


def _resident(field: str = "VmRSS") -> int:
    gc.collect()
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kilobytes) << 10


if __name__ == "__main__":
    setup, method, arguments = json.loads(sys.argv[1])
    print(json.dumps(getattr(Probe(*setup), method)(*arguments)))
