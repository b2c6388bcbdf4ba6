"""A graph, built for a device: its launches are prepared once, and a run only enqueues them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Infos, Operator
from aclpy.graph.execution.lifetimes import MemoryPlan, following
from aclpy.graph.execution.outline import Instance, Work
from aclpy.graph.execution.steps import Enqueue, Launched, LaunchedInTurn, Referenced, Regions
from aclpy.graph.execution.workspace import Extremes, Workspace
from aclpy.graph.ir import Storage
from aclpy.graph.progress import progress
from aclpy.runtime.context import CLEvent
from aclpy.runtime.memory.buffer import Memory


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
    def of(cls, name: str, work: Work, plan: str | None) -> Layer:
        """Not part of the stable API."""
        return cls(name, work.operator, "opencl" if plan else "reference", plan, list(work.inputs), work.outputs)

    @property
    def kind(self) -> str:
        """The operator's name."""
        return type(self.operator).__name__


class Schedule:
    """Runs a graph on memories. One thread at a time may use it."""

    def __init__(
        self, graph: Instance, workspace: Workspace, site: Hashable = None, extremes: Extremes = tuple
    ) -> None:
        self._arena = arena = workspace.arena
        self._may_batch, self._outline, self._sizes = workspace.may_batch, graph.outline, graph.sizes
        self._memory_plan = MemoryPlan(graph.lifetimes, arena)
        self.activation_bytes = self._nbytes = self._memory_plan.nbytes
        with progress("Building kernels"):
            self._steps = workspace.steps_for(graph, site, extremes)
        self._scratch: dict[Hashable, tuple[int, int]] = {}
        """The offset and size of each piece. It lies after the tensors, and the layers take turns with it."""
        choices = (step.choice for step in self._steps.apart.values() if step.choice)
        needs = {choice: choice.scratch_bytes for choice in choices}.items()
        for owner, pieces in (*needs, *enumerate(recipe.scratch_bytes for recipe in self._steps.recipes)):
            end = self.activation_bytes
            for number, nbytes in enumerate(pieces):
                start = following(end, nbytes, arena.alignment, arena.bank_bytes)
                self._scratch[owner, number], end = (start, nbytes), start + nbytes
            self._nbytes = max(self._nbytes, end)

    @functools.cached_property
    def layers(self) -> tuple[Layer, ...]:
        layers, apart, recipes = {}, self._steps.apart, self._steps.recipes
        for number, (group, sizes) in enumerate(zip(self._outline.groups, self._sizes, strict=True)):
            work = group.work_at(sizes)
            for place in group.places:
                choice = apart[place].choice if place in apart else recipes[number]
                layers[place] = Layer.of(self._outline.names[place], work, choice.name if choice else None)
        return tuple(layers[place] for place in range(len(layers)))

    def enqueue(self, edges: Mapping[Storage, Memory]) -> list[list[CLEvent]]:
        """Gives the events of each batch of layers or megakernel. `edges` has memory for the inputs and the outputs."""
        return [enqueue(edges) for enqueue in self._arena.settled(self, self._nbytes, self._settle)]

    def _settle(self) -> list[Enqueue]:
        order, apart, program, recipes, derived = self._steps
        regions: dict[Any, Any] = {**self._memory_plan.regions(self._arena), **derived}
        regions |= {piece: self._arena.region(*span) for piece, span in self._scratch.items()}
        calls = {}
        for group, recipe in enumerate(recipes):
            calls.update({(group, launch): call for launch, call in enumerate(recipe.calls)})
            regions.update({(group, number): table for number, table in recipe.tables})
        settled: list[Enqueue] = []
        for run in order:
            if isinstance(run, list):
                settled += self._settle_apart([apart[place] for place in run], regions)
            elif program:
                settled += [megakernel.enqueue for megakernel in program.megakernels(run, calls, regions)]
        return settled

    def _settle_apart(self, layers: Iterable[Launched | Referenced], regions: Regions) -> Iterator[Enqueue]:
        for _, run in itertools.groupby(layers, type):
            steps = list(run)
            yield from (step.settle(regions) for step in steps if isinstance(step, Referenced))
            batches = self._batches(step for step in steps if isinstance(step, Launched))
            yield from (LaunchedInTurn(batch, regions).enqueue for batch in batches)

    def _batches(self, layers: Iterable[Launched]) -> list[list[Launched]]:
        batches: list[list[Launched]] = []
        for layer in layers:
            if not batches or layer.packs_each_run or not self._may_batch:
                batches.append([])
            batches[-1].append(layer)
        return batches
