"""Many launches as one launch of megakernel.cl."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pyopencl as cl

from aclpy.core.plan import Argument, Launch, Local
from aclpy.core.replays import larger
from aclpy.core.sizes import ceil_div, round_up
from aclpy.errors import PlanError
from aclpy.runtime.context import Context
from aclpy.runtime.executable import NULL, words_of
from aclpy.runtime.megakernel.source import Task, megakernel_text
from aclpy.runtime.megakernel.table import LINE_BYTES, MOST_BUFFERS, Call, Place, Stages, Table
from aclpy.runtime.memory.buffer import Memory

_MOST_UNITS_EACH = 32
"""Enough claims for the workers to even out their loads."""


def runs_megakernels(context: Context) -> bool:
    """A megakernel's workers wait for each other, which needs them to be threads."""
    return context.device.quirks.workers_are_threads


def fits_a_megakernel(launch: Launch) -> bool:
    is_plain = launch.source is None and len(launch.arguments) <= MOST_BUFFERS
    return is_plain and (launch.group == 1 or not launch.cooperative)


def pointers_of(launch: Launch) -> list[Argument]:
    """Its arguments in global memory, null ones too."""
    return [each for each in launch.arguments.values() if not isinstance(each, int | float | tuple | Local)]


class MegakernelProgram:
    """The program that holds some kernels."""

    def __init__(self, context: Context, tasks: Sequence[Task]) -> None:
        """Builds it, or raises `PlanError`."""
        self.context, self.workers = context, context.device.target.compute_units
        self.numbers = {task: number for number, task in enumerate(sorted(set(tasks), key=repr))}
        checked = (tuple(context.twins.resolve(context, dict(task.defines)).items()) for task in self.numbers)
        order = tuple(task._replace(defines=defines) for task, defines in zip(self.numbers, checked, strict=True))
        self.built = context.program_of("runtime/megakernel.cl", "megakernel", order, lambda: megakernel_text(order))
        self._serials: list[int] = []
        self._local_bytes, self._vacant = 0, Memory.allocate(context, LINE_BYTES)
        try:
            self._kernel = self.built.kernel("megakernel")
            for index in range(1 + MOST_BUFFERS):
                self._kernel.set_arg(1 + index, NULL)
        except cl.Error as error:
            raise PlanError(f"a megakernel cannot be made on {context.device.name}: {error}") from error
        context.newly_run.add(self.built)
        (empty,) = self.megakernels(Stages([]), {}, {})
        context.finish(empty.enqueue({}))  # The driver makes the machine code at the first launch.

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
                local_bytes += round_up(argument.nbytes, LINE_BYTES)
        grain = larger(ceil_div(launch.items, _MOST_UNITS_EACH * self.workers), launch.group)
        return Call((number, launch.items, grain, ceil_div(launch.items, grain), *words), local_bytes)

    def megakernels(self, stages: Stages, calls: Mapping[Any, Call], places: Mapping[Any, Place]) -> list[Megakernel]:
        return [Megakernel(self, table) for table in stages.tables(calls, places, self.workers)]


class Megakernel:
    """Runs one table. One thread at a time may use those of a program."""

    def __init__(self, program: MegakernelProgram, table: Table) -> None:
        self._program, self._context, self._local_bytes = program, program.context, table.local_bytes
        self._buffers = [Memory.holding(self._context, table.contents), *table.buffers]

    def enqueue(self, memories: Mapping[Any, Memory]) -> list[cl.Event]:
        """`memories` has the memory of each key."""
        try:
            kernel = self._program.bound([memories.get(key, key) for key in self._buffers], self._local_bytes)
            return [cl.enqueue_nd_range_kernel(self._context.queue, kernel, (self._program.workers,), (1,))]
        except cl.Error as error:
            raise self._context.refusal("a megakernel", error) from error
