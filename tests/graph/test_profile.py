"""`Model.profile`: its counts, its table and its trace."""

import itertools
import json

import numpy as np
import pytest

import aclpy as acl
from aclpy import nn
from aclpy.runtime.tuning.roofline import roofline_of
from tests.support import model_of


def zeros(*shape):
    return np.zeros(shape, np.float32)


@pytest.mark.parametrize(
    ("function", "shapes", "expected"),
    [
        (lambda x: nn.conv2d(x, zeros(4, 3, 3, 2), stride=2, groups=2), [(2, 6, 7, 10)], 2 * 4 * 3 * 5 * (3 * 3 * 2)),
        (lambda x: nn.depthwise_conv2d(x, zeros(12, 1, 3, 3)), [(1, 6, 7, 10)], 12 * 5 * 8 * 9),
        (lambda x: nn.conv_transpose2d(x, zeros(6, 5, 3, 2), stride=2), [(1, 6, 7, 10)], 6 * 7 * 10 * (5 * 3 * 2)),
        (nn.matmul, [(2, 3, 5), (5, 7)], 2 * 3 * 5 * 7),
        (lambda x: nn.max_pool2d(x, 2), [(1, 6, 7, 10)], 0),
    ],
)
def test_multiply_adds_are_those_of_the_direct_sums(function, shapes, expected):
    layers = model_of(function, *shapes, backends=("reference",)).layers
    assert sum(layer.operator.multiply_adds(layer.inputs) for layer in layers) == expected


def test_traffic_counts_inputs_and_outputs():
    (layer,) = model_of(lambda x: nn.max_pool2d(x, 2), (1, 6, 8, 10), backends=("reference",)).layers
    assert layer.operator.traffic(layer.inputs) == 4 * (480 + 120)


def test_a_profile_has_each_layer_in_order(general_plans, tmp_path):
    model = model_of(lambda x: nn.depth_to_space(nn.max_pool2d(x, 2), 2), (1, 8, 60, 100))
    profile = model.profile(runs=3)
    assert [(layer.name, layer.plan) for layer in profile.layers] == [(layer.name, "general") for layer in model.layers]
    assert all(layer.seconds > 0 and layer.roofline_share > 0 for layer in profile.layers)
    assert all(part in str(profile) for part in ("MaxPooling", "1x2x60x100", "roofline", profile.device))
    assert json.loads(json.dumps(profile.as_dict()))["seconds"] == profile.seconds > 0

    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["cat"] for event in events] == [layer.kind for layer in model.layers]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in itertools.pairwise(events))
    with pytest.raises(acl.FileError, match="cannot be written"):
        profile.save_trace(tmp_path / "missing" / "trace.json")
    assert len(model.profile(acl.CLTensor.from_numpy(zeros(1, 8, 60, 100)), runs=1).layers) == len(events)
    with pytest.raises(acl.ArgumentError, match="runs is 0"):
        model.profile(runs=0)


def test_the_limits_are_measured_once():
    context = acl.CLScheduler.get().engine.context
    roofline = roofline_of(context)
    assert roofline_of(context) is roofline
    assert roofline.least_seconds(0, 2000) == 2 * roofline.least_seconds(0, 1000) > 0
    assert roofline.least_seconds(10**12, 1000) == 10**12 / roofline.multiply_add_rate


def test_a_profile_needs_a_device():
    with pytest.raises(acl.StateError, match="needs a device"):
        model_of(lambda x: nn.max_pool2d(x, 2), (1, 1, 2, 2), backends=("reference",)).profile()
