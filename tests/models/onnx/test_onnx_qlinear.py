"""ONNX Runtime's quantized operators of one input take the attributes of their float forms."""

import numpy as np
import pytest
from onnx import helper

from aclpy.errors import ModelError
from tests.models.onnx.onnx_support import model_of, node, oracle
from tests.models.support import on_reference

X = np.random.default_rng(0).integers(0, 256, (2, 3, 5, 7), np.uint8)


def qlinear(name, scale, zero, **attributes):
    layer = node(f"QLinear{name}", ["x", "s", "z", "t", "w"], ["y"], domain="com.microsoft", **attributes)
    numbers = {"s": np.float32(0.03), "z": np.uint8(120), "t": np.float32(scale), "w": np.uint8(zero)}
    model = model_of([layer], {"x": X}, {"y": X}, **numbers)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


@pytest.mark.parametrize(
    ("name", "scale", "zero", "attributes"),
    [
        ("Sigmoid", 1 / 256, 0, {}),
        ("Softmax", 1 / 256, 0, {"opset": 13, "axis": 1}),
        ("LeakyRelu", 0.02, 50, {"alpha": 0.25}),
        ("GlobalAveragePool", 0.01, 128, {"channels_last": 0}),
        ("AveragePool", 0.02, 128, {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1], "count_include_pad": 1}),
    ],
)
def test_they_agree_with_onnx_runtime(name, scale, zero, attributes):
    model = qlinear(name, scale, zero, **attributes)
    (expected,), actual = oracle(model).run(None, {"x": X}), on_reference(model).run(X)["y"]
    np.testing.assert_allclose(actual.astype(int), expected, rtol=0, atol=1)


def test_a_shared_attribute_is_checked_at_load():
    with pytest.raises(ModelError, match=r"(?s)attribute strides is \(0, 1\).*attribute kernel_shape is missing"):
        on_reference(qlinear("AveragePool", 0.02, 128, strides=[0, 1]))
