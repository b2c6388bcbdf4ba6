"""`CLScheduler`: the family of plans, and the context that tensors and functions are made on."""

import numpy as np
import pyopencl as cl
import pytest

import aclpy as acl
from aclpy import CLTensor
from tests.acl.function_support import IMAGE, WEIGHTS, assert_filters_with, copier, depthwise, nhwc_tensor
from tests.support import general, model_of


@pytest.mark.parametrize("plans", ["cpu", "gpu", "general"])
def test_plans_names_the_family_whatever_the_device(scheduler, plans):
    source = nhwc_tensor(IMAGE)
    scheduler.default_init(plans=plans)
    function, output = depthwise(source, nhwc_tensor(WEIGHTS))
    assert function.plan_name.startswith(plans)
    assert_filters_with(function, output, WEIGHTS)


@pytest.mark.parametrize(("plans", "technique"), [("desktop", "gpu.tiles"), ("mobile", "gpu.registers")])
def test_either_order_of_gpu_plans_can_be_chosen(scheduler, monkeypatch, plans, technique):
    def chosen():
        model = model_of(lambda x: acl.nn.conv2d(x, np.ones((8, 8, 3, 3), np.float32), layout="NHWC"), (1, 5, 7, 8))
        return model.layers[0].plan.partition(":")[0]

    monkeypatch.setenv("ACLPY_PLANS", "general")
    scheduler.default_init(plans=plans)
    assert chosen() == technique
    monkeypatch.setenv("ACLPY_PLANS", plans)
    scheduler.default_init()
    assert chosen() == technique


@pytest.mark.parametrize("setting", [{"plans": "fast"}, {"cl_tuner": "tuner.json"}, {"device": 1.5}])
def test_bad_settings_change_nothing(scheduler, setting):
    engine = scheduler.engine
    with pytest.raises(acl.ArgumentError, match=rf"CLScheduler\.default_init: {next(iter(setting))}"):
        scheduler.default_init(**setting)
    assert scheduler.engine is engine


def test_tensors_and_functions_keep_their_context(scheduler):
    source, output = nhwc_tensor(IMAGE), CLTensor()
    function, context = copier(source, output), cl.Context([scheduler.device.handle])
    scheduler.init(context, cl.CommandQueue(context))
    assert scheduler.context == context
    output.allocator.allocate()
    function.run()
    np.testing.assert_array_equal(output.numpy(), IMAGE)
    assert copier(source, output).plan_name == "general"
    with pytest.raises(acl.ArgumentError, match="output and input are on different OpenCL contexts"):
        copier(source, nhwc_tensor(IMAGE))


def test_init_on_the_same_queue_keeps_tensors_usable(scheduler):
    source = nhwc_tensor(IMAGE)
    scheduler.init(scheduler.context, scheduler.queue, plans="general")
    assert_filters_with(*depthwise(source, nhwc_tensor(WEIGHTS)), WEIGHTS)
    with pytest.raises(acl.ArgumentError, match=r"CLScheduler\.init: queue is None"):
        scheduler.init(scheduler.context, None)


@general
def test_work_that_is_not_waited_for_is_flushed(monkeypatch):
    source = nhwc_tensor(IMAGE)
    function = copier(source, nhwc_tensor(IMAGE))
    calls = []

    def note(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.append(name) or real(*arguments))

    note(cl, "enqueue_nd_range_kernel")
    note(cl.CommandQueue, "flush")
    model = model_of(lambda x: acl.nn.depth_to_space(x, 2, layout="NHWC"), IMAGE.shape)
    for start in function.run, lambda: acl.nn.depth_to_space(source, 2), lambda: model.run(source):
        calls.clear()
        start()
        assert calls == ["enqueue_nd_range_kernel", "flush"]
