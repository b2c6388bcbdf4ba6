"""The life of a `CL*` function: configuring, binding memory, packing weights and choosing a context."""

import threading
import weakref

import numpy as np
import pyopencl as cl
import pytest

import aclpy as acl
from aclpy import CLScheduler, CLTensor, DataLayout, DataType, TensorInfo
from aclpy.runtime.memory import Memory

NHWC = DataLayout.NHWC
RNG = np.random.default_rng(0)
IMAGE, WEIGHTS = (RNG.normal(size=shape).astype(np.float32) for shape in [(1, 6, 10, 16), (1, 3, 3, 16)])
HALVE = acl.PoolingLayerInfo(acl.PoolingType.MAX, 2, NHWC, acl.PadStrideInfo(2, 2))


def on_device(array):
    return CLTensor.from_numpy(array, data_layout=NHWC)


def imported(info, buffer):
    tensor = CLTensor(info)
    tensor.allocator.import_memory(buffer).throw_if_error()
    return tensor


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


def test_memory_is_bound_at_run(scheduler):
    source, output = CLTensor(on_device(IMAGE).info), CLTensor()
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
    source, output = on_device(IMAGE), on_device(IMAGE)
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
    source, output = on_device(IMAGE), CLTensor()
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
    source = on_device(IMAGE)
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
    source, output = (imported(on_device(IMAGE).info, whole.get_sub_region(at, 4096)) for at in (0, 4096))
    source.write(IMAGE)
    assert_filters_with(*depthwise(source, on_device(WEIGHTS), output=output), WEIGHTS)


@pytest.mark.parametrize("plans", ["cpu", "gpu"])
def test_host_memory_needs_only_its_elements_alignment(scheduler, plans):
    scheduler.default_init(plans=plans)
    arrays = [np.zeros(IMAGE.size + 1, np.float32)[1:] for _ in range(2)]
    buffers = [cl.Buffer(scheduler.context, cl.mem_flags.USE_HOST_PTR, hostbuf=array) for array in arrays]
    source, output = (imported(on_device(IMAGE).info, buffer) for buffer in buffers)
    source.write(IMAGE)
    assert_filters_with(*depthwise(source, on_device(WEIGHTS), output=output), WEIGHTS)


def test_a_read_only_buffer_is_no_output(scheduler):
    source = on_device(IMAGE)
    output = imported(source.info, cl.Buffer(scheduler.context, cl.mem_flags.READ_ONLY, IMAGE.nbytes))
    with pytest.raises(acl.ArgumentError, match="output has a READ_ONLY buffer"):
        copier(source, output).run()


def overwrite_by_map(tensor, values):
    with tensor.map() as array:
        array[...] = values


def overwrite_by_function(tensor, values):
    copier(on_device(values), tensor).run()


def overwrite_by_buffer(tensor, values):
    cl.enqueue_copy(CLScheduler.get().queue, tensor.cl_buffer, values)


def overwrite_by_import(tensor, values):
    tensor.allocator.import_memory(on_device(values).cl_buffer).throw_if_error()


OVERWRITES = [CLTensor.write, overwrite_by_map, overwrite_by_function, overwrite_by_buffer, overwrite_by_import]


@pytest.mark.parametrize("overwrite", OVERWRITES)
def test_changed_weights_and_biases_are_packed_again(overwrite):
    bias = np.arange(16, dtype=np.float32)
    weights, biases = on_device(WEIGHTS), on_device(bias)
    function, output = depthwise(on_device(IMAGE), weights, biases)
    assert function.plan_name != "general"
    assert_filters_with(function, output, WEIGHTS, bias)
    for factor in (2, 3):
        overwrite(weights, factor * WEIGHTS)
        assert_filters_with(function, output, factor * WEIGHTS, bias)
    overwrite(biases, -bias)
    assert_filters_with(function, output, 3 * WEIGHTS, -bias)


def test_imported_weights_are_packed_on_every_run(scheduler):
    buffer = on_device(WEIGHTS).cl_buffer
    function, output = depthwise(on_device(IMAGE), imported(on_device(WEIGHTS).info, buffer))
    for factor in (1, 2, 3):
        cl.enqueue_copy(scheduler.queue, buffer, factor * WEIGHTS)
        assert_filters_with(function, output, factor * WEIGHTS)


def test_unchanged_weights_are_packed_once(monkeypatch):
    function, output = depthwise(on_device(IMAGE), on_device(WEIGHTS))
    function.prepare()
    with monkeypatch.context() as patch:
        patch.delattr(Memory, "read")
        function.run()
    assert_filters_with(function, output, WEIGHTS)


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
    values, indices = pooled(on_device(IMAGE))
    function, output = unpooler(values, indices)
    assert ".windows" in function.plan_name
    assert_unpools(function, output, values, indices)
    overwrite(indices, indices.numpy()[:, ::-1].copy())
    assert ".windows" not in function.plan_name
    assert_unpools(function, output, values, indices)
    pooled(on_device(IMAGE), outputs=(values, indices))
    assert (".windows" in function.plan_name) == (overwrite not in (overwrite_by_buffer, overwrite_by_import))
    assert_unpools(function, output, values, indices)


def test_unpooling_does_not_trust_another_pool():
    values, indices = pooled(on_device(IMAGE))
    function, output = unpooler(values, indices)
    function.run()
    wider = acl.PoolingLayerInfo(acl.PoolingType.MAX, 3, NHWC, acl.PadStrideInfo(2, 2, 1, 1))
    pooled(on_device(IMAGE), wider, (values, indices))
    assert ".windows" not in function.plan_name
    assert_unpools(function, output, values, indices)


@pytest.mark.parametrize("plans", ["cpu", "gpu", "general"])
def test_plans_names_the_family_whatever_the_device(scheduler, plans):
    source = on_device(IMAGE)
    scheduler.default_init(plans=plans)
    function, output = depthwise(source, on_device(WEIGHTS))
    assert function.plan_name.startswith(plans)
    assert_filters_with(function, output, WEIGHTS)


def test_a_forced_plan_never_falls_back():
    source, weights = on_device(IMAGE), on_device(WEIGHTS)
    name = depthwise(source, weights, plan="gpu.stencil")[0].plan_name
    assert name.startswith("gpu.stencil:")
    assert depthwise(source, weights, plan=name)[0].plan_name == name
    with pytest.raises(acl.PlanError, match=r"CLDepthwiseConvolutionLayer: plan is 'cpu\.fast', .*general"):
        depthwise(source, weights, plan="cpu.fast")


@pytest.mark.parametrize("setting", [{"plans": "fast"}, {"cl_tuner": "tuner.json"}, {"device": 1.5}])
def test_bad_settings_change_nothing(scheduler, setting):
    engine = scheduler.engine
    with pytest.raises(acl.ArgumentError, match=rf"CLScheduler\.default_init: {next(iter(setting))}"):
        scheduler.default_init(**setting)
    assert scheduler.engine is engine


def test_tensors_and_functions_keep_their_context(scheduler):
    source, output = on_device(IMAGE), CLTensor()
    function, context = copier(source, output), cl.Context([scheduler.device.handle])
    scheduler.init(context, cl.CommandQueue(context))
    assert scheduler.context == context
    output.allocator.allocate()
    function.run()
    np.testing.assert_array_equal(output.numpy(), IMAGE)
    assert copier(source, output).plan_name == "general"
    with pytest.raises(acl.ArgumentError, match="output and input are on different OpenCL contexts"):
        copier(source, on_device(IMAGE))


def test_init_on_the_same_queue_keeps_tensors_usable(scheduler):
    source = on_device(IMAGE)
    scheduler.init(scheduler.context, scheduler.queue, plans="general")
    assert_filters_with(*depthwise(source, on_device(WEIGHTS)), WEIGHTS)
    with pytest.raises(acl.ArgumentError, match=r"CLScheduler\.init: queue is None"):
        scheduler.init(scheduler.context, None)


def test_threads_share_programs_but_not_arguments():
    results = {}

    def copy(number):
        output = on_device(IMAGE)
        function = copier(on_device(number * IMAGE), output)
        for _ in range(50):
            function.run()
        results[number] = np.array_equal(output.numpy(), number * IMAGE)

    threads = [threading.Thread(target=copy, args=(number,)) for number in range(2, 6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == dict.fromkeys(range(2, 6), True)
