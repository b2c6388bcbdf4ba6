"""Softmax on the values that random cases lack. Shapes mostly follow the cases', to share their builds."""

import numpy as np
import pytest

from aclpy import ArgumentError, DataType, QuantizationInfo, TensorInfo
from aclpy.ops.reduce.softmax import Softmax
from tests.support import assert_same, checked, f32, is_for_cpus, is_general, noise

INF, NAN = np.inf, np.nan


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
    y = checked(Softmax(1), x, wanted=is_for_cpus)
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


@pytest.mark.parametrize(("length", "scale"), [(36, 1e-4), (36, 1e-2), (2**16, 3e-4), (2**16, 1e-2)])
def test_16_bit_softmax_is_within_a_step(length, scale):
    x = np.int16(9000 * noise(3, length).clip(-3, 3))
    x[0], x[:2, 0] = -32768, 32767
    y = checked(Softmax(1), x, quantization=QuantizationInfo(scale), wanted=is_for_cpus)
    powers = np.exp(scale * (x - 32767.0))
    assert np.abs(y - np.minimum(32768 * powers / powers.sum(1, keepdims=True), 32767)).max() <= 1


@pytest.mark.parametrize(("kind", "offset"), [(DataType.QASYMM8, 0), (DataType.QASYMM8_SIGNED, -128)])
def test_8_bit_softmax_spans_zero_to_one_by_default(kind, offset):
    (output,) = Softmax(0).infer([TensorInfo((5,), kind, QuantizationInfo(0.1, 3))])
    assert output.quantization_info == QuantizationInfo(1 / 256, offset)


@pytest.mark.parametrize(("operator", "message"), [(Softmax(-1), "axis is -1"), (Softmax(0, NAN), "beta is nan")])
def test_refusals(operator, message):
    with pytest.raises(ArgumentError, match=message):
        operator.infer([f32(2, 3)])
