"""Recognizes a pixel shuffle that is spelled as a reshape, a transposition of rank 6 and a reshape."""

from __future__ import annotations

from aclpy.core.info import DataLayout
from aclpy.graph.ir import Node
from aclpy.graph.passes.rewriting import Replacement, Sweep, if_accepted
from aclpy.ops.movement.depth_space import DepthToSpace
from aclpy.ops.movement.movement import Permute

# The layout, the mode, and the axes before the transposition, where y and x count within a block.
_SPELLINGS = (
    (DataLayout.NCHW, "CRD", "NCyxHW"),
    (DataLayout.NCHW, "DCR", "NyxCHW"),
    (DataLayout.NHWC, "CRD", "NHWCyx"),
    (DataLayout.NHWC, "DCR", "NHWyxC"),
)
_SHUFFLED = {DataLayout.NCHW: "NCHyWx", DataLayout.NHWC: "NHyWxC"}


def recognize_pixel_shuffle(sweep: Sweep, node: Node) -> Replacement:
    """One order can spell a shuffle in both layouts. The shape that the producer wrote then decides."""
    if not isinstance(node.operator, Permute) or len(node.operator.order) != 6:
        return None
    source, readings = node.source, []
    for layout, mode, axes in _SPELLINGS:
        size = dict(zip(axes, source.shape, strict=True))
        if "".join(axes[i] for i in node.operator.order) == _SHUFFLED[layout] and size["y"] == size["x"] > 1:
            size["C"] *= size["y"] ** 2
            image = source.reshaped([size[axis] for axis in layout.name]).laid_out(layout)
            readings.append((DepthToSpace(size["y"], mode), image))
    if not readings:
        return None
    producer = sweep.producer(source)
    written = producer and producer.outputs[0].shape
    operator, image = max(readings, key=lambda reading: reading[1].shape == written)
    return if_accepted(node.outputs[0], node.name, operator, [image])
