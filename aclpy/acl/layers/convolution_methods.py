"""The convolutions and deconvolutions that name a method.

Each takes all that its general class takes, and gives the same values. It prefers its method's kernels where the
device has them for that work, and otherwise runs what the general class would.
"""

from typing import Any

from aclpy.acl import arguments
from aclpy.acl.descriptors import ActivationLayerInfo, PadStrideInfo, Size2D, WeightsInfo
from aclpy.acl.function import LenientImageFunction
from aclpy.acl.layers.convolution import filter_operands, order_and_epilogue
from aclpy.acl.signature import In, Out, Translation, Work
from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.ops.conv.base import Method
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.deconvolution import Deconvolution


def _convolution(
    method: Method | None,
    tensors: tuple[TensorInfo, TensorInfo, TensorInfo | None, TensorInfo],
    conv_info: PadStrideInfo,
    act_info: ActivationLayerInfo | None,
    weights_info: WeightsInfo | None = None,
    dilation: Size2D | int = 1,
    groups: int = 1,
) -> Work[Any, Any]:
    input, weights, biases, output = tensors
    inputs = filter_operands(input, weights, biases, 4, weights_info)
    window = arguments.sliding("conv_info", conv_info, dilation)
    fields = order_and_epilogue(input, output, "OHWI", act_info)
    return Work(Convolution(*window, groups, *fields, preferred=method), inputs)


def _deconvolution(
    method: Method,
    tensors: tuple[TensorInfo, TensorInfo, TensorInfo | None, TensorInfo],
    info: PadStrideInfo,
    weights_info: WeightsInfo | None = None,
) -> Work[Any, Any]:
    input, weights, bias, output = tensors
    inputs = filter_operands(input, weights, bias, 4, weights_info)
    stride, padding, _, _ = arguments.sliding("info", info, 1)
    order, _, quantization = order_and_epilogue(input, output, "OHWI", None)
    operator = Deconvolution(stride, padding, weight_order=order, output_quantization=quantization, preferred=method)
    return Work(operator, inputs)


class CLGEMMConvolutionLayer(LenientImageFunction):
    """`CLConvolutionLayer` as a matrix product, with no im2col buffer. Depthwise work is still direct."""

    def _translate(
        cls,
        input: In,
        weights: In,
        biases: In | None,
        output: Out,
        conv_info: PadStrideInfo,
        weights_info: WeightsInfo | None = None,
        dilation: Size2D | int = 1,
        act_info: ActivationLayerInfo | None = None,
        num_groups: int = 1,
        *,
        enable_fast_math: bool = False,
    ) -> Translation[In, Out]:
        tensors, groups = (input, weights, biases, output), checks.integer("num_groups", num_groups, 1)
        return _convolution(Method.GEMM, tensors, conv_info, act_info, weights_info, dilation, groups)


class _WithActivation(LenientImageFunction):
    def _translate(
        cls,
        input: In,
        weights: In,
        biases: In | None,
        output: Out,
        conv_info: PadStrideInfo,
        act_info: ActivationLayerInfo | None = None,
        *,
        enable_fast_math: bool = False,
    ) -> Translation[In, Out]:
        return _convolution(cls._variant, (input, weights, biases, output), conv_info, act_info)


class CLDirectConvolutionLayer(_WithActivation, variant=Method.DIRECT):
    """`CLConvolutionLayer` by a direct kernel, if there is one input channel or at most two output channels.

    Other work runs as an implicit GEMM, which needs no more memory.
    """


class CLIndirectConvolutionLayer(_WithActivation, variant=Method.GEMM):
    """`CLConvolutionLayer` as an implicit GEMM, which finds each tap's input through a table of offsets."""


class CLWinogradConvolutionLayer(LenientImageFunction):
    """`CLConvolutionLayer` by Winograd's method, for a 3x3 kernel with a stride of 1 in NHWC.

    Other work runs as in `CLConvolutionLayer`. So does that with fewer input channels than a vector holds, and that in
    8 bits on a GPU or on a CPU with a dot product.
    """

    def _translate(
        cls,
        input: In,
        weights: In,
        biases: In | None,
        output: Out,
        conv_info: PadStrideInfo,
        act_info: ActivationLayerInfo | None = None,
        enable_fast_math: bool = False,
    ) -> Translation[In, Out]:
        return _convolution(Method.WINOGRAD, (input, weights, biases, output), conv_info, act_info)


class CLFFTConvolutionLayer(LenientImageFunction):
    """`CLConvolutionLayer` under the name of ACL's method for large kernels. It runs no Fourier transform."""

    def _translate(
        cls,
        input: In,
        weights: In,
        biases: In | None,
        output: Out,
        conv_info: PadStrideInfo,
        act_info: ActivationLayerInfo | None = None,
        enable_fast_math: bool = False,
    ) -> Translation[In, Out]:
        return _convolution(None, (input, weights, biases, output), conv_info, act_info)


class CLDirectDeconvolutionLayer(LenientImageFunction):
    """`CLDeconvolutionLayer` by a direct kernel, if there is one input channel or at most four output channels.

    Other work runs as an implicit GEMM. Neither makes an upsampled copy of the input.
    """

    def _translate(
        cls,
        input: In,
        weights: In,
        bias: In | None,
        output: Out,
        info: PadStrideInfo,
        weights_info: WeightsInfo | None = None,
        *,
        enable_fast_math: bool = False,
    ) -> Translation[In, Out]:
        return _deconvolution(Method.DIRECT, (input, weights, bias, output), info, weights_info)


class CLGEMMDeconvolutionLayer(LenientImageFunction):
    """`CLDeconvolutionLayer` as a matrix product for each phase of the stride, which need not equal the kernel."""

    def _translate(
        cls,
        input: In,
        weights: In,
        bias: In | None,
        output: Out,
        deconv_info: PadStrideInfo,
        *,
        enable_fast_math: bool = False,
    ) -> Translation[In, Out]:
        return _deconvolution(Method.GEMM, (input, weights, bias, output), deconv_info)
