"""Resizing: known answers, large images through every plan, and refusals."""

from dataclasses import replace

import numpy as np
import pytest

from aclpy import ArgumentError, DataType, TensorInfo
from aclpy.ops.resize.resize import Coordinates, Nearest, Resize
from tests.support import NCHW, NHWC, assert_same, check_sample, checked, stored


def row(values):
    return stored(np.reshape(values, (1, 1, 1, -1)))


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        (Resize((1, 4), True), [0, 3, 9, 12]),
        (Resize((1, 4), True, Coordinates.ALIGN_CORNERS), [0, 4, 8, 12]),
        (Resize((1, 4), True, Coordinates.ASYMMETRIC), [0, 6, 12, 12]),
        (Resize((1, 4), True, border=4.0), [1, 3, 9, 10]),
        (Resize((1, 1), True), [6]),
        (Resize((1, 1), True, Coordinates.PYTORCH_HALF_PIXEL), [0]),
        (Resize((1, 3), True, Coordinates.HALF_PIXEL_SYMMETRIC, scales=(1, 1.6)), [0, 6, 12]),
        (Resize((1, 3), False, Coordinates.TF_HALF_PIXEL_FOR_NN), [0, 12, 12]),
        (Resize((1, 3), False, nearest=Nearest.ROUND_PREFER_FLOOR), [0, 0, 12]),
        (Resize((1, 3), False, nearest=Nearest.ROUND_PREFER_CEIL), [0, 12, 12]),
        (Resize((1, 4), False, nearest=Nearest.CEIL), [0, 12, 12, 12]),
    ],
)
def test_known_resizings(operator, expected):
    np.testing.assert_allclose(checked(operator, row([0, 12])).ravel(), expected, atol=1e-5)


@pytest.mark.parametrize(("reciprocal", "pixel"), [(False, 6), (True, 7)], ids=["onnxruntime", "tflite"])
def test_a_position_on_a_boundary_falls_as_in_other_runtimes(reciprocal, pixel):
    operator = Resize((1, 2), False, Coordinates.ASYMMETRIC, reciprocal=reciprocal)
    assert checked(operator, row(range(14))).ravel()[1] == pixel


def test_a_position_on_a_pixel_ignores_an_infinite_neighbour():
    resized = checked(Resize((1, 5), True, Coordinates.ALIGN_CORNERS), row([1, np.inf, 3]))
    assert_same(resized.ravel(), [1, np.inf, np.inf, np.inf, 3])


@pytest.mark.parametrize("kind", [DataType.F32, DataType.U8])
@pytest.mark.parametrize(
    ("shape", "layout", "size"),
    [
        ((2, 5, 17, 21), NHWC, (19, 211)),
        ((1, 1, 1, 2053), NHWC, (3, 2)),
        ((3, 5, 41, 37), NCHW, (59, 67)),
        ((3, 9, 5, 1), NHWC, (2, 3)),
    ],
)
def test_resizing_in_many_strips_and_bands(shape, layout, size, kind):
    linear = Resize(size, True)
    for operator in (linear, replace(linear, border=9), replace(linear, linear=False)):
        check_sample(operator, TensorInfo(shape, kind, None, layout))


@pytest.mark.parametrize(
    ("operator", "message"),
    [(Resize((0, 3), True), "size is 0"), (Resize((3, 3), True, scales=(1.0, 0.0)), "scales is")],
)
def test_refusals(operator, message):
    with pytest.raises(ArgumentError, match=message):
        operator.infer([TensorInfo((2, 3, 5, 7), DataType.U8)])
