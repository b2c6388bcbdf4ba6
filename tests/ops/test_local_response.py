"""Local response normalization: where each door puts the window, and what ACL refuses."""

import numpy as np
import pytest

import aclpy as acl
from aclpy import NormalizationLayerInfo, NormType
from aclpy.ops.reduce.local_response import LocalResponseNormalization
from tests.support import NHWC, assert_near, by_reference, check_sample, each_layout, f32, inferred, planar, stored


@each_layout
@pytest.mark.parametrize("is_scaled", [False, True])
@pytest.mark.parametrize(
    ("kind", "counts", "area"),
    [
        (NormType.CROSS_MAP, np.reshape([2, 3, 2], (3, 1, 1)), 3),
        (NormType.IN_MAP_1D, np.array([2, 3, 3, 3, 2]), 3),
        (NormType.IN_MAP_2D, np.outer([2, 3, 3, 2], [2, 3, 3, 3, 2]), 9),
    ],
)
def test_the_window_stops_at_the_tensors_edge(layout, is_scaled, kind, counts, area):
    x, info = np.full((2, 3, 4, 5), 2.0), NormalizationLayerInfo(kind, 3, 0.9, 0.75, 1.5, is_scaled)
    (y,) = by_reference(acl.CLNormalizationLayer, stored(x, layout=layout), inferred(), info)
    assert_near(planar(y, layout), np.float32(x / (1.5 + 0.9 / (area if is_scaled else 1) * 4 * counts) ** 0.75))


def test_a_narrow_integer_is_a_size_like_any_other():
    infos = (NormalizationLayerInfo(NormType.IN_MAP_2D, size, 1.0) for size in (17, np.uint8(17)))
    (wide,), (narrow,) = (by_reference(acl.CLNormalizationLayer, stored(np.ones((3, 3))), inferred(), i) for i in infos)
    assert_near(narrow, wide)


@pytest.mark.parametrize(("axes", "shape"), [((1,), (3, 9)), ((0, 1), (5, 12)), ((0, 2), (3, 2, 4, 9))])
def test_windows_wider_than_the_tensor(axes, shape):
    check_sample(LocalResponseNormalization(axes, 2**31 - 1, 11, 0.3, 0.75, 1.0), f32(*shape))


@pytest.mark.parametrize(
    ("output", "fields", "message"),
    [
        (inferred(), {"norm_size": 4}, "norm_info.norm_size is 4, but must be odd"),
        (inferred(), {"type": "CROSS_MAP"}, "norm_info.type"),
        (inferred(), {"beta": None}, "beta is None"),
        (f32(1, 3, 4, 5, layout=NHWC), {}, "layout"),
    ],
)
def test_refusals(output, fields, message):
    info = NormalizationLayerInfo(**{"type": NormType.CROSS_MAP} | fields)
    assert message in acl.CLNormalizationLayer.validate(f32(1, 3, 4, 5), output, info).error_description
