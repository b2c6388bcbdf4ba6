"""One `nn` call: its operands as an operator takes them, and its results as the caller gave the operands."""

from __future__ import annotations

import contextvars
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from aclpy.acl.function import Work, common_context
from aclpy.acl.pooling import made_by_matching_pool, trusting_indices
from aclpy.acl.scheduler import CLScheduler
from aclpy.acl.tensor import CLTensor
from aclpy.errors import ArgumentError
from aclpy.info import Array, DataLayout, DataType, HostTensor, TensorInfo, as_array, as_stored
from aclpy.ops.unpooling import MaxUnpooling
from aclpy.plan import Operator
from aclpy.runtime.memory import Memory

P = ParamSpec("P")
T = TypeVar("T")

Tensor = Any
"""An array or what NumPy makes one of, a `HostTensor` or a `CLTensor`."""

use_reference = contextvars.ContextVar("use_reference", default=False)
"""Set by `aclpy.reference` alone: nothing falls back to NumPy."""


def named_errors(function: Callable[P, T]) -> Callable[P, T]:
    """Puts the function's name before the message of each `ArgumentError`."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except ArgumentError as error:
            raise ArgumentError(f"{function.__name__}: {error}") from None

    return call


class Call:
    """The first operand is a batch of images or a single one; with `any_batch`, batches of any rank.

    float64 is computed in F32, unless the operator `only_copies`.
    """

    def __init__(
        self, operands: dict[str, Tensor], layout: object, *, any_batch: bool = False, only_copies: bool = False
    ) -> None:
        self._names = list(operands)
        self._wants_info = any(isinstance(operand, HostTensor) for operand in operands.values())
        first, *others = operands.values()
        if first is None:
            raise ArgumentError("input is None, but must be an array or a CLTensor")
        self.layout = _layout(layout, first)
        source = _operand(first, None if only_copies else DataType.F32)
        self._operands = [source, *(_operand(other, _info_of(source).data_type) for other in others)]

        shape = _info_of(source).shape
        if len(shape) < 3 or (len(shape) > 4 and not any_batch):
            raise ArgumentError(f"input has shape {shape}, but must have rank 3{' or more' if any_batch else ' or 4'}")
        self._batch = shape[:-3]
        self.infos = [None if operand is None else _info_of(operand) for operand in self._operands]
        self.source = self.as_images(0)

    def as_images(self, index: int) -> TensorInfo:
        """Takes an operand that has the input's batch axes as one batch of images."""
        name, info = self._names[index], self.infos[index]
        if info is None:
            raise ArgumentError(f"{name} is None, but must be an array or a CLTensor")
        if info.shape[:-3] != self._batch or len(info.shape) < 3:
            raise ArgumentError(f"{name} has shape {info.shape}, but must have the input's rank and batch")
        shape = (math.prod(self._batch), *info.shape[-3:])
        self.infos[index] = info = _image_info(shape, info.data_type, info.quantization_info, self.layout)
        return info

    def run(self, operator: Operator) -> list[Tensor]:
        work = Work(operator, tuple(self.infos))
        outputs = [self._unbatched(info) for info in _inferred(operator, *work.inputs)]
        on_device = {n: t for n, t in zip(self._names, self._operands, strict=True) if isinstance(t, CLTensor)}
        if use_reference.get():
            if on_device:
                raise ArgumentError(f"{next(iter(on_device))} is a CLTensor, but the reference takes host arrays")
            inputs = [
                HostTensor(t.array.reshape(i.shape), i) if i else None
                for t, i in zip(self._operands, self.infos, strict=True)
            ]
            arrays = [
                array.reshape(info.shape) for array, info in zip(operator.reference(inputs), outputs, strict=True)
            ]
        else:
            memories = self._run_on_device(work, on_device, outputs)
            if on_device:
                return [CLTensor._around(memory, info) for memory, info in zip(memories, outputs, strict=True)]
            arrays = [memory.read(info) for memory, info in zip(memories, outputs, strict=True)]
        return list(map(HostTensor, arrays, outputs)) if self._wants_info else arrays

    def _run_on_device(self, work: Work, on_device: dict[str, CLTensor], outputs: Sequence[TensorInfo]) -> list[Memory]:
        scheduler = CLScheduler.get()
        engine = scheduler.engine_on(common_context(on_device) or scheduler.engine.context)
        inputs = [on_device[name]._usable(name) if name in on_device else None for name in self._names]
        if isinstance(work.operator, MaxUnpooling) and made_by_matching_pool(inputs[1], work):
            work = trusting_indices(work)
        executable = engine.shared(*work)
        on_host: dict[int, Array] = {i: t.array for i, t in enumerate(self._operands) if isinstance(t, HostTensor)}
        for index in on_host.keys() - executable.packed_inputs:
            inputs[index] = Memory.holding(engine.context, on_host[index])
        memories = [Memory.allocate(engine.context, info.total_size) for info in outputs]
        executable.run(inputs, memories, on_host)
        for memory in memories:
            memory.mark_written(work)
        return memories

    def _unbatched(self, info: TensorInfo) -> TensorInfo:
        return info if len(self._batch) == 1 else info.set_tensor_shape((*self._batch, *info.shape[1:]))


@functools.lru_cache(maxsize=256)
def _inferred(operator: Operator, *inputs: TensorInfo | None) -> tuple[TensorInfo, ...]:
    return operator.infer(inputs)


def _info_of(operand: Any) -> TensorInfo:
    info: TensorInfo = operand.info
    return info


def _operand(value: Tensor, float_type: DataType | None) -> Any:
    """As a `CLTensor`, a `HostTensor` or None. float64 becomes `float_type`."""
    if value is None or isinstance(value, CLTensor):
        return value
    if isinstance(value, HostTensor):
        array = as_stored(as_array(value.array), value.info.data_type)
        if array.shape != value.info.shape:
            raise ArgumentError(f"a HostTensor's array has shape {array.shape}, but its info {value.info.shape}")
        return HostTensor(array, value.info)
    array = as_array(value)
    info = _array_info(array.shape, array.dtype, float_type)
    return HostTensor(as_stored(array, info.data_type), info)


@functools.lru_cache(maxsize=256)
def _array_info(shape: tuple[int, ...], dtype: np.dtype[Any], float_type: DataType | None) -> TensorInfo:
    is_double = dtype.type is np.float64 and float_type is not None and float_type.is_float
    return HostTensor.from_numpy(np.empty(0, dtype), float_type if is_double else None).info.set_tensor_shape(shape)


_image_info = functools.lru_cache(maxsize=256)(TensorInfo)


def _layout(layout: object, source: Tensor) -> DataLayout:
    own = source.info.data_layout if isinstance(source, CLTensor | HostTensor) else None
    if layout is None:
        return own or DataLayout.NCHW
    if str(layout) not in ("NCHW", "NHWC"):
        raise ArgumentError(f"layout is {layout!r}, but must be 'NCHW' or 'NHWC'")
    # NCHW is also what a tensor has when nobody said, so only NHWC can contradict the keyword.
    if own is DataLayout.NHWC and str(layout) == "NCHW":
        raise ArgumentError("layout is 'NCHW', but input has data layout NHWC")
    return DataLayout[str(layout)]
