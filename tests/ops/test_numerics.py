"""Values at the edges of their types."""

import math

import numpy as np
import pytest

import aclpy as acl
from aclpy import ActivationFunction, DataType, HostTensor, PadStrideInfo, PoolingType, QuantizationInfo, Size2D
from tests.support import (
    NCHW,
    NHWC,
    assert_near,
    assert_same,
    by_reference,
    each_layout,
    general,
    inferred,
    on_device,
    on_every_plan,
    planar,
    stored,
)

F = ActivationFunction
F32, F16, INT8 = DataType.F32, DataType.F16, DataType.QASYMM8_SIGNED
QUANTIZED = [DataType.QASYMM8, INT8, DataType.QSYMM16]
UNIT = QuantizationInfo(1)
MOST = 2**31 - 1

float_forms = pytest.mark.parametrize(("data_type", "layout"), [(F32, NHWC), (F16, NCHW)], ids=str)


def special_values(shape, rare=0.03):
    """Many ties, a few infinities and NaNs, and a plane of nothing but minus infinity."""
    odds = [rare, rare, rare, *[(1 - 3 * rare) / 4] * 4]
    values = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, -0.0, 0.0, -1, 1], shape, p=odds)
    values[0, 1] = -np.inf
    return values


@float_forms
@pytest.mark.parametrize("with_indices", [False, True])
def test_max_pooling_of_nan_infinity_and_ties(with_indices, data_type, layout):
    x = special_values((2, 12, 7, 20))
    info = acl.PoolingLayerInfo(PoolingType.MAX, 3, layout, PadStrideInfo(2, 2, 1, 1))
    indices = inferred() if with_indices else None
    maxima, *_ = on_every_plan(acl.CLPoolingLayer, stored(x, data_type, None, layout), inferred(), info, indices)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]
    assert_same(planar(maxima, layout), windows.max((4, 5)))


@float_forms
@pytest.mark.parametrize("pool_type", PoolingType, ids=str)
def test_global_pooling_of_nan_and_infinity(pool_type, data_type, layout):
    x = special_values((2, 12, 7, 12), rare=0.005)
    info = acl.PoolingLayerInfo(pool_type, layout)
    (y,) = on_every_plan(acl.CLPoolingLayer, stored(x, data_type, None, layout), inferred(), info)
    with np.errstate(invalid="ignore"):
        answers = {"MAX": x.max((2, 3)), "AVG": x.mean((2, 3)), "L2": np.sqrt((x * x).mean((2, 3)))}
    assert_near(y.reshape(2, 12), answers[pool_type.name].astype(y.dtype))


@float_forms
def test_an_average_keeps_nan_to_its_own_windows(data_type, layout):
    x = np.ones((1, 12, 7, 20))
    x[:, :, 0, 0], x[:, :, -1, -1] = np.nan, np.inf
    info = acl.PoolingLayerInfo(PoolingType.AVG, 3, layout, PadStrideInfo(1, 1, 1, 1), True)
    (y,) = on_every_plan(acl.CLPoolingLayer, stored(x, data_type, None, layout), inferred(), info)
    x[:, :, :2, :2], x[:, :, -2:, -2:] = np.nan, np.inf
    assert_same(planar(y, layout), x)


def test_the_lowest_integer_gets_an_index():
    x = stored(np.full((1, 4, 4, 4), -128), INT8, UNIT, NHWC)
    info = acl.PoolingLayerInfo(PoolingType.MAX, 2, NHWC, PadStrideInfo(2, 2, 1, 1))
    _, indices = on_every_plan(acl.CLPoolingLayer, x, inferred(), info, inferred())
    assert_same(indices[0, :, :, 0] // 4, [[0, 1, 3], [4, 5, 7], [12, 13, 15]])


@pytest.mark.parametrize("kind", [acl.CLDeconvolutionLayer, acl.CLDepthwiseConvolutionLayer])
def test_extreme_biases_do_not_wrap(kind):
    signs = np.array([1, -1, 1, -1])
    x = stored(np.full((1, 4, 3, 5), 127), INT8, QuantizationInfo(1, -128), NHWC)
    w = np.broadcast_to(127 * signs[:, None, None, None], (4, 4, 1, 1))
    weights = stored(w if kind is acl.CLDeconvolutionLayer else w[:, 0], INT8, UNIT, NHWC)
    bias = HostTensor.from_numpy(np.where(signs > 0, MOST, -MOST - 1), DataType.S32)
    (y,) = on_every_plan(kind, x, weights, bias, inferred(QuantizationInfo(2**25)), PadStrideInfo())
    assert_same(y, np.broadcast_to(64 * signs, y.shape))


@pytest.mark.parametrize(("data_type", "channels"), [(DataType.QASYMM8, 40_000), (DataType.QSYMM16, 9)], ids=str)
def test_sums_beyond_32_bits(data_type, channels):
    top = np.iinfo(data_type.dtype).max
    x = stored(np.full((1, channels, 1, 1), top), data_type, UNIT)
    output = inferred(QuantizationInfo(channels * top**2 / 100))
    assert on_every_plan(acl.CLDeconvolutionLayer, x, x, None, output, PadStrideInfo())[0].item() == 100


A, B = 1.5, -0.75
FORMULAS = {
    F.IDENTITY: lambda x: x,
    F.RELU: lambda x: max(0, x),
    F.BOUNDED_RELU: lambda x: min(A, max(0, x)),
    F.LU_BOUNDED_RELU: lambda x: min(A, max(B, x)),
    F.LEAKY_RELU: lambda x: x if x >= 0 else A * x,
    F.SOFT_RELU: lambda x: math.log(1 + math.exp(x)),
    F.ELU: lambda x: x if x >= 0 else A * (math.exp(x) - 1),
    F.LOGISTIC: lambda x: 1 / (1 + math.exp(-x)),
    F.TANH: lambda x: A * math.tanh(B * x),
    F.ABS: abs,
    F.SQUARE: lambda x: x * x,
    F.SQRT: lambda x: math.sqrt(x) if x >= 0 else math.nan,
    F.LINEAR: lambda x: A * x + B,
    F.HARD_SWISH: lambda x: x * min(max(x + 3, 0), 6) / 6,
    F.SWISH: lambda x: x / (1 + math.exp(-A * x)),
    F.GELU: lambda x: 0.5 * x * (1 + math.erf(x / math.sqrt(2))),
}


def activated(run, function, x, weight, output):
    info = acl.ActivationLayerInfo(function, A, B)
    return run(acl.CLDepthwiseConvolutionLayer, x, weight, None, output, PadStrideInfo(), 1, info)[0].ravel()


@general
@pytest.mark.parametrize("function", F, ids=str)
def test_float_activations(function):
    x = np.append(np.arange(-64, 65) / 8, [-200, -30, 30, 200])
    for run in (on_device, by_reference):
        y = activated(run, function, stored([[x]]), stored([[[1]]]), inferred())
        np.testing.assert_allclose(y, list(map(FORMULAS[function], x)), rtol=1e-5, atol=1e-6)


@general
@pytest.mark.parametrize("data_type", QUANTIZED, ids=str)
@pytest.mark.parametrize("function", F, ids=str)
def test_quantized_activations_round_once(function, data_type):
    """The input's range is wider than the output's, which must not clip the function's argument."""
    limits = np.iinfo(data_type.dtype)
    middle, levels = (limits.min + limits.max) // 2, 2**limits.bits
    before, after = QuantizationInfo(16 / levels, middle), QuantizationInfo(4 / levels, middle - 9)
    x = np.linspace(limits.min, limits.max, 256).round()
    answers = [FORMULAS[function](value) for value in before.dequantize(x).tolist()]
    operands = stored([[x]], data_type, before), stored([[[1]]], data_type, UNIT), inferred(after)
    for run in (on_device, by_reference):
        assert_same(activated(run, function, *operands), after.quantize(answers, data_type.dtype))


@general
@pytest.mark.parametrize("data_type", QUANTIZED, ids=str)
@pytest.mark.parametrize("pool_type", [PoolingType.AVG, PoolingType.L2], ids=str)
def test_quantized_means_round_to_nearest(pool_type, data_type):
    limits = np.iinfo(data_type.dtype)
    x = np.random.default_rng(0).integers(limits.min, limits.max, (2, 5, 9, 21), endpoint=True)
    source, output = stored(x, data_type, QuantizationInfo(0.5, 7)), inferred(QuantizationInfo(0.75, 11))
    arguments = acl.CLPoolingLayer, source, output, acl.PoolingLayerInfo(pool_type, 3, NCHW, PadStrideInfo(3, 3))
    power = 2 if pool_type is PoolingType.L2 else 1
    means = ((0.5 * (x - 7)) ** power).reshape(2, 5, 3, 3, 7, 3).mean((3, 5)) ** (1 / power)
    (y,) = on_device(*arguments)
    assert_same(y, by_reference(*arguments)[0])
    # The float32 multiply can move a value across a tie by its own rounding error.
    assert np.all(np.abs(y - (means / 0.75 + 11)) <= 0.5 + 2**-22 * np.abs(means / 0.75))


@general
def test_a_negative_average_rounds_to_nearest():
    x, info = stored([[[-10, -10, -9]]], INT8, UNIT), acl.PoolingLayerInfo(PoolingType.AVG, NCHW)
    assert on_device(acl.CLPoolingLayer, x, inferred(), info)[0].item() == -10


@each_layout
@pytest.mark.parametrize("huge", [2**29 + 1, 2**30 - 1, 2**30, MOST - 8, MOST])
def test_huge_steps_are_refused_or_right(huge, layout):
    rng = np.random.default_rng(0)

    def tensor(*shape):
        return stored(rng.uniform(-1, 1, shape), layout=layout)

    calls = []
    for x in (tensor(2, 3, 1, 1), tensor(2, 3, 2, 3)):
        for info, dilation in [
            (PadStrideInfo(huge, huge, 1, 1), 1),
            (PadStrideInfo(huge, huge, 1, 1, acl.DimensionRoundingType.CEIL), 1),
            (PadStrideInfo(huge, huge, huge, huge), 1),
            (PadStrideInfo(huge, huge, huge, 0, huge, 0), 1),
            (PadStrideInfo(1, 1, huge, 0, 0, huge), huge),
            (PadStrideInfo(huge, huge, huge, huge), huge),
        ]:
            pool = acl.PoolingLayerInfo(PoolingType.MAX, 2, layout, info, dilation=dilation)
            mean = acl.PoolingLayerInfo(PoolingType.AVG, 2, layout, info, True, dilation=dilation)
            wide = {"dilation": dilation}
            calls += [
                (acl.CLPoolingLayer, (x, inferred(), pool, inferred()), {}),
                (acl.CLPoolingLayer, (x, inferred(), mean), {}),
                (acl.CLDepthwiseConvolutionLayer, (x, tensor(3, 2, 2), None, inferred(), info), wide),
                (acl.CLDeconvolutionLayer, (x, tensor(5, 3, 2, 2), None, inferred(), info), wide),
            ]
    ran = 0
    for kind, arguments, keywords in calls:
        status = kind.validate(*(a.info if isinstance(a, HostTensor) else a for a in arguments), **keywords)
        if status:
            ran += len(on_every_plan(kind, *arguments, **keywords))
        else:
            assert "2^31" in status.error_description or "at least 1" in status.error_description
    assert ran


@each_layout
def test_repeated_and_stray_unpooling_indices(layout):
    rng, count = np.random.default_rng(0), 3 * 10 * 14
    x = stored(rng.uniform(1, 2, (2, 3, 5, 7)), layout=layout)
    places = rng.choice([0, 1, 17, count - 1, count, count + 5, MOST, 2**31, 2**32 - 1], (2, 3, 5, 7))
    indices = stored(places, DataType.U32, layout=layout)
    info = acl.PoolingLayerInfo(PoolingType.MAX, Size2D(2, 2), layout, PadStrideInfo(2, 2))
    (y,) = on_every_plan(acl.CLMaxUnpoolingLayer, x, indices, inferred(), info)
    expected = np.zeros((2, count))
    for at in np.ndindex(*x.array.shape):
        if indices.array[at] < count:
            expected[at[0], indices.array[at]] = x.array[at]
    assert_same(y.reshape(2, count), expected)


def test_64_bit_indices_are_not_truncated():
    x, indices = np.float32([[[1, 2, 3, 4]]]), np.array([[[2**32 + 1, -(2**32) + 2, 3, -1]]])
    for door in (acl.nn, acl.reference):
        assert_same(door.max_unpool2d(x, indices, 1), [[[0, 0, 0, 3]]])
