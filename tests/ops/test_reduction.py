"""Reductions on the values that random cases lack. Shapes mostly follow the cases', to share their builds."""

import numpy as np
import pytest

from aclpy import ArgumentError, DataType, QuantizationInfo, TensorInfo
from aclpy.core.plan import Target
from aclpy.ops.reduce.reduction import ArgExtremum, Reduce, Reduction
from tests.support import assert_same, checked, f32, is_for_cpus, noise

INF, NAN = np.inf, np.nan


def test_long_sums_stay_accurate_and_keep_infinities():
    x = np.full((3, 1_000_003), 0.1, np.float32)
    x[1, 5], x[2, 5], x[2, -1] = INF, INF, -INF
    np.testing.assert_allclose(checked(Reduce(Reduction.MEAN, (1,), False), x), [0.1, INF, NAN], 1e-6)
    np.testing.assert_allclose(checked(Reduce(Reduction.SUM, (1,), False), x), [100_000.3, INF, NAN], 1e-6)


def test_an_8_bit_sum_may_pass_32_bits():
    x = np.full(9_000_000, 255, np.uint8)
    mean = checked(Reduce(Reduction.MEAN, (0,)), x, quantization=QuantizationInfo(0.5, 0), wanted=is_for_cpus)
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


@pytest.mark.parametrize("family", ["cpu", "gpu"])
@pytest.mark.parametrize(("axes", "technique"), [((0, 2, 3), "rows"), ((0, 2), "columns")])
def test_axes_that_lie_apart_get_a_tuned_plan(family, axes, technique):
    plans = Reduce(Reduction.MEAN, axes).plans([f32(8, 64, 7, 7)], Target(family))
    assert next(plans).technique == f"{family}.{technique}"


def test_rows_that_lie_apart_count_each_element_once():
    x = np.ones((5, 3, 7, 7), np.float32)
    x[2, 1, 6, 0] = INF  # The row's last vector repeats it.
    assert_same(checked(Reduce(Reduction.SUM, (0, 2, 3), False), x, wanted=is_for_cpus), [245, INF, 245])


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
    slices = np.float32([[INF, NAN, -INF, -NAN], [0.0, -0.0, 0.0, -0.0], [-INF] * 4, [-2, -1, -1e-40, -2]])
    places = checked(ArgExtremum(0, largest, False, last, DataType.S32), np.tile(slices.T, 7))
    assert_same(places, expected * 7)


def test_positions_of_the_widest_integers():
    low, high = -(2**31), 2**31 - 1
    x = np.int32([[low, low, low], [high - 1, high, high], [0, high, low]] * 3)
    assert_same(checked(ArgExtremum(1, True, False), x, wanted=is_for_cpus), [0, 1, 1] * 3)
    assert_same(checked(ArgExtremum(1, False, False), x, wanted=is_for_cpus), [0, 0, 2] * 3)


@pytest.mark.parametrize(("shape", "technique"), [((1, 160, 160, 24), "columns_split"), ((1, 7, 7, 1280), "columns")])
def test_few_long_slices_are_split_among_cores(shape, technique):
    plans = Reduce(Reduction.MEAN, (1, 2)).plans([TensorInfo(shape, DataType.F32)], Target("cpu", 8, 8))
    assert next(plans).technique == f"cpu.{technique}"


@pytest.mark.parametrize(
    ("operator", "shape", "message"),
    [
        (Reduce(Reduction.SUM, (2,)), (2, 3), "axis is 2"),
        (Reduce(Reduction.SUM, (1, 1)), (2, 3), "no axis twice"),
        (ArgExtremum(1), (2, 0), "must hold an element"),
        (ArgExtremum(1, index_type=DataType.F32), (2, 3), "index_type is F32"),
    ],
)
def test_refusals(operator, shape, message):
    with pytest.raises(ArgumentError, match=message):
        operator.infer([f32(*shape)])
