"""Many launches as one launch of megakernel.cl."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from aclpy.core.info import Array
from aclpy.core.plan import Argument, Launch, Local
from aclpy.core.replays import larger
from aclpy.core.sizes import ceil_div, round_up
from aclpy.errors import PlanError
from aclpy.runtime.context import Context
from aclpy.runtime.executable import NULL, bytes_of, words_of
from aclpy.runtime.megakernel.source import Task, megakernel_text
from aclpy.runtime.memory.buffer import Memory
from aclpy.runtime.memory.pools import Region

_MOST_BUFFERS = 40
_LINE_BYTES = 64
_MOST_UNITS_EACH = 32
"""Enough claims for the workers to even out their loads."""


def runs_megakernels(context: Context) -> bool:
    """A megakernel's workers wait for each other, which needs them to be threads."""
    return context.device.quirks.workers_are_threads


def fits_a_megakernel(launch: Launch) -> bool:
    return launch.source is None and (launch.group == 1 or not launch.cooperative)


def pointers_of(launch: Launch) -> list[Argument]:
    """Its arguments in global memory, null ones too."""
    return [each for each in launch.arguments.values() if not isinstance(each, int | float | tuple | Local)]


class Call(NamedTuple):
    """A launch as megakernel.cl reads it, but for its pointers."""

    words: tuple[int, ...]
    """Its `CallHeader`, then the other arguments."""
    local_bytes: int


Place = Region | bytes | Hashable | None
"""A region, a small constant, or the key of a memory that comes with each run."""
Stage = tuple[Call, Sequence[Place]]
"""A call, with a place for each of its pointers."""


class MegakernelProgram:
    """The program that holds some kernels."""

    def __init__(self, context: Context, tasks: Sequence[Task]) -> None:
        """Builds it, or raises `PlanError`."""
        self.context = context
        self.numbers = {task: number for number, task in enumerate(sorted(set(tasks), key=repr))}
        checked = (tuple(context.twins.resolve(context, dict(task.defines)).items()) for task in self.numbers)
        order = tuple(task._replace(defines=defines) for task, defines in zip(self.numbers, checked, strict=True))
        self.built = context.program_of("runtime/megakernel.cl", "megakernel", order, lambda: megakernel_text(order))
        self._serials: list[int] = []
        self._local_bytes, self._vacant = 0, Memory.allocate(context, _LINE_BYTES)
        try:
            self._kernel = self.built.kernel("megakernel")
            for index in range(1 + _MOST_BUFFERS):
                self._kernel.set_arg(1 + index, NULL)
        except cl.Error as error:
            raise PlanError(f"a megakernel cannot be made on {context.device.name}: {error}") from error
        context.newly_run.add(self.built)
        context.finish(Megakernel(self, _Table()).enqueue({}))  # The driver makes the machine code at the first launch.

    def bound(self, buffers: Sequence[Memory], local_bytes: int) -> cl.Kernel:
        """Its one kernel object, which costs more to make than to bind."""
        if local_bytes > self._local_bytes:
            self._kernel.set_arg(0, cl.LocalMemory(local_bytes))  # type: ignore[arg-type]
            self._local_bytes = local_bytes
        if (serials := [memory.serial for memory in buffers]) != self._serials:
            # The last user's buffers may be gone, and pyopencl is slow to set a null pointer.
            padded = [*buffers, *[self._vacant] * (len(self._serials) - len(serials))]
            self._serials = [0] * len(padded)  # In case this is interrupted.
            for index, memory in enumerate(padded, 1):
                self._kernel.set_arg(index, memory.handle)
            self._serials = serials
        return self._kernel

    def call_of(self, launch: Launch) -> Call | None:
        """None if the program lacks its kernel."""
        if not fits_a_megakernel(launch) or (number := self.numbers.get(Task.of(launch))) is None:
            return None
        words, local_bytes = list[int](), 0
        for argument in launch.arguments.values():
            if isinstance(argument, int | float | tuple):
                words += words_of(argument)
            elif isinstance(argument, Local):
                words.append(local_bytes)
                local_bytes += round_up(argument.nbytes, _LINE_BYTES)
        workers = self.context.device.target.compute_units
        grain = larger(ceil_div(launch.items, _MOST_UNITS_EACH * workers), launch.group)
        return Call((number, launch.items, grain, ceil_div(launch.items, grain), *words), local_bytes)

    def megakernels(self, stages: Sequence[Stage]) -> Iterator[Megakernel]:
        """As few as have room for all buffers."""
        while stages:
            table = _Table()
            stages = table.filled_from(stages)
            yield Megakernel(self, table)


class _Table:
    """Buffer 1 of a megakernel: a header, small constants, the counters, the stages and their words."""

    def __init__(self) -> None:
        self.stages: Sequence[Stage] = ()
        self.slots: dict[Hashable, int] = {}
        self._constants = bytearray(_LINE_BYTES)
        self._headers: list[int] = []
        self._words: list[int] = []

    def filled_from(self, stages: Sequence[Stage]) -> Sequence[Stage]:
        """Returns those for whose buffers it has no room."""
        words, calls, pointers = self._words, dict[int, int](), dict[Place, tuple[int, int]]({None: (0, 0)})
        for number, (call, places) in enumerate(stages):
            if len(self.slots) + len(places) > _MOST_BUFFERS and not self._has_room_for(places):
                self.stages = stages[:number]
                return stages[number:]
            if id(call) not in calls:
                calls[id(call)] = len(words)
                words += call.words
            self._headers += calls[id(call)], len(words)
            for place in places:
                words += pointers.get(place) or pointers.setdefault(place, self._located(place))
        self.stages = stages
        return ()

    def contents(self, workers: int) -> Array:
        counters = bytes((2 + len(self.stages) * (workers + 1)) * _LINE_BYTES)
        words = np.array(self._headers + self._words, np.int64).astype(np.uint32)
        self._constants[:12] = bytes_of((len(self._constants), len(self.stages), workers))
        return np.frombuffer(self._constants + counters + words.tobytes(), np.uint8)

    def _has_room_for(self, places: Sequence[Place]) -> bool:
        own = (p.whole if type(p) is Region else p for p in places if p is not None and type(p) is not bytes)
        return len({*self.slots, *own}) <= _MOST_BUFFERS

    def _located(self, place: Place) -> tuple[int, int]:
        if type(place) is bytes:
            line = len(self._constants) // _LINE_BYTES
            self._constants += place + bytes(-len(place) % _LINE_BYTES)
            return 1, line
        whole, offset = (place.whole, place.offset) if type(place) is Region else (place, 0)
        return self.slots.setdefault(whole, 2 + len(self.slots)), offset // _LINE_BYTES


class Megakernel:
    """Stages in their order. One thread at a time may use those of a program."""

    def __init__(self, program: MegakernelProgram, table: _Table) -> None:
        self._program, self._context = program, program.context
        self._workers = self._context.device.target.compute_units
        self._stages = table.stages  # They keep the regions from being given to others.
        self._local_bytes = max([_LINE_BYTES, *(call.local_bytes for call, _ in table.stages)])
        self._buffers: list[Any] = [Memory.holding(self._context, table.contents(self._workers)), *table.slots]

    def enqueue(self, memories: Mapping[Any, Memory]) -> list[cl.Event]:
        """`memories` has the memory of each key."""
        try:
            kernel = self._program.bound([memories.get(key, key) for key in self._buffers], self._local_bytes)
            return [cl.enqueue_nd_range_kernel(self._context.queue, kernel, (self._workers,), (1,))]
        except cl.Error as error:
            raise self._context.refusal("a megakernel", error) from error
