"""What all `CL*` functions share: `validate`, `configure`, `prepare` and `run`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from aclpy.acl.shape import with_rank
from aclpy.core import checks
from aclpy.core.info import DataType, TensorInfo
from aclpy.core.plan import Infos, Operator
from aclpy.core.quantization import QuantizationInfo
from aclpy.core.sizes import essential
from aclpy.core.status import ErrorCode, Status
from aclpy.errors import ArgumentError, StateError, attributed_to
from aclpy.ops.movement.movement import Reshape
from aclpy.runtime.context import CLEvent, Context
from aclpy.runtime.engine import Engine
from aclpy.runtime.executable import Executable
from aclpy.runtime.memory.buffer import Memory
from aclpy.runtime.scheduler import CLScheduler
from aclpy.runtime.tensor import CLTensor


class Work(NamedTuple):
    """An operator and its inputs' infos. Memory that it wrote names it as its author."""

    operator: Operator
    inputs: Infos


class Translation(NamedTuple):
    """Work whose outputs the caller sees otherwise than at the input's rank."""

    work: Work
    seen: Callable[[TensorInfo], TensorInfo] = lambda info: info
    """From the info of an operator's output to the caller's info of the same bytes."""

    @classmethod
    def shaped(cls, work: Work, shape: Sequence[int]) -> Translation:
        return cls(work, lambda info: info.set_tensor_shape(shape))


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
class Detour:
    """The way of a result in place. No kernel may write what it reads, so it goes through spare memory."""

    copy: Executable
    nbytes: int
    spare: Memory | None = None

    def run(self, executable: Executable, inputs: Sequence[Memory | None], output: Memory) -> list[CLEvent]:
        spare = self.spare = self.spare or Memory.allocate(output.context, self.nbytes)
        return executable.run(inputs, [spare]) + self.copy.run([spare], [output])


@dataclass
class Configuration:
    work: Work
    engine: Engine
    executable: Executable
    names: Sequence[str]
    tensors: list[CLTensor | None]
    """The inputs, then the outputs."""
    infos: list[TensorInfo | None]
    """Theirs, when they were configured."""
    detour: Detour | None
    checked: list[int | None] | None = None
    """Their memories' serials, when they last passed the checks of `run`."""


class CLFunction:
    """The base of the `CL*` functions. `plan` forces a plan or a technique, by the name in `plan_name`."""

    _INPUTS: ClassVar[tuple[str, ...]] = ("input",)
    _OUTPUTS: ClassVar[tuple[str, ...]] = ("output",)
    """A name that ends in `[]` stands for a list of tensors."""
    _OPTIONAL: ClassVar[tuple[str, ...]] = ()
    _KEEPS_LAYOUT: ClassVar[bool] = False
    """Whether a stated output must have the input's layout."""
    _WORKS_IN_PLACE: ClassVar[bool] = False
    """Whether the output may be one of the inputs."""
    _translate: ClassVar[Callable[..., Work | Translation]]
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
        configuration = self._configured("scratch_bytes")
        spare = configuration.detour.nbytes if configuration.detour else 0
        return self._executable(configuration).scratch_bytes + spare

    def prepare(self) -> None:
        """Packs the weights now. `run` does so itself, at first and whenever they have changed."""
        configuration = self._configured("prepare")
        executable = self._executable(configuration)
        inputs = range(len(configuration.work.inputs))
        executable.prepare([self._memory(configuration, i) if i in executable.packed_inputs else None for i in inputs])

    def run(self) -> None:
        """Enqueues the work, and does not wait for it."""
        configuration = self._configured("run")
        memories = [t._memory if t is not None and t._mapped is None else None for t in configuration.tensors]
        serials = [memory.serial if memory else None for memory in memories]
        if serials != configuration.checked:
            self._check_memories(configuration)
            configuration.checked = serials
        count = len(configuration.work.inputs)
        outputs: list[Any] = memories[count:]
        if configuration.detour:
            self.events = configuration.detour.run(configuration.executable, memories[:count], *outputs)
        else:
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
        with attributed_to(type(self).__name__):
            names = _names(self._INPUTS, inputs) + _names(self._OUTPUTS, outputs)
            tensors = [*inputs, *outputs]
            infos = [
                None if tensor is None and name in self._OPTIONAL else checks.instance(name, tensor, CLTensor).info
                for name, tensor in zip(names, tensors, strict=True)
            ]
            count = len(inputs)
            work, inferred = self._resolve(infos[:count], infos[count:], arguments)
            in_place = self._WORKS_IN_PLACE and any(tensor is outputs[0] for tensor in inputs)
            if not in_place:
                _check_distinct(names, tensors, count, lambda a, b: a is b)
            for name, tensor in zip(names[count:], outputs, strict=True):
                if tensor and tensor._memory and tensor.info.size == 0:
                    raise ArgumentError(f"{name} is empty but allocated, so its shape cannot be inferred")
            scheduler = CLScheduler.get()
            context = common_context(dict(zip(names, tensors, strict=True)))
            engine = scheduler.engine_on(context or scheduler.engine.context)
            executable = engine.build(*work, forced=self._forced_plan)
            result = inferred[0]
            detour = Detour(engine.build(Reshape(result.shape), [result]), result.total_size) if in_place else None
        for tensor, info in zip(outputs, inferred, strict=True):
            if tensor and tensor.info.size == 0:
                tensor.allocator.init(info)
        for tensor in filter(None, tensors):
            tensor._context = engine.context
        configured = [tensor.info if tensor else None for tensor in tensors]
        self._configuration = Configuration(work, engine, executable, names, tensors, configured, detour)

    @classmethod
    def _resolve(
        cls, inputs: Sequence[object], outputs: Sequence[object], arguments: Sequence[object]
    ) -> tuple[Work, list[TensorInfo]]:
        """The work, and the infos of its outputs as the caller sees them. Stated outputs must match them."""
        _names(cls._INPUTS, inputs)
        names = _names(cls._OUTPUTS, outputs)
        translated = cls._translate(*inputs, *outputs, *arguments)
        if isinstance(translated, Work):
            rank = len(checks.instance("input", inputs[0], TensorInfo).shape)
            translated = Translation(translated, lambda info: with_rank(info, rank))
        work, seen = translated
        inferred = [seen(info) for info in work.operator.infer(work.inputs)]
        for name, output, expected in zip(names, outputs, inferred, strict=True):
            cls._check_output(name, checks.instance(name, output, TensorInfo), expected)
        return work, inferred

    @classmethod
    def _check_output(cls, name: str, stated: TensorInfo, expected: TensorInfo) -> None:
        given, needed = stated.quantization_info, expected.quantization_info
        if expected.size == 0:
            raise ArgumentError(f"{name} would have shape {expected.shape}, but must have at least one element")
        if stated.size or stated.data_type is not DataType.UNKNOWN:
            checks.tensor(name, stated.set_quantization_info(needed), [expected.data_type], len(needed.scale))
        if expected.data_type.is_quantized and (stated.size or not given.empty()) and given != needed:
            raise ArgumentError(f"{name} has {given!r}, but must have the input's {needed!r}")
        if stated.size and cls._KEEPS_LAYOUT:
            checks.same_layout(name, stated, expected)
        if stated.size and essential(stated.shape) != essential(expected.shape):
            raise ArgumentError(f"{name} has shape {stated.shape}, but must have shape {expected.shape}")

    def _configured(self, member: str) -> Configuration:
        if self._configuration is None:
            raise StateError(f"{type(self).__name__}: {member} needs a call of configure first")
        return self._configuration

    def _memory(self, configuration: Configuration, index: int) -> Memory | None:
        tensor, info = configuration.tensors[index], configuration.infos[index]
        if tensor is None or info is None:
            return None
        role = f"{type(self).__name__}: {configuration.names[index]}"
        memory = tensor._usable(role)
        if tensor.info != info.set_is_resizable(False):
            raise StateError(f"{role} was configured as {info}, but is now {tensor.info}; configure again")
        return memory

    def _check_memories(self, configuration: Configuration) -> None:
        memories = [self._memory(configuration, i) for i in range(len(configuration.tensors))]
        count = len(configuration.work.inputs)
        with attributed_to(type(self).__name__):
            if not configuration.detour:
                _check_distinct(configuration.names, memories, count, Memory.overlaps)
            for index, (name, memory) in enumerate(zip(configuration.names, memories, strict=True)):
                writing = index >= count
                if memory and not memory.allows(writing):
                    flag, access = ("READ_ONLY", "write") if writing else ("WRITE_ONLY", "read")
                    raise ArgumentError(f"{name} has a {flag} buffer, but kernels must {access} it")


class OneToOne(CLFunction):
    """A function whose only arguments are its input and its output."""

    def configure(self, input: CLTensor, output: CLTensor) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,))

    @classmethod
    def validate(cls, input: TensorInfo, output: TensorInfo) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,))


def _names(names: tuple[str, ...], tensors: object) -> list[str]:
    """One for each tensor."""
    stem, is_list, _ = names[0].partition("[]")
    if not isinstance(tensors, list | tuple) or not tensors:
        raise ArgumentError(f"{stem} is {tensors!r}, but must be a list of one tensor or more")
    return [f"{stem}[{i}]" for i in range(len(tensors))] if is_list else list(names[: len(tensors)])


def _check_distinct(
    names: Sequence[str], items: Sequence[Any], inputs: int, overlap: Callable[[Any, Any], bool]
) -> None:
    for (first, a), (second, b) in itertools.combinations(enumerate(items), 2):
        if second >= inputs and a and b and overlap(a, b):
            raise ArgumentError(f"{names[second]} aliases {names[first]}, but an output must have memory of its own")
