"""The benchmark's arithmetic and its checks of outputs. No time is judged, and no peer is needed."""

from __future__ import annotations

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import timing
from benchmarks.contenders import Contender, UnsupportedError
from benchmarks.contenders import aclpy as aclpy_contender
from benchmarks.layers import SETS, Layer, depthwise
from benchmarks.overheads import bare_enqueue
from benchmarks.problems import Answer, find_fault, make_problem, solve
from benchmarks.race import Race
from benchmarks.results import Result, cpu_summary, gpu_summary

POOL = Layer("maxpool", (1, 2, 2), 2, 2)


def one(value: float, dtype: type) -> np.ndarray:
    return np.full((1, 1, 1, 1), value, dtype)


def test_layer_names_are_distinct() -> None:
    names = [layer.name for layers in SETS.values() for layer in layers]
    assert len(set(names)) == len(names)


def test_work_leaves_out_what_padding_crops() -> None:
    layer = Layer("deconv", (3, 2, 2), 4, 2, 1, filters=5)
    assert layer.output_shape == (1, 5, 4, 4)
    assert layer.multiply_adds == 3 * 5 * 6 * 6
    assert POOL.traffic(2) == 5 * 2 + 4


def test_summary_takes_the_better_layouts_and_skips_untimed_peers() -> None:
    results = [
        Result("a", "aclpy", "f32", "NCHW", seconds=2),
        Result("a", "aclpy", "f32", "NHWC", seconds=1),
        Result("a", "aclpy", "f16", "NHWC", seconds=4),
        Result("a", "peer", "f32", "NCHW", seconds=8),
        Result("a", "peer", "f32", "NHWC", fault="wrong"),
        Result("b", "aclpy", "f32", "NCHW", seconds=2),
        Result("b", "peer", "f32", "NCHW", seconds=3),
        Result("b", "peer", "f32", "NHWC", seconds=1),
        Result("b", "aclpy", "q8", "NCHW", seconds=1),
    ]
    better, _, planar, half = cpu_summary(results)
    assert better.figures == {"a": 8, "b": 0.5}
    assert (better.geometric_mean, better.worst_layer) == (pytest.approx(2), "b")
    assert planar.figures == {"a": 4, "b": 1.5}
    assert half.figures == {"a": 0.25}


def test_the_goal_leaves_out_the_shortest_layers_and_the_depthwise_deconvolution() -> None:
    seconds = {"deconv 8x8x8 to8 g8": 1, "globalavg": 1e-5, "deconv 8x8x8 to8": 1}
    results = [Result(name, who, "f32", "NHWC", seconds=s) for name, s in seconds.items() for who in ("aclpy", "peer")]
    assert list(cpu_summary(results)[1].figures) == ["deconv 8x8x8 to8"]


def test_aclpy_is_charged_the_channel_order_of_the_fastest_peer() -> None:
    results = [
        Result("a", "aclpy", "q8", "NHWC", "DCR", seconds=1),
        Result("a", "aclpy", "q8", "NHWC", "CRD", seconds=4),
        Result("a", "peer", "q8", "NHWC", "DCR", seconds=3),
        Result("a", "peer", "q8", "NHWC", "CRD", seconds=2),
    ]
    assert cpu_summary(results)[0].figures == {"a": 0.5}


def test_gpu_summary_holds_fast_math_against_cudnns_f16_and_for_each_item_against_f32() -> None:
    results = [
        Result("deconv", "aclpy", "f32", "NHWC", batch=10, seconds=6.0),
        Result("deconv", "aclpy", "fast", "NHWC", batch=20, seconds=4.0),
        Result("deconv", "cudnn", "fast", "NHWC", batch=20, seconds=1.0),
    ]
    assert [score.figures for score in gpu_summary(results)] == [{"deconv": 0.25}, {"deconv": 3.0}]


def test_gpu_summary_holds_deconvolution_against_cudnn_and_the_rest_against_a_copy() -> None:
    results = [
        Result("deconv", "aclpy", "f32", "NHWC", seconds=4, copy_seconds=1),
        Result("deconv", "cudnn", "f32", "NHWC", seconds=3),
        Result("maxpool", "aclpy", "f32", "NHWC", seconds=2, copy_seconds=1),
    ]
    assert [score.figures for score in gpu_summary(results)] == [{"deconv": 0.75}, {"maxpool": 0.5}]


@pytest.mark.parametrize(
    ("value", "exact", "passes"), [(127, True, True), (126, True, False), (126, False, True), (-128, False, False)]
)
def test_only_peers_may_be_a_step_off(value: int, exact: bool, passes: bool) -> None:
    fault = find_fault(make_problem(POOL, "q8"), Answer(one(127, np.int8)), Answer(one(value, np.int8)), exact=exact)
    assert (fault is None) == passes


@pytest.mark.parametrize(
    "values", [one(1.01, np.float32), one(np.nan, np.float32), one(1, np.float16), np.ones(1, np.float32)]
)
def test_a_wrong_value_type_or_shape_is_a_fault(values: np.ndarray) -> None:
    assert find_fault(make_problem(POOL, "f32"), Answer(one(1, np.float32)), Answer(values), exact=False)


@pytest.mark.parametrize(
    ("index", "exact", "passes"),
    [(1, True, True), (2, True, False), (2, False, True), (3, False, False), (4, False, False)],
)
def test_only_peers_may_break_ties_otherwise(index: int, exact: bool, passes: bool) -> None:
    problem = make_problem(POOL, "q8")
    problem.image[...] = [[0, 7], [7, 1]]
    expected, answer = (Answer(one(7, np.int8), one(at, np.int64)) for at in (1, index))
    assert (find_fault(problem, expected, answer, exact=exact) is None) == passes


def test_a_race_times_only_the_right_and_stops_timing_hopeless_peers(monkeypatch: pytest.MonkeyPatch) -> None:
    def library(**variants: tuple[float, Answer]) -> SimpleNamespace:
        def contender(seconds: float, answer: Answer) -> Contender:
            return Contender(lambda: seconds, lambda: answer)

        return SimpleNamespace(variants=lambda *_: {name: partial(contender, *way) for name, way in variants.items()})

    def refuse(*_: object) -> None:
        raise UnsupportedError("has no pool")

    monkeypatch.setattr(timing, "burst", lambda call: [call()])
    right, wrong = Answer(one(1, np.float32)), Answer(one(2, np.float32))
    libraries = {
        "aclpy": library(only=(9, right)),
        "peer": library(fast=(1, right), close=(3, right), slow=(4, right), wrong=(0.1, wrong)),
        "other": SimpleNamespace(variants=refuse),
    }
    roofline = SimpleNamespace(copy_rate=lambda _: 1, multiply_add_rate=1)
    race = Race(libraries, ["NCHW"], threads=1, rounds=5, roofline=roofline, with_events=False)
    results = race.run("pool", [(make_problem(POOL, "f32"), right)])
    assert [(each.contender, each.seconds, each.runs) for each in results if not each.fault] == [
        ("aclpy only", 9, 5),
        ("peer fast", 1, 5),
        ("peer close", 3, 5),
        ("peer slow", 4, 1),
    ]
    dropped = {each.contender: (each.fault.partition(":")[0], each.seconds) for each in results if each.fault}
    assert dropped == {"peer wrong": ("wrong", None), "other": ("unsupported", None)}


@pytest.mark.usefixtures("general_plans")
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize(
    "layer",
    [
        Layer("deconv", (4, 5, 7), 4, 2, 1, filters=6, groups=2),
        depthwise((3, 5, 7), 3, dilation=2, multiplier=2),
        Layer("maxpool", (3, 5, 7), 3, 2, 1),
        Layer("unpool", (3, 4, 6), 2, 2),
        Layer("avgpool", (3, 5, 7), 3, 1, 1),
        Layer("globalavg", (3, 5, 7)),
        Layer("depth2space", (12, 5, 7), 2),
    ],
    ids=lambda layer: layer.kind,
)
def test_aclpys_contender_solves_each_kind_of_layer(layer: Layer, layout: str) -> None:
    problem = make_problem(layer, "f32", layer.modes[-1], copies=3)
    (build,) = aclpy_contender.variants(problem, layout, threads=1).values()
    assert find_fault(problem, solve(problem), build().read(), exact=True) is None


@pytest.mark.usefixtures("general_plans")
def test_a_bare_enqueue_does_all_the_work_of_a_run() -> None:
    problem = make_problem(Layer("unpool", (3, 4, 6), 2, 2), "f32")
    function, (output,) = aclpy_contender.configure(problem, "NCHW")
    enqueue, _ = bare_enqueue(function.run)
    output.write(np.ones(output.info.shape, np.float32))
    enqueue()
    assert np.array_equal(output.numpy(), solve(problem).values)
