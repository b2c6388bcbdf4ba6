"""Float layers between dequantizing and quantizing casts become 8-bit layers."""

import numpy as np
import pytest

from aclpy.core.info import DataType
from aclpy.graph.ir import Value
from aclpy.ops.matmul.matmul import MatMul
from aclpy.ops.movement.movement import Concatenate, Pad, Split
from aclpy.ops.pool.pooling import MaxPooling, MeanPooling
from aclpy.ops.reduce.reduction import Reduce, Reduction
from aclpy.ops.reduce.softmax import Softmax
from aclpy.ops.resize.resize import Resize
from tests.graph.passes.net import FILTERS, RELU, RELU6, S8, SIDES, U8, Net


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("activations", [U8, S8])
@pytest.mark.parametrize("weights", [{}, {"offset": 5}, {"kind": U8, "offset": 125}, {"axis": 0}])
def test_convolutions_become_8_bit(net, kind, activations, weights):
    if "axis" in weights and kind == "Deconvolution":
        weights = {"axis": 1}
    y = net.filter(net.real(net.image(activations)), kind, lambda shape: net.weights(shape, **weights))
    (node,) = net.check(net.stored(net.map(RELU6, y), activations), kind)
    assert (node.inputs[2].info.data_type, node.operator.activation) == (DataType.S32, RELU6)


@pytest.mark.parametrize(("transpose_b", "axis"), [(False, None), (False, 1), (True, 0)])
def test_a_constant_matrix_becomes_an_8_bit_convolution(net, transpose_b, axis):
    b = net.weights((9, 6) if transpose_b else (6, 9), axis=axis)
    y = net(MatMul(transpose_b=transpose_b), net.real(net.image(U8)).reshaped((70, 6)), b, net.constant(9))
    net.check(net.stored(y.reshaped((7, 90))), "Convolution")


@pytest.mark.parametrize(
    ("layer", "layers"),
    [
        (lambda n, x: n.map(RELU, n.add(x, n.real(n.image(U8)))), "Elementwise"),
        (lambda n, x: n.mul(x, n.weights((6,), U8, 100)), "Elementwise"),
        (Net.hard_swish, "Elementwise"),
        (lambda n, x: n(MaxPooling((2, 2)), x), "MaxPooling"),
        (lambda n, x: n.map(RELU, n(MeanPooling((3, 3)), x)), "MeanPooling Elementwise"),
        (lambda n, x: n(Reduce(Reduction.MEAN, (1,)), x), "Reduce"),
        (lambda n, x: n(Softmax(3), x), "Softmax"),
        (lambda n, x: n(Resize((9, 11), linear=True), x), "Resize"),
        (lambda n, x: n(Concatenate(1), x, x), "Concatenate"),
        (lambda n, x: n(MatMul(transpose_b=True), x, x, None), "MatMul"),
        (lambda n, x: n(Pad(SIDES), n(Split(1, (2, 3)), x)[1]), "Split Pad Cast"),
        (lambda n, x: x, "Cast"),
    ],
)
def test_other_layers_become_8_bit(net, layer, layers):
    nodes = net.check(net.stored(layer(net, net.real(net.image(U8))), scale=0.03), layers)
    assert all(value.info.data_type is U8 for node in nodes for value in node.outputs)


def test_a_pair_of_casts_with_one_quantization_is_a_view(net):
    x = net.stored(net.image())
    net.check(net.stored(net(Pad(SIDES), net.real(x)).reshaped((16, 48))), "Cast Pad")


def test_a_layer_may_change_the_sign_of_its_type(net):
    net.check(net.stored(net.filter(net.real(net.image(U8)), weights=net.weights), S8), "Convolution Cast")


def test_a_dequantized_tensor_serves_8_bit_and_float_readers(net):
    x = net.real(net.image(U8))
    first, second = net.stored(net(MaxPooling((2, 2)), x)), net(Softmax(1), x)
    assert net.check([first, second], "Cast MaxPooling Softmax")[1].inputs[0].info.data_type is U8


@pytest.mark.parametrize(
    "fields",
    [
        lambda n: {},
        lambda n: {"weights": lambda shape: n.weights(shape, axis=1)},
        lambda n: {"weights": n.weights, "bias": n.input(6)},
        lambda n: {"weights": n.weights, "bias": Value.constant(np.full(6, 1e9, np.float32))},
    ],
)
def test_a_convolution_with_no_8_bit_form_stays_float(net, fields):
    net.check(net.stored(net.filter(net.real(net.image(U8)), **fields(net))), "Cast Convolution Cast")


def test_a_layer_whose_float_result_is_an_output_stays_float(net):
    y = net.filter(net.real(net.image(U8)), weights=net.weights)
    net.check([net.stored(y), y], "Cast Convolution Cast")
