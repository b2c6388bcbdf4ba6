"""The three ways in which a schedule runs a layer: by its own launches, in a megakernel, or on the host."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from aclpy.core.plan import Argument, Input, Output, Packed
from aclpy.graph.execution.choices import Choice, constant_inputs
from aclpy.graph.ir import Node, Storage
from aclpy.runtime.context import CLEvent
from aclpy.runtime.executable import Batch, Executable
from aclpy.runtime.megakernel.launch import pointers_of
from aclpy.runtime.megakernel.table import Place, Stage
from aclpy.runtime.memory.buffer import Memory
from aclpy.runtime.memory.pools import Region

Regions = Mapping[Any, Region]
"""Where the tensors between layers lie, and those between a layer's launches."""
Enqueue = Callable[[Mapping[Storage, Memory]], list[CLEvent]]
"""It takes the memories of the graph's inputs and outputs."""


class Launched:
    """A layer with launches of its own. It keeps no constant on the host, unless it must pack it in each run."""

    def __init__(self, node: Node, choice: Choice, executable: Executable, fixed: Mapping[Argument, Memory]) -> None:
        self.choice = choice
        self._inputs = [value.storage if value and value.storage.contents is None else None for value in node.inputs]
        self._outputs = [value.storage for value in node.outputs]
        self.executable, executable.borrows_scratch = executable, True
        executable.fix(fixed)
        self.storages = {*filter(None, self._inputs), *self._outputs}
        self.packs_each_run = any(self._inputs[index] for index in executable.packed_inputs)
        """The host must read what earlier layers wrote before it can bind this one."""
        packed = {i: value.contents for i in executable.packed_inputs if (value := node.inputs[i])}
        self._on_host = {i: array for i, array in packed.items() if array is not None and self.packs_each_run}
        """The constants that may be packed together with such data."""

    def bind(self, memories: Mapping[Any, Memory]) -> None:
        inputs = [memories[s] if s else None for s in self._inputs]
        self.executable.bind(inputs, [memories[s] for s in self._outputs], self._on_host)


class LaunchedInTurn:
    """Layers that are enqueued at once. Only the first may pack on each run.

    They are bound once. One that touches the graph's inputs or outputs is bound again when those are other memories.
    """

    def __init__(self, layers: Sequence[Launched], regions: Regions) -> None:
        keys: set[Hashable] = {storage for layer in layers for storage in layer.storages}
        keys |= {(layer.choice, number) for layer in layers for number in range(len(layer.choice.scratches))}
        self._own = {key: regions[key].as_memory() for key in keys if key in regions}
        """A kernel does not keep its sub-buffers alive."""
        self._serials: dict[Launched, list[int]] = {}
        self._unsettled: list[tuple[Launched, list[Storage]]] = []
        for layer in layers:
            for number, scratch in enumerate(layer.choice.scratches):
                layer.executable.lend(scratch, self._own[layer.choice, number])
            if (edges := [storage for storage in layer.storages if storage not in regions]) or layer.packs_each_run:
                self._unsettled.append((layer, edges))
            else:
                layer.bind(self._own)
        self._batch = Batch([layer.executable for layer in layers])

    def enqueue(self, edges: Mapping[Storage, Memory]) -> list[CLEvent]:
        for layer, storages in self._unsettled:
            serials = [edges[storage].serial for storage in storages]
            if self._serials.pop(layer, None) != serials or layer.packs_each_run:
                layer.bind({storage: edges.get(storage) or self._own[storage] for storage in layer.storages})
            self._serials[layer] = serials
        return self._batch.enqueue()


Wiring = list[list[Any]]
"""For each pointer of a staged layer's launches: a constant's place, a storage, or its number in `Choice.own`."""


def can_be_staged(node: Node, choice: Choice) -> bool:
    """The host cannot pack between the stages of a megakernel."""
    return all(constant_inputs(node, each) for each in choice.memories if type(each) is Packed)


def wiring_of(node: Node, choice: Choice, fixed: Mapping[Argument, Place]) -> Wiring:
    known: dict[Argument, Any] = {Input(i): value and value.storage for i, value in enumerate(node.inputs)}
    known |= {Output(i): value.storage for i, value in enumerate(node.outputs)} | choice.own | dict(fixed)
    return [list(map(known.get, pointers_of(launch))) for launch in choice.plan.launches]


def stages_of(wiring: Wiring, group: int) -> list[Stage]:
    """The layers of a group share their calls, their scratch memory and their tables."""
    return [
        ((group, launch), [(group, each) if type(each) is int else each for each in pointers])
        for launch, pointers in enumerate(wiring)
    ]


class Referenced:
    """A layer that its operator's reference computes, between a read and a write."""

    choice = None

    def __init__(self, node: Node) -> None:
        self._node = node

    def settle(self, regions: Regions) -> Enqueue:
        node = self._node
        own = {
            v.storage: regions[v.storage].as_memory() for v in (*node.operands, *node.outputs) if v.storage in regions
        }

        def compute(edges: Mapping[Storage, Memory]) -> list[CLEvent]:
            memories = {**edges, **own}
            arrays = (
                (memories[v.storage].read(v.info) if v.contents is None else v.contents) if v else None
                for v in node.inputs
            )
            for value, array in zip(node.outputs, node.evaluate(arrays), strict=True):
                memories[value.storage].write(array)
            return []

        return compute
