"""A graph, built for a device: its launches are prepared once, and a run only enqueues them."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import NamedTuple

from aclpy.errors import AclWarning, PlanError, attributed_to
from aclpy.graph import lifetimes
from aclpy.graph.core import Graph, Node, Storage
from aclpy.graph.progress import with_progress
from aclpy.info import TensorInfo
from aclpy.plan import Infos, Operator
from aclpy.runtime.context import CLEvent
from aclpy.runtime.engine import Engine
from aclpy.runtime.executable import Executable
from aclpy.runtime.memory import Memory
from aclpy.runtime.pools import Arena, Constants


class Layer(NamedTuple):
    """What runs, and where."""

    name: str
    operator: Operator
    backend: str
    plan: str | None
    """The plan's name, on the back end "opencl"."""
    inputs: Infos
    outputs: tuple[TensorInfo, ...]

    @classmethod
    def of(cls, node: Node, plan: str | None) -> Layer:
        outputs = tuple(value.info for value in node.outputs)
        return cls(node.name, node.operator, "opencl" if plan else "reference", plan, node.infos, outputs)

    @property
    def kind(self) -> str:
        """The operator's name."""
        return type(self.operator).__name__


class _DeviceStep:
    """It keeps no constant on the host."""

    def __init__(self, node: Node, executable: Executable, constants: Constants) -> None:
        self.executable = executable
        known = {i: array for i, value in enumerate(node.inputs) if value and (array := value.contents) is not None}
        executable.fix(known, constants.holding)
        self._inputs = [value.storage if value and i not in known else None for i, value in enumerate(node.inputs)]
        self._outputs = [value.storage for value in node.outputs]
        self.storages = {*filter(None, self._inputs), *self._outputs}
        self.packs = not executable.packed_inputs <= known.keys()

    def bind(self, memories: Mapping[Storage, Memory]) -> None:
        self.executable.bind([s and memories[s] for s in self._inputs], [memories[s] for s in self._outputs])


class Schedule:
    """Runs a graph on memories. One thread at a time may use it."""

    def __init__(self, graph: Graph, engine: Engine, falls_back: bool, arena: Arena, constants: Constants) -> None:
        """With `falls_back`, a layer that the device cannot build goes to the reference."""
        self._arena = arena
        self._lifetimes = lifetimes.lifetimes_of(graph)
        self._offsets, self.activation_bytes = lifetimes.place(self._lifetimes, arena.alignment, arena.bank_bytes)
        self._steps = [
            _step_for(node, engine, falls_back, constants) for node in with_progress(graph.nodes, "Building kernels")
        ]
        self.layers = tuple(
            Layer.of(node, step.executable.plan.name if isinstance(step, _DeviceStep) else None)
            for node, step in zip(graph.nodes, self._steps, strict=True)
        )
        edges = {value.storage for value in (*graph.inputs.values(), *graph.outputs.values())}
        # What meets the caller's memory, or packs what may have changed, is bound again on each run.
        self._is_settled = [isinstance(s, _DeviceStep) and not s.packs and not s.storages & edges for s in self._steps]

    def enqueue(self, edges: Mapping[Storage, Memory]) -> list[list[CLEvent]]:
        """Gives each layer's events. `edges` has memory for the inputs, and for the outputs that layers write."""
        memories = {**self._arena.parts_of(self, self.activation_bytes, self._settle), **edges}
        events: list[list[CLEvent]] = []
        for step, is_settled in zip(self._steps, self._is_settled, strict=True):
            if isinstance(step, Node):
                _run_on_host(step, memories)
                events.append([])
                continue
            if not is_settled:
                step.bind(memories)
            events.append(step.executable.enqueue())
        return events

    def _settle(self) -> dict[Storage, Memory]:
        parts = {life.storage: self._arena.part(self._offsets[life.storage], life.nbytes) for life in self._lifetimes}
        for step, is_settled in zip(self._steps, self._is_settled, strict=True):
            if is_settled and isinstance(step, _DeviceStep):
                step.bind(parts)
        return parts


def _step_for(node: Node, engine: Engine, falls_back: bool, constants: Constants) -> _DeviceStep | Node:
    try:
        with attributed_to(f"layer {node.name!r}"):
            return _DeviceStep(node, engine.build(node.operator, node.infos), constants)
    except PlanError as error:
        if not falls_back:
            raise
        warnings.warn(f"{error}\nIt runs on the back end 'reference' instead.", AclWarning, stacklevel=2)
        return node


def _run_on_host(node: Node, memories: Mapping[Storage, Memory]) -> None:
    arrays = (v and (memories[v.storage].read(v.info) if v.contents is None else v.contents) for v in node.inputs)
    for value, array in zip(node.outputs, node.evaluate(arrays), strict=True):
        memories[value.storage].write(array)
