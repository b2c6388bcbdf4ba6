"""Curves, normalizations and pixel shuffles that are spelled out become one layer."""

import pytest

from aclpy.ops.common.activation import Activation
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Binary, Unary, X, apply
from aclpy.ops.movement.movement import Permute
from aclpy.ops.reduce.reduction import Reduce, Reduction
from tests.graph.passes.net import RELU6, SIGMOID, F, Net


def _erf_gate(net, x):
    return net.add(net.map(Unary.ERF, net.div(x, 1.4142135)), 1)


def _hard_sigmoid(net, x, slope):
    return net(Elementwise(apply(Activation(F.LU_BOUNDED_RELU, 1, 0), X * slope + 0.5)), x)


@pytest.mark.parametrize(
    ("spell", "curve"),
    [
        (Net.hard_swish, F.HARD_SWISH),
        (lambda n, x: n.mul(n.div(n.map(RELU6, n.add(3, x)), 6), x), F.HARD_SWISH),
        (lambda n, x: n.mul(n.mul(x, 1 / 6), n.map(Binary.MIN, n.map(Binary.MAX, n.add(x, 3), 0), 6)), F.HARD_SWISH),
        (lambda n, x: n.mul(x, _hard_sigmoid(n, x, 0.1666667)), F.HARD_SWISH),
        (lambda n, x: n.mul(x, n.map(SIGMOID, x)), F.SWISH),
        (lambda n, x: n.mul(n.map(SIGMOID, n.mul(x, 1.702)), x), F.SWISH),
        (lambda n, x: n.mul(n.mul(x, _erf_gate(n, x)), 0.5), F.GELU),
        (lambda n, x: n.mul(n.mul(x, 0.5), _erf_gate(n, x)), F.GELU),
        (lambda n, x: n.mul(x, n.mul(0.5, _erf_gate(n, x))), F.GELU),
    ],
)
def test_curves_are_recognized(net, spell, curve):
    (node,) = net.check(spell(net, net.mul(net.image(), 5)), "Elementwise")
    assert node.operator.formula.function.function is curve
    assert node.operator.formula.arguments == (X * 5,)


def test_near_misses_are_not_recognized(net):
    x, other = net.mul(net.image(), 5), net.image()
    outputs = [net.mul(x, _hard_sigmoid(net, x, 0.2)), net.mul(other, net.map(SIGMOID, x))]
    outputs += [net.mul(x, net.map(SIGMOID, net.add(x, 1))), net.mul(x, net.add(_erf_gate(net, x), 1))]
    assert all(node.operator.formula.function is Binary.MUL for node in net.check(outputs))


def _normalized(net, x, second_axes=(2,), power=2, reciprocal=False):
    centered = net.map(Binary.SUB, x, net(Reduce(Reduction.MEAN, (2,)), x))
    squares = net.mul(centered, centered) if reciprocal else net.map(Binary.POW, centered, power)
    variance = net.add(net(Reduce(Reduction.MEAN, second_axes), squares), 0.01)
    if reciprocal:
        return net.mul(centered, net.map(Unary.RSQRT, variance))
    return net.div(centered, net.map(Activation(F.SQRT), variance))


@pytest.mark.parametrize("reciprocal", [False, True])
def test_layer_normalization_is_recognized(net, reciprocal):
    y = _normalized(net, net.input(2, 3, 7), reciprocal=reciprocal)
    net.check(net.add(net.mul(net.constant(7), y), net.constant(7)), "Normalize")


@pytest.mark.parametrize("change", [{"second_axes": (1,)}, {"power": 4}])
def test_other_statistics_are_no_normalization(net, change):
    y = _normalized(net, net.input(2, 3, 7), **change)
    net.check(y, "Reduce Elementwise Elementwise Reduce Elementwise Elementwise")


@pytest.mark.parametrize(
    ("deep", "split", "order", "layers"),
    [
        ((2, 12, 5, 7), (2, 3, 2, 2, 5, 7), (0, 1, 4, 2, 5, 3), "DepthToSpace"),
        ((2, 12, 5, 7), (2, 2, 2, 3, 5, 7), (0, 3, 4, 1, 5, 2), "DepthToSpace"),
        ((2, 5, 7, 12), (2, 5, 7, 2, 2, 3), (0, 1, 3, 2, 4, 5), "DepthToSpace"),
        ((2, 5, 7, 12), (2, 5, 7, 3, 2, 2), (0, 1, 4, 2, 5, 3), "DepthToSpace"),
        ((2, 12, 5, 7), (2, 2, 3, 2, 5, 7), (0, 1, 4, 2, 5, 3), "Permute"),
    ],
)
def test_pixel_shuffles_are_recognized(net, deep, split, order, layers):
    net.check(net(Permute(order), net.input(*deep).reshaped(split)), layers)
