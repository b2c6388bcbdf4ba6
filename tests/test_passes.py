"""The graph passes, by the references before and after. No device is needed."""

import itertools
import math

import numpy as np
import pytest

from aclpy.errors import ArgumentError
from aclpy.graph.core import Graph, Value
from aclpy.graph.passes import optimize
from aclpy.graph.passes.chains import MOST_STEPS
from aclpy.graph.passes.orders import after_reshape
from aclpy.info import DataLayout, DataType, TensorInfo
from aclpy.ops.activation import Activation, ActivationFunction
from aclpy.ops.cast import Cast
from aclpy.ops.convolution import Convolution
from aclpy.ops.deconvolution import Deconvolution
from aclpy.ops.depth_space import DepthToSpace
from aclpy.ops.depthwise import DepthwiseConvolution
from aclpy.ops.elementwise import Elementwise
from aclpy.ops.formula import Binary, Operand, Unary, apply, size_of
from aclpy.ops.images import random_tensor, sizes_of
from aclpy.ops.indexing import IndexBase
from aclpy.ops.matmul import MatMul
from aclpy.ops.movement import Concatenate, Pad, PadMode, Permute, Reshape, Slice, Split
from aclpy.ops.normalization import Normalize
from aclpy.ops.pooling import Counted, MaxPooling, MeanPooling
from aclpy.ops.reduction import ArgExtremum, Reduce, Reduction
from aclpy.ops.resize import Resize
from aclpy.ops.softmax import Softmax
from aclpy.ops.unpooling import MaxUnpooling
from aclpy.ops.window import Rounding
from aclpy.quantization import QuantizationInfo

F = ActivationFunction
F32, U8, S8 = DataType.F32, DataType.QASYMM8, DataType.QASYMM8_SIGNED
NCHW, NHWC = DataLayout.NCHW, DataLayout.NHWC
X, Y = Operand(0), Operand(1)
ONE = ((1, 1), (1, 1))
RELU, RELU6 = Activation(F.RELU), Activation(F.LU_BOUNDED_RELU, 6, 0)
SIGMOID, HARD_SWISH = Activation(F.LOGISTIC), Activation(F.HARD_SWISH)
FILTERS = ["Convolution", "DepthwiseConvolution", "Deconvolution"]


class Net:
    """Builds a graph of plain layers, as an importer does."""

    def __init__(self, seed=0):
        self.graph, self.rng = Graph(), np.random.default_rng(seed)

    def __call__(self, operator, *inputs):
        outputs = self.graph.add(f"layer{len(self.graph.nodes)}", operator, *inputs)
        return outputs if len(outputs) > 1 else outputs[0]

    def input(self, *shape, kind=F32, layout=NCHW):
        quantization = QuantizationInfo(1 / 64, 120 if kind is U8 else -3) if kind.is_quantized else None
        return self.graph.input(f"x{len(self.graph.inputs)}", TensorInfo(shape, kind, quantization, layout))

    def image(self, kind=F32):
        return self.input(2, 5, 7, 6, kind=kind, layout=NHWC)

    def constant(self, *shape, low=-1):
        return Value.constant(np.asarray(self.rng.uniform(low, 1, shape), np.float32))

    def map(self, function, *operands):
        operands = [x if isinstance(x, Value) else Value.constant(np.float32(x)) for x in operands]
        return self(Elementwise(apply(function, *map(Operand, range(len(operands))))), *operands)

    def add(self, a, b):
        return self.map(Binary.ADD, a, b)

    def mul(self, a, b):
        return self.map(Binary.MUL, a, b)

    def div(self, a, b):
        return self.map(Binary.DIV, a, b)

    def hard_swish(self, x):
        return self.div(self.mul(x, self.map(RELU6, self.add(x, 3))), 6)

    def filter(self, x, kind="Convolution", weights=None, bias=True, **fields):
        """A 3x3 filter that keeps the number of channels, and by default the size."""
        channels, fields = sizes_of(x.info).c, {"padding": ONE} | fields
        operator, shape = {
            "Convolution": (Convolution, (channels, channels // fields.get("groups", 1), 3, 3)),
            "DepthwiseConvolution": (DepthwiseConvolution, (channels, 1, 3, 3)),
            "Deconvolution": (Deconvolution, (channels, channels // fields.get("groups", 1), 3, 3)),
        }[kind]
        if kind == "Deconvolution":
            fields["weight_order"] = "IOHW"
        if bias is True:
            bias = self.constant(channels)
        weights = weights(shape) if weights else Value.constant(self.constant(*shape).contents / 3)
        return self(operator(**fields), x, weights, bias)

    def real(self, x, axis=0):
        return self(Cast(F32, axis=axis), x)

    def stored(self, x, kind=U8, scale=1 / 16):
        return self(Cast(kind, QuantizationInfo(scale, 131 if kind is U8 else 2)), x)

    def weights(self, shape, kind=S8, offset=0, axis=None):
        """Dequantized, with a scale for each place along `axis` if there is one."""
        scales = self.rng.uniform(1, 2, 1 if axis is None else shape[axis]) / 512
        info = TensorInfo(
            shape, kind if axis is None else DataType.QSYMM8_PER_CHANNEL, QuantizationInfo(scales, offset)
        )
        return self.real(
            Value.constant(random_tensor(info, self.rng).array, info.data_type, info.quantization_info), axis or 0
        )

    def check(self, outputs, layers=None, precision="f32", tolerance=2e-5):
        """Optimizes, and compares the results and the kinds of layer. Returns the new layers."""
        outputs = [outputs] if isinstance(outputs, Value) else outputs
        self.graph.outputs = {f"y{index}": value for index, value in enumerate(outputs)}
        inputs = {name: random_tensor(value.info, self.rng).array for name, value in self.graph.inputs.items()}
        before = self.graph.evaluate(inputs)
        graph = optimize(self.graph, precision)
        assert graph.inputs == self.graph.inputs
        for node in graph.nodes:
            assert node.operator.infer(node.infos) == tuple(value.info for value in node.outputs)
        for name, after in graph.evaluate(inputs).items():
            assert graph.outputs[name].info == self.graph.outputs[name].info
            assert (after.shape, after.dtype) == (before[name].shape, before[name].dtype)
            if after.dtype.kind == "f":
                np.testing.assert_allclose(after, before[name], 0, tolerance * np.abs(before[name]).max(initial=1))
            else:
                steps = np.abs(after.astype(int) - before[name])
                assert steps.max() <= graph.outputs[name].info.data_type.is_quantized
                assert steps.mean() < 0.3
        for name, again in self.graph.evaluate(inputs).items():
            np.testing.assert_array_equal(again, before[name], "the passes changed the old graph")
        if layers is not None:
            assert " ".join(type(node.operator).__name__ for node in graph.nodes) == layers
        return graph.nodes


@pytest.fixture
def net():
    return Net()


# Constants, identities and dead layers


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


def test_an_unknown_precision_is_refused():
    with pytest.raises(ArgumentError, match="precision is 'f8'"):
        optimize(Graph(), "f8")


# Matrix products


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


# Elementwise chains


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


# Folding into convolutions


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


SIDES = ((0, 0), (1, 2), (0, 1), (0, 0))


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


# Layers between dequantizing and quantizing casts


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


# Layouts


def test_images_are_nhwc_inside_and_other_layers_follow(net):
    x = net.filter(net.input(2, 6, 5, 7))
    gate = net.map(SIGMOID, net(Reduce(Reduction.MEAN, (2, 3), keep_dims=False), x)).reshaped((2, 6, 1, 1))
    y = net(Concatenate(1), net.mul(net.mul(x, gate), net.constant(5, 7)), net(Softmax(1), x))
    y = net.filter(net(Pad(((0, 0), (1, 0), (0, 0), (0, 0))), y))
    layers = "Permute Convolution Reduce Elementwise Elementwise Softmax Concatenate Pad Convolution Permute"
    nodes = net.check(y, layers)
    assert nodes[1].inputs[0].info.data_layout is nodes[-2].inputs[0].info.data_layout is NHWC


def test_permutes_cancel_and_the_layers_between_them_fuse(net):
    x = net(Permute((0, 3, 1, 2)), net(Pad(SIDES), net.input(2, 5, 7, 6)))
    y = net.map(RELU, net(Permute((0, 2, 3, 1)), net.filter(x)))
    net.check(y, "Convolution")


def test_permutes_compose_and_those_of_unit_axes_are_views(net):
    x = net(Permute((1, 2, 0)), net(Permute((1, 0, 2)), net.input(2, 3, 5)))
    net.check([x, net(Permute((2, 1, 0, 3)), net.input(1, 3, 1, 5))], "Permute")


def test_a_reshape_that_needs_the_old_order_gets_it_once(net):
    y = net.filter(net.filter(net.input(2, 6, 5, 7))).reshaped((2, 210))
    net.check([net(Softmax(1), y), y], "Permute Convolution Convolution Permute Softmax")


def test_an_image_becomes_a_sequence_without_a_copy(net):
    y = net.filter(net.filter(net.input(2, 6, 5, 7))).reshaped((2, 6, 35))
    net.check(net(Permute((0, 2, 1)), y), "Permute Convolution Convolution")


@pytest.mark.parametrize(("kind", "shuffle"), [("DepthwiseConvolution", "Permute "), ("Convolution", "")])
def test_a_channel_shuffle_is_one_permute_or_moves_dense_weights(net, kind, shuffle):
    y = net(Permute((0, 2, 1, 3, 4)), net.filter(net.input(2, 6, 5, 7)).reshaped((2, 2, 3, 5, 7)))
    net.check(net.filter(y.reshaped((2, 6, 5, 7)), kind), f"Permute Convolution {shuffle}{kind} Permute")


def test_shuffled_channels_stay_last_through_other_layers(net):
    y = net(Permute((0, 2, 1, 3, 4)), net.filter(net.input(2, 6, 5, 7)).reshaped((2, 2, 3, 5, 7)))
    left, right = net(Split(1, (3, 3)), y.reshaped((2, 6, 5, 7)))
    y = net.filter(net(Concatenate(1), left, net.filter(right)))
    net.check(y, "Permute Convolution Permute Split Convolution Concatenate Convolution Permute")


@pytest.mark.parametrize(("groups", "layers"), [(2, "Permute Normalize Permute"), (6, "Normalize")])
def test_the_axes_of_a_normalization_stay_side_by_side(net, groups, layers):
    y = net.filter(net.input(2, 6, 5, 7)).reshaped((2, groups, 6 // groups, 35))
    y = net(Normalize((2, 3), 1e-5), y, None, None).reshaped((2, 6, 5, 7))
    net.check(net.filter(y), f"Permute Convolution {layers} Convolution Permute")


def test_no_permute_surrounds_a_lone_layer_or_follows_one_channel(net):
    net.check(net(MaxPooling((2, 2)), net.input(2, 6, 5, 7)), "MaxPooling")
    net = Net()
    y = net(Convolution(), net.input(2, 1, 5, 7), net.constant(9, 1, 3, 3), None)
    net.check(net(DepthToSpace(3, "CRD"), y), "Convolution DepthToSpace")


def test_orders_pass_through_the_reshapes_that_numpy_makes_without_a_copy():
    shapes = [(2, 3, 4), (6, 4), (2, 12), (24,), (2, 3, 2, 2), (1, 6, 1, 4), (4, 6), (3, 2, 1, 4)]
    for shape, new_shape in itertools.product(shapes, repeat=2):
        for order in itertools.permutations(range(len(shape))):
            memory = np.arange(24)
            tensor = memory.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
            new_order, reshaped = after_reshape(shape, order, new_shape), tensor.reshape(new_shape)
            assert (new_order is not None) == np.shares_memory(reshaped, memory)
            assert new_order is None or np.array_equal(reshaped.transpose(new_order).ravel(), memory)


def _pool_and_unpool(net, base, size=(6, 8)):
    pooling = MaxPooling((2, 2), (2, 2), index_base=base, index_type=DataType.S64)
    pooled, indices = net(pooling, net.filter(net.input(2, 3, 6, 8)))
    return net(MaxUnpooling((2, 2), (2, 2), output_size=size, index_base=base), net.filter(pooled), indices), indices


def test_a_pool_and_its_unpool_change_together(net):
    y, _ = _pool_and_unpool(net, IndexBase.PLANE)
    unpool = net.check(y, "Permute Convolution MaxPooling Convolution MaxUnpooling Permute")[-2]
    assert unpool.operator.indices_in_windows
    assert unpool.inputs[1].info.data_type is DataType.U32


def test_public_indices_stay_wide_and_another_size_is_not_marked(net):
    nodes = net.check(_pool_and_unpool(net, IndexBase.PLANE, (7, 9)))
    (unpool,) = (node for node in nodes if isinstance(node.operator, MaxUnpooling))
    assert not unpool.operator.indices_in_windows
    assert unpool.inputs[1].info.data_type is DataType.S64


def test_indices_that_count_in_the_layout_keep_it(net):
    nodes = net.check(_pool_and_unpool(net, IndexBase.ITEM))
    pools = [node for node in nodes if isinstance(node.operator, MaxPooling | MaxUnpooling)]
    assert [node.inputs[0].info.data_layout for node in pools] == [NCHW, NCHW]


def test_unread_indices_are_not_made(net):
    pooled, _ = net(MaxPooling((2, 2), index_base=IndexBase.PLANE), net.image())
    assert len(net.check(pooled, "MaxPooling")[0].outputs) == 1


# Half precision


def test_f16_stores_all_floats_inside_as_halves(net):
    x = net.image()
    y = net.map(RELU, net.add(net.filter(x), net(Cast(F32), net.image(U8))))
    nodes = net.check([net(Softmax(3), y), x], "Cast Cast Convolution Softmax Cast", "f16", 3e-3)
    assert {value.info.data_type for node in nodes[2:] for value in node.operands} == {DataType.F16}


def test_f16_leaves_the_casts_of_a_quantized_graph_alone(net):
    y = net.real(net.stored(net(MaxPooling((2, 2)), net.real(net.stored(net.image())))))
    net.check([y, net(ArgExtremum(3), y)], "Cast MaxPooling Cast ArgExtremum", "f16")


def test_f16_names_the_layer_whose_constant_it_cannot_hold(net):
    y = net.add(net.input(2), Value.constant(np.array([1, 7e4], np.float32)))
    with pytest.raises(ArgumentError, match=r"'layer0' has the constant 70000"):
        net.check(y, precision="f16")


# Everything at once


def _random_layer(net, x, others):
    """A layer on a tensor of rank 4 that gives another."""
    rng, shape = net.rng, x.shape

    def pick(*options):
        return options[rng.integers(len(options))]

    image, axis = x.laid_out(pick(NCHW, NCHW, NHWC)), pick(0, 1, 1, 2, 3)
    twin = pick(*[other.reshaped(shape) for other in others if other.info.size == x.info.size])
    along = [size if index == axis else 1 for index, size in enumerate(shape)][pick(0, min(axis, 1)) :]
    return pick(
        lambda: net.filter(image, pick(*FILTERS), bias=pick(True, None)),
        lambda: net.filter(image, padding=pick(ONE, ((0, 0), (0, 0))) if min(shape[1:]) > 2 else ONE),
        lambda: net.map(pick(Binary.ADD, Binary.SUB, Binary.MUL, Binary.MAX), x, twin),
        lambda: net.add(twin, x),
        lambda: net.map(pick(Binary.ADD, Binary.SUB, Binary.MUL, Binary.PRELU), x, net.constant(*along)),
        lambda: net.map(pick(Binary.SUB, Binary.MUL, Binary.MIN), *pick((x, 0.7), (0.4, x))),
        lambda: net.map(pick(RELU, RELU6, SIGMOID, Activation(F.LEAKY_RELU, 0.2), Unary.NEG), x),
        lambda: net.hard_swish(x),
        lambda: net(Permute(tuple(rng.permutation(4).tolist())), x),
        lambda: x.reshaped(pick(rng.permutation(shape), (shape[0], shape[1], 1, shape[2] * shape[3]))),
        lambda: net(Pad(pick(SIDES, ((0, 0), (0, 0), (1, 0), (1, 1)))), x),
        lambda: net(pick(MaxPooling, MeanPooling)((3, 3), pick((1, 1), (2, 2)), ONE), image),
        lambda: net.mul(x, net(Reduce(Reduction.MEAN, (axis,), pick(True, axis != 0)), x)),
        lambda: net(Concatenate(axis), x, twin),
        lambda: net(Split(axis, (1, shape[axis] - 1)), x)[1] if shape[axis] > 1 else x,
        lambda: net(Softmax(axis), x),
        lambda: net(MatMul(), x, net.constant(shape[3], 4), None),
    )()


@pytest.mark.parametrize("first_seed", range(0, 100, 50))
def test_random_graphs_keep_their_results(first_seed):
    before = after = 0
    for seed in range(first_seed, first_seed + 50):
        net = Net(seed)
        values = [net.input(*net.rng.permutation([1, 2, 3, 4, 5])[:4])]
        for _ in range(16):
            values.append(_random_layer(net, values[-1 if net.rng.random() < 0.85 else len(values) // 2], values))
        nodes = net.check([values[-1], values[net.rng.integers(len(values))]], tolerance=1e-4)
        before, after = before + len(net.graph.nodes), after + len(nodes)
    assert after < 0.8 * before
