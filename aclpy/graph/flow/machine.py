"""Runs programs: it builds each segment when it first meets it at some sizes, and keeps the latest."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.errors import AllocationError, ArgumentError, attributed_to
from aclpy.graph.execution.backends import OnDevice, OnHost
from aclpy.graph.execution.outline import Instance
from aclpy.graph.execution.workspace import Extremes, Workspace
from aclpy.graph.feeds import Feed
from aclpy.graph.flow.program import Loop, Name, Program, Stack, is_true
from aclpy.graph.flow.segment import Held, Live, Segment, contents_of, key_of, trace
from aclpy.graph.flow.template import Templates
from aclpy.graph.ir import Graph, Value
from aclpy.graph.passes import optimize
from aclpy.runtime.cache import Cache
from aclpy.runtime.memory import heap

_SIZES_KEPT = 16
_COUNTER = TensorInfo((), DataType.S64)
_TRUE = Value.constant(np.ones((), np.uint8))


class Built(NamedTuple):
    """A segment that is ready to run. One that computes nothing has no runner."""

    segment: Segment
    runner: OnDevice | OnHost | None


class Workload(NamedTuple):
    """An optimized graph, and inputs to time it on."""

    graph: Graph
    feeds: Mapping[Name, Array]


@dataclass
class Run:
    """What all segments of one run share."""

    stays: bool
    """The outputs are to stay on the device."""
    runners: dict[OnDevice | OnHost, None]
    """Gets those that have run, in their order."""
    workloads: list[Workload] | None = None
    """Gets one for each of those."""
    is_one_graph: bool = False
    """Becomes true if one runner took the model's inputs to its outputs."""


class Machine:
    """What the programs of one file share: the device's memory, and the variables."""

    def __init__(self, workspace: Workspace | None, precision: str, variables: Mapping[Name, Value]) -> None:
        self._precision, self._initial = precision, variables
        self._templates: dict[Hashable, Templates] = defaultdict(Templates)
        self.traces = 0
        """How often a segment has gone through the passes."""
        self.lock = threading.RLock()
        """For a run that reads and writes the variables."""
        self.use(workspace)
        self.reset()

    def use(self, workspace: Workspace | None) -> None:
        """Forgets all that is built."""
        self.workspace = workspace
        self.caches: dict[Hashable, Cache[Built]] = defaultdict(partial(Cache, _SIZES_KEPT))
        self._traced: dict[Hashable, tuple[Segment, Graph]] = {}

    def reset(self) -> None:
        self.state: Live = {name: _variable(value) for name, value in self._initial.items()}

    def check(self, program: Program, inputs: Live) -> None:
        """Traces the first segment, to report its faults. The graph is kept until it is built."""
        live = inputs | self.state
        self._traced[program, _key(live)] = trace(program, 0, live, self._initial, delivers=True)

    def prepare(self, program: Program, inputs: Live) -> Built:
        """Builds the first segment. The others' sizes depend on data."""
        return self._built(program, 0, inputs | self.state, delivers=True)

    def run(self, program: Program, inputs: Live, run: Run) -> dict[Name, Feed]:
        """The outputs by name."""
        if self._initial:
            with self.lock:
                live = self._execute(program, inputs | self.state, run, delivers=True)
                self.state = {name: live[name] for name in self._initial}
        else:
            live = self._execute(program, inputs, run, delivers=True)
        return {name: _variable(live[name]).feed for name in program.outputs}

    def _execute(self, program: Program, live: Live, run: Run, delivers: bool = False) -> Live:
        place = 0
        while True:
            segment, runner = self._built(program, place, live, delivers)
            feeds = {name: tensor.feed for name, tensor in live.items() if isinstance(tensor, Held)}
            if runner:
                if run.workloads is not None and runner not in run.runners:
                    graph = self._graph(program, place, live, delivers)[1].graph
                    run.workloads.append(Workload(graph, {name: np.array(feeds[name]) for name in graph.inputs}))
                run.runners[runner] = None
                stays = run.stays or not (runner.works_in_place or (delivers and segment.is_last))
                feeds.update(runner.run(feeds, stays))
                run.is_one_graph = delivers and segment.is_last and not place and not self._initial
            live, place = segment.after(feeds), segment.end
            if segment.is_last:
                return live
            stop = None if segment.trims else program.instructions[place]
            if isinstance(stop, Loop):
                with attributed_to(stop.name):
                    live |= self._loop(stop, {**program.constants, **live}, run)
                place += 1
                live = {n: t for n, t in live.items() if program.last_uses.get(n, -1) >= place or n in self._initial}
            elif stop:
                for name in stop.reads:
                    if isinstance(tensor := live.get(name), Held):
                        live[name] = tensor._replace(feed=contents_of(tensor), is_read=True)

    def _loop(self, loop: Loop, live: Live, run: Run) -> Live:
        """The loop's outputs, and the variables."""
        body, count = loop.body, len(loop.carried)
        trips = np.unique(contents_of(live[loop.trips])).tolist() if loop.trips else [sys.maxsize]
        if len(trips) != 1:
            raise ArgumentError(f"its lengths are {trips}, but it needs one")
        goes_on = not loop.condition or is_true(contents_of(live[loop.condition]))
        condition = _TRUE.reshaped(live[loop.condition].info.shape) if loop.condition else _TRUE
        carried, state = [live[name] for name in loop.carried], {name: live[name] for name in self._initial}
        captured = {name: live[name] for name in loop.captured if name not in body.constants}
        # A constant that changes would give each iteration a graph of its own.
        changes = [a != b for a, b in zip(body.inputs[2:], body.outputs[1:], strict=False)]
        stacked: list[list[Array]] = [[] for _ in loop.stacks]
        for number in range(trips[0]):
            if not goes_on:
                break
            carried = [_variable(tensor) if change else tensor for tensor, change in zip(carried, changes, strict=True)]
            inputs = zip(body.inputs, [Held(_COUNTER, np.array(number, np.int64)), condition, *carried], strict=True)
            after = self._execute(body, captured | state | dict(inputs), run)
            results = [after[name] for name in body.outputs]
            goes_on = not loop.condition or is_true(contents_of(results[0]))
            carried, state = results[1 : 1 + count], {name: _variable(after[name]) for name in state}
            for arrays, tensor in zip(stacked, results[1 + count :], strict=True):
                arrays.append(contents_of(tensor))
                self._check_room(arrays)
        stacks = map(_stacked, loop.stacks, stacked)
        return state | dict(zip(loop.outputs, [*carried, *stacks], strict=False))

    def _check_room(self, stack: list[Array]) -> None:
        if stack[-1].shape != stack[0].shape:
            raise ArgumentError(
                f"its iterations give shapes {stack[0].shape} and {stack[-1].shape}, which do not stack"
            )
        device = self.workspace and self.workspace.engine.context.device
        if device and (nbytes := len(stack) * stack[0].nbytes) > device.max_allocation_bytes:
            raise AllocationError(
                f"after {len(stack)} iterations an output needs {nbytes} bytes, "
                f"but {device.name} allows {device.max_allocation_bytes} in one buffer"
            )

    def _built(self, program: Program, place: int, live: Live, delivers: bool) -> Built:
        def build() -> Built:
            traces = self.traces
            segment, instance, form, extremes = self._graph(program, place, live, delivers)
            if not instance.outputs:
                return Built(segment, None)
            if not self.workspace:
                return Built(segment, OnHost(instance.graph))
            with self.workspace.lock:
                runner = OnDevice(instance, self.workspace, (program, place, form), extremes)
            if self.traces > traces:
                del instance  # With it go the weights that the passes made.
                heap.trim()
            return Built(segment, runner)

        return self.caches[program, place].get(_key(live), build)

    def _graph(
        self, program: Program, place: int, live: Live, delivers: bool
    ) -> tuple[Segment, Instance, Hashable, Extremes]:
        def optimized(tensors: Live) -> tuple[Segment, Instance]:
            self.traces += 1
            traced = None if place or not self._traced else self._traced.pop((program, _key(live)), None)
            segment, graph = traced or trace(program, place, tensors, self._initial, delivers)
            for_cpu = bool(self.workspace and self.workspace.engine.target.family == "cpu")
            passes = partial(optimize, precision=self._precision, for_cpu=for_cpu)
            return _optimized(segment, graph, passes, delivers and segment.is_last)

        return self._templates[program, place].graph(live, optimized)


def _optimized(
    segment: Segment, graph: Graph, passes: Callable[[Graph], Graph], delivers: bool
) -> tuple[Segment, Instance]:
    """To the passes, the constants that follow from sizes are inputs."""
    derived = {value.storage: value for value in graph.values_read if value.storage.derived is not None}
    graph = passes(Graph(graph.inputs | derived, graph.nodes, graph.outputs))
    if not delivers:
        known = {name: value.storage for name, value in graph.outputs.items() if value.contents is not None}
        segment = segment._replace(views=tuple(v._replace(source=known.get(v.source, v.source)) for v in segment.views))
        graph.outputs = {name: value for name, value in graph.outputs.items() if name not in known}
    used = {value.storage for value in graph.values_read if not value.is_known}
    graph.inputs = {name: value for name, value in graph.inputs.items() if value.storage in used}
    return segment, Instance.of(graph)


def _key(live: Live) -> Hashable:
    return (*live, *map(key_of, live.values()))


def _variable(tensor: Held | Value) -> Held:
    return tensor if isinstance(tensor, Held) else Held(tensor.info, np.ascontiguousarray(tensor.contents))


def _stacked(stack: Stack, arrays: list[Array]) -> Held | Value:
    if not arrays:
        return stack.empty
    if not -arrays[0].ndim - 1 <= stack.axis <= arrays[0].ndim:
        raise ArgumentError(f"an output's axis is {stack.axis}, but it has rank {arrays[0].ndim + 1}")
    array = np.ascontiguousarray(np.stack(arrays[::-1] if stack.is_reversed else arrays, stack.axis))
    return Held(stack.empty.info.set_tensor_shape(array.shape), array)
