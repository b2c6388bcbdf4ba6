"""The life of a `CL*` function: configuring, binding memory and packing weights."""

import threading
import weakref

import numpy as np
import pyopencl as cl
import pytest

import aclpy as acl
from aclpy import CLTensor, DataType, TensorInfo
from aclpy.runtime.memory.buffer import Memory
from tests.acl.function_support import IMAGE, OVERWRITES, WEIGHTS, assert_filters_with, copier, depthwise, nhwc_tensor
from tests.support import NHWC


def imported(info, buffer):
    tensor = CLTensor(info)
    tensor.allocator.import_memory(buffer).throw_if_error()
    return tensor


def test_memory_is_bound_at_run(scheduler):
    source, output = CLTensor(nhwc_tensor(IMAGE).info), CLTensor()
    function = copier(source, output)
    assert source.info.is_resizable
    assert output.info == source.info
    for sign in (1, -1):
        source.allocator.allocate()
        output.allocator.allocate()
        source.write(sign * IMAGE)
        function.run()
        source.allocator.free()
        scheduler.sync()
        assert function.events[0].command_execution_status == cl.command_execution_status.COMPLETE
        np.testing.assert_array_equal(output.numpy(), sign * IMAGE)
        output.allocator.free()


def test_a_function_does_not_keep_freed_memory_alive():
    source, output = nhwc_tensor(IMAGE), nhwc_tensor(IMAGE)
    function = copier(source, output)
    function.run()
    memory = weakref.ref(source._memory)
    source.allocator.free()
    assert memory() is None


@pytest.mark.parametrize("shape", [(1, 1, 3, 5), (1, 3, 5), (3, 5)])
def test_an_inferred_output_is_like_its_input(shape):
    info, output = TensorInfo(shape, DataType.QASYMM8, acl.QuantizationInfo(0.5, 3), NHWC), CLTensor()
    copier(CLTensor(info), output)
    assert output.info == info


def test_a_stated_output_keeps_its_quantization():
    source = CLTensor.from_numpy(np.uint8([[3, 7, 255]]), quantization_info=acl.QuantizationInfo(0.5, 3))
    output = CLTensor(source.info.set_quantization_info(acl.QuantizationInfo(1, 10)))
    function = copier(source, output)
    output.allocator.allocate()
    function.run()
    assert output.info.quantization_info == acl.QuantizationInfo(1, 10)
    assert output.numpy().tolist() == [[10, 12, 136]]


@pytest.mark.parametrize("use", [lambda f: f.run(), lambda f: f.prepare(), lambda f: f.plan_name])
def test_a_function_needs_configure_first(use):
    with pytest.raises(acl.StateError, match=r"CLPoolingLayer: .* configure first"):
        use(acl.CLPoolingLayer())


@pytest.mark.parametrize("value", [None, IMAGE, TensorInfo()])
def test_configure_takes_tensors(value):
    with pytest.raises(acl.ArgumentError, match=r"CLDepthToSpaceLayer: input is .*, but must be a CLTensor"):
        copier(value, CLTensor())


def test_run_refuses_tensors_that_are_not_ready():
    source, output = nhwc_tensor(IMAGE), CLTensor()
    function = copier(source, output)
    with pytest.raises(acl.StateError, match="CLDepthToSpaceLayer: output has no memory"):
        function.run()
    output.allocator.allocate()
    function.run()
    with source.map(), pytest.raises(acl.StateError, match="input is mapped"):
        function.run()
    source.allocator.free()
    with pytest.raises(acl.StateError, match="input has no memory"):
        function.run()
    source.allocator.init(TensorInfo((2,), DataType.F32))
    source.allocator.allocate()
    with pytest.raises(acl.StateError, match="input was configured as"):
        function.run()


def test_an_output_must_not_alias_an_input(scheduler):
    source = nhwc_tensor(IMAGE)
    with pytest.raises(acl.ArgumentError, match="output aliases input"):
        copier(source, source)
    step = scheduler.device.handle.mem_base_addr_align // 8
    whole = cl.Buffer(scheduler.context, cl.mem_flags.READ_WRITE, 2 * IMAGE.nbytes + step)
    host = np.zeros(2 * IMAGE.size, np.float32)
    for buffers in (
        [source.cl_buffer] * 2,
        [whole, whole.get_sub_region(step, IMAGE.nbytes)],
        [cl.Buffer(scheduler.context, cl.mem_flags.USE_HOST_PTR, hostbuf=part) for part in (host, host[64:])],
    ):
        with pytest.raises(acl.ArgumentError, match="CLDepthToSpaceLayer: output aliases input"):
            copier(*(imported(source.info, buffer) for buffer in buffers)).run()


def test_disjoint_sub_buffers_serve_as_input_and_output(scheduler):
    whole = cl.Buffer(scheduler.context, cl.mem_flags.READ_WRITE, 8192)
    source, output = (imported(nhwc_tensor(IMAGE).info, whole.get_sub_region(at, 4096)) for at in (0, 4096))
    source.write(IMAGE)
    assert_filters_with(*depthwise(source, nhwc_tensor(WEIGHTS), output=output), WEIGHTS)


def test_a_read_only_buffer_is_no_output(scheduler):
    source = nhwc_tensor(IMAGE)
    output = imported(source.info, cl.Buffer(scheduler.context, cl.mem_flags.READ_ONLY, IMAGE.nbytes))
    with pytest.raises(acl.ArgumentError, match="output has a READ_ONLY buffer"):
        copier(source, output).run()


@pytest.mark.parametrize("overwrite", OVERWRITES)
def test_changed_weights_and_biases_are_packed_again(overwrite):
    bias = np.arange(16, dtype=np.float32)
    weights, biases = nhwc_tensor(WEIGHTS), nhwc_tensor(bias)
    function, output = depthwise(nhwc_tensor(IMAGE), weights, biases)
    assert function.plan_name != "general"
    assert_filters_with(function, output, WEIGHTS, bias)
    for factor in (2, 3):
        overwrite(weights, factor * WEIGHTS)
        assert_filters_with(function, output, factor * WEIGHTS, bias)
    overwrite(biases, -bias)
    assert_filters_with(function, output, 3 * WEIGHTS, -bias)


def test_imported_weights_are_packed_on_every_run(scheduler):
    buffer = nhwc_tensor(WEIGHTS).cl_buffer
    function, output = depthwise(nhwc_tensor(IMAGE), imported(nhwc_tensor(WEIGHTS).info, buffer))
    for factor in (1, 2, 3):
        cl.enqueue_copy(scheduler.queue, buffer, factor * WEIGHTS)
        assert_filters_with(function, output, factor * WEIGHTS)


def test_unchanged_weights_are_packed_once(monkeypatch):
    function, output = depthwise(nhwc_tensor(IMAGE), nhwc_tensor(WEIGHTS))
    function.prepare()
    with monkeypatch.context() as patch:
        patch.delattr(Memory, "read")
        function.run()
    assert_filters_with(function, output, WEIGHTS)


def test_a_forced_plan_never_falls_back():
    source, weights = nhwc_tensor(IMAGE), nhwc_tensor(WEIGHTS)
    name = depthwise(source, weights, plan="gpu.stencil")[0].plan_name
    assert name.startswith("gpu.stencil:")
    assert depthwise(source, weights, plan=name)[0].plan_name == name
    with pytest.raises(acl.PlanError, match=r"CLDepthwiseConvolutionLayer: plan is 'cpu\.fast', .*general"):
        depthwise(source, weights, plan="cpu.fast")


def test_threads_share_programs_but_not_arguments():
    results = {}

    def copy(number):
        output = nhwc_tensor(IMAGE)
        function = copier(nhwc_tensor(number * IMAGE), output)
        for _ in range(50):
            function.run()
        results[number] = np.array_equal(output.numpy(), number * IMAGE)

    threads = [threading.Thread(target=copy, args=(number,)) for number in range(2, 6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == dict.fromkeys(range(2, 6), True)
