"""Arrays as people have them, DLPack, pyopencl's arrays, two devices and pickles."""

import gc
import pickle
import runpy
from functools import partial

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from pyopencl.tools import ImmediateAllocator, MemoryPool

import aclpy as acl
from aclpy import CLTensor, DataType, TensorInfo, nn
from aclpy.core.foreign import as_array
from aclpy.core.info import as_stored
from aclpy.errors import ArgumentError, StateError
from aclpy.runtime.devices import list_devices
from tests.support import ROOT, assert_same, general, model_of, python

pytestmark = general

X = np.random.default_rng(0).integers(-99, 99, (2, 3, 4, 6)).astype(np.float32)
POOLED = X.reshape(2, 3, 2, 2, 3, 2).max(axis=(3, 5))


def pooling_model():
    return model_of(lambda x: nn.max_pool2d(x, 2), X.shape, dynamic_axes=[0])


@pytest.fixture
def queue(scheduler):
    return scheduler.queue


class Foreign:
    """Another library's tensor, which speaks only DLPack."""

    def __init__(self, array, device_type=1, **attributes):
        self._array, self._device_type = array, device_type
        vars(self).update(attributes)

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._device_type, 0


def odd_forms(array, folder):
    np.save(folder / "array.npy", array)
    return {
        "strided": np.repeat(array, 2, axis=-1)[..., ::2],
        "reversed": array[..., ::-1, ::-1].copy()[..., ::-1, ::-1],
        "Fortran": np.asfortranarray(array),
        "read-only": np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape),
        "unaligned": np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape),
        "big-endian": array.astype(">f4"),
        "mapped": np.load(folder / "array.npy", mmap_mode="r"),
        "float64": array.astype(np.float64),
        "big-endian float64": array.astype(">f8"),
        "lists": array.tolist(),
        "DLPack": Foreign(np.asfortranarray(array)),
    }


def test_odd_arrays_give_the_clean_result(tmp_path):
    model, written = pooling_model(), CLTensor.from_numpy(X)
    for name, odd in odd_forms(X, tmp_path).items():
        written.write(np.zeros_like(X))
        written.write(odd)
        assert_same(written.numpy(), X)
        assert_same(CLTensor.from_numpy(odd, DataType.F32).numpy(), X)
        for result in nn.max_pool2d(odd, 2), model.run(odd)["y"]:
            assert (type(result), result.dtype) == (np.ndarray, np.float32), name
            assert_same(result, POOLED)


def test_odd_arrays_serve_as_weights(tmp_path):
    weight = X[:, :, :2, :3].copy()
    expected = acl.reference.conv2d(X, weight)
    for odd in odd_forms(weight, tmp_path).values():
        assert_same(nn.conv2d(X, odd), expected)
        model = model_of(partial(nn.conv2d, weight=odd), X.shape, backends=["reference"])
        assert_same(model.run(X)["y"], expected)


@pytest.mark.parametrize("integer", [np.uint8, np.int32, np.uint64])
def test_numpy_integers_serve_as_sizes(integer):
    two, shape = integer(2), np.array(X.shape, integer)
    assert_same(nn.max_pool2d(X, two, np.array([2, 2], integer), (integer(0), integer(0))), POOLED)
    assert TensorInfo(shape, DataType.F32).total_size == X.nbytes
    assert TensorInfo(acl.TensorShape(*shape[::-1]), DataType.F32).total_size == X.nbytes
    model = pooling_model()
    model.prepare(shape)
    assert_same(model.run(X)["y"], POOLED)


@pytest.mark.parametrize("dtype", ["complex64", "bool", "object", "int64", np.dtype(np.longdouble).name])
def test_other_types_are_refused_by_name(dtype):
    if dtype == "float64":  # Where long double is double.
        dtype = "complex128"
    with pytest.raises(ArgumentError, match=f"input 'x'.*{dtype}"):
        pooling_model().run(X.astype(dtype))
    with pytest.raises(ArgumentError, match=f"max_pool2d.*({dtype}|S64)"):
        nn.max_pool2d(X.astype(dtype), 2)


def test_numpy_reads_a_tensor():
    tensor = CLTensor.from_numpy(X)
    np.asarray(tensor)[...] = 0
    assert_same(np.asarray(tensor), X)
    assert (np.asarray(tensor).dtype, np.array(tensor, np.int16).dtype) == (np.float32, np.int16)
    with pytest.raises(ArgumentError, match="always a copy"):
        tensor.__array__(copy=False)
    with pytest.raises(StateError, match="allocate"):
        np.asarray(CLTensor(tensor.info))


def test_dlpack_import_copies():
    source = np.arange(6, dtype=np.uint8)
    tensor = CLTensor.from_dlpack(Foreign(source), quantization_info=acl.QuantizationInfo(0.5, 3))
    source[:] = 0
    assert (tensor.info.data_type, tensor.numpy().tolist()) == (DataType.QASYMM8, [0, 1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (Foreign(X, requires_grad=True), r"requires grad.*detach\(\)"),
        (Foreign(X, 2, device="cuda:0"), r"on cuda:0.*cpu\(\)"),
        (Foreign(X.astype(">f4")), "cannot take through DLPack"),
        ([1.0], "must have a __dlpack__"),
    ],
)
def test_dlpack_refusals_give_the_remedy(given, message):
    with pytest.raises(ArgumentError, match=message):
        CLTensor.from_dlpack(given)


DOORS = {
    "from_numpy": CLTensor.from_numpy,
    "HostTensor": acl.HostTensor.from_numpy,
    "write": lambda x: CLTensor.from_numpy(X).write(x),
    "nn": lambda x: nn.max_pool2d(x, 2),
    "nn weights": lambda x: nn.conv2d(X, x),
    "nn HostTensor": lambda x: nn.max_pool2d(acl.HostTensor(x, TensorInfo(X.shape, DataType.F32)), 2),
    "reference": lambda x: acl.reference.max_pool2d(x, 2),
    "constant": lambda x: model_of(lambda y: nn.add(y, x), X.shape),
    "model": lambda x: pooling_model().run(x),
    "profile": lambda x: pooling_model().profile(x),
}


@pytest.mark.parametrize("door", DOORS)
def test_too_many_elements_are_refused_before_they_are_copied(door):
    view = np.lib.stride_tricks.as_strided(X, (2**40, 3, 4, 6), (0, *X.strides[1:]))
    for given in view, Foreign(view), [view], [[[[0.0] * 2**12] * 2**12] * 2**12] * 2**12, range(2**50):
        with pytest.raises(ArgumentError, match=r"elements, but the limit is 2\^31 - 1"):
            DOORS[door](given)


def test_the_limit_is_exact():
    assert as_array(np.broadcast_to(np.uint8(0), 2**31 - 1)).size == 2**31 - 1
    with pytest.raises(ArgumentError, match="2147483648 elements"):
        as_array(np.broadcast_to(np.uint8(0), 2**31))
    with pytest.raises(ArgumentError, match=r"Model\.prepare: input 'x': .* the limit"):
        pooling_model().prepare((2**25, 3, 4, 6))


def test_a_copy_that_the_host_has_no_room_for_is_an_acl_error():
    with pytest.raises(acl.AllocationError, match="no memory for a copy"):
        as_stored(np.broadcast_to(np.uint8(0), 2**60), DataType.U8)


def test_pyopencl_arrays_share_memory_both_ways(queue):
    array = cla.to_device(queue, X)
    tensor = CLTensor.from_pyopencl(array)
    array.set(-X)
    assert_same(tensor.numpy(), -X)
    tensor.write(X)
    assert_same(array.get(), X)

    for result in nn.max_pool2d(array, 2), pooling_model().run(array)["y"]:
        out = result.to_pyopencl()
        assert_same(out.get(), POOLED)
        out.set(-POOLED)
        assert_same(result.numpy(), -POOLED)
    assert CLTensor.from_pyopencl(cla.empty(queue, (0, 3), np.float32)).to_pyopencl().get().shape == (0, 3)


def test_a_pyopencl_array_at_an_offset(queue):
    width = queue.device.mem_base_addr_align // 8
    rows = np.arange(4 * width, dtype=np.int32).reshape(4, width)
    array = cla.to_device(queue, rows)
    inner = cla.Array(queue, (3, width), np.int32, data=array.data.get_sub_region(4 * width, 12 * width))
    for view in array[2:3], inner[1:2]:
        tensor = CLTensor.from_pyopencl(view)
        assert_same(tensor.numpy(), rows[2:3])
        assert_same(tensor.to_pyopencl().get(), rows[2:3])
    tensor.write(np.zeros((1, width)))
    assert_same(array.get(), rows * [[1], [1], [0], [1]])


def test_a_pool_does_not_get_back_what_a_tensor_or_its_array_uses(queue):
    pool = MemoryPool(ImmediateAllocator(queue))
    tensor = CLTensor.from_pyopencl(cla.to_device(queue, X, pool))
    cla.to_device(queue, -X, pool)
    array = tensor.to_pyopencl()
    del tensor
    cla.to_device(queue, -X, pool)
    assert_same(array.get(), X)
    del array
    gc.collect()
    assert pool.active_blocks == 0


def test_work_waits_for_the_events_of_another_queue(queue):
    other, gate = cl.CommandQueue(queue.context), cl.UserEvent(queue.context)
    nn.max_pool2d(X, 2)  # No build while the gate is shut.
    array = cla.to_device(other, np.zeros_like(X))
    array.add_event(cl.enqueue_copy(other, array.data, X, wait_for=[gate], is_blocking=False))
    try:
        result = nn.max_pool2d(array.with_queue(queue), 2).to_pyopencl()
        assert result.events[0].command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert_same(result.get(other), POOLED)


def test_pyopencl_refusals_give_the_remedy(queue):
    array, elsewhere = cla.to_device(queue, X), cl.Context([queue.device])
    for given, message in [
        (array[:, 1], "strides .* C-contiguous"),
        (array.T, "strides .* C-contiguous"),
        (array.reshape(-1)[1:], r"starts at byte 4 .* array.copy\(\)"),
        (array.with_queue(cl.CommandQueue(queue.context)), "another queue .* array.with_queue"),
        (cla.Array(elsewhere, 3, np.float32), r"context .*\.init\(array.context, array.queue\)"),
        (cla.Array(queue, X.size + 1, np.float32, data=array.data), "its buffer has"),
        (array.view(np.complex64), "complex64"),
        (array.view(">f4"), ">f4"),
        (X, "must be a pyopencl.array.Array"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            CLTensor.from_pyopencl(given)
    with pytest.raises(ArgumentError, match="float32, but F16 needs float16"):
        CLTensor.from_pyopencl(array, DataType.F16)
    with pytest.raises(ArgumentError, match="from_pyopencl"):
        CLTensor.from_numpy(array)


def test_the_example_shares_buffers_with_its_own_kernel():
    example = runpy.run_path(str(ROOT / "examples" / "own_kernel.py"), run_name="__main__")
    expected = (example["pixels"] ** 2).reshape(1, 3, 4, 2, 6, 2).max(axis=(3, 5)) ** 2
    assert example["pooled"].queue == example["queue"]
    np.testing.assert_allclose(example["result"], expected, rtol=1e-6)


def test_a_pickled_network_binds_to_the_context_where_it_lands(queue):
    model = pooling_model()
    data, before = pickle.dumps(model), CLTensor.from_numpy(X)
    context = cl.Context([queue.device])
    acl.CLScheduler.get().init(context, cl.CommandQueue(context), plans="general")
    landed = pickle.loads(data)
    assert landed.run(CLTensor.from_numpy(X))["y"].to_pyopencl().context == context
    assert_same(landed.run(X[:1])["y"], POOLED[:1])
    assert_same(model.run(before)["y"].numpy(), POOLED)
    with pytest.raises(ArgumentError, match="different OpenCL contexts"):
        landed.run(before)


def use_two_devices():
    """Runs in a child, since PoCL reads its list of devices once."""
    scheduler, made = acl.CLScheduler.get(), []
    first, second, *_ = (device for device in list_devices() if "Portable" in device.platform)
    for device in first, second:
        scheduler.default_init(device=device.index, plans="general")
        made.append((device, CLTensor.from_numpy(X), pooling_model()))
    for device, tensor, model in made:
        for result in nn.max_pool2d(tensor, 2), model.run(tensor)["y"], nn.max_pool2d(tensor.to_pyopencl(), 2):
            assert result.to_pyopencl().queue.device == device.handle
            assert_same(np.asarray(result), POOLED)
    (_, one, _), (_, two, model) = made
    with pytest.raises(ArgumentError, match="different OpenCL contexts"):
        nn.add(one, two)
    assert_same(model.run(CLTensor.from_numpy(one))["y"].numpy(), POOLED)


def test_two_devices_in_one_process():
    variables = {"POCL_DEVICES": "pthread basic"}
    if not any("Portable" in device.platform for device in list_devices()):
        variables["OCL_ICD_VENDORS"] = ""  # It hides PoCL, the one driver that can offer two.
    python("-c", "from tests.nn.test_array_interop import use_two_devices; use_two_devices()", **variables)
