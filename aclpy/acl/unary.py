"""Activations, batch normalization and the functions of one element. The output may be the input."""

from __future__ import annotations

from typing import Any, ClassVar

from aclpy.acl import arguments
from aclpy.acl.descriptors import ActivationLayerInfo
from aclpy.acl.function import CLFunction, OneToOne, Work, stated_quantization
from aclpy.acl.shape import operand, tensor_operand
from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.common.activation import Activation, ActivationFunction
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Operand, Unary, apply
from aclpy.ops.reduce.normalization import batch_normalization
from aclpy.runtime.tensor import CLTensor


def _mapping(function: Unary | Activation, input: object, output: object) -> Work:
    source = tensor_operand("input", input)
    return Work(Elementwise(apply(function, Operand(0)), stated_quantization(source, output)), (source,))


class CLActivationLayer(CLFunction):
    """An activation function. With no output it works in place."""

    _WORKS_IN_PLACE = True

    def configure(self, input: CLTensor, output: CLTensor | None, act_info: ActivationLayerInfo) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (input if output is None else output,), act_info)

    @classmethod
    def validate(cls, input: TensorInfo, output: TensorInfo | None, act_info: ActivationLayerInfo) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (input if output is None else output,), act_info)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, output, act_info = given
        return _mapping(arguments.activation(checks.instance("act_info", act_info, ActivationLayerInfo)), input, output)


class CLBatchNormalizationLayer(CLFunction):
    """`gamma * (input - mean) / sqrt(var + epsilon) + beta` for each channel. With no output it works in place."""

    _INPUTS = ("input", "mean", "var", "beta or gamma", "gamma")
    _KEEPS_LAYOUT = True
    _WORKS_IN_PLACE = True

    def configure(
        self,
        input: CLTensor,
        output: CLTensor | None,
        mean: CLTensor,
        var: CLTensor,
        beta: CLTensor | None = None,
        gamma: CLTensor | None = None,
        epsilon: float = 0.001,
        act_info: ActivationLayerInfo | None = None,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure(
            _present(input, mean, var, beta, gamma),
            (input if output is None else output,),
            beta is not None,
            gamma is not None,
            epsilon,
            act_info,
        )

    @classmethod
    def validate(
        cls,
        input: TensorInfo,
        output: TensorInfo | None,
        mean: TensorInfo,
        var: TensorInfo,
        beta: TensorInfo | None = None,
        gamma: TensorInfo | None = None,
        epsilon: float = 0.001,
        act_info: ActivationLayerInfo | None = None,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate(
            _present(input, mean, var, beta, gamma),
            (input if output is None else output,),
            beta is not None,
            gamma is not None,
            epsilon,
            act_info,
        )

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, *vectors, _, has_beta, has_gamma, epsilon, act_info = given
        source = checks.image("input", operand("input", input), checks.FLOAT_TYPES)
        channels, inputs = sizes_of(source).c, [source]
        for name, vector in zip(["mean", "var", *["beta"] * has_beta, *["gamma"] * has_gamma], vectors, strict=True):
            info = checks.tensor(name, operand(name, vector, 1), [source.data_type])
            if info.size != channels:
                raise ArgumentError(f"{name} has shape {info.shape}, but input has C={channels}")
            inputs.append(info.set_tensor_shape((channels, 1, 1)) if is_planar(source) else info)
        formula = batch_normalization(checks.real("epsilon", epsilon), has_gamma, has_beta)
        return Work(Elementwise(arguments.activated(formula, act_info)), tuple(inputs))


def _present(input: Any, mean: Any, var: Any, *optional: Any) -> tuple[Any, ...]:
    return input, mean, var, *(tensor for tensor in optional if tensor is not None)


class _Unary(OneToOne):
    _WORKS_IN_PLACE = True
    _FUNCTION: ClassVar[Unary | Activation]

    @classmethod
    def _translate(cls, *given: Any) -> Work:
        return _mapping(cls._FUNCTION, *given)


class CLAbsLayer(_Unary):
    """`abs(x)`."""

    _FUNCTION = Activation(ActivationFunction.ABS)


class CLExpLayer(_Unary):
    """`exp(x)`."""

    _FUNCTION = Unary.EXP


class CLFloor(_Unary):
    """The largest whole number that is not above x."""

    _FUNCTION = Unary.FLOOR


class CLLogLayer(_Unary):
    """The natural logarithm."""

    _FUNCTION = Unary.LOG


class CLNegLayer(_Unary):
    """`-x`."""

    _FUNCTION = Unary.NEG


class CLRoundLayer(_Unary):
    """The nearest whole number. Halves go to the even one."""

    _FUNCTION = Unary.ROUND


class CLRsqrtLayer(_Unary):
    """`1 / sqrt(x)`."""

    _FUNCTION = Unary.RSQRT


class CLSinLayer(_Unary):
    """`sin(x)`."""

    _FUNCTION = Unary.SIN
