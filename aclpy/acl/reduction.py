"""Softmax, the mean and the index of an extreme. Axis 0 is the fastest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from aclpy.acl import arguments
from aclpy.acl.enums import ReductionOperation
from aclpy.acl.function import CLFunction, Translation, Work, stated_quantization
from aclpy.acl.shape import along, dimension, tensor_operand
from aclpy.core import checks
from aclpy.core.info import DataType, TensorInfo
from aclpy.core.sizes import essential
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.reduce.reduction import ArgExtremum, Reduce, Reduction
from aclpy.ops.reduce.softmax import Softmax
from aclpy.runtime.tensor import CLTensor


class _Softmax(CLFunction):
    _LOG: ClassVar[bool]

    def configure(self, input: CLTensor, output: CLTensor, beta: float = 1.0, axis: int = 0) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), beta, axis)

    @classmethod
    def validate(cls, input: TensorInfo, output: TensorInfo, beta: float = 1.0, axis: int = 0) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), beta, axis)

    @classmethod
    def _translate(cls, *given: Any) -> Work:
        input, output, beta, axis = given
        source, axis = along(input, axis)
        return Work(Softmax(axis, checks.real("beta", beta), cls._LOG, stated_quantization(source, output)), (source,))


class CLSoftmaxLayer(_Softmax):
    """`exp(beta * x)` over its sum along an axis. An inferred quantized output spans [0, 1)."""

    _LOG = False


class CLLogSoftmaxLayer(_Softmax):
    """The logarithm of `CLSoftmaxLayer`, for floats."""

    _LOG = True


def _without(shape: tuple[int, ...], dimensions: Sequence[int]) -> tuple[int, ...]:
    return tuple(size for i, size in enumerate(shape) if len(shape) - 1 - i not in dimensions)


class CLReduceMean(CLFunction):
    """The mean over some dimensions, which stay as 1s if `keep_dims`."""

    def configure(self, input: CLTensor, reduction_axis: Sequence[int], keep_dims: bool, output: CLTensor) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), reduction_axis, keep_dims)

    @classmethod
    def validate(cls, input: TensorInfo, reduction_axis: Sequence[int], keep_dims: bool, output: TensorInfo) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), reduction_axis, keep_dims)

    @staticmethod
    def _translate(*given: Any) -> Work | Translation:
        input, output, listed, keep_dims = given
        source = tensor_operand("input", input)
        dimensions = [dimension("reduction_axis", i, source) for i in arguments.coordinates("reduction_axis", listed)]
        if not dimensions or len(set(dimensions)) < len(dimensions):
            raise ArgumentError(f"reduction_axis is {listed!r}, but must name one dimension or more, each once")
        source = tensor_operand("input", input, max(dimensions) + 1)
        axes = tuple(sorted(len(source.shape) - 1 - i for i in dimensions))
        work = Work(Reduce(Reduction.MEAN, axes, True, stated_quantization(source, output)), (source,))
        return (
            work if checks.flag("keep_dims", keep_dims) else Translation.shaped(work, _without(input.shape, dimensions))
        )


class CLArgMinMaxLayer(CLFunction):
    """The index of the first maximum or minimum along an axis, as S32 or U32.

    The output lacks that axis, unless it is stated with a 1 there.
    """

    def configure(self, input: CLTensor, axis: int, output: CLTensor, op: ReductionOperation) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), axis, op)

    @classmethod
    def validate(cls, input: TensorInfo, axis: int, output: TensorInfo, op: ReductionOperation) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), axis, op)

    @staticmethod
    def _translate(*given: Any) -> Translation:
        input, output, axis, op = given
        source, axis = along(input, axis)
        stated = checks.instance("output", output, TensorInfo)
        largest = checks.instance("op", op, ReductionOperation) is ReductionOperation.ARG_IDX_MAX
        data_type = DataType.U32 if stated.data_type is DataType.U32 else DataType.S32

        def seen(info: TensorInfo) -> TensorInfo:
            is_kept = essential(stated.shape) == essential(info.shape)
            shape = info.shape if is_kept else _without(input.shape, [len(source.shape) - 1 - axis])
            return TensorInfo(shape, data_type, None, info.data_layout)

        return Translation(Work(ArgExtremum(axis, largest, index_type=DataType.S32), (source,)), seen)
