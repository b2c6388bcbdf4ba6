"""The two ways to run a graph: wholly in NumPy, or on a device."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from aclpy.core.info import Array, TensorInfo
from aclpy.errors import ArgumentError
from aclpy.graph.execution.outline import Instance, Work
from aclpy.graph.execution.schedule import Layer, Schedule
from aclpy.graph.execution.workspace import Extremes, Workspace
from aclpy.graph.feeds import Feed
from aclpy.graph.ir import Graph, Storage
from aclpy.runtime.context import CLEvent
from aclpy.runtime.memory.buffer import Memory, alignment_for, host_array, submit
from aclpy.runtime.memory.mapped import MappedMemory
from aclpy.runtime.tensor import CLTensor

_LINE_BYTES = 64
_MOST_COPIED_BYTES = 128 << 10
"""Up to here, copying an array takes less time than making a buffer over it."""


class OnHost:
    """A graph whose layers all run by their references."""

    activation_bytes, works_in_place = 0, True

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.layers = tuple(Layer.of(node.name, Work.of(node), None) for node in graph.nodes)

    def run(self, feeds: Mapping[Any, Feed], stays: bool = False) -> Mapping[Hashable, Feed]:
        return self._graph.evaluate({name: np.asarray(feeds[name]) for name in self._graph.inputs})


class OnDevice:
    """A graph on a device. Threads take turns with it."""

    def __init__(
        self, graph: Instance, workspace: Workspace, site: Hashable = None, extremes: Extremes = tuple
    ) -> None:
        """The graphs of one `site` differ only in their sizes."""
        self._context, self._lock = workspace.engine.context, workspace.lock
        self._alignment = alignment_for(workspace.engine.target.family)
        self._schedule = Schedule(graph, workspace, site, extremes)
        self.works_in_place = self._context.device.kind == "cpu"
        self._inputs, self._outputs = dict(graph.inputs), dict(graph.outputs)
        self._staging: dict[Storage, Memory] = {}
        self._shares_arrays = self.works_in_place and self._context.device.quirks.workers_are_threads
        """Kernels read and write an array itself, with no word to the driver."""
        self.activation_bytes = self._schedule.activation_bytes

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._schedule.layers

    def run(
        self, feeds: Mapping[Any, Feed], stays: bool = False, timeline: list[list[CLEvent]] | None = None
    ) -> Mapping[Hashable, Feed]:
        """Arrays, or with `stays` tensors that are not waited for. `timeline` gets each layer's events."""
        # A CPU works on the caller's arrays where they are, unless the work is to outlast this call.
        in_place = self.works_in_place and not stays
        if in_place and timeline is None and (own := self._own_arrays) and CLTensor not in map(type, feeds.values()):
            return self._run_small(feeds, *own)
        with self._lock:
            edges = {
                v.storage: self._source(name, feeds[name], v.storage, in_place) for name, v in self._inputs.items()
            }
            results: dict[Hashable, Feed] = {}
            pending: dict[Storage, Array] = {}
            for name, value in self._outputs.items():
                if value.storage in edges or value.contents is not None:
                    continue
                if stays:
                    edges[value.storage] = Memory.allocate(self._context, value.info.total_size)
                    results[name] = CLTensor._around(edges[value.storage], value.info)
                else:
                    results[name] = pending[value.storage] = array = _aligned(value.info)
                    edges[value.storage] = self._memory_for(array, value.storage, in_place, writing=True)
            try:
                events = self._schedule.enqueue(edges)
                launches = [event for layer in events for event in layer]
                if stays:
                    sources = {value.storage for value in self._inputs.values()}
                    written = [memory for storage, memory in edges.items() if storage not in sources]
                    submit(self._context, "a model's layer", launches, map(edges.get, sources), written)
                else:
                    unread = {} if self._shares_arrays else pending
                    reads = [e for storage, array in unread.items() for e in edges[storage].start_reading(array)]
                    self._context.finish(launches + reads)
            except BaseException:
                self._context.drain()  # Kernels may still be using the arrays.
                raise
            if timeline is not None:
                timeline[:] = events
            return {
                name: results[name] if name in results else self._copy(name, edges, stays) for name in self._outputs
            }

    @functools.cached_property
    def _own_arrays(self) -> tuple[dict[Storage, Array], dict[Storage, Memory]] | None:
        """If the inputs and outputs are small, an array for each, and a memory over it that stays bound."""
        values = [*self._inputs.values(), *self._outputs.values()]
        is_plain = len({value.storage for value in values if value.contents is None}) == len(values)
        if not (self._shares_arrays and is_plain and sum(v.info.total_size for v in values) <= _MOST_COPIED_BYTES):
            return None
        arrays = {value.storage: _aligned(value.info) for value in values}
        edges = {storage: Memory.over(self._context, array, writing=True) for storage, array in arrays.items()}
        for memory in edges.values():
            memory.is_shared = True  # Its contents change without a word.
        return arrays, edges

    def _run_small(
        self, feeds: Mapping[Hashable, Any], arrays: Mapping[Storage, Array], edges: Mapping[Storage, Memory]
    ) -> Mapping[Hashable, Feed]:
        with self._lock:
            for name, value in self._inputs.items():
                arrays[value.storage][...] = feeds[name].reshape(value.info.shape)
            try:
                self._context.finish([event for layer in self._schedule.enqueue(edges) for event in layer])
            except BaseException:
                self._context.drain()
                raise
            return {name: arrays[value.storage].copy() for name, value in self._outputs.items()}

    def _source(self, name: Hashable, feed: Feed, storage: Storage, in_place: bool) -> Memory:
        if isinstance(feed, CLTensor):
            memory = feed._usable(f"input {name!r}")
            if memory.context is not self._context:
                raise ArgumentError(
                    f"input {name!r} and the model are on different OpenCL contexts, but must share one"
                )
            return memory if memory.is_aligned(self._alignment) else memory.dense_copy()
        in_place = in_place and feed.ctypes.data % self._alignment == 0
        memory = self._memory_for(feed, storage, in_place, writing=False)
        if not in_place:
            memory.write(feed)
        return memory

    def _memory_for(self, array: Array, storage: Storage, in_place: bool, writing: bool) -> Memory:
        if in_place:
            return Memory.over(self._context, array, writing)
        if storage not in self._staging:
            kind = MappedMemory if self._context.device.shares_host_memory and array.size else Memory
            self._staging[storage] = kind.allocate(self._context, array.nbytes)
            self._staging[storage].is_shared = True  # Kernels write it without a word.
        return self._staging[storage]

    def _copy(self, name: Hashable, edges: Mapping[Storage, Memory], stays: bool) -> Feed:
        """An output that is a constant, an input or an earlier output."""
        value = self._outputs[name]
        array = edges[value.storage].read(value.info) if value.contents is None else value.contents.copy()
        return CLTensor._around(Memory.holding(self._context, array), value.info) if stays else array


def _aligned(info: TensorInfo) -> Array:
    """An array that starts on a cache line, so that kernels' stores do not straddle two."""
    space = host_array((info.total_size + _LINE_BYTES,), np.uint8)
    start = -space.ctypes.data % _LINE_BYTES
    return space[start : start + info.total_size].view(info.data_type.dtype).reshape(info.shape)
