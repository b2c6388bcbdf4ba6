"""A new size traces nothing, packs nothing and builds nothing."""

import gc

import numpy as np
import pytest

import aclpy as acl
from aclpy.graph.execution import choices, workspace
from aclpy.runtime.memory.pools import Constants
from tests.models.onnx.onnx_support import assert_agree, model_of, node, oracle
from tests.models.support import on_reference

WIDTH, HEADS = 48, 3


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32) / 4


def decoder():
    """One layer, with positions, a causal mask and a cache of keys, all made from sizes as exporters make them."""
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "one"], ["count"]),
        node("Shape", ["past"], ["past_shape"]),
        node("Gather", ["past_shape", "two"], ["seen"]),
        node("Add", ["seen", "count"], ["total"]),
        node("Range", ["seen", "total", "one"], ["rows"]),
        node("Range", ["zero", "total", "one"], ["columns"]),
        node("Gather", ["positions", "rows"], ["place"]),
        node("Add", ["x", "place"], ["placed"]),
        node("LayerNormalization", ["placed", "gain"], ["h"]),
        node("Slice", ["shape", "zeros", "twos"], ["outer"]),
        node("Concat", ["outer", "head_sizes"], ["split"], axis=0),
        *(node("MatMul", ["h", f"w{name}"], [f"{name}1"]) for name in "qk"),
        *(node("Reshape", [f"{name}1", "split"], [f"{name}2"]) for name in "qk"),
        *(node("Transpose", [f"{name}2"], [name], perm=[0, 2, 1, 3]) for name in "qk"),
        node("Concat", ["past", "k"], ["present"], axis=2),
        node("Transpose", ["present"], ["turned"], perm=[0, 1, 3, 2]),
        node("MatMul", ["q", "turned"], ["products"]),
        node("Shape", ["q"], ["depth"], start=3),
        node("Cast", ["depth"], ["real_depth"], to=1),
        node("Sqrt", ["real_depth"], ["root"]),
        node("Div", ["products", "root"], ["scores"]),
        node("Unsqueeze", ["rows", "ones"], ["row"]),
        node("Greater", ["columns", "row"], ["is_later"]),
        node("Cast", ["is_later"], ["later"], to=1),
        node("Where", ["is_later", "lowest", "later"], ["mask"]),
        node("Add", ["scores", "mask"], ["masked"]),
        node("Softmax", ["masked"], ["weights"]),
        node("MatMul", ["weights", "present"], ["mixed"]),
        node("Transpose", ["mixed"], ["tokens"], perm=[0, 2, 1, 3]),
        node("Reshape", ["tokens", "shape"], ["joined"]),
        node("Transpose", ["wq"], ["tied"]),
        node("MatMul", ["joined", "tied"], ["y"]),
    ]
    numbers = {"zero": 0, "one": 1, "two": 2, "zeros": [0], "ones": [1], "twos": [2], "head_sizes": [HEADS, -1]}
    weights = {"wq": noise(WIDTH, WIDTH), "wk": noise(WIDTH, WIDTH).T, "positions": noise(300, WIDTH)}
    inputs = {"x": (1, "count", WIDTH), "past": (1, HEADS, "seen", WIDTH // HEADS)}
    others = {"gain": noise(WIDTH) + 1, "lowest": np.float32(-np.inf)}
    return model_of(nodes, inputs, {"y": None, "present": None}, **numbers, **weights, **others)


def feeds(count, seen):
    return {"x": noise(1, count, WIDTH), "past": noise(1, HEADS, seen, WIDTH // HEADS)}


@pytest.fixture
def work(monkeypatch, engine):
    """Counts the large constants that go to the device, and the programs."""
    held = []
    once = Constants._once
    monkeypatch.setattr(Constants, "_once", lambda self, a, *rest: held.append(a.nbytes) or once(self, a, *rest))
    return lambda: (sum(nbytes >= 4 * WIDTH * WIDTH for nbytes in held), len(engine.context._programs.values()))


def test_a_new_size_only_picks_among_what_is_there(work):
    file = decoder()
    model, session = acl.load(file), oracle(file)
    assert_agree(model, session, feeds(5, 4), 1e-5)
    assert "Attention" in [layer.kind for layer in model.layers]
    before = work()
    for count, seen in [(3, 2), (4, 3), (16, 3), (9, 2), (12, 4), (17, 16), (20, 9)]:
        assert_agree(model, session, feeds(count, seen), 1e-5)
    assert (model._machine.traces, work()) == (1, before)
    assert_agree(model, session, feeds(150, 48), 1e-5)
    assert (model._machine.traces, work()[1]) == (1, before[1])


def test_a_new_size_makes_no_plan(monkeypatch, engine):
    monkeypatch.setattr(workspace, "FEWEST_IN_A_MEGAKERNEL", 1)
    file = decoder()
    model, session = acl.load(file), oracle(file)
    model.run(feeds(18, 20))
    picked, pick = [], workspace.Site._pick
    monkeypatch.setattr(workspace.Site, "_pick", lambda site, work: picked.append(work) or pick(site, work))
    for count, seen in (19, 22), (21, 27):
        assert_agree(model, session, feeds(count, seen), 1e-5)
        assert model.layers[-1].outputs[0].size == count * WIDTH
    assert bool(picked) != model._machine.workspace.may_merge
    for count, seen in (2, 3), (5, 9), (40, 200):  # These take other paths.
        assert_agree(model, session, feeds(count, seen), 1e-5)


def test_a_megakernel_that_a_later_size_builds_runs_each_plan_on_its_own_weights(monkeypatch):
    """The sum splits into a fourth launch, while one layer's new kernel changes the other's pick."""
    monkeypatch.setattr(workspace, "FEWEST_IN_A_MEGAKERNEL", 4)
    nodes = [node("ReduceSum", ["r", "axes"], ["sum"])]
    for x in "ab":
        nodes += [
            node("Transpose", [x], [f"{x}1"], perm=[0, 3, 1, 2]),
            node("ConvTranspose", [f"{x}1", f"w{x}"], [f"{x}2"], strides=[2, 2]),
            node("Transpose", [f"{x}2"], [f"{x}3"], perm=[0, 2, 3, 1]),
        ]
    inputs = {"a": (1, "h", "w", 32), "b": (1, "H", "W", 32), "r": ("n", 32)}
    weights = {"wa": noise(32, 4, 3, 3), "wb": -noise(32, 4, 3, 3), "axes": [0]}
    file = model_of(nodes, inputs, dict.fromkeys(["a3", "b3", "sum"]), **weights)
    model, session = acl.load(file), oracle(file)
    for a, b, rows in (20, 20, 100), (4, 8, 10_000):
        assert_agree(model, session, {"a": noise(1, a, a, 32), "b": noise(1, 20, b, 32), "r": noise(rows, 32)}, 1e-4)


def test_sizes_of_0_and_1_take_paths_of_their_own():
    file = decoder()
    model, session = on_reference(file), oracle(file)
    for count, seen in [(4, 0), (7, 0), (1, 1), (1, 2), (1, 9), (1, 48), (3, 1), (4, 1)]:
        assert_agree(model, session, feeds(count, seen), 1e-5)
    assert model._machine.traces == 4


def test_a_size_that_does_not_fit_is_refused_as_the_first_would_be():
    model = on_reference(decoder())
    model.run(feeds(5, 4))
    with pytest.raises(acl.ArgumentError, match="indices reach from 298 to 302, but the axis has size 300"):
        model.run(feeds(5, 298))
    model.run(feeds(2, 298))


def test_a_size_that_depends_on_data_is_free_in_the_next_segment():
    nodes = [
        node("NonZero", ["x"], ["places"]),
        node("Shape", ["places"], ["count"], start=1),
        node("Cast", ["count"], ["real"], to=1),
        node("Gather", ["x", "places"], ["kept"]),
        node("Mul", ["kept", "real"], ["y"]),
    ]
    model = on_reference(model_of(nodes, {"x": (9,)}))
    for count in range(2, 9):
        x = np.float32(np.arange(9) < count) * noise(9)
        np.testing.assert_allclose(model.run(x)["y"], x[None, :count] * count, rtol=1e-6)
    assert model._machine.traces == 2


IMAGE, NONE = (2, 3, "rows", "columns"), np.float32([])
TO_3X4 = {"roi": NONE, "scales": NONE, "sizes": np.array([2, 3, 3, 4])}
ONE_TRACE = {
    "cubic": ("Resize", IMAGE, {"mode": "cubic"}, {"roi": NONE, "scales": np.float32([1, 1, 1.5, 2])}),
    "antialiased": ("Resize", IMAGE, {"mode": "linear", "antialias": 1}, TO_3X4),
    "linear": ("Resize", IMAGE, {"mode": "linear"}, TO_3X4),
    "strided": ("Conv", IMAGE, {"strides": [3, 2]}, {"w": noise(4, 3, 2, 3)}),
    "reversed": ("ReverseSequence", IMAGE[::2], {"batch_axis": 0, "time_axis": 1}, {"lengths": np.array([3, 2])}),
    "recurrent": ("GRU", ("steps", "batch", 3), {"hidden_size": 2}, {"w": noise(1, 6, 3), "r": noise(1, 6, 2)}),
    "spectrogram": ("STFT", ("batch", "samples", 1), {}, {"step": 2, "window": noise(4)}),
}


@pytest.mark.parametrize("name", ONE_TRACE)
def test_what_an_operator_makes_of_sizes_needs_no_new_trace(name):
    operator, shape, attributes, constants = ONE_TRACE[name]
    file = model_of([node(operator, ["x", *constants], ["y"], **attributes)], {"x": shape}, **constants)
    model, session = on_reference(file), oracle(file)
    for sides in map(iter, [(6, 8), (10, 7), (14, 19)]):
        x = noise(*(next(sides) if isinstance(size, str) else size for size in shape))
        assert_agree(model, session, {"x": x}, 1e-5)
    assert model._machine.traces == 1


def test_nonzero_is_traced_once_for_all_sizes():
    nodes = [node("NonZero", ["x"], ["places"]), node("Cast", ["places"], ["y"], to=1)]
    model = on_reference(model_of(nodes, {"x": ("rows", "columns")}))
    for shape in (3, 4), (5, 7), (8, 2):
        x = np.maximum(noise(*shape), 0)
        np.testing.assert_array_equal(model.run(x)["y"], np.nonzero(x))
    assert model._machine.traces == 2


def test_a_size_beyond_f16s_range_stays_in_f32():
    nodes = [
        node("Size", ["x"], ["size"]),
        node("Cast", ["size"], ["count"], to=1),
        node("Div", ["x", "count"], ["share"]),
        node("ReduceSum", ["share"], ["y"]),
    ]
    model = acl.load(model_of(nodes, {"x": ("size",)}), backends=("reference",), precision="f16")
    for size in 10, 100_000, 20, 70_000:
        np.testing.assert_allclose(model.run(np.full(size, 900, np.float32))["y"], [900], rtol=2e-3)


def test_what_old_sizes_took_is_given_back(general_plans):
    nodes = [node("Conv", ["x", "w"], ["a"]), node("Relu", ["a"], ["b"]), node("Conv", ["b", "w"], ["y"])]
    model = acl.load(model_of(nodes, {"x": (1, 4, 1, "width")}, w=noise(4, 4, 1, 1)))

    def alive():
        gc.collect()
        return sum(isinstance(each, choices.Choice) for each in gc.get_objects())

    counts = []
    for first in (2, 42):
        for width in range(first, first + 40):
            model.run(noise(1, 4, 1, width))
        counts.append(alive())
    assert counts[0] == counts[1] > 0
