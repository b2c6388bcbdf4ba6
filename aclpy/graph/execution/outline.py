"""A graph in two parts: its outline, which is the same at all sizes, and the few numbers that are not."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

from aclpy.core.info import Array, TensorInfo
from aclpy.core.plan import Infos, Operator
from aclpy.core.tape import Symbolic, abstracted, lifted
from aclpy.graph.execution.lifetimes import Lifetime, lifetimes_of
from aclpy.graph.ir import Graph, Node, Storage


class Work(NamedTuple):
    """All of a layer that its plan depends on."""

    operator: Operator
    inputs: Infos
    outputs: tuple[TensorInfo, ...]

    @classmethod
    def of(cls, node: Node) -> Work:
        return cls(node.operator, tuple(node.infos), tuple(value.info for value in node.outputs))


class Group:
    """Layers that do equal work at all sizes, as those of a transformer's blocks do."""

    def __init__(self, work: Work) -> None:
        self.symbols, self.work_at = abstracted(work)
        self.places: list[int] = []
        """Its layers', among the graph's."""


class Outline:
    """It holds no weights."""

    def __init__(self, graph: Graph) -> None:
        self.names, self.lifetimes = [node.name for node in graph.nodes], lifetimes_of(graph)
        groups: dict[Hashable, Group] = {}
        for place, work in enumerate(map(Work.of, graph.nodes)):
            key: Any = lifted(work)
            key = key.slot if type(key) is Symbolic else key
            groups[key] = group = groups.get(key) or Group(work)
            group.places.append(place)
        self.groups = list(groups.values())
        self.derived = {
            (place, index): value.storage
            for place, node in enumerate(graph.nodes)
            for index, value in enumerate(node.inputs)
            if value and value.storage.derived is not None
        }
        """The layers' inputs that follow from sizes."""
        self.derived_storages = list(dict.fromkeys(self.derived.values()))

    def generalized(self, node: Node, place: int) -> Node:
        """A layer of any instance. Its inputs that follow from sizes are no longer constants."""
        inputs = (
            value and replace(value, storage=self.derived.get((place, index), value.storage))
            for index, value in enumerate(node.inputs)
        )
        return replace(node, inputs=tuple(inputs))


class Instance(NamedTuple):
    """A graph at some sizes. A tape replays it without making any layer."""

    outline: Outline
    inputs: tuple[tuple[Hashable, Any], ...]
    outputs: tuple[tuple[Hashable, Any], ...]
    sizes: tuple[tuple[Any, ...], ...]
    """For each group, the values of its symbols."""
    nbytes: tuple[int, ...]
    """For each of the outline's lifetimes."""
    arrays: tuple[Array, ...]
    """For each of its derived storages."""
    nodes: Callable[[], list[Node]] = list

    @classmethod
    def of(cls, graph: Graph) -> Instance:
        outline = Outline(graph)
        ports = tuple(graph.inputs.items()), tuple(graph.outputs.items())
        sizes, nbytes = (group.symbols for group in outline.groups), (life.nbytes for life in outline.lifetimes)
        arrays: Any = (storage.derived for storage in outline.derived_storages)
        return cls(outline, *ports, tuple(sizes), tuple(nbytes), tuple(arrays), graph.nodes.copy)

    @property
    def graph(self) -> Graph:
        return Graph(dict(self.inputs), self.nodes(), dict(self.outputs))

    @property
    def lifetimes(self) -> list[Lifetime]:
        pairs = zip(self.outline.lifetimes, self.nbytes, strict=True)
        return [Lifetime(storage, nbytes, first, last) for (storage, _, first, last), nbytes in pairs]

    @property
    def derived(self) -> dict[Storage, Array]:
        return dict(zip(self.outline.derived_storages, self.arrays, strict=True))
