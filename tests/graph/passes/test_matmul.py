"""Matrix products become convolutions, and take what is around them."""

import pytest

from aclpy.ops.matmul.matmul import MatMul
from tests.graph.passes.net import RELU


@pytest.mark.parametrize("transpose_b", [False, True])
def test_a_constant_matrix_becomes_a_convolution_that_takes_what_follows(net, transpose_b):
    b = net.constant(*((7, 5) if transpose_b else (5, 7)))
    y = net(MatMul(transpose_b=transpose_b, alpha=0.5, beta=3), net.input(2, 3, 5), b, net.constant(1, 7))
    (node,) = net.check(net.map(RELU, net.add(net.mul(y, net.constant(7)), net.input(2, 3, 7))), "Convolution")
    assert node.inputs[0].shape == (1, 1, 6, 5)


def test_other_matrix_products_stay(net):
    a = net.input(5, 5)
    outputs = [
        net(MatMul(), a, net.input(5, 7), None),
        net(MatMul(), a, net.constant(2, 5, 7), None),
        net(MatMul(), a, net.constant(5, 7), net.constant(5, 1)),
        net(MatMul(), a, net.constant(5, 7), net.input(7)),
        net(MatMul(transpose_a=True), a, net.constant(5, 7), None),
        net(MatMul(), net.input(3, 0), net.constant(0, 7), None),
    ]
    net.check(outputs, " ".join(["MatMul"] * 6))


@pytest.mark.parametrize(("shift", "layers"), [(0, "MatMul"), (1, "MatMul Elementwise")])
def test_a_matrix_product_takes_a_scale(net, shift, layers):
    y = net(MatMul(alpha=2), net.input(2, 3, 5), net.input(5, 7), net.input(7))
    net.check(net.add(net.div(y, 3), shift), layers)


@pytest.mark.parametrize(("rows", "permute"), [(2, ""), (12, "Permute ")])
def test_a_fully_connected_layer_reads_a_flattened_image_as_it_lies(net, rows, permute):
    x = net.filter(net.input(2, 6, 5, 7)).reshaped((rows, 420 // rows))
    net.check(net(MatMul(), x, net.constant(420 // rows, 3), None), f"Permute Convolution {permute}Convolution")
