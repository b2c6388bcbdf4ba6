"""With `precision="f16"`, a graph stores its floats as halves."""

import numpy as np
import pytest

from aclpy.core.info import DataType
from aclpy.errors import ArgumentError
from aclpy.graph.ir import Graph, Value
from aclpy.graph.passes import optimize
from aclpy.ops.elementwise.cast import Cast
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Binary, X, apply, curve
from aclpy.ops.movement.movement import Pad, Permute
from aclpy.ops.pool.pooling import MaxPooling
from aclpy.ops.reduce.reduction import ArgExtremum, Reduce, Reduction
from aclpy.ops.reduce.softmax import Softmax
from tests.graph.passes.net import F32, ONE, RELU, SIDES, SIGMOID, U8, F
from tests.support import NHWC


def test_f16_stores_all_floats_inside_as_halves(net):
    x = net.image()
    y = net.map(RELU, net.add(net.filter(x), net(Cast(F32), net.image(U8))))
    nodes = net.check([net(Softmax(3), y), x], "Cast Cast Convolution Softmax Cast", "f16", 3e-3)
    assert {value.info.data_type for node in nodes[2:] for value in node.operands} == {DataType.F16}


def test_f16_leaves_the_casts_of_a_quantized_graph_alone(net):
    y = net.real(net.stored(net(MaxPooling((2, 2)), net.real(net.stored(net.image())))))
    net.check([y, net(ArgExtremum(3), y)], "Cast MaxPooling Cast ArgExtremum", "f16")


@pytest.mark.parametrize("size", [1e-4, 1e3])
@pytest.mark.parametrize("square", [X * X, curve(F.SQUARE), apply(Binary.POW, X, 2), apply(Binary.SQUARED_DIFF, X, 0)])
def test_f16_normalizes_vectors_whose_squares_it_cannot_hold(net, square, size):
    x = net(Permute((1, 0)), net.mul(net.input(7, 3), size))
    rows = net(Reduce(Reduction.SUM, (1,)), net(Pad(((0, 0), (1, 2))), net(Elementwise(square), x)))
    norm = net(Elementwise(curve(F.SQRT)), net(Reduce(Reduction.SUM, (0,)), rows))
    *_, softmax, _ = net.check(net(Softmax(1), net.div(x, norm)), precision="f16", tolerance=2e-3)
    assert softmax.outputs[0].info.data_type is DataType.F16


def test_f16_finds_the_peaks_that_f32_does(net):
    heat = net.filter(net.input(1, 40, 50, 3, layout=NHWC))
    is_peak = net.map(Binary.EQUAL, heat, net(MaxPooling((3, 3), padding=ONE), heat))
    net.check(is_peak, precision="f16", tolerance=0)


def test_f16_serves_the_layers_before_a_test_for_nan(net):
    x = net(Softmax(1), net.image())
    nodes = net.check(net.map(Binary.EQUAL, x, x), "Cast Softmax Elementwise Cast", "f16")
    assert nodes[1].outputs[0].info.data_type is DataType.F16


@pytest.mark.parametrize(
    "enlarge",
    [
        lambda net, x: net.add(x, Value.constant(np.float32([1, 7e4, 1, 1, 1, 1]))),
        lambda net, x: net.mul(net(Permute((0, 2, 1, 3)), net.mul(x, 300)), 300),
        lambda net, x: net.div(x, 1e-9),
        lambda net, x: net(Pad(SIDES, value=-1e9), x),
        lambda net, x: net.mul(net.filter(x), 1e9),
        lambda net, x: net.mul(net.map(RELU, net.filter(x)), 1e9),
        lambda net, x: net.filter(net(MaxPooling((2, 2)), net.mul(x, 1e9))),
    ],
)
def test_f16_leaves_what_constants_make_too_large_in_f32_until_it_is_bounded(net, enlarge):
    y = enlarge(net, net.image())
    nodes = net.check([y, net(MaxPooling((2, 2)), net.map(SIGMOID, y))], precision="f16", tolerance=2e-3)
    *_, pool = (node for node in nodes if isinstance(node.operator, MaxPooling))
    assert pool.outputs[0].info.data_type is DataType.F16


def test_f16_serves_the_layers_after_infinite_padding_and_an_idle_bound(net):
    y = net(MaxPooling((3, 3)), net(Pad(SIDES, value=-np.inf), net.map(Binary.MIN, net.image(), 3e38)))
    nodes = net.check(y, precision="f16", tolerance=1e-3)
    assert {node.outputs[0].info.data_type for node in nodes[:-1]} == {DataType.F16}


def test_an_unknown_precision_is_refused():
    with pytest.raises(ArgumentError, match="precision is 'f8'"):
        optimize(Graph(), "f8")
