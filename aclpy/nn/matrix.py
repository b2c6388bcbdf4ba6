"""Matrix products."""

from __future__ import annotations

import math

from aclpy.core import checks
from aclpy.core.info import DataLayout
from aclpy.errors import ArgumentError
from aclpy.graph.network import Symbol
from aclpy.nn import arguments
from aclpy.nn.arguments import Quantization
from aclpy.nn.call import Call, named_errors
from aclpy.nn.operands import Tensor
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.matmul.matmul import MatMul


@named_errors
def linear(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, *, output_quantization: Quantization = None
) -> Tensor:
    """`input @ weight.T + bias`, where `weight` is (outputs, inputs) or one row."""
    call = Call({"input": input, "weight": weight, "bias": bias})
    shape, matrix = call.source.shape, call.info(1).shape
    if len(matrix) not in (1, 2) or shape[-1:] != matrix[-1:]:
        raise ArgumentError(f"weight has shape {matrix}, but must be (outputs, inputs) for input of shape {shape}")
    rows, depth, count = math.prod(shape[:-1]), shape[-1], math.prod(matrix[:-1])
    if call.infos[2] and call.info(2).shape == () and count == 1:
        call.view(2, (1,))
    quantization = arguments.quantization(output_quantization)
    operator: Convolution | MatMul
    # A convolution packs its weights once, on the host; a product packs them on the device at every run.
    if isinstance(weight, Symbol) or 0 in (rows, depth, count):
        call.view(0, (rows, depth))
        call.view(1, (count, depth))
        operator = MatMul(transpose_b=True, output_quantization=quantization)
    else:
        call.view(0, (1, 1, rows, depth), DataLayout.NHWC)
        call.view(1, (count, depth, 1, 1))
        operator = Convolution(output_quantization=quantization)
    return call.result(operator, shape[:-1] + matrix[:-1])


@named_errors
def matmul(input: Tensor, other: Tensor, *, output_quantization: Quantization = None) -> Tensor:
    """`input @ other`, as in NumPy: batches broadcast, and either may be a vector."""
    call = Call({"input": input, "other": other, "bias": None})
    a, b = call.source.shape, call.info(1).shape
    if not a or not b:
        raise ArgumentError(f"input has shape {a} and other {b}, but neither may be a scalar")
    call.view(0, a if len(a) > 1 else (1, *a))
    call.view(1, b if len(b) > 1 else (*b, 1))
    operator = MatMul(output_quantization=arguments.quantization(output_quantization))
    batch = call.inferred(operator).shape[:-2]
    return call.result(operator, batch + a[-2:-1] + (b[-1:] if len(b) > 1 else ()))


@named_errors
def addmm(
    input: Tensor,
    mat1: Tensor,
    mat2: Tensor,
    *,
    beta: float = 1,
    alpha: float = 1,
    output_quantization: Quantization = None,
) -> Tensor:
    """`beta * input + alpha * mat1 @ mat2`. For quantized matrices, `input` is an int32 bias."""
    call = Call({"mat1": mat1, "mat2": mat2, "input": input})
    for index, name in enumerate(("mat1", "mat2")):
        if len(call.info(index).shape) != 2:
            raise ArgumentError(f"{name} has shape {call.info(index).shape}, but must have rank 2")
    call.info(2)
    factors = checks.real("alpha", alpha), checks.real("beta", beta)
    return call.result(MatMul(False, False, *factors, output_quantization=arguments.quantization(output_quantization)))
