"""Where a model's time goes."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aclpy.core.info import Array, TensorInfo
from aclpy.core.samples import random_tensor
from aclpy.errors import ArgumentError, FileError
from aclpy.graph.definition import Port
from aclpy.graph.execution.backends import OnDevice
from aclpy.graph.execution.outline import Instance
from aclpy.graph.execution.workspace import Workspace
from aclpy.graph.flow.machine import Workload
from aclpy.graph.text import printable, shape_text, shortened, table
from aclpy.runtime.context import CLEvent
from aclpy.runtime.engine import Engine
from aclpy.runtime.tuning.roofline import roofline_of, span_of

_NAME_WIDTH = 36


class LayerProfile(NamedTuple):
    """One layer's work and its median time, by the device's clock. A layer on the back end "reference" has no time."""

    name: str
    kind: str
    plan: str | None
    shape: tuple[int, ...]
    """Its first output's."""
    multiply_adds: int
    nbytes: int
    """What it must read and write."""
    start: float
    """In seconds after the first layer's."""
    seconds: float
    roofline_seconds: float
    """The longer of its multiply-adds at the device's F32 peak and its bytes at the rate of a copy."""

    @property
    def roofline_share(self) -> float:
        """1 for a layer that runs at the device's limit."""
        return self.roofline_seconds / self.seconds if self.seconds else 0.0


@dataclass(frozen=True)
class Profile:
    """What `Model.profile` gives. It prints as a table."""

    device: str
    multiply_add_rate: float
    """The device's peak in F32, a second."""
    seconds: float
    """The median wall time of a run, from arrays to arrays."""
    layers: tuple[LayerProfile, ...]

    def __str__(self) -> str:
        busy = sum(layer.seconds for layer in self.layers)
        least = sum(layer.roofline_seconds for layer in self.layers if layer.seconds)
        rows = [
            (
                shortened(printable(layer.name), _NAME_WIDTH),
                layer.kind,
                shape_text(layer.shape),
                layer.plan or "reference",
                f"{layer.seconds * 1e3:.3f}",
                f"{layer.seconds / (busy or 1):.1%}",
                f"{layer.roofline_share:.0%}",
            )
            for layer in self.layers
        ]
        total = f"all {len(rows)} layers", "", "", "", f"{busy * 1e3:.3f}", "", f"{least / (busy or 1):.0%}"
        return (
            f"{table(('layer', 'operator', 'output', 'plan', '>ms', '>time', '>roofline'), [*rows, total])}\n\n"
            f"A run takes {self.seconds * 1e3:.3f} ms on {self.device} "
            f"(F32 peak: {2 * self.multiply_add_rate / 1e9:.0f} GFLOPS)."
        )

    def as_dict(self) -> dict[str, Any]:
        """All figures, ready for `json.dumps`."""
        layers = [{**layer._asdict(), "roofline_share": layer.roofline_share} for layer in self.layers]
        return {**vars(self), "layers": layers}

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the layers to `path` in Chrome's trace format, which Perfetto and chrome://tracing open."""
        if not isinstance(path, str | os.PathLike):
            raise ArgumentError(f"Profile.save_trace: path is {path!r}, but must be a string or a path")
        events = [
            {
                "name": printable(layer.name),
                "cat": layer.kind,
                "ph": "X",
                "pid": 0,
                "tid": 0,
                "ts": layer.start * 1e6,
                "dur": layer.seconds * 1e6,
                "args": {"plan": layer.plan, "output": shape_text(layer.shape), "roofline": layer.roofline_share},
            }
            for layer in self.layers
        ]
        try:
            Path(path).write_text(json.dumps({"traceEvents": events, "otherData": {"device": self.device}}), "utf-8")
        except (OSError, ValueError) as error:
            raise FileError(f"{path} cannot be written: {error}") from None


def profile_of(workloads: Sequence[Workload], workspace: Workspace, run: Callable[[], object], runs: int) -> Profile:
    """`run` gives the wall time. The layers' come from twins whose queue keeps times, which costs a little."""
    engine, seconds = workspace.engine, median_seconds(run, runs)
    timed = Engine(engine.context.timed(), engine.plans, engine.tuner, engine.target.fast_math)
    roofline, layers, end = roofline_of(engine.context), [], 0.0
    for graph, feeds in workloads:
        twin = OnDevice(Instance.of(graph), Workspace(timed, workspace.falls_back, may_merge=False))
        twin.run(feeds)
        medians = np.median([_gaps_and_durations(twin, feeds) for _ in range(runs)], axis=0)
        for layer, (gap, duration) in zip(twin.layers, medians.tolist(), strict=True):
            work = layer.operator.multiply_adds(layer.inputs), layer.operator.traffic(layer.inputs)
            title = layer.name, layer.kind, layer.plan, layer.outputs[0].shape
            layers.append(LayerProfile(*title, *work, end + gap, duration, roofline.least_seconds(*work)))
            end = end + gap + duration
    return Profile(engine.context.device.name, roofline.multiply_add_rate, seconds, tuple(layers))


def median_seconds(call: Callable[[], object], runs: int) -> float:
    """By the host's clock."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def random_feeds(ports: Sequence[Port], shapes: Mapping[str, Sequence[int]]) -> dict[str, Array]:
    """Inputs to time a model on."""
    rng = np.random.default_rng(0)
    feeds = {port.name: random_tensor(TensorInfo(shapes[port.name], port.data_type), rng).array for port in ports}
    return feeds | {port.name: feeds[port.name] & 1 for port in ports if port.dtype == bool}


def _gaps_and_durations(twin: OnDevice, feeds: Mapping[Hashable, Array]) -> list[tuple[float, float]]:
    """For each layer of one run, the seconds since the one before it ended, and its own."""
    timeline: list[list[CLEvent]] = []
    twin.run(feeds, timeline=timeline)
    times, previous = [], None
    for events in timeline:
        if not events:
            times.append((0.0, 0.0))
            continue
        start, end = span_of(events)
        times.append((0.0 if previous is None else max(start - previous, 0) * 1e-9, (end - start) * 1e-9))
        previous = end
    return times
