"""A plan, built for a device and ready to run on buffers."""

from __future__ import annotations

import ctypes
import itertools
import struct
import threading
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import pyopencl as cl

from aclpy.core.info import Array
from aclpy.core.plan import (
    Argument,
    Infos,
    Input,
    Launch,
    Local,
    Output,
    Packed,
    Plan,
    Scratch,
    Struct,
    Table,
    is_image,
)
from aclpy.core.sizes import round_up
from aclpy.core.tape import on_tape
from aclpy.errors import AclWarning, PlanError
from aclpy.runtime.context import Context
from aclpy.runtime.devices import check_not_forked
from aclpy.runtime.memory.buffer import Memory, alignment_for, submit

Memories = Sequence[Memory | None]

NULL = struct.pack("P", 0)
"""A kernel's argument that points to no buffer. pyopencl before 2026.1.4 refuses None."""
_WORD = struct.Struct("=I").pack


class _Step:
    """One launch, with a kernel object of its own whose constant arguments are set."""

    def __init__(self, context: Context, launch: Launch) -> None:
        self.arguments = launch.arguments.values()
        if launch.source is None:
            self.program = context.program(launch.file, launch.kernel, launch.defines)
        else:
            text = f'#line 1 "{launch.file}"\n{launch.source}\n'
            self.program = context.program_of(launch.file, launch.kernel, text, lambda: text)
        device, query = context.device, cl.kernel_work_group_info
        try:
            kernel: Any = self.program.kernel(launch.kernel)  # Its stubs lack `LocalMemory`.
        except cl.Error as error:
            raise PlanError(f"{launch.kernel} does not build on {device.name}: {error}") from error
        self.kernel = kernel
        try:
            for index, argument in enumerate(launch.arguments.values()):
                if isinstance(argument, Local):
                    self.kernel.set_arg(index, cl.LocalMemory(argument.nbytes))
                elif isinstance(argument, int | float | tuple):
                    self.kernel.set_arg(index, bytes_of(argument))
                elif not is_image(argument):
                    self.kernel.set_arg(index, NULL)
            most_items = self.kernel.get_work_group_info(query.WORK_GROUP_SIZE, device.handle)
            local_bytes = self.kernel.get_work_group_info(query.LOCAL_MEM_SIZE, device.handle)
        except cl.Error as error:
            raise PlanError(f"{launch.kernel} refuses its arguments on {device.name}: {error}") from error
        if local_bytes > device.target.local_bytes:
            raise PlanError(
                f"{launch.kernel} needs {local_bytes} bytes of local memory, "
                f"but {device.name} has {device.target.local_bytes}"
            )
        if launch.cooperative and launch.group > most_items:
            raise PlanError(f"{launch.kernel} needs groups of {launch.group}, but {device.name} allows it {most_items}")
        group = min(launch.group, most_items)
        self.group, self.grid = (group,) if group else None, (round_up(launch.items, group or 1),)


def words_of(value: int | float | Struct) -> list[int]:
    """A kernel's argument that is passed by value. The low 32 bits of each count."""
    if isinstance(value, tuple):
        return [word for field in value for word in ([field] if type(field) is int else words_of(field))]
    return [on_tape(_bits_of, value) if isinstance(value, float) else value]


def bytes_of(value: int | float | Struct) -> bytes:
    return b"".join([_WORD(word & 0xFFFFFFFF) for word in words_of(value)])


def _bits_of(value: float) -> int:
    return ctypes.c_uint32.from_buffer(ctypes.c_float(value)).value


def _version_of(source: Memory | Array) -> Hashable:
    """What stays equal while the contents do, if anything is known to. A small array stands for itself."""
    if isinstance(source, Memory):
        return source.known_version
    return source.tobytes() if source.nbytes <= 1 << 16 else None


class Executable:
    """Runs one plan. Threads may share it."""

    def __init__(self, context: Context, plan: Plan, inputs: Infos) -> None:
        """Builds the plan's kernels, or raises `PlanError`."""
        self.context = context
        self.plan = plan
        self._infos = inputs
        self._alignment = alignment_for(plan.name.partition(".")[0])
        self._steps = self._due = [_Step(context, launch) for launch in plan.launches]
        self._arguments = [
            (step.kernel, index, argument) for step in self._steps for index, argument in enumerate(step.arguments)
        ]
        self._packed = [argument for argument in plan.memories if isinstance(argument, Packed)]
        self.packed_inputs = {index for packed in self._packed for index in packed.indices}
        self._operands = [(kernel, index, a) for kernel, index, a in self._arguments if isinstance(a, Input | Output)]
        self._owned: dict[Argument, Memory] = {}
        self.borrows_scratch = False
        """Its caller gives the scratch memory, through `lend`."""
        self._has_tables = False
        self._packed_versions: dict[Packed, list[Hashable]] = {}
        self._has_run = False
        self._lock = threading.Lock()

    @classmethod
    def first_of(cls, context: Context, plans: Iterable[Plan], inputs: Infos) -> Executable:
        """The first plan that builds, with a warning for each one before it."""
        failure: PlanError | None = None
        for plan in plans:
            if failure:
                warnings.warn(f"{failure}\nTrying plan {plan.name} instead.", AclWarning, stacklevel=2)
            try:
                return cls(context, plan, inputs)
            except PlanError as error:
                failure = PlanError(f"plan {plan.name}: {error}")
        assert failure
        raise failure

    @property
    def groups(self) -> list[int]:
        """Each launch's work-group size, which the built kernel may have lowered."""
        return [step.group[0] if step.group else 0 for step in self._steps]

    @property
    def scratch_bytes(self) -> int:
        """Global memory that the launches pass data through. Tables and packed weights do not count."""
        return sum(argument.nbytes for argument in self.plan.memories if isinstance(argument, Scratch))

    def prepare(self, inputs: Memories) -> None:
        """Makes tables and scratch memory, and packs the inputs that changed since they were last packed."""
        check_not_forked()
        with self._lock:
            self._prepare(inputs, {})

    def run(
        self, inputs: Memories, outputs: Sequence[Memory], on_host: Mapping[int, Array] | None = None
    ) -> list[cl.Event]:
        """Starts the launches. An input that is only packed may be `on_host` instead of in memory."""
        check_not_forked()
        with self._lock:
            if misaligned := [m for m in (*inputs, *outputs) if m and not m.is_aligned(self._alignment)]:
                events = self._enqueue_staged(misaligned, inputs, outputs, on_host)
            else:
                self.bind(inputs, outputs, on_host)
                events = self.enqueue()
            submit(self.context, self.plan.name, events, inputs, outputs)
            return events

    def fix(self, memories: Mapping[Argument, Memory]) -> None:
        """Binds some tables, and inputs that never change, for good."""
        for argument, memory in memories.items():
            self._own(argument, memory)
        self._packed = [packed for packed in self._packed if packed not in self._owned]
        self._operands = [operand for operand in self._operands if operand[2] not in self._owned]

    def bind(self, inputs: Memories, outputs: Sequence[Memory], on_host: Mapping[int, Array] | None = None) -> None:
        """The first half of `run`, for a caller that keeps other threads out and the memories alive."""
        self._prepare(inputs, on_host or {})
        self._bind_operands(inputs, outputs)

    def lend(self, argument: Argument, memory: Memory) -> None:
        """Binds a memory that the caller keeps alive."""
        for kernel, index, other in self._arguments:
            if other == argument:
                kernel.set_arg(index, memory.handle)

    def enqueue(self) -> list[cl.Event]:
        """The second half of `run`."""
        try:
            queue = self.context.queue
            events = [cl.enqueue_nd_range_kernel(queue, s.kernel, s.grid, s.group) for s in self._due]
        except cl.Error as error:
            raise self.context.refusal(f"plan {self.plan.name}", error) from error
        if not self._has_run:
            self.context.newly_run.update([step.program for step in self._due])
            self._has_run = True
        return events

    def _bind_operands(self, inputs: Memories, outputs: Sequence[Memory]) -> None:
        if (copied := self.plan.copied_input) is not None:
            self._due = self._steps[1:] if inputs[copied] is outputs[0] else self._steps
        try:
            for kernel, index, argument in self._operands:
                memory = (inputs if type(argument) is Input else outputs)[argument.index]
                kernel.set_arg(index, memory.handle if memory else NULL)
        except cl.Error as error:
            raise self.context.refusal(f"plan {self.plan.name}", error) from error

    def _enqueue_staged(
        self, staged: Sequence[Memory], inputs: Memories, outputs: Sequence[Memory], on_host: Mapping[int, Array] | None
    ) -> list[cl.Event]:
        """The kernels work on dense and aligned copies of the `staged` memories. What is only packed needs none."""
        self._prepare(inputs, on_host or {})
        read = [inputs[argument.index] for _, _, argument in self._operands if type(argument) is Input]
        copies = {memory: memory.stand_in() for memory in staged if memory in read or memory in outputs}
        self._bind_operands([m and copies.get(m, m) for m in inputs], [copies.get(m, m) for m in outputs])
        events = [e for memory, copy in copies.items() if memory in read for e in memory.start_copying_to(copy)]
        events += self.enqueue()
        return events + [e for memory, copy in copies.items() if memory in outputs for e in memory.start_copying(copy)]

    def _prepare(self, inputs: Memories, on_host: Mapping[int, Array]) -> None:
        if not self._has_tables:
            for argument in self.plan.memories:
                if isinstance(argument, Scratch) and not self.borrows_scratch:
                    self._own(argument, Memory.allocate(self.context, argument.nbytes))
                elif isinstance(argument, Table) and argument not in self._owned:
                    self._own(argument, Memory.holding(self.context, argument.make()))
            self._has_tables = True
        for packed in self._packed:
            sources = {index: inputs[index] or on_host[index] for index in packed.indices}
            versions = [_version_of(source) for source in sources.values()]
            if None in versions or self._packed_versions.get(packed) != versions:
                arrays = [self._contents(*source) for source in sources.items()]
                hold = Memory.image_of if packed.image else Memory.holding
                self._packed_versions[packed] = []  # Ctrl-C may come before the next two lines are done.
                self._own(packed, hold(self.context, packed.pack(*arrays)))
                self._packed_versions[packed] = versions

    def _contents(self, index: int, source: Memory | Array) -> Array:
        info = self._infos[index]
        assert info
        return source.read(info) if isinstance(source, Memory) else source.reshape(info.shape)

    def _own(self, argument: Argument, memory: Memory) -> None:
        self.lend(argument, memory)
        self._owned[argument] = memory


class Batch:
    """The launches of executables that are already bound, enqueued with no Python between them."""

    def __init__(self, executables: Sequence[Executable]) -> None:
        self._context = executables[0].context
        steps = [step for executable in executables for step in executable._steps]
        self._plans = [executable.plan for executable in executables for _ in executable._steps]
        self._arguments = [s.kernel for s in steps], [s.grid for s in steps], [s.group for s in steps]
        self._unrun = {step.program for step in steps}

    def enqueue(self) -> list[cl.Event]:
        events: list[cl.Event] = []
        try:
            events += map(cl.enqueue_nd_range_kernel, itertools.repeat(self._context.queue), *self._arguments)
        except cl.Error as error:
            raise self._context.refusal(f"plan {self._plans[len(events)].name}", error) from error
        if self._unrun:
            self._context.newly_run.update(self._unrun)
            self._unrun = set()
        return events
