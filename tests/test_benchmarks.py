"""The benchmark's arithmetic and its checks of outputs. Nothing here is timed, and no peer is needed."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))  # The benchmarks are not installed with aclpy.

from benchmarks.layers import SETS, Layer
from benchmarks.problems import Answer, find_fault, make_problem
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
    better, planar, half = cpu_summary(results)
    assert better.figures == {"a": 8, "b": 0.5}
    assert (better.geometric_mean, better.worst_layer) == (pytest.approx(2), "b")
    assert planar.figures == {"a": 4, "b": 1.5}
    assert half.figures == {"a": 0.25}


def test_aclpy_is_charged_the_channel_order_of_the_fastest_peer() -> None:
    results = [
        Result("a", "aclpy", "q8", "NHWC", "DCR", seconds=1),
        Result("a", "aclpy", "q8", "NHWC", "CRD", seconds=4),
        Result("a", "peer", "q8", "NHWC", "DCR", seconds=3),
        Result("a", "peer", "q8", "NHWC", "CRD", seconds=2),
    ]
    assert cpu_summary(results)[0].figures == {"a": 0.5}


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
