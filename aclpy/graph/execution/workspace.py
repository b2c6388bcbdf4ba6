"""What a model's schedules share: memory, weights, and for each of its segments the kernels that serve all sizes."""

from __future__ import annotations

import contextlib
import itertools
import os
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from aclpy.core.plan import Launch, Plan
from aclpy.core.replays import Replayed
from aclpy.core.tape import is_symbolic, on_tape
from aclpy.errors import AclWarning, PlanError, attributed_to
from aclpy.graph.execution.choices import Choice, Recipe, Weights
from aclpy.graph.execution.outline import Group, Instance, Outline, Work
from aclpy.graph.execution.steps import Launched, Referenced, Wiring, can_be_staged, stages_of, wiring_of
from aclpy.graph.ir import Graph, Node, Storage
from aclpy.runtime.cache import Cache
from aclpy.runtime.engine import Engine
from aclpy.runtime.executable import Executable
from aclpy.runtime.megakernel.launch import MegakernelProgram, fits_a_megakernel, runs_megakernels
from aclpy.runtime.megakernel.source import Task
from aclpy.runtime.megakernel.table import Place, Stage, Stages
from aclpy.runtime.memory.pools import Arena, Constants

FEWEST_IN_A_MEGAKERNEL = 4
"""Fewer launches do not repay a program of the model's own."""
_SMALL_BYTES, _SMALL_PRODUCTS = 64 << 10, 1 << 17
"""Up to so much work, any kernel will do."""
_MOST_FORMS = 4

Order = list[Stages | list[int]]
"""A graph's layers in runs: the stages of a megakernel, or the places of layers that run apart."""
Extremes = Callable[[], Sequence[Graph]]
"""Gives a graph's like at large sizes, then at small ones."""


class Steps(NamedTuple):
    """How a graph runs at some sizes."""

    order: Order
    apart: dict[int, Launched | Referenced]
    program: MegakernelProgram | None
    recipes: list[Recipe]
    """With a program, one for each group."""
    derived: dict[Storage, Place]


class Workspace:
    """One for each model."""

    def __init__(self, engine: Engine, falls_back: bool, may_merge: bool = True) -> None:
        """With `falls_back`, a layer that the device cannot build goes to the reference.

        Without `may_merge`, or with `ACLPY_MEGAKERNEL=0`, each layer has launches of its own. Without `may_merge` it
        also has its own list of events.
        """
        self.engine, self.falls_back, self.may_batch = engine, falls_back, may_merge
        self.arena, self.constants, self.weights = Arena(engine.context), Constants(engine.context), Weights()
        self.lock = self.arena.lock
        may_merge = may_merge and os.environ.get("ACLPY_MEGAKERNEL") != "0"
        self.may_merge = may_merge and engine.target.family == "cpu" and runs_megakernels(engine.context)
        self._sites: dict[Hashable, Site] = {}

    def steps_for(self, graph: Instance, site: Hashable, extremes: Extremes) -> Steps:
        """The graphs of one `site` differ only in their sizes."""
        is_first = site not in self._sites
        own = Site(self.engine, self.constants) if is_first else self._sites[site]
        if not own.program and (self.may_merge or is_first):
            choices = [own.choice(Work.of(node)) for node in graph.nodes()]  # They stay alive for the steps.
            self._build(own, graph.nodes(), choices, extremes() if is_first else ())
        self._sites[site] = own
        order: Order = [list(range(len(graph.outline.names)))]
        recipes, derived = list[Recipe](), dict[Storage, Place]()
        if own.program:
            recipes = list(map(own.recipe, graph.outline.groups, graph.sizes))
            orders = own.orders.get(graph.outline) or own.orders.setdefault(graph.outline, Cache(_MOST_FORMS))
            order = orders.get(tuple(recipe.form for recipe in recipes), lambda: self._order(own, graph, recipes))
            derived = {storage: self.constants.shelving(array) for storage, array in graph.derived.items()}
        places = (place for run in order if isinstance(run, list) for place in run)
        apart = {place: self._launched(own, graph.nodes()[place]) for place in places}
        self.constants.close_shelf()
        return Steps(order, apart, own.program, recipes, derived)

    def _build(self, site: Site, nodes: Sequence[Node], choices: Sequence[Choice], extremes: Sequence[Graph]) -> None:
        spares = site.stock(choices, extremes)
        plans = [choice.plan for node, choice in zip(nodes, choices, strict=True) if can_be_staged(node, choice)]
        launches = [each for plan in plans if all(map(fits_a_megakernel, plan.launches)) for each in plan.launches]
        if self.may_merge and len(launches) >= FEWEST_IN_A_MEGAKERNEL:
            try:
                tasks = [Task.of(launch) for launch in (*launches, *filter(fits_a_megakernel, spares))]
                site.program = MegakernelProgram(self.engine.context, tasks)
                return
            except PlanError as error:
                self.may_merge = False
                warnings.warn(f"{error}\nEach layer is launched apart instead.", AclWarning, stacklevel=2)
        for launch in spares:
            with contextlib.suppress(PlanError):  # The layer that takes it will say so.
                self.engine.context.program(launch.file, launch.kernel, launch.defines)

    def _order(self, site: Site, graph: Instance, recipes: Sequence[Recipe]) -> Order:
        staged: dict[int, list[Stage]] = {}
        for number, (group, sizes, recipe) in enumerate(zip(graph.outline.groups, graph.sizes, recipes, strict=True)):
            if recipe.form:
                wirings = site.wirings[group].get(recipe.form, partial(self._wired, site, graph, group, sizes, recipe))
                staged |= {place: stages_of(wiring, number) for place, wiring in wirings.items()}
        order: Order = []
        for is_staged, places in itertools.groupby(range(len(graph.outline.names)), staged.__contains__):
            if not is_staged:
                order.append(list(places))
            elif stages := [stage for place in places for stage in staged[place]]:
                order.append(Stages(stages))
        return order

    def _wired(
        self, site: Site, graph: Instance, group: Group, sizes: Sequence[Any], recipe: Recipe
    ) -> dict[int, Wiring]:
        choice = site.choice_named(group.work_at(sizes), recipe.name)
        nodes = {place: graph.outline.generalized(graph.nodes()[place], place) for place in group.places}
        return {
            place: wiring_of(node, choice, self.weights.of(node, choice, self.constants.shelving))
            for place, node in nodes.items()
            if can_be_staged(node, choice)
        }

    def _launched(self, site: Site, node: Node) -> Launched | Referenced:
        choice = site.choice(work := Work.of(node))
        try:
            with attributed_to(f"layer {node.name!r}"):
                others = (plan for plan in site.plans(work) if plan.name != choice.name)
                executable = Executable.first_of(
                    self.engine.context, itertools.chain([choice.plan], others), node.infos
                )
                choice = choice if executable.plan is choice.plan else Choice(executable.plan, work)
                hold = self.constants.holding
                choice.held_tables = choice.held_tables or {table: hold(table.make()) for table in choice.tables}
                return Launched(node, choice, executable, self.weights.of(node, choice, hold) | choice.held_tables)
        except PlanError as error:
            if not self.falls_back:
                raise
            warnings.warn(f"{error}\nIt runs on the back end 'reference' instead.", AclWarning, stacklevel=2)
            return Referenced(node)


class Site:
    """Chooses the plans of one segment. Its first size decides which kernels are built, and the others pick."""

    def __init__(self, engine: Engine, constants: Constants) -> None:
        self._engine, self._untuned = engine.for_models(), engine.with_tuner(None).for_models()
        self._constants = constants
        self.program: MegakernelProgram | None = None
        self.wirings: weakref.WeakKeyDictionary[Group, Cache[dict[int, Wiring]]] = weakref.WeakKeyDictionary()
        """Those of a group's staged layers, by the form of its recipe."""
        self.orders: weakref.WeakKeyDictionary[Outline, Cache[Order]] = weakref.WeakKeyDictionary()
        """By the forms of all recipes."""
        self._recipes: weakref.WeakKeyDictionary[Group, Replayed[Recipe]] = weakref.WeakKeyDictionary()
        self._built: set[Hashable] = set()
        self._choices: weakref.WeakValueDictionary[Work, Choice] = weakref.WeakValueDictionary()

    def plans(self, work: Work) -> Iterator[Plan]:
        yield from self._engine.plans_for(*work)

    def choice(self, work: Work) -> Choice:
        if is_symbolic(work):
            return Choice(self._pick(work), work)
        if (choice := self._choices.get(work)) is None:
            choice = self._choices[work] = Choice(self._pick(work), work)
        return choice

    def choice_named(self, work: Work, name: str) -> Choice:
        """A pick may change once more kernels are built, or a tuner has a winner."""
        if (choice := self.choice(work)).name == name:
            return choice
        return Choice(next(plan for plan in self.plans(work) if plan.name == name), work)

    def recipe(self, group: Group, sizes: Sequence[Any]) -> Recipe:
        """For the site's program."""
        if group not in self._recipes:
            site, work_at, program, shelve = weakref.proxy(self), group.work_at, self.program, self._constants.shelving
            assert program
            self._recipes[group] = Replayed(lambda sizes: site.choice(work_at(sizes)).recipe(program, shelve))
            self.wirings[group] = Cache(_MOST_FORMS)
        return self._recipes[group](sizes)

    def stock(self, choices: Sequence[Choice], extremes: Sequence[Graph]) -> list[Launch]:
        """The launches to build beside those of `choices`.

        A layer whose kernels change with its size gets those of a large size, and the general ones for small sizes.
        """
        self._built.update(_kernel_of(launch) for choice in choices for launch in choice.plan.launches)
        first, spares = self._built.copy(), dict[Hashable, Launch]()
        for rank, graph in enumerate(extremes):
            for plans in map(self.plans, dict.fromkeys(map(Work.of, graph.nodes))):
                if not first.issuperset(map(_kernel_of, (best := next(plans)).launches)):
                    *_, general = best, *plans
                    launches = *general.launches, *(best.launches if rank == 0 else ())
                    spares |= {kernel: launch for launch in launches if (kernel := _kernel_of(launch)) not in first}
        self._built.update(spares)
        return [launch for launch in spares.values() if launch.source is None]

    def _pick(self, work: Work) -> Plan:
        operator, infos, _ = work
        if self._engine.tuner and on_tape(self._engine.tuned, operator, infos):
            return next(self.plans(work))
        best = next(plans := self._untuned.plans_for(*work))
        if not self._built or self._is_built(best):
            return best
        is_small = operator.traffic(infos) <= _SMALL_BYTES and operator.multiply_adds(infos) <= _SMALL_PRODUCTS
        like = plans if is_small else itertools.takewhile(lambda plan: plan.technique == best.technique, plans)
        return next(filter(self._is_built, like), best)

    def _is_built(self, plan: Plan) -> bool:
        return self._built.issuperset(map(_kernel_of, plan.launches))


def _kernel_of(launch: Launch) -> Hashable:
    return launch.path, *launch.defines.items()
