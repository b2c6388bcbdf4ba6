"""`CLPoolingLayer` and `CLMaxUnpoolingLayer`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from aclpy.acl import arguments
from aclpy.acl.descriptors import PoolingLayerInfo
from aclpy.acl.enums import PoolingType
from aclpy.acl.function import CLFunction, Configuration, Work, stated_quantization
from aclpy.acl.shape import operand
from aclpy.core import checks
from aclpy.core.info import DataLayout, DataType, TensorInfo
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.common.images import sizes_of
from aclpy.ops.pool.indexing import IndexBase
from aclpy.ops.pool.pooling import Counted, MaxPooling, MeanPooling
from aclpy.ops.pool.unpooling import MaxUnpooling
from aclpy.runtime.executable import Executable
from aclpy.runtime.memory.buffer import Memory
from aclpy.runtime.tensor import CLTensor


def _checked(pool_info: object, source: TensorInfo) -> PoolingLayerInfo:
    info = checks.instance("pool_info", pool_info, PoolingLayerInfo)
    checks.instance("pool_info.pool_type", info.pool_type, PoolingType)
    if checks.instance("pool_info.data_layout", info.data_layout, DataLayout) is not DataLayout.UNKNOWN:
        checks.same_layout("pool_info", source.set_data_layout(info.data_layout), source)
    return info


def _index_base(info: PoolingLayerInfo) -> IndexBase:
    if info.pool_type is not PoolingType.MAX:
        raise ArgumentError(f"pool_info.pool_type is {info.pool_type}, but only MAX has indices")
    return IndexBase.WINDOW if info.use_kernel_indices else IndexBase.ITEM


class CLPoolingLayer(CLFunction):
    """Max, average or L2 pooling.

    An index is the maximum's flat offset in its batch item, in the tensor's own layout, as U32.
    """

    _OUTPUTS = ("output", "indices")
    _KEEPS_LAYOUT = True

    def configure(
        self, input: CLTensor, output: CLTensor, pool_info: PoolingLayerInfo, indices: CLTensor | None = None
    ) -> None:
        """Checks the arguments, fills in empty outputs' infos and builds the kernels."""
        self._configure((input,), (output,) if indices is None else (output, indices), pool_info)

    @classmethod
    def validate(
        cls, input: TensorInfo, output: TensorInfo, pool_info: PoolingLayerInfo, indices: TensorInfo | None = None
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,) if indices is None else (output, indices), pool_info)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, output, *indices, pool_info = given
        source = operand("input", input)
        info = _checked(pool_info, source)
        kernel = None if info.is_global_pooling else arguments.pair("pool_size", info.pool_size)
        stride, padding, rounding = arguments.sliding("pool_info.pad_stride_info", info.pad_stride_info)
        dilation = arguments.pair("dilation", info.dilation)
        window = kernel, stride, padding, dilation, rounding, stated_quantization(source, output)
        base = _index_base(info) if indices else None
        if info.pool_type is PoolingType.MAX:
            return Work(MaxPooling(*window, base, finite=not info.use_inf_as_limit), (source,))
        counted = Counted.REAL if info.exclude_padding else Counted.PADDED
        return Work(MeanPooling(*window, counted, power=2 if info.pool_type is PoolingType.L2 else 1), (source,))


def made_by_matching_pool(indices: Memory | None, work: Work) -> bool:
    """Whether the indices are still as the pool that this unpooling undoes wrote them."""
    if indices is None or indices.is_shared or not isinstance(indices.author, Work):
        return False
    assert isinstance(work.operator, MaxUnpooling)
    pooling, (pooled, *_) = indices.author
    return pooled is not None and work.operator.undoes(pooling, pooled, work.inputs)


def trusting_indices(work: Work) -> Work:
    assert isinstance(work.operator, MaxUnpooling)
    return Work(replace(work.operator, indices_in_windows=True), work.inputs)


class CLMaxUnpoolingLayer(CLFunction):
    """Puts each value back at its index, among zeros. State the output if pooling dropped a row or column.

    An index out of range writes nothing, and of repeated indices the last wins. Indices that the matching
    `CLPoolingLayer` wrote take a faster plan, which is built when they are first seen.
    """

    _INPUTS = ("input", "indices")
    _KEEPS_LAYOUT = True

    def configure(self, input: CLTensor, indices: CLTensor, output: CLTensor, pool_info: PoolingLayerInfo) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input, indices), (output,), pool_info)
        self._trusting: Executable | None = None
        self._verdict: tuple[object, bool] = None, False

    @classmethod
    def validate(
        cls, input: TensorInfo, indices: TensorInfo, output: TensorInfo, pool_info: PoolingLayerInfo
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input, indices), (output,), pool_info)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, indices, output, pool_info = given
        source = operand("input", input)
        places = checks.tensor("indices", operand("indices", indices), [DataType.U32]).set_quantization_info(None)
        info, quantization = _checked(pool_info, source), stated_quantization(source, output)
        size = sizes_of(operand("output", output).set_data_layout(source.data_layout))[2:] if output.size else None
        if info.is_global_pooling and size is None:
            raise ArgumentError("output is empty, but must be stated to undo a global pool")
        kernel = size if size and info.is_global_pooling else arguments.pair("pool_size", info.pool_size)
        stride, padding, _ = arguments.sliding("pool_info.pad_stride_info", info.pad_stride_info)
        dilation = arguments.pair("dilation", info.dilation)
        operator = MaxUnpooling(kernel, stride, padding, dilation, size, _index_base(info), quantization)
        return Work(operator, (source, places))

    def _executable(self, configuration: Configuration) -> Executable:
        tensor = configuration.tensors[1]
        indices = tensor._memory if tensor else None
        if indices is None or indices.is_shared or self._forced_plan is not None:
            return configuration.executable
        if indices.author is not self._verdict[0]:
            self._verdict = indices.author, made_by_matching_pool(indices, configuration.work)
        if not self._verdict[1]:
            return configuration.executable
        if self._trusting is None:
            self._trusting = configuration.engine.build(*trusting_indices(configuration.work))
        return self._trusting
