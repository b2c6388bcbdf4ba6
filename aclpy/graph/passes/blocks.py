"""Spreads a deconvolution whose blocks do not overlap into a dense product and a pixel shuffle."""

from __future__ import annotations

import numpy as np

from aclpy.core.info import DataLayout
from aclpy.graph.ir import Node, Value
from aclpy.graph.passes.fusion.filters import filters_of
from aclpy.graph.passes.rewriting import Replacement, Sweep, writing
from aclpy.ops.common.window import NO_PADDING
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.deconvolution import Deconvolution
from aclpy.ops.movement.depth_space import DepthToSpace

_MOST_CHANNELS = 4
"""More fill a product's vectors well enough without their block's other pixels."""


def shuffle_thin_deconvolution(sweep: Sweep, node: Node) -> Replacement:
    """A block's pixels become channels, which fill the vectors that the layer's own few channels would not."""
    operator, source = node.operator, node.source
    if not isinstance(operator, Deconvolution) or not source.info.data_type.is_float or operator.groups != 1:
        return None
    (weights, *bias), filters, block = node.operands[1:], filters_of(node), operator.stride[0]
    is_tiling = block > 1 and filters.kernel == operator.stride == (block, block) and operator.dilation == (1, 1)
    extras = *operator.output_padding, operator.inner_border_top, operator.inner_border_right
    if not is_tiling or operator.padding != NO_PADDING or any(extras) or filters.channels("O") > _MOST_CHANNELS:
        return None
    if source.info.data_layout is not DataLayout.NHWC or any(value.contents is None for value in (weights, *bias)):
        return None
    spread = filters.grouped(np.asarray(weights.contents))[0].transpose(2, 3, 0, 1)
    product = Convolution(
        activation=operator.activation, slopes=operator.slopes * block**2, gain=operator.gain, shift=operator.shift
    )
    biases = Value.constant(np.tile(np.asarray(bias[0].contents), block**2)) if bias else None
    layer = Node.of(node.name, product, [source, Value.constant(spread.reshape(-1, spread.shape[3], 1, 1)), biases])
    return [layer, writing(node.outputs[0], node.name, DepthToSpace(block, "DCR"), layer.outputs)]
