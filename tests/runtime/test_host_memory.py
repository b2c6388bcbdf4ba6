"""Imported host memory gives the right result at any address."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import aclpy as acl
from aclpy import CLScheduler, CLTensor, nn
from tests.acl.function_support import IMAGE, WEIGHTS, assert_filters_with, depthwise, nhwc_tensor
from tests.support import NHWC, assert_same, f32, model_of

REVERSED = IMAGE[:, ::-1]

each_offset = pytest.mark.parametrize("offset", [1, 4, 16, 64])


@pytest.fixture(autouse=True, params=["cpu", "gpu"])
def family(request, scheduler):
    scheduler.default_init(plans=request.param)


def placed(values, offset):
    """A copy that starts `offset` bytes into a page."""
    space = np.zeros(values.nbytes + 8192, np.uint8)
    array = np.ndarray(values.shape, values.dtype, space, -space.ctypes.data % 4096 + offset)
    array[...] = values
    return array


def over(array):
    return cl.Buffer(CLScheduler.get().context, cl.mem_flags.USE_HOST_PTR, hostbuf=array)


def by_buffer(values, offset):
    tensor = CLTensor(f32(*values.shape, layout=NHWC))
    tensor.allocator.import_memory(over(placed(values, offset))).throw_if_error()
    return tensor


def by_sub_buffer(values, offset):
    tensor = CLTensor(f32(*values.shape, layout=NHWC))
    whole = over(placed(np.pad(values.ravel(), 1024), offset))
    tensor.allocator.import_memory(whole.get_sub_region(4096, values.nbytes)).throw_if_error()
    tensor.whole = whole  # A sub-buffer does not keep the host array alive.
    return tensor


def by_array(values, offset):
    whole = over(placed(np.pad(values.ravel(), 1024), offset))
    array = cla.Array(CLScheduler.get().queue, values.shape, values.dtype, data=whole, offset=4096)
    return CLTensor.from_pyopencl(array, data_layout=NHWC)


each_way = pytest.mark.parametrize("imported", [by_buffer, by_sub_buffer, by_array])


@each_way
@each_offset
def test_a_function_reads_and_writes_it(imported, offset):
    source, output, function = imported(IMAGE, offset), imported(0 * IMAGE, offset), acl.CLReshapeLayer()
    function.configure(source, output)
    for values in IMAGE, REVERSED:
        source.write(values)
        function.run()
        assert_same(output.numpy(), values)


@each_offset
def test_it_may_hold_weights(offset):
    output = by_buffer(0 * IMAGE, offset)
    assert_filters_with(*depthwise(by_buffer(IMAGE, offset), by_buffer(WEIGHTS, offset), output=output), WEIGHTS)


@each_offset
def test_work_in_place_reaches_the_hosts_array_and_nothing_beside_it(offset, scheduler):
    array, tensor = placed(np.pad(IMAGE.ravel(), (0, 64), constant_values=-1), offset), CLTensor(f32(*IMAGE.shape))
    buffer, function = over(array), acl.CLActivationLayer()
    tensor.allocator.import_memory(buffer).throw_if_error()
    function.configure(tensor, tensor, acl.ActivationLayerInfo(acl.ActivationFunction.RELU))
    function.run()
    mapped, _ = cl.enqueue_map_buffer(scheduler.queue, buffer, cl.map_flags.READ, 0, array.shape, array.dtype)
    with mapped.base:
        assert_same(array, np.pad(np.maximum(IMAGE, 0).ravel(), (0, 64), constant_values=-1))


@each_way
@each_offset
def test_calls_and_models_read_it(imported, offset):
    expected, model = np.concatenate([IMAGE, REVERSED], 1), model_of(lambda x, y: nn.cat([x, y], 1), *[IMAGE.shape] * 2)
    tensor, other = imported(IMAGE, offset), nhwc_tensor(REVERSED)
    assert_same(nn.cat([tensor, other], 1).numpy(), expected)
    assert_same(model.run({"x": tensor, "x1": other})["y"].numpy(), expected)
    assert_same(model.run({"x": placed(IMAGE, offset), "x1": REVERSED})["y"], expected)
