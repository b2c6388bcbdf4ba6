"""`CLFullyConnectedLayer`, `CLGEMM` and `CLMatMul`."""

from __future__ import annotations

import math
from typing import Any

from aclpy.acl import arguments
from aclpy.acl.descriptors import ActivationLayerInfo, FullyConnectedLayerInfo, GEMMInfo, GpuMatMulSettings, MatMulInfo
from aclpy.acl.function import CLFunction, Translation, Work, stated_quantization
from aclpy.acl.shape import operand, tensor_operand, with_rank
from aclpy.core import checks
from aclpy.core.info import DataLayout, TensorInfo
from aclpy.core.sizes import essential
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.matmul.matmul import MatMul
from aclpy.runtime.tensor import CLTensor


class CLFullyConnectedLayer(CLFunction):
    """Multiplies each row, or each whole image, by weights of shape (outputs, inputs).

    They are (inputs, outputs) if `transpose_weights` is false or `are_weights_reshaped` is true. For an image, the
    inputs are counted in the order of `weights_trained_layout`.
    """

    _INPUTS = ("input", "weights", "biases")
    _OPTIONAL = ("biases",)

    def configure(
        self,
        input: CLTensor,
        weights: CLTensor,
        biases: CLTensor | None,
        output: CLTensor,
        fc_info: FullyConnectedLayerInfo | None = None,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input, weights, biases), (output,), fc_info)

    @classmethod
    def validate(
        cls,
        input: TensorInfo,
        weights: TensorInfo,
        biases: TensorInfo | None,
        output: TensorInfo,
        fc_info: FullyConnectedLayerInfo | None = None,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input, weights, biases), (output,), fc_info)

    @staticmethod
    def _translate(*given: Any) -> Translation:
        input, weights, biases, output, fc_info = given
        info = checks.instance(
            "fc_info", FullyConnectedLayerInfo() if fc_info is None else fc_info, FullyConnectedLayerInfo
        )
        source, matrix = tensor_operand("input", input, 1), operand("weights", weights, 2)
        is_reshaped = checks.flag("fc_info.are_weights_reshaped", info.are_weights_reshaped)
        outputs_first = checks.flag("fc_info.transpose_weights", info.transpose_weights) and not is_reshaped
        count, depth = matrix.shape if outputs_first else matrix.shape[::-1]
        rows, taps = _rows(source, checks.instance("output", output, TensorInfo), depth, info.weights_trained_layout)
        # Where input and weights count in opposite orders, (taps, channels) and (channels, taps), a row is a window.
        channels = depth // taps
        image = source.set_tensor_shape((1, 1, source.size // channels, channels)).set_data_layout(DataLayout.NHWC)
        filters = matrix.set_tensor_shape((count, channels, 1, taps) if outputs_first else (channels, 1, taps, count))
        operator = Convolution(
            stride=(1, taps),
            weight_order="OIHW" if outputs_first else "IHWO",
            activation=arguments.activation(info.activation_info, "fc_info.activation_info"),
            output_quantization=stated_quantization(source, output),
        )
        work = Work(operator, (image, filters, None if biases is None else operand("biases", biases, 1)))
        return Translation(work, lambda info: info.set_tensor_shape((*rows, count)).set_data_layout(source.data_layout))


def _rows(source: TensorInfo, output: TensorInfo, depth: int, trained: object) -> tuple[tuple[int, ...], int]:
    """The axes that count rows, and the size of a row's slowest part if the weights have that part fastest."""
    if checks.instance("fc_info.weights_trained_layout", trained, DataLayout) is DataLayout.UNKNOWN:
        raise ArgumentError("fc_info.weights_trained_layout is UNKNOWN, but must be NCHW or NHWC")
    shape = source.shape
    is_image = math.prod(shape[-3:]) == depth
    # (N, 1, 1, depth) is both rows and images. It gives (N, outputs), unless the output is stated as rows.
    wants_rows = output.size > 0 and essential(output.shape[:-1]) == essential(shape[:-1])
    if shape[-1] == depth and (not is_image or len(shape) < 3 or wants_rows):
        return shape[:-1], 1
    if not is_image:
        raise ArgumentError(f"weights take {depth} inputs, but neither a row nor an image of input {shape} has as many")
    if source.data_layout is trained:
        return shape[:-3], 1
    image = checks.image("input", with_rank(source.set_tensor_shape(shape[-3:]), 4), checks.ALL_TYPES)
    _, c, h, w = sizes_of(image)
    return shape[:-3], 1 if 1 in (c, h * w) else c if is_planar(image) else h * w


class CLGEMM(CLFunction):
    """`alpha * a @ b + beta * c` in F32 or F16, where a is (M, K), b is (K, N) and c broadcasts to (M, N)."""

    _INPUTS = ("a", "b", "c")
    _OPTIONAL = ("c",)

    def configure(
        self,
        a: CLTensor,
        b: CLTensor,
        c: CLTensor | None,
        output: CLTensor,
        alpha: float,
        beta: float,
        gemm_info: GEMMInfo | None = None,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((a, b, c), (output,), alpha, beta, gemm_info)

    @classmethod
    def validate(
        cls,
        a: TensorInfo,
        b: TensorInfo,
        c: TensorInfo | None,
        output: TensorInfo,
        alpha: float,
        beta: float,
        gemm_info: GEMMInfo | None = None,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((a, b, c), (output,), alpha, beta, gemm_info)

    @staticmethod
    def _translate(*given: Any) -> Translation:
        a, b, c, _, alpha, beta, gemm_info = given
        info = checks.instance("gemm_info", GEMMInfo() if gemm_info is None else gemm_info, GEMMInfo)
        for name in ("is_a_reshaped", "is_b_reshaped"):
            if checks.flag(f"gemm_info.{name}", getattr(info, name)):
                raise ArgumentError(f"gemm_info.{name} is true, but matrices must come in their plain order")
        a, b = checks.tensor("a", tensor_operand("a", a, 2), checks.FLOAT_TYPES), tensor_operand("b", b, 2)
        alpha, beta = checks.real("alpha", alpha), checks.real("beta", beta)
        c = None if c is None else tensor_operand("c", c)
        if checks.flag("gemm_info.reinterpret_input_as_3d", info.reinterpret_input_as_3d):
            a = _stacked(a)
        planes, rows = checks.integer("gemm_info.depth_output_gemm3d", info.depth_output_gemm3d, 0), a.shape[-2]
        if planes and rows % planes:
            raise ArgumentError(f"gemm_info.depth_output_gemm3d is {planes}, but must divide the {rows} rows of a")
        if c and planes:
            c = _stacked(c)
        activation = arguments.activation(info.activation_info, "gemm_info.activation_info")
        inputs = a, b, c and with_rank(c, 0)
        work = Work(MatMul(alpha=alpha, beta=beta, activation=activation), inputs)
        split = (planes, rows // planes) if planes else (rows,)
        return Translation(work, lambda info: info.set_tensor_shape((*info.shape[:-2], *split, info.shape[-1])))


def _stacked(info: TensorInfo) -> TensorInfo:
    """(..., planes, rows, columns) as one matrix."""
    return info.set_tensor_shape((*info.shape[:-3], math.prod(info.shape[-3:-1]), *info.shape[-1:]))


class CLMatMul(CLFunction):
    """The products of two batches of matrices, either of which may be transposed. Batches broadcast."""

    _INPUTS = ("lhs", "rhs", "bias")
    _OUTPUTS = ("dst",)
    _OPTIONAL = ("bias",)

    def configure(
        self,
        lhs: CLTensor,
        rhs: CLTensor,
        dst: CLTensor,
        matmul_info: MatMulInfo,
        settings: GpuMatMulSettings | None = None,
        act_info: ActivationLayerInfo | None = None,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((lhs, rhs, None), (dst,), matmul_info, settings, act_info)

    @classmethod
    def validate(
        cls,
        lhs: TensorInfo,
        rhs: TensorInfo,
        dst: TensorInfo,
        matmul_info: MatMulInfo,
        act_info: ActivationLayerInfo | None = None,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device and, as in ACL, no settings."""
        return cls._validate((lhs, rhs, None), (dst,), matmul_info, None, act_info)

    @staticmethod
    def _translate(*given: Any) -> Translation:
        lhs, rhs, _, dst, matmul_info, settings, act_info = given
        if settings is not None:
            checks.instance("settings", settings, GpuMatMulSettings)
        info = checks.instance("matmul_info", matmul_info, MatMulInfo)
        a, b = tensor_operand("lhs", lhs, 2), tensor_operand("rhs", rhs, 2)
        operator = MatMul(
            checks.flag("matmul_info.adj_lhs", info.adj_lhs),
            checks.flag("matmul_info.adj_rhs", info.adj_rhs),
            activation=arguments.activation(act_info),
            output_quantization=stated_quantization(a, dst),
        )
        return Translation(Work(operator, (a, b, None)))
