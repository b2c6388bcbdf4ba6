"""The functions of two tensors that broadcast. The output may be an input that has its shape."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from aclpy.acl import arguments
from aclpy.acl.descriptors import ActivationLayerInfo
from aclpy.acl.enums import ConvertPolicy, RoundingPolicy
from aclpy.acl.function import CLFunction, Translation, Work, stated_quantization
from aclpy.acl.shape import tensor_operand
from aclpy.core import checks
from aclpy.core.info import DataType, TensorInfo
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Binary, Formula, X, Y, apply
from aclpy.ops.elementwise.widening import NARROW_TYPES, Widened
from aclpy.runtime.tensor import CLTensor

_DISTANCE = apply(Binary.MAX, X, Y) - apply(Binary.MIN, X, Y)
_FOR_INTEGERS = {
    Binary.SQUARED_DIFF: _DISTANCE * _DISTANCE,
    Binary.PRELU: apply(Binary.MAX, X, 0.0) + apply(Binary.MIN, X, 0.0) * Y,
}
"""The same functions from the steps that plain integers have."""


_LARGEST_DIVISOR = 2**16


def _scaled_product(scale: float, rounding: RoundingPolicy) -> Formula:
    """Of two integers, by divisions that round towards zero."""
    divisor = round(1 / scale) if scale >= 1 / _LARGEST_DIVISOR else 0
    if not math.isclose(divisor * scale, 1, rel_tol=1e-6):
        raise ArgumentError(f"scale is {scale:g}, but for integers must be 1/n, for a whole n up to {_LARGEST_DIVISOR}")
    product = X * Y
    if rounding is RoundingPolicy.TO_ZERO:
        return product / divisor
    sign = apply(Binary.MAX, apply(Binary.MIN, product, 1.0), -1.0)
    if rounding is RoundingPolicy.TO_NEAREST_UP or divisor % 2:
        return (product + sign * (divisor // 2)) / divisor
    quotient = product / divisor
    return (product + sign * (divisor // 2 - 1) + (quotient - quotient / 2 * 2)) / divisor


class _Broadcasting(CLFunction):
    _INPUTS: ClassVar[tuple[str, ...]] = ("input1", "input2")
    _WORKS_IN_PLACE = True
    _FUNCTION: ClassVar[Binary]

    @classmethod
    def _translate(cls, *given: Any) -> Translation:
        *tensors, policy, act_info = given
        kind, formula = tensor_operand(cls._INPUTS[0], tensors[0]).data_type, apply(cls._FUNCTION, X, Y)
        if not (kind.is_float or kind.is_quantized):
            formula = _FOR_INTEGERS.get(cls._FUNCTION, formula)
        return cls._computing(arguments.activated(formula, act_info), arguments.saturates("policy", policy), *tensors)

    @classmethod
    def _computing(cls, formula: Formula, saturate: bool, *tensors: object) -> Translation:
        first, second = map(tensor_operand, cls._INPUTS, tensors)
        operator = Elementwise(formula, stated_quantization(first, tensors[-1]), saturate)
        return Translation(Work(operator, (first, second)))


class _WithPolicy(_Broadcasting):
    def configure(
        self,
        input1: CLTensor,
        input2: CLTensor,
        output: CLTensor,
        policy: ConvertPolicy,
        act_info: ActivationLayerInfo | None = None,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input1, input2), (output,), policy, act_info)

    @classmethod
    def validate(
        cls,
        input1: TensorInfo,
        input2: TensorInfo,
        output: TensorInfo,
        policy: ConvertPolicy,
        act_info: ActivationLayerInfo | None = None,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input1, input2), (output,), policy, act_info)


class _Saturating(_Broadcasting):
    def configure(
        self, input1: CLTensor, input2: CLTensor, output: CLTensor, act_info: ActivationLayerInfo | None = None
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input1, input2), (output,), ConvertPolicy.SATURATE, act_info)

    @classmethod
    def validate(
        cls, input1: TensorInfo, input2: TensorInfo, output: TensorInfo, act_info: ActivationLayerInfo | None = None
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input1, input2), (output,), ConvertPolicy.SATURATE, act_info)


class CLArithmeticAddition(_WithPolicy):
    """`input1 + input2`. `policy` matters for plain integers alone."""

    _FUNCTION = Binary.ADD


class CLArithmeticSubtraction(_WithPolicy):
    """`input1 - input2`. `policy` matters for plain integers alone."""

    _FUNCTION = Binary.SUB


class CLArithmeticDivision(_Saturating):
    """`input1 / input2`. Plain integers round towards zero, and give 0 for a divisor of 0."""

    _FUNCTION = Binary.DIV


class CLElementwiseMax(_Saturating):
    """The larger of each pair, or NaN if either is."""

    _FUNCTION = Binary.MAX


class CLElementwiseMin(_Saturating):
    """The smaller of each pair, or NaN if either is."""

    _FUNCTION = Binary.MIN


class CLElementwisePower(_Saturating):
    """`input1 ** input2`."""

    _FUNCTION = Binary.POW


class CLElementwiseSquaredDiff(_Saturating):
    """`(input1 - input2) ** 2`."""

    _FUNCTION = Binary.SQUARED_DIFF


class CLPReluLayer(_Broadcasting):
    """`input` where it is not negative, else `alpha * input`. For NCHW, slopes by channel have shape (C, 1, 1)."""

    _INPUTS = ("input", "alpha")
    _FUNCTION = Binary.PRELU

    def configure(self, input: CLTensor, alpha: CLTensor, output: CLTensor) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input, alpha), (output,), ConvertPolicy.SATURATE, None)

    @classmethod
    def validate(cls, input: TensorInfo, alpha: TensorInfo, output: TensorInfo) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input, alpha), (output,), ConvertPolicy.SATURATE, None)


class CLPixelWiseMultiplication(_Broadcasting):
    """`input1 * input2 * scale`. The two policies matter for plain integers alone.

    Those may differ in type, if the output's holds both. Their product is exact, and `scale` is 1/n.
    """

    def configure(
        self,
        input1: CLTensor,
        input2: CLTensor,
        output: CLTensor,
        scale: float,
        overflow_policy: ConvertPolicy,
        rounding_policy: RoundingPolicy,
        act_info: ActivationLayerInfo | None = None,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input1, input2), (output,), scale, overflow_policy, rounding_policy, act_info)

    @classmethod
    def validate(
        cls,
        input1: TensorInfo,
        input2: TensorInfo,
        output: TensorInfo,
        scale: float,
        overflow_policy: ConvertPolicy,
        rounding_policy: RoundingPolicy,
        act_info: ActivationLayerInfo | None = None,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input1, input2), (output,), scale, overflow_policy, rounding_policy, act_info)

    @classmethod
    def _translate(cls, *given: Any) -> Translation:
        *tensors, scale, overflow_policy, rounding_policy, act_info = given
        scale, saturate = checks.real("scale", scale), arguments.saturates("overflow_policy", overflow_policy)
        checks.instance("rounding_policy", rounding_policy, RoundingPolicy)
        first, second = map(tensor_operand, cls._INPUTS, tensors)
        data_type, stated = first.data_type, checks.instance("output", tensors[-1], TensorInfo).data_type
        wanted = data_type if stated is DataType.UNKNOWN else stated
        if data_type in NARROW_TYPES and (scale != 1 or {second.data_type, wanted} != {data_type}):
            operator = Widened(arguments.activated(_scaled_product(scale, rounding_policy), act_info), wanted, saturate)
            return Translation(Work(operator, (first, second)))
        if scale != 1 and not (data_type.is_float or data_type.is_quantized):
            raise ArgumentError(f"scale is {scale:g}, but for {data_type} must be 1")
        formula = arguments.activated(X * Y if scale == 1 else X * Y * scale, act_info)
        return cls._computing(formula, saturate, *tensors)
