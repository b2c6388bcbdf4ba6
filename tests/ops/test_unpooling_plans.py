"""`CLMaxUnpoolingLayer` takes its one-pass plan only while its indices are known to lie in their windows."""

import numpy as np
import pytest

import aclpy as acl
from aclpy import CLTensor
from tests.acl.function_support import IMAGE, OVERWRITES, nhwc_tensor, overwrite_by_buffer, overwrite_by_import
from tests.support import NHWC

HALVE = acl.PoolingLayerInfo(acl.PoolingType.MAX, 2, NHWC, acl.PadStrideInfo(2, 2))


def pooled(source, info=HALVE, outputs=None):
    function, outputs = acl.CLPoolingLayer(), outputs or (CLTensor(), CLTensor())
    function.configure(source, outputs[0], info, outputs[1])
    for tensor in outputs:
        if tensor.info.is_resizable:
            tensor.allocator.allocate()
    function.run()
    return outputs


def unpooler(values, indices):
    function, output = acl.CLMaxUnpoolingLayer(), CLTensor()
    function.configure(values, indices, output, HALVE)
    output.allocator.allocate()
    return function, output


def assert_unpools(function, output, values, indices):
    function.run()
    expected = np.zeros(IMAGE.size, np.float32)
    for index, value in zip(indices.numpy().flat, values.numpy().flat, strict=True):
        expected[index] = value
    np.testing.assert_array_equal(output.numpy().ravel(), expected)


@pytest.mark.parametrize("overwrite", OVERWRITES)
def test_unpooling_trusts_indices_only_as_the_matching_pool_wrote_them(overwrite):
    values, indices = pooled(nhwc_tensor(IMAGE))
    function, output = unpooler(values, indices)
    assert ".windows" in function.plan_name
    assert_unpools(function, output, values, indices)
    overwrite(indices, indices.numpy()[:, ::-1].copy())
    assert ".windows" not in function.plan_name
    assert_unpools(function, output, values, indices)
    pooled(nhwc_tensor(IMAGE), outputs=(values, indices))
    assert (".windows" in function.plan_name) == (overwrite not in (overwrite_by_buffer, overwrite_by_import))
    assert_unpools(function, output, values, indices)


def test_unpooling_does_not_trust_another_pool():
    values, indices = pooled(nhwc_tensor(IMAGE))
    function, output = unpooler(values, indices)
    function.run()
    wider = acl.PoolingLayerInfo(acl.PoolingType.MAX, 3, NHWC, acl.PadStrideInfo(2, 2, 1, 1))
    pooled(nhwc_tensor(IMAGE), wider, (values, indices))
    assert ".windows" not in function.plan_name
    assert_unpools(function, output, values, indices)
