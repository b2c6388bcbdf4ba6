"""What all `CL*` functions share: `validate`, `configure`, `prepare` and `run`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from aclpy.acl.scheduler import CLScheduler
from aclpy.acl.shape import essential, with_rank
from aclpy.acl.status import ErrorCode, Status
from aclpy.acl.tensor import CLTensor
from aclpy.errors import ArgumentError, StateError, attributed_to
from aclpy.info import DataType, TensorInfo
from aclpy.ops import checks
from aclpy.plan import Infos, Operator
from aclpy.quantization import QuantizationInfo
from aclpy.runtime.context import CLEvent, Context
from aclpy.runtime.engine import Engine
from aclpy.runtime.executable import Executable
from aclpy.runtime.memory import Memory


class Work(NamedTuple):
    """An operator and its inputs' infos. Memory that it wrote names it as its author."""

    operator: Operator
    inputs: Infos


def stated_quantization(source: TensorInfo, output: object) -> QuantizationInfo | None:
    """The quantization that an output asks for; None for the input's."""
    output = checks.instance("output", output, TensorInfo)
    if not source.data_type.is_quantized or (output.size == 0 and output.quantization_info.empty()):
        return None
    return output.quantization_info if output.data_type in (source.data_type, DataType.UNKNOWN) else None


def common_context(tensors: Mapping[str, CLTensor | None]) -> Context | None:
    """The context that the tensors were made on, if any has one yet."""
    placed = [(name, tensor._context) for name, tensor in tensors.items() if tensor and tensor._context]
    for name, context in placed[1:]:
        if context is not placed[0][1]:
            raise ArgumentError(f"{name} and {placed[0][0]} are on different OpenCL contexts, but must share one")
    return placed[0][1] if placed else None


@dataclass
class Configuration:
    work: Work
    engine: Engine
    executable: Executable
    tensors: list[CLTensor | None]
    """The inputs, then the outputs."""
    infos: list[TensorInfo | None]
    """Theirs, when they were configured."""
    checked: list[int | None] | None = None
    """Their memories' serials, when they last passed the checks of `run`."""


class CLFunction:
    """The base of the `CL*` functions. `plan` forces a plan or a technique, by the name in `plan_name`."""

    _INPUTS: ClassVar[tuple[str, ...]] = ("input",)
    _OUTPUTS: ClassVar[tuple[str, ...]] = ("output",)
    _OPTIONAL: ClassVar[tuple[str, ...]] = ()
    _translate: ClassVar[Callable[..., Work]]
    """From the infos of the inputs and outputs, then the other arguments, to the work."""

    def __init__(self, *, plan: str | None = None) -> None:
        self._forced_plan = plan
        self._configuration: Configuration | None = None
        self.events: Sequence[CLEvent] = ()
        """The pyopencl events of the last run's launches."""

    @property
    def plan_name(self) -> str:
        """The plan that the next `run` uses."""
        return self._executable(self._configured("plan_name")).plan.name

    @property
    def scratch_bytes(self) -> int:
        """The device memory that the plan needs besides its tensors, packed weights and small tables."""
        return self._executable(self._configured("scratch_bytes")).scratch_bytes

    def prepare(self) -> None:
        """Packs the weights now. `run` does so itself, at first and whenever they have changed."""
        configuration = self._configured("prepare")
        executable = self._executable(configuration)
        memories = [
            self._memory(configuration, i) if i in executable.packed_inputs else None for i in range(len(self._INPUTS))
        ]
        executable.prepare(memories)

    def run(self) -> None:
        """Enqueues the work, and does not wait for it."""
        configuration = self._configured("run")
        memories = [t._memory if t is not None and t._mapped is None else None for t in configuration.tensors]
        serials = [memory.serial if memory else None for memory in memories]
        if serials != configuration.checked:
            self._check_memories(configuration)
            configuration.checked = serials
        count = len(self._INPUTS)
        outputs: list[Any] = memories[count:]
        self.events = self._executable(configuration).run(memories[:count], outputs)
        for memory in outputs:
            memory.mark_written(configuration.work)

    def _executable(self, configuration: Configuration) -> Executable:
        return configuration.executable

    @classmethod
    def _validate(cls, inputs: Sequence[object], outputs: Sequence[object], *arguments: object) -> Status:
        try:
            cls._resolve(inputs, outputs, arguments)
        except ArgumentError as error:
            return Status(ErrorCode.RUNTIME_ERROR, f"{cls.__name__}: {error}")
        return Status()

    def _configure(
        self, inputs: Sequence[CLTensor | None], outputs: Sequence[CLTensor | None], *arguments: object
    ) -> None:
        tensors = [*inputs, *outputs]
        named = dict(zip(self._INPUTS + self._OUTPUTS, tensors, strict=False))
        with attributed_to(type(self).__name__):
            infos = [
                None if tensor is None and name in self._OPTIONAL else checks.instance(name, tensor, CLTensor).info
                for name, tensor in named.items()
            ]
            work, inferred = self._resolve(infos[: len(inputs)], infos[len(inputs) :], arguments)
            self._check_distinct(tensors, lambda a, b: a is b)
            for name, tensor in zip(self._OUTPUTS, outputs, strict=False):
                if tensor and tensor._memory and tensor.info.size == 0:
                    raise ArgumentError(f"{name} is empty but allocated, so its shape cannot be inferred")
            scheduler = CLScheduler.get()
            engine = scheduler.engine_on(common_context(named) or scheduler.engine.context)
            executable = engine.build(*work, forced=self._forced_plan)
        for tensor, info in zip(outputs, inferred, strict=True):
            if tensor and tensor.info.size == 0:
                tensor.allocator.init(info)
        for tensor in filter(None, tensors):
            tensor._context = engine.context
        self._configuration = Configuration(work, engine, executable, tensors, [t.info if t else None for t in tensors])

    @classmethod
    def _resolve(
        cls, inputs: Sequence[object], outputs: Sequence[object], arguments: Sequence[object]
    ) -> tuple[Work, list[TensorInfo]]:
        """The work, and the infos of its outputs at the input's rank. Stated outputs must match them."""
        work = cls._translate(*inputs, *outputs, *arguments)
        rank = len(checks.instance("input", inputs[0], TensorInfo).shape)
        inferred = [with_rank(info, rank) for info in work.operator.infer(work.inputs)]
        for name, output, expected in zip(cls._OUTPUTS, outputs, inferred, strict=False):
            stated = checks.instance(name, output, TensorInfo)
            if stated.size or stated.data_type is not DataType.UNKNOWN:
                checks.tensor(name, stated.set_quantization_info(expected.quantization_info), [expected.data_type])
            if stated.size:
                checks.same_layout(name, stated, expected)
                if essential(stated.shape) != essential(expected.shape):
                    raise ArgumentError(f"{name} has shape {stated.shape}, but must have shape {expected.shape}")
        return work, inferred

    def _configured(self, member: str) -> Configuration:
        if self._configuration is None:
            raise StateError(f"{type(self).__name__}: {member} needs a call of configure first")
        return self._configuration

    def _memory(self, configuration: Configuration, index: int) -> Memory | None:
        tensor, info = configuration.tensors[index], configuration.infos[index]
        if tensor is None or info is None:
            return None
        role = f"{type(self).__name__}: {(self._INPUTS + self._OUTPUTS)[index]}"
        memory = tensor._usable(role)
        if tensor.info != info.set_is_resizable(False):
            raise StateError(f"{role} was configured as {info}, but is now {tensor.info}; configure again")
        return memory

    def _check_memories(self, configuration: Configuration) -> None:
        memories = [self._memory(configuration, i) for i in range(len(configuration.tensors))]
        with attributed_to(type(self).__name__):
            self._check_distinct(memories, Memory.overlaps)
            for name, memory in zip(self._INPUTS + self._OUTPUTS, memories, strict=False):
                writing = name in self._OUTPUTS
                if memory and not memory.allows(writing):
                    flag, access = ("READ_ONLY", "write") if writing else ("WRITE_ONLY", "read")
                    raise ArgumentError(f"{name} has a {flag} buffer, but kernels must {access} it")

    def _check_distinct(self, items: Sequence[Any], overlap: Callable[[Any, Any], bool]) -> None:
        names = self._INPUTS + self._OUTPUTS
        for (first, a), (second, b) in itertools.combinations(enumerate(items), 2):
            if second >= len(self._INPUTS) and a and b and overlap(a, b):
                raise ArgumentError(
                    f"{names[second]} aliases {names[first]}, but an output must have memory of its own"
                )
