"""What comes before and after a convolution folds into it."""

import math

import numpy as np
import pytest

from aclpy.core.quantization import QuantizationInfo
from aclpy.graph.ir import Value
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.window import Rounding
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.depthwise import DepthwiseConvolution
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import Binary, Operand, X, apply
from aclpy.ops.movement.movement import Pad, PadMode
from aclpy.ops.pool.pooling import Counted, MaxPooling, MeanPooling
from tests.graph.passes.net import FILTERS, HARD_SWISH, ONE, RELU, RELU6, S8, SIDES, SIGMOID, F


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("bias", [True, None])
def test_scales_slopes_an_activation_and_a_gain_fold(net, kind, bias):
    y = net.filter(net.image(), kind, bias=bias, **({} if kind == "DepthwiseConvolution" else {"groups": 2}))
    y = net.div(net.map(Binary.SUB, y, net.constant(6)), net.constant(1, 1, 6, low=0.2))
    y = net.map(Binary.PRELU, net.add(net.mul(y, 2), 0.3), net.constant(6))
    (node,) = net.check(net.add(net.mul(net.hard_swish(y), 3), -1), kind)
    assert (node.operator.activation, node.operator.gain, node.operator.shift) == (HARD_SWISH, 3, -1)


def test_a_batch_normalization_in_one_formula_folds(net):
    mean, variance, scale, bias = map(Operand, range(1, 5))
    formula = (X - mean) / apply(Activation(F.SQRT), variance + 1e-3) * scale + bias
    y = net(Elementwise(formula), net.filter(net.input(2, 6, 5, 7)), *(net.constant(6, 1, 1, low=0) for _ in range(4)))
    net.check(net.map(RELU6, net.map(Activation(F.LEAKY_RELU, 0.1), y)), "Convolution")


def test_a_residual_is_computed_before_the_convolution_that_adds_it(net):
    x = net.image()
    main, side = (net.mul(net.filter(x, kind), net.constant(6)) for kind in FILTERS[:2])
    _, last = net.check(net.map(RELU, net.add(main, side)), "DepthwiseConvolution Convolution")
    assert (len(last.inputs), last.operator.activation) == (4, RELU)


@pytest.mark.parametrize(
    "follow",
    [
        lambda n, y: [n.map(SIGMOID, y)],
        lambda n, y: [n.map(RELU, y), y],
        lambda n, y: [n.mul(y, n.input(6))],
        lambda n, y: [n.mul(y, n.constant(7, 1))],
        lambda n, y: [n.mul(y.reshaped((2, 5, 6, 7)), n.constant(6, 1))],
        lambda n, y: [n.add(y, n.input(7, 6))],
        lambda n, y: [n.add(y, y)],
        lambda n, y: [n.div(2, n.add(n.mul(y, y), 1))],
        lambda n, y: [n.map(Binary.PRELU, n.constant(6), y)],
        lambda n, y: [n.mul(n.map(RELU, y), n.constant(6))],
        lambda n, y: [n.add(n.map(RELU, y), n.image())],
        lambda n, y: [n.mul(n.add(y, n.image()), n.constant(6))],
        lambda n, y: [n.map(RELU, n.add(n.map(RELU6, y), -1))],
        lambda n, y: [n.map(HARD_SWISH, n.map(RELU6, y))],
    ],
)
def test_what_has_no_place_in_the_epilogue_stays(net, follow):
    net.check(follow(net, net.filter(net.image())), "Convolution Elementwise")


def test_an_infinite_scale_stays(net):
    y = net.mul(net.filter(net.image()), math.inf)
    net.check(net.map(RELU6, y), "Convolution Elementwise")


@pytest.mark.parametrize(("kind", "fields"), [(FILTERS[0], {"groups": 6}), (FILTERS[1], {}), (FILTERS[2], {})])
def test_only_dense_convolutions_take_a_residual(net, kind, fields):
    x = net.image()
    net.check(net.add(net.filter(x, kind, **fields), x), f"{kind} Elementwise")


def test_weights_that_are_inputs_are_not_scaled(net):
    y = net.filter(net.image(), weights=lambda shape: net.input(*shape))
    net.check(net.mul(net.add(y, net.constant(6)), net.constant(6)), "Convolution Elementwise")


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize(("shift", "padding"), [(0, ONE), (1, ONE), (1, ((0, 0), (0, 0)))])
def test_a_scale_before_a_convolution_folds_and_a_shift_without_padding(net, kind, shift, padding):
    x = net.add(net.mul(net.image(), net.constant(6)), shift)
    stays = shift and (padding == ONE or kind == "Deconvolution")
    y = net.filter(x, kind, padding=padding, **({} if kind == "DepthwiseConvolution" else {"groups": 3}))
    net.check(y, f"Elementwise {kind}" if stays else kind)


@pytest.mark.parametrize(
    ("pad", "operator", "layers"),
    [
        (Pad(SIDES), Convolution(stride=(2, 2), padding=ONE), "Convolution"),
        (Pad(SIDES), MeanPooling((3, 3), counted=Counted.REAL), "MeanPooling"),
        (Pad(SIDES), MeanPooling((3, 3), padding=ONE, counted=Counted.REAL), "Pad MeanPooling"),
        (Pad(SIDES), MeanPooling(None), "Pad MeanPooling"),
        (Pad(SIDES), MaxPooling((2, 2)), "Pad MaxPooling"),
        (Pad(SIDES), Convolution(stride=(4, 4), rounding=Rounding.CEIL_INSIDE), "Pad Convolution"),
        (Pad(SIDES, value=1), Convolution(), "Pad Convolution"),
        (Pad(SIDES, PadMode.REFLECT), Convolution(), "Pad Convolution"),
        (Pad((*SIDES[:3], (0, 2))), Convolution(), "Pad Convolution"),
    ],
)
def test_only_zeros_round_the_image_become_padding(net, pad, operator, layers):
    x = net(pad, net.image())
    filters = (net.constant(4, x.shape[3], 3, 3), None) if isinstance(operator, Convolution) else ()
    net.check(net(operator, x, *filters), layers)


@pytest.mark.parametrize(("output", "layers"), [(None, ""), (QuantizationInfo(0.05, 7), " Elementwise")])
def test_a_quantized_convolution_takes_padding_and_a_clamp_that_does_not_requantize(net, output, layers):
    weights = Value.constant(net.rng.integers(-99, 99, (6, 1, 3, 3), np.int8), S8, QuantizationInfo(1 / 256))
    y = net(DepthwiseConvolution(), net(Pad(SIDES), net.image(S8)), weights, None)
    net.check(net(Elementwise(apply(RELU, X), output), y), "DepthwiseConvolution" + layers)
