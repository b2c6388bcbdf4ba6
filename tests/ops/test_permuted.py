"""`permuted` gives the operator that does the same on transposed tensors. No device is needed."""

import numpy as np
import pytest

from aclpy import HostTensor
from aclpy.ops.movement import cases
from aclpy.ops.reduce.normalization import Normalize
from aclpy.ops.reduce.reduction import ArgExtremum, Reduce, Reduction
from aclpy.ops.reduce.softmax import Softmax
from tests.support import assert_same, host_tensors, noise


@pytest.mark.parametrize(
    "case", [case for case in cases.CASES if hasattr(case.operator, "permuted")], ids=lambda case: case.name
)
def test_a_movement_follows_a_transposition(case):
    order, inputs = (2, 0, 3, 1), case.sample()
    arrays = [array.transpose(order) for array, _ in inputs]
    turned = [
        HostTensor(array, info.set_tensor_shape(array.shape)) for array, info in zip(arrays, case.inputs, strict=True)
    ]
    actual, expected = case.operator.permuted(order).reference(turned), case.operator.reference(inputs)
    for turned_output, output in zip(actual, expected, strict=True):
        assert_same(turned_output, output.transpose(order))


@pytest.mark.parametrize(
    ("operator", "others"),
    [
        (Reduce(Reduction.MEAN, (2, 3)), []),
        (ArgExtremum(1), []),
        (Softmax(3), []),
        (Normalize((0, 3), 1e-5), [noise(1, 3, 1, 7), None]),
    ],
)
def test_an_operator_on_lines_follows_a_transposition(operator, others):
    order, arrays = (0, 2, 3, 1), [noise(2, 3, 5, 7), *others]
    (expected,) = operator.reference(host_tensors(*arrays))
    (actual,) = operator.permuted(order).reference(
        host_tensors(*(a if a is None else a.transpose(order) for a in arrays))
    )
    np.testing.assert_allclose(actual, expected.transpose(order), atol=1e-6)


def test_dropped_axes_cannot_follow_a_transposition():
    assert Reduce(Reduction.SUM, (0,), False).permuted((1, 0)) is None
    assert ArgExtremum(0, keep_dims=False).permuted((1, 0)) is None
