"""Each TFLite operator means what it means to LiteRT. The references suffice for that, and need no kernel built."""

import itertools
import pickle

import numpy as np
import pytest

import aclpy as acl
from tests.models.support import on_reference
from tests.models.tflite.tflite_files import FUSED, SAME, VALID, Writer, changed, litert, options, scaled, steps

UNIT = scaled(0.03, 5)


@pytest.fixture
def w():
    return Writer()


@pytest.fixture(params=["f4", "i1", "u1"])
def real(request):
    """Keywords for a tensor of each real type, given the scale and the offset that it would have as int8."""
    dtype = request.param
    return lambda scale=0.03, offset=5: {
        "dtype": dtype,
        "quantization": None if dtype == "f4" else scaled(scale, offset + 128 * (dtype == "u1")),
    }


def assert_close(results, expected):
    """Floats agree to rounding, 8-bit values to one step, and other integers exactly."""
    for ours, theirs in zip(results.values(), expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        limit = 1e-5 * max(np.abs(theirs).max(), 1) if ours.dtype.kind == "f" else ours.itemsize == 1
        assert np.abs(ours.astype(np.float64) - theirs).max() <= limit


def check(w, outputs, backend="reference", kernels="BUILTIN_REF"):
    data = w.finish(outputs)
    model = acl.load(data, backends=(backend,))
    assert_close(model.run(w.feeds), litert(data, w.feeds.values(), kernels))
    return model


def parameters(w, real, shape, axis=0):
    """Weights and a bias for an input of `real()`. int8 weights have a scale for each channel."""
    dtype, channels = real()["dtype"], shape[axis]
    if dtype == "f4":
        return [w.weights(*shape), w.weights(channels)]
    scales, offset = (np.linspace(0.004, 0.009, channels), 0) if dtype == "i1" else (np.float32(0.007), 121)
    values = np.maximum(w.random(shape, dtype), -127 if dtype == "i1" else 0)
    bias = w.constant(w.random(channels, "i4") * 20, scaled(scales * 0.03))
    return [w.constant(values, scaled(scales, offset, axis)), bias]


@pytest.mark.parametrize("real", ["f4", "i1"], indirect=True)
@pytest.mark.parametrize("padding", [SAME, VALID], ids=["same", "valid"])
@pytest.mark.parametrize(
    ("kernel", "stride", "spare"),
    [((1, 2), (2, 3), (0, 0)), ((2, 3), (2, 3), (0, 0)), ((5, 4), (2, 3), (0, 0)), ((5, 4), (2, 3), (1, 2))],
    ids=["under", "at", "over", "over-with-odd-output"],
)
def test_transpose_conv_on_the_device(w, real, padding, kernel, stride, spare):
    size = [
        n * step - more if padding == SAME else (n - 1) * step + k + more
        for n, step, k, more in zip((5, 7), stride, kernel, spare, strict=True)
    ]
    weights, bias = parameters(w, real, (11, *kernel, 3))
    inputs = [[2, *size, 11], weights, w.input(2, 5, 7, 3, **real()), bias]
    table = options("TransposeConv", padding=padding, **steps(*stride))
    check(w, w.add("TRANSPOSE_CONV", inputs, table, w.tensor((2, *size, 11), **real(0.07, -9))), "opencl", "AUTO")


def test_transpose_conv_with_an_activation_and_no_bias(w):
    table = options("TransposeConv", padding=VALID, fusedActivationFunction=FUSED.RELU, **steps(3, 2))
    check(w, w.add("TRANSPOSE_CONV", [[1, 15, 15, 4], w.weights(4, 1, 3, 3), w.input(1, 5, 7, 3)], table, w.tensor()))


@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize(
    ("stride", "dilation", "fused"),
    [((2, 3), (1, 1), FUSED.RELU6), ((1, 1), (3, 2), FUSED.RELU_N1_TO_1), ((1, 2), (2, 1), FUSED.NONE)],
)
def test_convolutions(w, real, padding, stride, dilation, fused):
    x = w.input(2, 10, 13, 3, **real())
    fields = {"padding": padding, "fusedActivationFunction": fused, **steps(*stride)}
    fields["dilationHFactor"], fields["dilationWFactor"] = dilation
    layers = [
        ("CONV_2D", parameters(w, real, (5, 2, 4, 3)), options("Conv2D", **fields)),
        (
            "DEPTHWISE_CONV_2D",
            parameters(w, real, (1, 2, 4, 6), 3),
            options("DepthwiseConv2D", depthMultiplier=2, **fields),
        ),
    ]
    check(w, [w.add(name, [x, *rest], table, w.tensor(**real(0.07, -9))) for name, rest, table in layers])


def test_grouped_convolution(w):
    inputs = [w.input(1, 5, 7, 6), w.weights(4, 3, 2, 3), w.weights(4)]
    check(w, w.add("CONV_2D", inputs, options("Conv2D", **steps(1, 1))))


def test_int8_weights_with_one_scale(w):
    x, weights = (
        w.input(1, 5, 7, 6, dtype="i1", quantization=UNIT),
        w.weights(4, 1, 1, 6, dtype="i1", quantization=scaled(0.004)),
    )
    bias = w.weights(4, dtype="i4", quantization=scaled(0.00012))
    check(w, w.add("CONV_2D", [x, weights, bias], options("Conv2D", **steps(1, 1))))


@pytest.mark.parametrize("keep", [False, True])
def test_fully_connected(w, real, keep):
    inputs = [w.input(2, 3, 7, **real()), *parameters(w, real, (5, 7))]
    table = options("FullyConnected", keepNumDims=keep, fusedActivationFunction=FUSED.RELU)
    check(w, w.add("FULLY_CONNECTED", inputs, table, w.tensor(**real(0.05, -9))))


def test_products_of_two_inputs(w):
    a = w.input(2, 3, 7)
    connected = w.add("FULLY_CONNECTED", [a, w.input(5, 7), -1], options("FullyConnected"))
    check(w, [connected, w.add("BATCH_MATMUL", [a, w.input(1, 3, 5)], options("BatchMatMul", adjX=True))])


@pytest.mark.parametrize("scales", [0.01, np.linspace(0.01, 0.02, 5)], ids=["per-tensor", "per-channel"])
def test_a_float_input_with_int8_weights_is_not_rounded(w, scales):
    weights = w.random((5, 7), "i1")
    data = w.finish(w.add("FULLY_CONNECTED", [w.input(3, 7), w.constant(weights, scaled(scales)), -1]))
    expected = np.float32(w.feeds["t0"] @ (weights.T * scales))
    assert_close(on_reference(data).run(w.feeds), [expected])
    assert np.abs(litert(data, w.feeds.values())[0] - expected).max() < 0.01 * np.ptp(expected)


def test_early_converters_typed_signed_weights_as_uint8(w):
    weights = w.constant(np.int8([[2, -4, 6], [-127, 0, 127]]).view("u1"), scaled(0.5))
    inputs = [w.feed(np.float32([[1, 2, 127]])), weights, w.constant(np.float32([1, -1]))]
    (result,) = check(w, w.add("FULLY_CONNECTED", inputs, options("FullyConnected"))).run(w.feeds).values()
    assert result.tolist() == [[379, 8000]]
    with pytest.raises(acl.ModelError, match="'t0' have zero point 128"):
        on_reference(changed(w.finish(w.graph.outputs), "tensors.0.quantization.zeroPoint", [128]))


def weighted_layers(w, x, weights, bias, **result):
    """Each operator that has weights, on an input of 1x4x6x4. `weights(shape, axis)` has the channels on that axis."""
    window = steps(1, 1)
    layers = [
        ("CONV_2D", [x, weights((4, 2, 3, 4), 0), bias], options("Conv2D", **window)),
        ("FULLY_CONNECTED", [x, weights((4, 4), 0), bias], options("FullyConnected")),
        ("DEPTHWISE_CONV_2D", [x, weights((1, 2, 3, 4), 3), bias], options("DepthwiseConv2D", **window)),
        ("TRANSPOSE_CONV", [[1, 4, 6, 4], weights((4, 2, 3, 4), 0), x, bias], options("TransposeConv", **window)),
        ("BATCH_MATMUL", [x, weights((4, 5), None)], options("BatchMatMul")),
    ]
    return [w.add(*layer, w.tensor(**result)) for layer in layers]


def test_every_hybrid_operator_reads_uint8_weights_as_signed():
    """LiteRT takes them only in the first two operators, and rounds the input: to whole numbers if 127 is its peak."""

    def file(dtype, count=None):
        w = Writer()
        x = w.feed(np.float32(np.maximum(w.random((1, 4, 6, 4), "i1"), [127, -127, -127, -127])))
        outputs = weighted_layers(
            w, x, lambda shape, _: w.constant(w.random(shape, "i1").clip(-127).view(dtype), scaled(0.01)), w.weights(4)
        )
        w.graph.operators[:] = w.graph.operators[:count]
        return w.finish(outputs[:count]), w.feeds

    (typed, feeds), (early, _), (first, _) = file("i1"), file("u1"), file("u1", 2)
    assert_close(on_reference(early).run(feeds), list(on_reference(typed).run(feeds).values()))
    assert_close(on_reference(first).run(feeds), litert(first, feeds.values(), "BUILTIN_REF"))


def int16(w, *shape, scale=1e-4):
    return w.feed(w.random(shape, "i2") * np.int16(256) + w.random(shape, "u1"), scaled(scale))


def assert_within_steps(w, outputs, steps, backend="reference"):
    data = w.finish(outputs)
    results = acl.load(data, backends=(backend,)).run(w.feeds).values()
    for ours, theirs in zip(results, litert(data, w.feeds.values(), "BUILTIN_REF"), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, np.int16)
        assert np.ptp(np.int32(theirs)) > 1000
        assert np.abs(np.int32(ours) - theirs).max() <= steps


@pytest.mark.parametrize("per_channel", [False, True])
def test_int16_with_int8_weights_and_a_64_bit_bias(w, per_channel):
    def weights(shape, axis):
        has_channels = per_channel and axis is not None
        quantization = scaled(np.linspace(0.004, 0.009, 4), 0, axis) if has_channels else scaled(0.005)
        return w.constant(w.random(shape, "i1").clip(-127), quantization)

    x, result = int16(w, 1, 4, 6, 4), {"dtype": "i2", "quantization": scaled(1e-3)}
    bias = w.constant(w.random(4, "i8") * 9999, scaled(np.linspace(4e-7, 9e-7, 4) if per_channel else 5e-7))
    assert_within_steps(w, weighted_layers(w, x, weights, bias, **result), 1)
    with pytest.raises(acl.ModelError, match="bias holds 4294967296"):
        on_reference(w.finish(weighted_layers(w, x, weights, w.constant(np.full(4, 2**32)), **result)))


def test_int16_arithmetic(w):
    x, y, coarse = int16(w, 2, 5, 7, 3), int16(w, 5, 1, 3), {"dtype": "i2", "quantization": scaled(1e-3)}
    outputs = [w.add(name, [x, y]) for name in ("MINIMUM", "MAXIMUM")]
    outputs += [w.add(name, [x, [1, 2]], options("Reducer")) for name in ("MEAN", "REDUCE_MAX", "REDUCE_MIN")]
    slopes = w.weights(3, dtype="i1", quantization=scaled(0.01))
    outputs += [
        w.add("PRELU", [x, slopes], to=w.tensor(**coarse)),
        w.add("SUM", [x, [2]], options("Reducer"), w.tensor(**coarse)),
        w.add("DIV", [x, y], options("Div"), w.tensor(**coarse)),
        w.add("BATCH_MATMUL", [x, x], options("BatchMatMul", adjY=True), w.tensor(**coarse)),
        w.add("RESIZE_NEAREST_NEIGHBOR", [x, [9, 4]], options("ResizeNearestNeighbor")),
        w.add("RESIZE_BILINEAR", [x, [10, 14]], options("ResizeBilinear", halfPixelCenters=True)),
    ]
    assert_within_steps(w, outputs, 1, "opencl")


def test_a_long_int16_sum_does_not_overflow(w):
    x = w.feed(np.int16([[32767], [-32768]]).repeat(70_000, 1), scaled(1e-4))
    (means,) = acl.load(w.finish(w.add("MEAN", [x, [1]], options("Reducer")))).run(w.feeds).values()
    assert means.tolist() == [32767, -32768]


def test_int16_softmax(w):
    """LiteRT interpolates its exponentials and its reciprocal in tables of 512, which costs a few steps."""
    x = int16(w, 30, 7)
    assert_within_steps(w, w.add("SOFTMAX", [x], options("Softmax", beta=1.0), w.tensor((), "i2", scaled(2**-15))), 4)


@pytest.mark.parametrize("block", [1, 4])
def test_sparse_half_precision_weights_are_decoded_when_read(w, block):
    dense = w.random((5, 2, 3, 8), "f2")
    dense[dense < 0.7] = 0
    weights = w.add("DEQUANTIZE", [w.sparse(dense, block)], to=w.tensor(dense.shape))
    model = check(w, w.add("CONV_2D", [w.input(1, 5, 7, 8), weights, w.weights(5)], options("Conv2D", **steps(1, 1))))
    assert len(model.layers) == 1


@pytest.mark.parametrize("padding", [SAME, VALID])
def test_pools(w, real, padding):
    x = w.input(2, 10, 13, 3, **real())
    fields = {"padding": padding, "filterHeight": 3, "filterWidth": 4, **steps(2, 3)}
    tables = options("Pool2D", **fields), options("Pool2D", fusedActivationFunction=FUSED.RELU_N1_TO_1, **fields)
    check(w, [w.add(name, [x], table) for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D") for table in tables])


@pytest.mark.parametrize("fields", [{}, {"alignCorners": True}, {"halfPixelCenters": True}], ids=str)
@pytest.mark.parametrize("size", [[9, 16], [3, 1]], ids=str)
def test_resizing(w, real, fields, size):
    """LiteRT's int8 kernel keeps positions in 10 bits, which costs up to two steps. Its float kernel is the judge."""

    def resized(w, x):
        bilinear = w.add("RESIZE_BILINEAR", [x, size], options("ResizeBilinear", **fields))
        return w.finish(
            [bilinear, w.add("RESIZE_NEAREST_NEIGHBOR", [x, size], options("ResizeNearestNeighbor", **fields))]
        )

    results = on_reference(resized(w, w.input(2, 5, 7, 3, **real()))).run(w.feeds)
    twin, image = Writer(), np.float32(w.feeds["t0"])
    for ours, theirs in zip(results.values(), litert(resized(twin, twin.feed(image)), [image]), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, real()["dtype"])
        assert np.abs(ours - theirs).max() <= (1e-5 if ours.dtype.kind == "f" else 0.501)


def test_nearest_positions_round_as_in_litert():
    """Where a position is a whole number, dividing by the scale and multiplying by its inverse can pick two pixels."""
    for size, resized in [(14, 46), (22, 26), (26, 22), (39, 33), (50, 82), (62, 14)]:
        w = Writer()
        data = w.finish(
            w.add("RESIZE_NEAREST_NEIGHBOR", [w.input(1, 1, size, 1), [1, resized]], options("ResizeNearestNeighbor"))
        )
        (ours,) = on_reference(data).run(w.feeds).values()
        np.testing.assert_array_equal(ours, litert(data, w.feeds.values())[0])


def test_nearest_with_aligned_corners_and_half_pixel_centers():
    table = options("ResizeNearestNeighbor", alignCorners=True, halfPixelCenters=True)
    for height, width in itertools.product([1, 2, 5, 14], [1, 7, 22]):
        w = Writer()
        x, sizes = w.input(1, height, width, 2), itertools.product([1, 2, 5, 46], [1, 3, 7, 22, 43])
        data = w.finish([w.add("RESIZE_NEAREST_NEIGHBOR", [x, list(size)], table) for size in sizes])
        assert_close(on_reference(data).run(w.feeds), litert(data, w.feeds.values()))


@pytest.mark.parametrize("name", ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "LEAKY_RELU"])
def test_activations(w, real, name):
    table = options("LeakyRelu", alpha=0.3) if name == "LEAKY_RELU" else None
    check(w, w.add(name, [w.input(3, 97, **real(0.06))], table, w.tensor(**real(0.04, -70))))


def test_activations_of_fixed_range(w, real):
    x = w.input(3, 97, **real())
    logistic = w.add("LOGISTIC", [x], to=w.tensor(**real(1 / 256, -128)))
    softmax = w.add("SOFTMAX", [x], options("Softmax", beta=1.5), w.tensor(**real(1 / 256, -128)))
    check(w, [logistic, softmax, w.add("TANH", [x], to=w.tensor(**real(1 / 128, 0)))])


def test_local_response_normalization(w):
    """Against the default kernels: LiteRT's reference gives other numbers."""
    numbers = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.75)
    check(w, [w.add("LOCAL_RESPONSE_NORMALIZATION", [w.input(2, 3, 5, 11)], numbers)], kernels="AUTO")


def test_float_functions(w):
    x = w.input(3, 29)
    positive = w.add("EXP", [x])
    outputs = [
        w.add(name, [x]) for name in ("NEG", "ABS", "SQUARE", "SIN", "ROUND", "FLOOR", "CEIL", "ELU", "LOG_SOFTMAX")
    ]
    outputs += [w.add(name, [positive]) for name in ("SQRT", "RSQRT", "LOG")]
    outputs += [w.add(name, [positive, w.weights(29)]) for name in ("POW", "SQUARED_DIFFERENCE", "FLOOR_DIV")]
    outputs += [w.add("GELU", [x], options("Gelu", approximate=flag)) for flag in (False, True)]
    check(w, [*outputs, w.add("DIV", [x, positive], options("Div", fusedActivationFunction=FUSED.RELU))])


@pytest.mark.parametrize("backend", ["reference", "opencl"])
@pytest.mark.parametrize("kind", ["feed", "constant"])
def test_floor_division_takes_the_exact_quotient(w, backend, kind):
    """float32's 0.1 is a little over a tenth."""
    inputs = [getattr(w, kind)(np.float32(values)) for values in ([1, 7, -7, -1e-30], [0.1, 2, 2, 1e30])]
    data = w.finish([w.add(name, inputs) for name in ("FLOOR_DIV", "FLOOR_MOD")])
    results = list(acl.load(data, backends=(backend,)).run(w.feeds).values())
    assert results[0].tolist() == [9, 3, -4, -1]
    np.testing.assert_array_equal(results, litert(data, w.feeds.values()))


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4"])
def test_floor_division_of_integers(w, dtype):
    inputs = [w.input(40, 4, dtype=dtype), w.constant(np.array([-7, 3, 1, 100], dtype))]
    data = w.finish([w.add(name, inputs) for name in ("FLOOR_DIV", "FLOOR_MOD")])
    np.testing.assert_array_equal(list(on_reference(data).run(w.feeds).values()), litert(data, w.feeds.values()))
    with pytest.raises(acl.ModelError, match="divides integers by zero"):
        on_reference(w.finish(w.add("FLOOR_MOD", [inputs[0], w.constant(np.zeros(1, dtype))])))


@pytest.mark.parametrize("name", ["FLOOR_DIV", "FLOOR_MOD"])
def test_integers_that_are_divided_by_a_computed_zero_give_zero(w, name):
    data = w.finish(w.add(name, [w.feed(np.int32([7, -7])), w.feed(np.int32([0, 0]))]))
    assert [output.tolist() for output in on_reference(data).run(w.feeds).values()] == [[0, 0]]


def test_layers_that_are_computed_at_once_count_in_the_names_of_later_ones(w):
    slopes = w.weights(3, dtype="i1", quantization=scaled(0.01))
    assert [layer.name for layer in on_reference(w.finish(w.add("PRELU", [int16(w, 2, 3), slopes]))).layers] == ["t2/1"]


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "PRELU", "MINIMUM", "MAXIMUM"])
def test_arithmetic_broadcasts(w, real, name):
    table = options(name.title(), fusedActivationFunction=FUSED.RELU6) if len(name) == 3 else None
    other, result = (real(), real()) if name.endswith("MUM") else (real(0.01, -3), real(0.05, -20))
    check(w, w.add(name, [w.input(2, 5, 7, 3, **real()), w.weights(5, 1, 3, **other)], table, w.tensor(**result)))


@pytest.mark.parametrize("keep", [False, True])
def test_reductions(w, real, keep):
    x, table = w.input(2, 5, 7, 3, **real()), options("Reducer", keepDims=keep)
    outputs = [w.add(name, [x, [-1, 1, 1]], table) for name in ("REDUCE_MAX", "REDUCE_MIN")]
    outputs += [w.add("MEAN", [x, [1, 2]], table, w.tensor(**real(0.01, -3)))]
    outputs += [w.add("SUM", [x, [2]], table, w.tensor(**real(0.2, -3)))]
    outputs += [w.add("ARG_MAX", [x, [-2]], options("ArgMax", outputType=4), w.tensor(dtype="i8"))]
    check(w, [*outputs, w.add("ARG_MIN", [x, [1]], options("ArgMin", outputType=2), w.tensor(dtype="i4"))])


def test_conversions(w):
    x = w.input(3, 29)
    signed = w.add("QUANTIZE", [x], to=w.tensor((), "i1", UNIT))
    unsigned = w.add("QUANTIZE", [signed], to=w.tensor((), "u1", scaled(0.02, 100)))
    outputs = [unsigned, w.add("DEQUANTIZE", [signed], to=w.tensor()), w.add("CAST", [x], to=w.tensor(dtype="i4"))]
    constant = w.add("DEQUANTIZE", [w.weights(29, dtype="u1", quantization=UNIT)], to=w.tensor([29]))
    check(w, [*outputs, w.add("CAST", [signed], to=w.tensor()), w.add("ADD", [x, constant], options("Add"))])


def test_views_and_moves(w, real):
    x = w.input(2, 6, 4, 12, **real())
    widths, tall = [[0, 0], [1, 2], [3, 0], [0, 2]], w.add("EXPAND_DIMS", [x, [-2]])
    outputs = [
        w.add("RESHAPE", [x, [3, -1, 8]]),
        w.add("RESHAPE", [x], options("Reshape", newShape=[-1, 9])),
        tall,
        w.add("SQUEEZE", [tall], options("Squeeze")),
        w.add("SQUEEZE", [w.add("EXPAND_DIMS", [tall, [0]])], options("Squeeze", squeezeDims=[-2])),
        w.add("TRANSPOSE", [x, [2, 0, 3, 1]]),
        w.add("DEPTH_TO_SPACE", [x], options("DepthToSpace", blockSize=2)),
        w.add("SPACE_TO_DEPTH", [x], options("SpaceToDepth", blockSize=2)),
        w.add("PAD", [x, widths]),
        w.add("PADV2", [x, widths, w.weights(1, **real())]),
        *(w.add("MIRROR_PAD", [x, widths], options("MirrorPad", mode=mode)) for mode in (0, 1)),
        w.add("SLICE", [x, [1, 2, 0, 3], [1, -1, 3, 5]]),
        w.add("GATHER", [x, [[3, 0], [1, 1]]], options("Gather", axis=-2)),
        w.add("CONCATENATION", [x, w.weights(2, 6, 3, 12, **real()), x], options("Concatenation", axis=-2)),
        w.add("PACK", [x, w.weights(2, 6, 4, 12, **real())], options("Pack", valuesCount=2, axis=1)),
    ]
    for name, inputs, table, count in [
        ("SPLIT", [[-1], x], options("Split", numSplits=3), 3),
        ("SPLIT_V", [x, [1, -1, 2], [1]], options("SplitV", numSplits=3), 3),
        ("UNPACK", [x], options("Unpack", num=4, axis=2), 4),
    ]:
        outputs += w.add(name, inputs, table, [w.tensor(**real()) for _ in range(count)])
    check(w, outputs)


def test_uint8_concatenation_requantizes(w):
    parts = [w.input(3, 29, dtype="u1", quantization=scaled(scale, 120)) for scale in (0.03, 0.02)]
    check(w, w.add("CONCATENATION", parts, options("Concatenation", axis=1)))


@pytest.mark.parametrize(
    ("bounds", "masks"),
    [
        (([0, 1, -5], [2, 99, -1], [1, 2, 3]), {}),
        (([1, 3, 0], [0, 0, 2], [-1, -2, -1]), {"beginMask": 4, "endMask": 1}),
        (([-1, 1, 2], [0, 4, 3], [1, 1, 1]), {"shrinkAxisMask": 5}),
        (([1], [2], [1]), {}),
        (([0, 0, 2], [0, 0, 6], [1, 1, 2]), {"ellipsisMask": 2, "newAxisMask": 1}),
        (([1, 1, 2], [1, 3, 4], [1, 1, 2]), {"offset": True}),
        (([-2, -9, -3], [2, 3, 3], [1, 1, 2]), {"offset": True}),
        (([2, 3, 9], [-2, -3, -5], [-1, -2, -1]), {"offset": True}),
        (([1, 2, 3], [2, -2, 3], [1, -1, 1]), {"offset": True, "beginMask": 3}),
    ],
)
def test_strided_slices(w, bounds, masks):
    check(w, w.add("STRIDED_SLICE", [w.input(3, 5, 7), *bounds], options("StridedSlice", **masks)))


@pytest.mark.parametrize(("step", "expected"), [(-1, [2, 1, 0]), (1, [])])
def test_an_offset_may_reach_before_the_first_element(w, step, expected):
    inputs = [w.feed(np.arange(7, dtype="f4")), [2], [-3], [step]]
    data = w.finish(w.add("STRIDED_SLICE", inputs, options("StridedSlice", offset=True)))
    (result,) = on_reference(data).run(w.feeds).values()
    assert result.tolist() == expected


def test_sizes_that_vary_are_followed_through_shape_arithmetic(w):
    x = w.input(1, 4, 6, 3, shapeSignature=[-1, -1, -1, 3])
    shape = w.add("SHAPE", [x], options("Shape", outType=2), w.tensor(dtype="i4"))
    plane = w.add("STRIDED_SLICE", [shape, [1], [3], [1]], options("StridedSlice"))
    size = w.add("FLOOR_DIV", [w.add("MUL", [plane, [3, 5]], options("Mul")), [2]])
    size = w.add("SUB", [size, w.add("FLOOR_MOD", [size, [2]])], options("Sub"))
    resized = w.add("RESIZE_BILINEAR", [x, size], options("ResizeBilinear"))
    batch = w.add("STRIDED_SLICE", [shape, [0], [1], [1]], options("StridedSlice", shrinkAxisMask=1))
    area = w.add("REDUCE_PROD", [size, [0]], options("Reducer"))
    rows = w.add("PACK", [batch, area, w.constant(np.int32(-1))], options("Pack", valuesCount=3))
    data = w.finish(w.add("RESHAPE", [resized, rows], to=w.tensor([1, 1, 3], shapeSignature=[-1, -1, 3])))

    model = pickle.loads(pickle.dumps(on_reference(data)))
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((None, None, None, 3), (None, None, 3))
    for image in (w.random((1, 4, 6, 3)), w.random((2, 7, 5, 3))):
        assert_close(model.run(image), litert(data, [image], "BUILTIN_REF"))
        assert len(model.layers) == 1


def test_an_input_may_decide_a_shape(w):
    data = w.finish(w.add("RESIZE_BILINEAR", [w.input(1, 4, 6, 3), w.input(2, dtype="i4")], options("ResizeBilinear")))
    model = on_reference(data)
    for size in ([5, 9], [8, 3]):
        w.feeds["t1"] = np.int32(size)
        assert_close(model.run(w.feeds), litert(data, w.feeds.values(), "BUILTIN_REF"))


MEDIAPIPE_POOL = (1, 3, 2, 3, 2, 0, 0, 0, 0, 0)
"""SAME, with a window and a stride that are 3 wide and 2 high."""


def pool_with_indices(w):
    return w.add(
        "MaxPoolingWithArgmax2D", [w.input(1, 4, 9, 5)], MEDIAPIPE_POOL, [w.tensor((1, 2, 3, 5)) for _ in "vi"]
    )


def test_mediapipes_unpool_takes_its_pools_indices_directly(w):
    model = check(
        w,
        w.add("MaxUnpooling2D", pool_with_indices(w), (2, *MEDIAPIPE_POOL[1:]), w.tensor((1, 4, 9, 5))),
        kernels="AUTO",
    )
    assert len(model.layers) == 2


def test_mediapipes_indices_are_floats_outside_the_model(w):
    values, indices = on_reference(w.finish(pool_with_indices(w))).run(w.feeds).values()
    image = w.feeds["t0"]
    windows = image.reshape(1, 2, 2, 3, 3, 5).transpose(0, 1, 3, 5, 2, 4).reshape(1, 2, 3, 5, 6)
    assert indices.dtype == np.float32
    assert np.array_equal(indices, windows.argmax(axis=-1))

    w = Writer()
    inputs = [w.feed(values), w.feed(indices + np.float32(0.1))]
    (unpooled,) = on_reference(w.finish(w.add("MaxUnpooling2D", inputs, MEDIAPIPE_POOL))).run(w.feeds).values()
    assert np.array_equal(unpooled, np.where(image == values.repeat(2, 1).repeat(3, 2), image, 0))


@pytest.mark.parametrize(("padding", "size"), [(1, (10, 21)), (2, (11, 23))], ids=["same", "valid"])
def test_mediapipes_deconvolution(w, padding, size):
    inputs = [w.input(1, 5, 7, 3), w.weights(4, 3, 5, 3), w.weights(4)]
    check(w, w.add("Convolution2DTransposeBias", inputs, (padding, 3, 2), w.tensor((1, *size, 4))), kernels="AUTO")
