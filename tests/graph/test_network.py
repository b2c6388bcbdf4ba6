"""Networks end to end: back ends, sizes, memory, megakernels and what a model refuses."""

import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataType, TensorInfo, nn
from aclpy.graph.execution import schedule
from aclpy.ops.movement.depth_space import DepthToSpace
from aclpy.runtime.megakernel import launch
from aclpy.runtime.megakernel.table import MOST_BUFFERS
from aclpy.runtime.tuning.trial import mismatch
from tests.support import NCHW, NHWC, assert_near, assert_same, f32, model_of, real

QUANTIZATION = acl.QuantizationInfo(0.25, 128)


def random(*shape, seed=5):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


FIRST, SECOND = (random(16, 16, 1, 1, seed=seed) / 4 for seed in (1, 2))


def blocks(functions, x, count):
    """Residual blocks on NHWC images of 16 channels, through `nn` or `aclpy.reference`."""
    for _ in range(count):
        inner = functions.relu(functions.conv2d(x, FIRST, layout="NHWC"))
        x = functions.add(x, functions.conv2d(inner, SECOND, layout="NHWC"))
    return x


@pytest.fixture(scope="module")
def deep():
    """Long enough for a megakernel."""
    return model_of(lambda x: blocks(nn, x, 7), (1, 9, 11, 16), dynamic_axes=(0, 1, 2))


@pytest.mark.parametrize("backend", ["opencl", "reference"])
@pytest.mark.parametrize("layout", [NHWC, NCHW], ids=str)
@pytest.mark.parametrize("kind", [DataType.F32, DataType.F16, DataType.QASYMM8, DataType.QSYMM16], ids=str)
def test_depth_to_space_as_a_network(general_plans, backend, layout, kind):
    first = np.array([[1, 2, 5, 6], [3, 4, 7, 8], [9, 10, 13, 14], [11, 12, 15, 16]])
    source = real(np.arange(1, 33).reshape(2, 2, 2, 4).transpose(0, 3, 1, 2), kind, QUANTIZATION, layout)
    net = acl.Network()
    net.output("y", nn.depth_to_space(net.input("x", source.info), 2))
    model = net.compile(backends=(backend,))
    assert_same(
        model.run({"x": source.array})["y"],
        real(np.stack([first, first + 16])[:, None], kind, QUANTIZATION, layout).array,
    )
    assert [(layer.kind, layer.backend) for layer in model.layers] == [("DepthToSpace", backend)]


def test_a_network_is_traced_once_for_all_sizes_and_keeps_them_to_itself():
    def layers(functions, x):
        return functions.softmax(functions.max_pool2d(blocks(functions, x, 1), 2, layout="NHWC"), -1)[:, 1:]

    model = model_of(lambda x: layers(nn, x), (2, 9, 11, 16), dynamic_axes=(0, 1, 2), backends=("reference",))
    for shape in (2, 9, 11, 16), (3, 6, 4, 16), (5, 13, 8, 16):
        assert_near(model.run(x := random(*shape))["y"], layers(acl.reference, x))
        assert set(map(type, layers(nn, acl.Network().input("x", f32(*shape))).shape)) == {int}
    assert model._machine.traces == 1


def test_a_layer_that_does_not_build_goes_to_the_next_back_end(general_plans, monkeypatch):
    plans = DepthToSpace.plans

    def unbuildable(operator, inputs, target):
        *_, plan = plans(operator, inputs, target)
        yield replace(plan, launches=[replace(plan.launches[0], group=1 << 20, cooperative=True)])

    def build(functions, x):
        return functions.max_pool2d(
            functions.pixel_shuffle(functions.max_pool2d(x, 2, layout="NHWC"), 2, layout="NHWC"), 2, layout="NHWC"
        )

    monkeypatch.setattr(DepthToSpace, "plans", unbuildable)
    x = random(1, 6, 10, 12)
    with pytest.raises(acl.PlanError, match="layer 'DepthToSpace_1'"):
        model_of(lambda x: build(nn, x), x.shape)
    with pytest.warns(acl.AclWarning, match="back end 'reference'"):
        model = model_of(lambda x: build(nn, x), x.shape, backends=("opencl", "reference"))
    assert [layer.backend for layer in model.layers] == ["opencl", "reference", "opencl"]
    assert_same(model.run(x)["y"], build(acl.reference, x))


def test_layers_fuse_and_each_size_is_right(deep):
    for shape in [(1, 9, 11, 16), (2, 37, 41, 16), (1, 1, 1, 16), (0, 3, 5, 16), (1, 9, 11, 16)]:
        x = random(*shape)
        assert_near(deep.run(x)["y"], blocks(acl.reference, x, 7))
    assert [layer.kind for layer in deep.layers] == ["Convolution"] * 14


def test_a_new_size_builds_nothing_and_old_ones_are_dropped(deep, monkeypatch):
    monkeypatch.setattr("aclpy.runtime.context.Context._build", None)
    for width in range(1, 25):
        deep.prepare((1, 3, width, 16))
    assert [len(cache.values()) for cache in deep._machine.caches.values()] == [16]


def test_activations_share_memory(deep):
    deep.prepare((1, 32, 32, 16))
    assert deep.activation_bytes == 3 * 32 * 32 * 16 * 4


def test_tensors_stay_on_the_device(deep):
    x = random(1, 9, 11, 16)
    first, second = (deep.run(acl.CLTensor.from_numpy(each))["y"] for each in (x, -x))
    assert_same(first.numpy(), deep.run(x)["y"])
    assert_same(second.numpy(), deep.run(-x)["y"])


def test_a_model_pickles(deep):
    x = random(1, 5, 7, 16)
    assert_same(pickle.loads(pickle.dumps(deep)).run(x)["y"], deep.run(x)["y"])


def launches_in_a_run(model, x, monkeypatch):
    counts, enqueue = [], schedule.Schedule.enqueue

    def counted(self, edges):
        events = enqueue(self, edges)
        counts.append(sum(map(len, events)))
        return events

    monkeypatch.setattr(schedule.Schedule, "enqueue", counted)
    return model.run(x), counts[0]


def test_a_megakernel_is_one_launch_and_gives_what_separate_launches_do(deep, monkeypatch):
    x, engine = random(2, 37, 41, 16), acl.CLScheduler.get().engine
    together, launches = launches_in_a_run(deep, x, monkeypatch)
    assert launches == (1 if launch.runs_megakernels(engine.context) else 14)
    monkeypatch.setenv("ACLPY_MEGAKERNEL", "0")
    apart, launches = launches_in_a_run(pickle.loads(pickle.dumps(deep)), x, monkeypatch)
    assert launches == 14
    assert_same(together["y"], apart["y"])


def test_a_megakernel_with_more_outputs_than_buffers_is_divided(engine, monkeypatch):
    net, factors = acl.Network(), range(1, 2 * MOST_BUFFERS + 2)
    source = net.input("x", f32(1, 5, 7, 16), dynamic_axes=(1,))
    for factor in factors:
        net.output(str(factor), blocks(nn, nn.conv2d(source, factor * FIRST, layout="NHWC"), 1))
    model = net.compile()
    for x in random(1, 5, 7, 16), random(1, 9, 7, 16):
        outputs, launches = launches_in_a_run(model, x, monkeypatch)
        assert launches == (4 if launch.runs_megakernels(engine.context) else 3 * len(factors))
        for factor in factors:
            expected = blocks(acl.reference, acl.reference.conv2d(x, factor * FIRST, layout="NHWC"), 1)
            assert not mismatch(outputs[str(factor)], expected)


def test_weights_that_are_inputs_are_read_on_every_run():
    def build(functions, x, w):
        return blocks(functions, functions.conv2d(blocks(functions, x, 3), w, layout="NHWC"), 3)

    x = random(1, 5, 7, 16)
    model = model_of(lambda x, w: build(nn, x, w), x.shape, FIRST.shape)
    for w in (FIRST, SECOND):
        assert_near(model.run({"x": x, "x1": w})["y"], build(acl.reference, x, w))


def test_constants_are_copied_when_a_layer_is_added():
    weights, x, net = FIRST.copy(), random(1, 3, 5, 16), acl.Network()
    net.output("y", nn.conv2d(net.input("x", f32(*x.shape)), weights, layout="NHWC"))
    weights[:] = 0
    assert_near(net.compile().run(x)["y"], acl.reference.conv2d(x, FIRST, layout="NHWC"))


@pytest.mark.parametrize("backend", ["opencl", "reference"])
def test_each_output_is_the_callers_own(backend):
    net, x = acl.Network(), random(1, 3, 5, 16)
    source = net.input("x", f32(*x.shape))
    y = blocks(nn, source, 1)
    for name, value in {"y": y, "flat": nn.flatten(y), "x": source}.items():
        net.output(name, value)
    model = net.compile((backend,))
    outputs, later = model.run(x), model.run(-x)
    assert not any(
        np.shares_memory(a, b) for a, b in itertools.combinations([x, *outputs.values(), *later.values()], 2)
    )
    assert_same(outputs["x"], x)
    assert_same(outputs["flat"], outputs["y"].ravel())
    assert_near(outputs["y"], blocks(acl.reference, x, 1))


def test_half_precision_keeps_the_types_at_the_edges(general_plans):
    x = random(1, 3, 5, 16)
    model = model_of(lambda x: blocks(nn, x, 1), x.shape, precision="f16")
    assert {layer.outputs[0].data_type for layer in model.layers[:-1]} == {DataType.F16}
    result, expected = model.run(x)["y"], blocks(acl.reference, x, 1)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(result, expected, atol=4e-3)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"image": np.zeros((1, 3, 5, 16), np.float32)}, r"given are \['image'\], but the model's are \['x'\]"),
        (
            np.zeros((1, 3, 5, 15), np.float32),
            r"'x': it has shape \(1, 3, 5, 15\), but must have shape \(\?, \?, \?, 16\)",
        ),
        (np.zeros((3, 5, 16), np.float32), "must have shape"),
        (np.zeros((1, 3, 5, 16), np.uint8), "type uint8, but must have type float32"),
    ],
    ids=["name", "size", "rank", "type"],
)
def test_a_wrong_input_is_told_what_is_expected(deep, inputs, message):
    with pytest.raises(acl.ArgumentError, match=message):
        deep.run(inputs)


def test_a_network_takes_weights_from_a_memoryview():
    x, weight = random(2, 5), random(3, 5, seed=1)
    model = model_of(lambda x: nn.linear(x, memoryview(weight)), x.shape, backends=("reference",))
    np.testing.assert_allclose(*model.run(x).values(), x @ weight.T, atol=1e-5)


def test_mistakes_in_building_are_refused():
    net, info = acl.Network(), TensorInfo((1, 4, 2, 2), DataType.F32)
    x = net.input("x", info)
    for message, mistake in {
        "no output": net.compile,
        "already has": lambda: net.input("x", info),
        "rank 4": lambda: net.input("z", info, dynamic_axes=[4]),
        "list of axes": lambda: net.input("z", info, dynamic_axes=0),
        "shape is 16": lambda: x.reshaped(16),
        "another network": lambda: acl.Network().output("y", x),
        "must be a Symbol": lambda: net.output("y", np.zeros(3)),
        "'opencl', 'reference' or both": lambda: model_of(nn.relu, (3,), backends=("cuda",)),
        "'f32' or 'f16'": lambda: model_of(nn.relu, (3,), precision="int8"),
    }.items():
        with pytest.raises(acl.ArgumentError, match=message):
            mistake()


@pytest.mark.parametrize("after_convolution", [False, True])
@pytest.mark.parametrize("options", [{}, {"precision": "f16"}, {"backends": "reference"}], ids=str)
def test_a_sum_that_rounds_is_not_simplified_away(after_convolution, options):
    net = acl.Network()
    x = net.input("x", acl.TensorInfo((1, 1, 1, 4), acl.DataType.F32))
    x = acl.nn.conv2d(x, np.ones((1, 1, 1, 1), np.float32)) if after_convolution else x
    net.output("y", acl.nn.sub(acl.nn.add(x, 1.5 * 2**23), 1.5 * 2**23))
    assert net.compile(**options).run(np.float32([[[[0.25, 1.5, 2.5, -3.75]]]]))["y"].tolist() == [[[[0, 2, 2, -4]]]]
