"""Normalization on the values that random cases lack."""

import numpy as np
import pytest

from aclpy import ArgumentError
from aclpy.ops.reduce.normalization import Normalize
from tests.support import assert_same, checked, f32, is_for_cpus, noise


def test_a_large_offset_does_not_cancel_the_variance():
    signs = np.resize(np.float32([1, -1]), (2, 20, 70)).swapaxes(1, 2)
    y = checked(Normalize((1,), 0), 1e7 + signs, np.full(20, 3, np.float32), np.float32(1))
    assert_same(y, 3 * signs + 1)


def test_group_normalization_scales_each_channel():
    x, scale = noise(2, 3, 5, 24), noise(3, 5, 1)
    y = checked(Normalize((2, 3), 0), x, scale, None, wanted=is_for_cpus)
    expected = (x - x.mean((2, 3), keepdims=True)) / x.std((2, 3), keepdims=True) * scale
    np.testing.assert_allclose(y, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("epsilon", "bias", "message"), [(-1, None, "epsilon is -1"), (0, f32(2), r"bias has shape \(2,\)")]
)
def test_refusals(epsilon, bias, message):
    with pytest.raises(ArgumentError, match=message):
        Normalize((1,), epsilon).infer([f32(2, 3), None, bias])
