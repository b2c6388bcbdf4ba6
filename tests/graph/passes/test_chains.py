"""Chains of elementwise layers merge into one formula."""

import pytest

from aclpy.core.info import DataType
from aclpy.graph.passes.fusion.chains import MOST_STEPS
from aclpy.ops.elementwise.formula import Binary, Unary, size_of
from aclpy.ops.reduce.softmax import Softmax
from tests.graph.passes.net import RELU, RELU6, SIGMOID, U8


def test_a_chain_merges_with_numbers_and_shared_intermediates(net):
    x = net.add(net.input(3, 4), net.input(4))
    y = net.mul(net.map(Unary.EXP, x), net.add(x, net.constant(1, 1, 1)))
    (node,) = net.check(net.map(RELU, y), "Elementwise")
    assert len(node.inputs) == 2


def test_a_chain_merges_through_a_reshape_unless_it_broadcasts(net):
    x = net.input(3, 4)
    outputs = [
        net.add(net.mul(x, other).reshaped((4, 3)), net.constant(3)) for other in (net.input(3, 4), net.input(4))
    ]
    net.check(outputs, "Elementwise Elementwise Elementwise")


def test_a_value_with_another_reader_or_that_is_an_output_does_not_merge(net):
    x, y = (net.map(Unary.EXP, net.input(3, 4)) for _ in range(2))
    outputs = [net.add(x, 1), net(Softmax(1), x), net.add(y, 1), y]
    net.check(outputs, "Elementwise Elementwise Elementwise Softmax Elementwise")


@pytest.mark.parametrize("kind", [U8, DataType.S32])
def test_integer_chains_do_not_merge(net, kind):
    x = net.input(5, 7, kind=kind)
    net.check(net.map(Binary.SUB, net.add(x, x), x), "Elementwise Elementwise")


@pytest.mark.parametrize(("gate", "layers"), [(RELU6, "Elementwise"), (SIGMOID, "Elementwise Elementwise")])
def test_only_a_cheap_formula_is_repeated_at_a_larger_size(net, gate, layers):
    net.check(net.mul(net.image(), net.map(gate, net.input(6))), layers)


def test_formulas_stay_bounded(net):
    x = total = net.input(3)
    for _ in range(8):
        total = net.add(total, net.input(3))
    for _ in range(40):
        x = net.map(Unary.SIN, net.add(x, x))
    nodes = net.check([x, total])
    assert len(nodes) < 20
    assert max(size_of(node.operator.formula) for node in nodes) <= MOST_STEPS
