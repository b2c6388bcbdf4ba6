"""What the children do: `python scenarios.py FUNCTION [ARGUMENTS]` prints "right", or an `AclError`."""

import contextlib
import errno
import gc
import itertools
import os
import shutil
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose, assert_array_equal, assert_raises, assert_raises_regex

import aclpy as acl
from aclpy import cli, nn
from aclpy.errors import AllocationError, DeviceError, StateError
from aclpy.runtime.compilation import binaries
from aclpy.runtime.drivers.driver import Driver
from aclpy.runtime.drivers.pocl import Wheel

FLOATS_IN_A_GIB = 1 << 28


def image(seed=0, size=12):
    return np.random.default_rng(seed).random((1, 3, size, size + 4), np.float32)


def pooled(x):
    n, c, h, w = x.shape
    return x.reshape(n, c, h // 2, 2, w // 2, 2).max((3, 5))


def pool(x):
    return nn.max_pool2d(x, 2)


def model_of(function, **keywords):
    network = acl.Network()
    network.output("y", function(network.input("x", acl.TensorInfo(image().shape, acl.DataType.F32), **keywords)))
    return network.compile()


def pooling_model():
    return model_of(lambda x: pool(pool(x)), dynamic_axes=(2, 3))


def pooling_function(source):
    function, output = acl.CLPoolingLayer(), acl.CLTensor()
    info = acl.PoolingLayerInfo(acl.PoolingType.MAX, 2, acl.DataLayout.NCHW, acl.PadStrideInfo(2, 2))
    function.configure(source, output, info)
    output.allocator.allocate()
    return function, output


def one_call():
    assert_array_equal(pool(image()), pooled(image()))


def without_compiling():
    """Fails if the cache lacks anything. Only the wheel needs no source to find its files by."""
    built = Driver.compile

    def only_binaries(self, context, code, *options):
        assert isinstance(code, bytes) or not isinstance(self, Wheel)
        return built(self, context, code, *options)

    with mock.patch.object(Driver, "compile", only_binaries), mock.patch.object(binaries, "save") as save:
        one_call()
    save.assert_not_called()


def beside_the_users_kernel(first):
    def own_kernel():
        queue = cl.CommandQueue(context := cl.Context(cl.get_platforms()[0].get_devices()[:1]))
        buffer, result = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4), np.zeros(1, np.int32)
        cl.Program(context, "kernel void k(global int *x) { *x = 7; }").build().k(queue, (1,), (1,), buffer)
        cl.enqueue_copy(queue, result, buffer)
        assert result == 7

    for step in (own_kernel, one_call) if first == "user" else (one_call, own_kernel):
        step()


def command(*words):
    sys.exit(cli.main(words))


def full(folder):
    """Makes the disk under `folder` look full."""
    usage = shutil.disk_usage
    return mock.patch.object(
        shutil,
        "disk_usage",
        lambda path: usage(path)._replace(free=0) if Path(path).is_relative_to(folder) else usage(path),
    )


def on_a_full_disk(folder):
    with full(folder):
        one_call()


def while_the_disk_fills():
    acl.CLScheduler.get().default_init()
    with full("/"), assert_raises_regex(DeviceError, "full disk.*ACLPY_CACHE_DIR"):
        one_call()
    with halfway_through_a_write(mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))):
        one_call()
    assert binaries.listing() == []


def halfway_through_a_write(event):
    write = Path.write_bytes

    def write_half(path, contents):
        write(path, contents[: len(contents) // 2])
        event()

    return mock.patch.object(Path, "write_bytes", write_half)


def killed_while_it_writes():
    with halfway_through_a_write(lambda: os.kill(os.getpid(), signal.SIGKILL)):
        one_call()


def after_the_cache_is_emptied(folder):
    acl.CLScheduler.get().default_init()
    shutil.rmtree(folder)
    one_call()


def allocating(floats):
    tensor = acl.CLTensor(acl.TensorInfo((floats,), acl.DataType.F32))
    tensor.allocator.allocate()
    return tensor


def beyond_the_memory():
    held = []
    acl.CLScheduler.get().default_init()
    if acl.CLScheduler.get().device.kind == "cpu":  # Only its memory counts against the cap.
        for floats in FLOATS_IN_A_GIB // 2, FLOATS_IN_A_GIB // 16:
            with assert_raises_regex(AllocationError, "Free other tensors"):
                while True:
                    held.append(allocating(floats))
        assert_raises_regex(AllocationError, "host has no memory", held[0].numpy)
        with contextlib.suppress(AllocationError):
            one_call()
        held.clear()
    with assert_raises(AllocationError):
        allocating(7 * FLOATS_IN_A_GIB)
    with assert_raises(AllocationError):
        nn.pad(image(), (0, 20000, 0, 20000))
    with assert_raises(AllocationError):
        model_of(lambda x: nn.pad(x, (0, 20000, 0, 20000))).run(image())
    with assert_raises(AllocationError):
        model_of(lambda x: pool(nn.pad(x, (0, 20000, 0, 20000)))).run(image())
    one_call()


@contextlib.contextmanager
def failing_launches():
    """Each is accepted, does nothing and then reports an error, as PoCL 7's do without a linker."""
    events = []

    def enqueue(queue, *arguments):
        events.append(cl.UserEvent(queue.context))
        events[-1].set_status(cl.status_code.OUT_OF_RESOURCES)
        return events[-1]

    with mock.patch.object(cl, "enqueue_nd_range_kernel", enqueue):
        yield
    assert events


def after_a_launch_fails():
    x, model = image(), pooling_model()
    source = acl.CLTensor.from_numpy(x)
    function, output = pooling_function(source)
    function.run()
    with failing_launches():
        assert_raises_regex(DeviceError, "failed while running", pool, x)
        assert_raises_regex(DeviceError, "failed while running", model.run, x)
        function.run()
        failed = [output, pool(source), model.run(source)["y"]]
    sound = [pool(source) for _ in range(200)]
    failed += [pool(failed[1]), pool(pool(failed[1]))]
    for tensor in failed * 2:
        assert_raises_regex(DeviceError, "failed while running.*aclpy doctor", tensor.numpy)
    assert_raises(DeviceError, output.map)
    assert_array_equal(sound[0].numpy(), pooled(x))

    with failing_launches():
        spoiled = nn.max_pool2d(source, 1)
    assert_raises(DeviceError, acl.CLScheduler.get().sync)
    assert_raises(DeviceError, model.run(spoiled)["y"].numpy)
    spoiled.write(x)
    function.run()
    assert_array_equal(output.numpy(), pooled(x))
    assert_array_equal(model.run(spoiled)["y"].numpy(), pooled(pooled(x)))


def after_a_fork():
    x, model = image(), pooling_model()
    source = acl.CLTensor.from_numpy(x)
    function, _ = pooling_function(source)
    model.run(x)
    scheduler = acl.CLScheduler.get()
    holder = threading.Thread(target=scheduler.engine._shared.get, args=("a long build", lambda: release.wait()))
    release = threading.Event()
    holder.start()
    warnings.simplefilter("ignore", DeprecationWarning)
    if os.fork() == 0:
        signal.alarm(60)
        for use in one_call, source.numpy, function.run, scheduler.sync, lambda: model.run(x), lambda: allocating(1):
            assert_raises_regex(StateError, "spawn", use)
        sys.exit()  # With all the exit handlers, which must leave the parent's files alone.
    assert os.wait()[1] == 0
    release.set()
    assert_array_equal(nn.max_pool2d(x, 1), x)


def under_ctrl_c():
    """The signal goes to the whole group, as a terminal's does: first while kernels build, then while they run."""

    def deep(x):
        for _ in range(60):
            x = nn.max_pool2d(x, 1)
        return pool(x)

    def press():
        for delay in itertools.cycle(np.geomspace(1e-4, 1e-2, 17)):
            if is_over.wait(delay):
                return
            os.killpg(0, signal.SIGINT)

    def interrupt(*_):
        nonlocal is_running
        if is_running:
            is_running = False
            raise KeyboardInterrupt

    assert os.getpgrp() == os.getpid(), "it must have a process group of its own"
    model, is_over, is_running, interruptions = model_of(deep, dynamic_axes=(2, 3)), threading.Event(), False, 0
    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = lambda unraisable: None  # An interruption may land in a finalizer.
    threading.Thread(target=press, daemon=True).start()
    for seed in itertools.count():
        x = image(seed, size=12 + 20 * (seed % 5))
        try:
            is_running = True
            model.run(x)
            is_running = False
        except KeyboardInterrupt:
            interruptions += 1
        assert_array_equal(model.run(x)["y"], pooled(x))
        if interruptions == 60:
            is_over.set()
            break


def with_tensors_dropped_early():
    """The work waits behind a gate while its tensors, functions and model go, and their memory is used again."""
    one_call()
    scheduler, images = acl.CLScheduler.get(), [image(seed, size=200) for seed in range(6)]
    sources, model = [acl.CLTensor.from_numpy(x) for x in images], pooling_model()
    model.run(images[0])
    cl.enqueue_barrier(scheduler.queue, wait_for=[gate := cl.UserEvent(scheduler.context)])
    results = [pool(pool(source)) for source in sources[:2]] + [model.run(source)["y"] for source in sources[2:4]]
    for source in sources[4:]:
        function, output = pooling_function(source)
        function.run()
        results.append(pool(output))
        source.allocator.free()
        output.allocator.free()
    del sources, source, function, output, model
    gc.collect()
    noise = [acl.CLTensor.from_numpy(np.full_like(x, 9)) for x in images * 3]
    gate.set_status(cl.command_execution_status.COMPLETE)
    for result, x in zip(results, images, strict=True):
        assert_array_equal(result.numpy(), pooled(pooled(x)))
    assert all((tensor.numpy() == 9).all() for tensor in noise)


def leaving_work_queued():
    source = acl.CLTensor.from_numpy(np.tile(image(), (1, 500, 1, 1)))  # As wide as `one_call`'s, for its kernel.
    for _ in range(100):
        pool(source)


def in_eight_threads():
    def filtered(x, weights):
        return pool(nn.depthwise_conv2d(x, weights))

    def work(seed):
        own = np.random.default_rng(seed).random((3, 1, 1, 1), np.float32)
        for turn in range(40):
            x = image(100 * seed + turn, size=12 + 4 * (turn % 3))
            assert_allclose(filtered(x, own), pooled(x * own.reshape(3, 1, 1)), rtol=1e-6)
            assert_array_equal(model.run(x)["y"], pooled(pooled(x)))
            assert_array_equal(model.run(acl.CLTensor.from_numpy(x))["y"].numpy(), pooled(pooled(x)))

    sys.setswitchinterval(1e-6)
    model = pooling_model()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))


if __name__ == "__main__":
    try:
        globals()[sys.argv[1]](*sys.argv[2:])
        print("right")
    except acl.AclError as error:
        print(f"{type(error).__name__}: {error}")
