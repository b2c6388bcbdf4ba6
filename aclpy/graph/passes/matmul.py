"""Turns a product with a constant matrix into a 1x1 convolution, whose weights are packed once."""

from __future__ import annotations

import math

import numpy as np

from aclpy.graph.core import Node, Value
from aclpy.graph.passes.constants import contents_of, is_constant
from aclpy.graph.passes.rewriting import Replacement, Sweep, writing
from aclpy.info import DataLayout
from aclpy.ops.convolution import Convolution
from aclpy.ops.matmul import MatMul


def matmul_as_convolution(sweep: Sweep, node: Node) -> Replacement:
    """The rows become the pixels of an NHWC image. `c` must be the same for all rows."""
    operator = node.operator
    if not isinstance(operator, MatMul) or operator.transpose_a:
        return None
    a, b, *addend = node.operands
    if not is_constant(sweep, b) or math.prod(b.shape[:-2]) != 1:
        return None
    bias = None
    if addend:
        contents = contents_of(sweep, addend[0])
        if contents is None or math.prod(contents.shape[:-1]) != 1:
            return None
        row = np.broadcast_to(contents.ravel(), node.outputs[0].shape[-1])
        bias = Value.constant(row if operator.beta == 1 else row * operator.beta, addend[0].info.data_type)
    if operator.alpha != 1:
        if b.contents is None:
            return None
        b = Value.constant(b.contents * operator.alpha, b.info.data_type)
    convolution = Convolution(
        weight_order="OHWI" if operator.transpose_b else "IHWO",
        activation=operator.activation,
        output_quantization=operator.output_quantization,
    )
    image = a.reshaped((1, 1, math.prod(a.shape[:-1]), a.shape[-1])).laid_out(DataLayout.NHWC)
    weights = b.reshaped((b.shape[-2], 1, 1, b.shape[-1]))
    return [writing(node.outputs[0], node.name, convolution, (image, weights, bias))]
