"""Changes of element type. The output names the type, and may leave its shape empty."""

from __future__ import annotations

from typing import Any

from aclpy.acl import arguments
from aclpy.acl.enums import ConvertPolicy
from aclpy.acl.function import CLFunction, OneToOne, Translation, Work
from aclpy.acl.shape import tensor_operand
from aclpy.core import checks
from aclpy.core.info import PLAIN_TYPES, DataType, TensorInfo
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.common.images import is_planar
from aclpy.ops.elementwise.cast import Cast
from aclpy.runtime.tensor import CLTensor

_QUANTIZED = [kind for kind in DataType if kind.is_quantized]


class CLQuantizationLayer(OneToOne):
    """Quantizes floats, or requantizes, to the output's type and quantization. Halves round to even."""

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, output = given
        per_tensor = [kind for kind in checks.ALL_TYPES if kind.is_quantized]
        source = checks.tensor("input", tensor_operand("input", input), [*checks.FLOAT_TYPES, *per_tensor])
        stated = checks.tensor("output", output, per_tensor)
        return Work(Cast(stated.data_type, stated.quantization_info), (source,))


class CLDequantizationLayer(OneToOne):
    """The real values, in F32 unless the output is F16. Scales by channel follow the input's layout."""

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, output = given
        source, axis = tensor_operand("input", input), 0
        checks.tensor("input", source, _QUANTIZED, len(source.quantization_info.scale))
        if source.data_type is DataType.QSYMM8_PER_CHANNEL:
            source = tensor_operand("input", input, 3)
            axis = len(source.shape) - (3 if is_planar(source) else 1)
        is_half = checks.instance("output", output, TensorInfo).data_type is DataType.F16
        return Work(Cast(DataType.F16 if is_half else DataType.F32, axis=axis), (source,))


class CLCast(CLFunction):
    """Converts stored values, and ignores any quantization. Floats round towards zero on the way to integers."""

    def configure(self, input: CLTensor, output: CLTensor, policy: ConvertPolicy) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), policy)

    @classmethod
    def validate(cls, input: TensorInfo, output: TensorInfo, policy: ConvertPolicy) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), policy)

    @staticmethod
    def _translate(*given: Any) -> Translation:
        input, output, policy = given
        source, stated = tensor_operand("input", input), checks.instance("output", output, TensorInfo)
        for name, info in (("input", source), ("output", stated)):
            if info.data_type is DataType.UNKNOWN:
                raise ArgumentError(f"{name} has data type UNKNOWN, but a cast needs both types stated")
        saturate = arguments.saturates("policy", policy) or source.data_type.is_float
        stored = TensorInfo(source.shape, PLAIN_TYPES[source.data_type.dtype])
        work = Work(Cast(PLAIN_TYPES[stated.data_type.dtype], saturate=saturate), (stored,))
        result = TensorInfo(source.shape, stated.data_type, stated.quantization_info, source.data_layout)
        return Translation(work, lambda _: result)
