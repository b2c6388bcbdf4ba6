"""Small configured `CL*` functions, for the tests of what all functions share."""

import numpy as np
import pyopencl as cl

import aclpy as acl
from aclpy import CLScheduler, CLTensor
from tests.support import NHWC

RNG = np.random.default_rng(0)
IMAGE, WEIGHTS = (RNG.normal(size=shape).astype(np.float32) for shape in [(1, 6, 10, 16), (1, 3, 3, 16)])


def nhwc_tensor(array):
    return CLTensor.from_numpy(array, data_layout=NHWC)


def depthwise(source, weights, bias=None, output=None, plan=None):
    function, output = acl.CLDepthwiseConvolutionLayer(plan=plan), output or CLTensor()
    function.configure(source, weights, bias, output, acl.PadStrideInfo(1, 1, 1, 1))
    if output.info.is_resizable:
        output.allocator.allocate()
    return function, output


def assert_filters_with(function, output, weights, bias=None):
    function.run()
    expected = acl.reference.depthwise_conv2d(IMAGE, weights.transpose(3, 0, 1, 2), bias, padding=1, layout="NHWC")
    np.testing.assert_allclose(output.numpy(), expected, atol=1e-4)


def copier(source, output):
    function = acl.CLDepthToSpaceLayer(plan="general")
    function.configure(source, output, 1)
    return function


def overwrite_by_map(tensor, values):
    with tensor.map() as array:
        array[...] = values


def overwrite_by_function(tensor, values):
    copier(nhwc_tensor(values), tensor).run()


def overwrite_by_buffer(tensor, values):
    cl.enqueue_copy(CLScheduler.get().queue, tensor.cl_buffer, values)


def overwrite_by_import(tensor, values):
    tensor.allocator.import_memory(nhwc_tensor(values).cl_buffer).throw_if_error()


OVERWRITES = [CLTensor.write, overwrite_by_map, overwrite_by_function, overwrite_by_buffer, overwrite_by_import]
