"""Reductions, softmax and normalization on the values that random cases lack.

Shapes and types mostly follow the cases', so that they share their builds.
"""

import numpy as np
import pytest
from support import assert_same, check_plans, is_general

from aclpy import ArgumentError, DataType, HostTensor, QuantizationInfo, TensorInfo
from aclpy.ops.normalization import Normalize
from aclpy.ops.reduction import ArgExtremum, Reduce, Reduction
from aclpy.ops.softmax import Softmax
from aclpy.plan import Target

INF, NAN = np.inf, np.nan


def tensors(*arrays, quantization=None):
    return [None if array is None else HostTensor.from_numpy(array, None, quantization) for array in arrays]


def checked(operator, *arrays, quantization=None, wanted=lambda plan: True):
    """The reference's result, once the plans have matched it."""
    operands = tensors(*arrays, quantization=quantization)
    check_plans(operator, operands, wanted)
    return operator.reference(operands)[0]


def on_cpu(plan):
    return plan.name.startswith("cpu.")


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def test_long_sums_stay_accurate_and_keep_infinities():
    x = np.full((3, 1_000_003), 0.1, np.float32)
    x[1, 5], x[2, 5], x[2, -1] = INF, INF, -INF
    np.testing.assert_allclose(checked(Reduce(Reduction.MEAN, (1,), False), x), [0.1, INF, NAN], 1e-6)
    np.testing.assert_allclose(checked(Reduce(Reduction.SUM, (1,), False), x), [100_000.3, INF, NAN], 1e-6)


def test_an_8_bit_sum_may_pass_32_bits():
    x = np.full(9_000_000, 255, np.uint8)
    mean = checked(Reduce(Reduction.MEAN, (0,)), x, quantization=QuantizationInfo(0.5, 0), wanted=on_cpu)
    assert_same(mean, [255])


def test_nan_wins_a_maximum_wherever_it_is():
    x = np.float16([[NAN, 1, 2], [1, NAN, INF], [2, 1, NAN], [-INF] * 3] * 3)
    assert_same(checked(Reduce(Reduction.MAX, (1,), False), x), [NAN, NAN, NAN, -INF] * 3)


@pytest.mark.parametrize(
    ("function", "dtype", "expected"),
    [("SUM", "f4", 0), ("MEAN", "f4", NAN), ("MAX", "f2", -INF), ("MEAN", "u1", 7), ("MIN", "i1", 127)],
)
def test_a_reduction_of_nothing(function, dtype, expected):
    quantization = None if dtype[0] == "f" else QuantizationInfo(0.5, 7)
    result = checked(Reduce(Reduction[function], (1,)), np.zeros((2, 0, 3), dtype), quantization=quantization)
    assert_same(result, np.full((2, 1, 3), expected))


def test_axes_may_alternate_at_any_rank():
    x = noise(2, 3, 2, 2, 3, 2, 2, 3)
    result = checked(Reduce(Reduction.SUM, (0, 2, 4, 6), False), x)
    np.testing.assert_allclose(result, x.sum((0, 2, 4, 6)), atol=1e-5)


@pytest.mark.parametrize(
    ("largest", "last", "expected"),
    [
        (True, False, [1, 0, 0, 2]),
        (True, True, [3, 3, 3, 2]),
        (False, False, [1, 0, 0, 0]),
        (False, True, [3, 3, 3, 3]),
    ],
)
def test_ties_and_nan_in_positions(largest, last, expected):
    lines = np.float32([[INF, NAN, -INF, -NAN], [0.0, -0.0, 0.0, -0.0], [-INF] * 4, [-2, -1, -1e-40, -2]])
    places = checked(ArgExtremum(0, largest, False, last, DataType.S32), np.tile(lines.T, 7))
    assert_same(places, expected * 7)


def test_positions_of_the_widest_integers():
    low, high = -(2**31), 2**31 - 1
    x = np.int32([[low, low, low], [high - 1, high, high], [0, high, low]] * 3)
    assert_same(checked(ArgExtremum(1, True, False), x, wanted=on_cpu), [0, 1, 1] * 3)
    assert_same(checked(ArgExtremum(1, False, False), x, wanted=on_cpu), [0, 0, 2] * 3)


def test_softmax_of_large_and_infinite_values():
    x = noise(6, 76)
    x[0] += 1e5
    x[1, :-1], x[2], x[3, 70], x[4, 3], x[5, :2] = -INF, -INF, NAN, INF, (3e38, -3e38)
    y = checked(Softmax(1, 0.3), x)
    powers = np.exp(0.3 * (x[0].astype(np.float64) - 1e5))
    np.testing.assert_allclose(y[0], powers / powers.sum(), 1e-6)
    assert_same(y[[1, 5]], np.eye(76)[[75, 0]])
    assert np.isnan(y[2:5]).all()


def test_softmax_of_pairs_is_the_logistic_curve():
    x = 5 * noise(37, 2)
    y = checked(Softmax(1), x, wanted=on_cpu)
    np.testing.assert_allclose(y[:, 0], 1 / (1 + np.exp(x[:, 1] - x[:, 0])), 1e-5)


@pytest.mark.parametrize("length", [1, 2, 36, 6625])
@pytest.mark.parametrize(("beta", "output_scale"), [(1, 1 / 256), (-0.1, 1e-3), (30, 0.3), (0, 2**-24), (1, 1e12)])
def test_8_bit_softmax_is_within_a_step(length, beta, output_scale):
    x = np.clip(40 * noise(50, length), -128, 127).astype(np.int8)
    output = QuantizationInfo(output_scale, -128)
    operator = Softmax(1, beta, False, output)
    y = checked(operator, x, quantization=QuantizationInfo(0.125, 3), wanted=is_general)
    powers = np.exp(beta * 0.125 * x.astype(np.float64))
    exact = output.quantize(powers / powers.sum(1, keepdims=True), np.int8)
    assert np.abs(y.astype(int) - exact).max() <= 1


@pytest.mark.parametrize(("kind", "offset"), [(DataType.QASYMM8, 0), (DataType.QASYMM8_SIGNED, -128)])
def test_8_bit_softmax_spans_zero_to_one_by_default(kind, offset):
    (output,) = Softmax(0).infer([TensorInfo((5,), kind, QuantizationInfo(0.1, 3))])
    assert output.quantization_info == QuantizationInfo(1 / 256, offset)


def test_a_large_offset_does_not_cancel_the_variance():
    signs = np.resize(np.float32([1, -1]), (2, 20, 70)).swapaxes(1, 2)
    y = checked(Normalize((1,), 0), 1e7 + signs, np.full(20, 3, np.float32), np.float32(1))
    assert_same(y, 3 * signs + 1)


def test_group_normalization_scales_each_channel():
    x, scale = noise(2, 3, 5, 24), noise(3, 5, 1)
    y = checked(Normalize((2, 3), 0), x, scale, None, wanted=on_cpu)
    expected = (x - x.mean((2, 3), keepdims=True)) / x.std((2, 3), keepdims=True) * scale
    np.testing.assert_allclose(y, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("operator", "others"),
    [
        (Reduce(Reduction.MEAN, (2, 3)), []),
        (ArgExtremum(1), []),
        (Softmax(3), []),
        (Normalize((0, 3), 1e-5), [noise(1, 3, 1, 7), None]),
    ],
)
def test_a_permuted_operator_follows_a_transposition(operator, others):
    order, arrays = (0, 2, 3, 1), [noise(2, 3, 5, 7), *others]
    (expected,) = operator.reference(tensors(*arrays))
    (actual,) = operator.permuted(order).reference(tensors(*(a if a is None else a.transpose(order) for a in arrays)))
    np.testing.assert_allclose(actual, expected.transpose(order), atol=1e-6)


def test_dropped_axes_cannot_follow_a_transposition():
    assert Reduce(Reduction.SUM, (0,), False).permuted((1, 0)) is None
    assert ArgExtremum(0, keep_dims=False).permuted((1, 0)) is None


@pytest.mark.parametrize(("shape", "technique"), [((1, 160, 160, 24), "columns_split"), ((1, 7, 7, 1280), "columns")])
def test_few_long_lines_are_split_among_cores(shape, technique):
    plans = Reduce(Reduction.MEAN, (1, 2)).plans([TensorInfo(shape, DataType.F32)], Target("cpu", 8, 8))
    assert next(plans).technique == f"cpu.{technique}"


@pytest.mark.parametrize(
    ("operator", "shapes", "message"),
    [
        (Reduce(Reduction.SUM, (2,)), [(2, 3)], "axis is 2"),
        (Reduce(Reduction.SUM, (1, 1)), [(2, 3)], "no axis twice"),
        (ArgExtremum(1), [(2, 0)], "must hold an element"),
        (ArgExtremum(1, index_type=DataType.F32), [(2, 3)], "index_type is F32"),
        (Softmax(-1), [(2, 3)], "axis is -1"),
        (Softmax(0, NAN), [(2, 3)], "beta is nan"),
        (Normalize((1,), -1), [(2, 3), None, None], "epsilon is -1"),
        (Normalize((1,), 0), [(2, 3), None, (2,)], r"bias has shape \(2,\)"),
    ],
)
def test_refusals(operator, shapes, message):
    with pytest.raises(ArgumentError, match=message):
        operator.infer([shape and TensorInfo(shape, DataType.F32) for shape in shapes])
