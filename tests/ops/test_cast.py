"""Casts between floats, integers and quantized types: known values and errors."""

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataType, QuantizationInfo
from aclpy.ops.elementwise.cast import Cast
from tests.support import assert_gives, assert_same, f32, stored

NAN, INF = np.nan, np.inf
PER_CHANNEL = DataType.QSYMM8_PER_CHANNEL


def test_quantizing_rounds_to_even_and_saturates():
    x = np.float32([0.25, 0.75, -0.25, NAN, INF, -INF, 1e30, -3])
    assert_gives([10, 12, 10, 10, 255, 0, 255, 4], Cast(DataType.QASYMM8, QuantizationInfo(0.5, 10)), x)


def test_floats_become_integers_towards_zero():
    x = np.float32([1.9, -1.9, NAN, INF, -INF, 2.0**63, -(2.0**63), 2.0**62])
    assert_gives([1, -1, 0, 2**63 - 1, -(2**63), 2**63 - 1, -(2**63), 2**62], Cast(DataType.S64), x)


def test_casts_of_integers():
    x = np.int32([-1, 256, 300, 7])
    assert_gives([0, 255, 255, 7], Cast(DataType.U8), x)
    assert_gives([255, 0, 44, 7], Cast(DataType.U8, saturate=False), x)
    x = stored([0, 128, 255], DataType.QASYMM8, QuantizationInfo(0.1, 131))
    assert_gives([-128, 0, 127], Cast(DataType.QASYMM8_SIGNED, QuantizationInfo(0.1, 3)), x)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_casts_fill_the_widest_vectors(dtype):
    x = np.arange(-200, 200, dtype=dtype)
    assert_gives(x.clip(-128, 127), Cast(DataType.S8), x)


def test_scales_of_channels_follow_a_transposition():
    x, scales, cast = np.int8([[1, 2], [3, 4], [5, 6]]), QuantizationInfo([0.5, 2]), Cast(DataType.F32, axis=1)
    expected = np.array([[0.5, 4], [1.5, 8], [2.5, 12]])
    assert_same(cast.reference([stored(x, PER_CHANNEL, scales)])[0], expected)
    assert_gives(expected.T, cast.permuted((1, 0)), stored(x.T, PER_CHANNEL, scales))


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (Cast(DataType.F64), "output has data type F64"),
        (Cast(DataType.QASYMM8), "no scale"),
        (Cast(DataType.F16, QuantizationInfo(1)), "its data type is F16"),
        (Cast(PER_CHANNEL, QuantizationInfo([1, 2]), axis=1), "2 scales.*must have 3"),
        (Cast(PER_CHANNEL, QuantizationInfo([1, 2]), axis=2), "axis is 2"),
    ],
)
def test_refusals(operator, message):
    with pytest.raises(acl.ArgumentError, match=message):
        operator.infer([f32(2, 3)])
