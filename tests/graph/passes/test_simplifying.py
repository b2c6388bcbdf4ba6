"""Constants fold, and identities and dead layers go."""

import pytest

from aclpy.core.quantization import QuantizationInfo
from aclpy.errors import ArgumentError
from aclpy.graph.passes.rewriting import rewrite, writing
from aclpy.ops.elementwise.cast import Cast
from aclpy.ops.movement.movement import Concatenate, Pad, Permute, Reshape, Slice, Split
from aclpy.ops.reduce.softmax import Softmax
from aclpy.ops.resize.resize import Resize
from tests.graph.passes.net import F32, RELU, U8


def test_constants_fold_and_dead_layers_go(net):
    x = net.input(3, 4)
    net(Softmax(1), net.map(RELU, x))
    left, _ = net(Split(0, (3, 2)), net(Permute((1, 0)), net.constant(4, 5)))
    (node,) = net.check([net.add(x, left), left], "Elementwise")
    assert node.inputs[1].contents is not None


def test_identities_go(net):
    x = net.image()
    y = net(Cast(F32), net(Pad(((0, 0),) * 4), net(Slice.of(x.shape, []), net(Concatenate(1), x))))
    y = net(Resize((5, 7), linear=True), net.add(net.mul(y, 1), 0))
    net.check([net(Softmax(1), net(Reshape((10, 42)), y)), y], "Softmax")


def test_layers_that_keep_the_size_but_not_the_elements_stay(net):
    x, q = net.image(), net.image(U8)
    outputs = [
        net(Slice.of(x.shape, [slice(None, None, -1)]), x),
        net(Resize((5, 7), linear=True, scales=(1.1, 1.1)), x),
        net(Cast(U8, QuantizationInfo(0.1, 3)), q),
        net.map(RELU, q),
    ]
    net.check(outputs, "Slice Resize Cast Elementwise")


def test_a_fault_in_a_rule_surfaces(net):
    net.graph.outputs = {"y": net(Softmax(1), net.input(3, 4))}
    with pytest.raises(ArgumentError, match="axis is 2"):
        rewrite(net.graph, lambda sweep, node: [writing(node.outputs[0], node.name, Softmax(2), node.inputs)])
