"""The order of the layers, and each one's problems with their answers."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from aclpy.runtime.devices import Device
from benchmarks.layers import Layer
from benchmarks.problems import DTYPES, Answer, Problem, make_problem, solve


def kinds_in_turn(layers: Sequence[Layer]) -> list[Layer]:
    """An order in which a run that is cut short has still seen every kind."""
    return sorted(layers, key=lambda layer: [each for each in layers if each.kind == layer.kind].index(layer))


def solved_problems(layers: list[Layer], options: Namespace, device: Device) -> Iterator[list[tuple[Problem, Answer]]]:
    """Each layer in every type and mode, with the answers. Its threads have ended before a layer is yielded."""

    def solved(layer: Layer, dtype: str, mode: str) -> tuple[Problem, Answer]:
        make = partial(_filling, options=options, device=device) if options.gpu_mode else make_problem
        problem = make(layer, dtype, mode)
        return problem, solve(problem)

    # Beside a GPU the references would take longer than the races, so they are made side by side.
    at_once = (os.cpu_count() or 1) if options.gpu_mode else 1
    for first in range(0, len(layers), at_once):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                [pool.submit(solved, layer, dtype, mode) for dtype in options.types for mode in layer.modes]
                for layer in layers[first : first + at_once]
            ]
        yield from ([job.result() for job in forms] for forms in jobs)


def _filling(layer: Layer, dtype: str, mode: str, options: Namespace, device: Device) -> Problem:
    """A batch that fills a GPU, made of copies of a few distinct items so that the reference stays cheap."""
    megabytes = options.traffic or (256 if device.kind == "gpu" else 8)
    # All of a layer's contenders hold their tensors at once.
    traffic = min(megabytes << 20, device.max_allocation_bytes, device.memory_bytes // 32)
    items = max(1, traffic // replace(layer, batch=1).traffic(DTYPES[dtype].itemsize))
    distinct = min(items, max(2, layer.batch))
    return make_problem(replace(layer, batch=distinct), dtype, mode, copies=items // distinct)
