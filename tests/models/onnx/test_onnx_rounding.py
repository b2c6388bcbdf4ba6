"""Where a quotient's last bit decides an integer, a device that divides inexactly still agrees with ONNX Runtime."""

import numpy as np
import pytest

import aclpy as acl
from tests.models.onnx.onnx_support import assert_agree, model_of, node, oracle


@pytest.mark.usefixtures("sloppy_device")
def test_integers_from_quotients_are_exact():
    scale = np.linspace(0.1, 3, 32, dtype=np.float32)
    x = np.arange(-127, 127, 0.5, dtype=np.float32)[:, None] * scale
    nodes = [
        node("QuantizeLinear", ["x", "scale", "zero"], ["bytes"]),
        node("Div", ["x", "scale"], ["quotient"]),
        node("Cast", ["quotient"], ["whole"], to=6),
        node("Floor", ["quotient"], ["floor"]),
    ]
    outputs = {"bytes": x.astype(np.int8), "whole": x.astype(np.int32), "floor": x}
    source = model_of(nodes, {"x": x}, outputs, scale=scale, zero=np.zeros(32, np.int8))
    assert_agree(acl.load(source), oracle(source, optimized=False), {"x": x}, tolerance=0)
