"""Products of bytes whose scales and zero points are computed in each run."""

import numpy as np
import pytest

import aclpy as acl
from aclpy.importers import read
from tests.models.onnx.onnx_support import assert_agree, model_of, node, one_node, oracle
from tests.models.support import on_reference, traced
from tests.support import noise

RNG = np.random.default_rng(0)


def u8(*shape):
    return RNG.integers(0, 256, shape, np.uint8)


def s8(*shape):
    return RNG.integers(-128, 128, shape, np.int8)


def as_the_quantizer_writes(product, x, w, w_scale, bias, w_zero=None, **attributes):
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["bytes", "scale", "zero"]),
        node("Mul", ["scale", "w_scale"], ["scales"]),
        node(product, ["bytes", "w", "zero", "w_zero"], ["sums"], **attributes),
        node("Cast", ["sums"], ["floats"], to=1),
        node("Mul", ["floats", "scales"], ["scaled"]),
        node("Add", ["bias", "scaled"], ["y"]),
    ]
    w_zero = np.zeros((), w.dtype) if w_zero is None else w_zero
    return model_of(nodes, {"x": x}, w=w, w_scale=np.float32(w_scale), w_zero=w_zero, bias=np.float32(bias))


def test_a_known_answer():
    x, w = np.float32([[-10, 20.2, 117.5]]), np.int8([[1, -2], [3, 4], [-5, 6]])
    model = acl.load(as_the_quantizer_writes("MatMulInteger", x, w, 0.5, [0, 0]))
    assert model.run(x)["y"].tolist() == [[-268.75, 402.5]]


def test_no_rows():
    x = noise(0, 3)
    assert acl.load(as_the_quantizer_writes("MatMulInteger", x, s8(3, 2), 0.5, [0, 0])).run(x)["y"].shape == (0, 2)


@pytest.mark.parametrize("w_scale", [0.01, np.linspace(0.01, 0.02, 70)])
@pytest.mark.parametrize(("w", "w_zero"), [(s8(9, 70), None), (u8(9, 70), np.uint8(131))])
def test_the_usual_chain_is_three_layers_for_all_values(w, w_zero, w_scale):
    x = noise(2, 5, 9)
    source = as_the_quantizer_writes("MatMulInteger", x, w, w_scale, noise(70), w_zero)
    model = on_reference(source)
    for each in x, x + 9, -abs(x), 0 * x:
        assert_agree(model, oracle(source), {"x": each}, 1e-6)
    assert [layer.kind for layer in model.layers] == ["DynamicQuantize", "PackedMatMul", "DequantizeSums"]


@pytest.mark.parametrize("precision", ["f32", "f16"])
@pytest.mark.parametrize(
    ("product", "x", "w", "bias", "attributes"),
    [
        ("MatMulInteger", noise(5, 300), s8(300, 7), noise(7), {}),
        ("MatMulInteger", noise(5, 300), u8(300, 7), noise(7), {"w_zero": u8(7)}),
        ("ConvInteger", noise(1, 40, 5, 6), u8(7, 40, 3, 3), noise(7, 1, 1), {"pads": [1, 0, 2, 1]}),
    ],
)
def test_large_sums_and_small_scales_survive_f16(product, x, w, bias, attributes, precision):
    source = as_the_quantizer_writes(product, x, w, 1e-6, bias / 1000, **attributes)
    model = acl.load(source, backends=("reference",), precision=precision)
    assert_agree(model, oracle(source), {"x": x}, 1e-6 if precision == "f32" else 1e-3)


def test_a_computed_scale_is_not_read_by_the_host():
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["bytes", "scale", "zero"]),
        node("DequantizeLinear", ["bytes", "scale", "zero"], ["real"]),
        node("QuantizeLinear", ["real", "scale", "zero"], ["y"]),
    ]
    source = model_of(nodes, {"x": (x := noise(3, 7))}, {"y": u8(3, 7)})
    model = on_reference(source)
    assert_agree(model, oracle(source, optimized=False), {"x": x}, 0)
    assert traced(read(source), {"x": x.shape}).outputs.keys() == {"y"}


@pytest.mark.usefixtures("sloppy_device")
def test_ties_round_to_even_though_the_device_divides_inexactly():
    x = np.arange(-100, 155.5, 0.5, dtype=np.float32) * np.float32(0.37)
    source = one_node("DynamicQuantizeLinear", {"x": x}, outputs=[np.uint8, np.float32, np.uint8])
    assert_agree(acl.load(source), oracle(source), {"x": x}, 0)


@pytest.mark.parametrize("is_computed", [False, True])
@pytest.mark.parametrize(
    ("a", "b", "a_zero", "b_zero"),
    [
        (u8(2, 3, 5), s8(5, 4), u8(), s8(4)),
        (s8(2, 1, 3, 5), s8(3, 5, 4), s8(1), s8(3, 1, 4)),
        (u8(3, 5), u8(5, 4), u8(3), u8(4)),
        (u8(5), u8(2, 5, 4), u8(), u8()),
        (u8(3, 5), u8(5), u8(), u8()),
        (u8(0, 5), u8(5, 4), u8(), u8(4)),
        (u8(3, 0), u8(0, 4), u8(), u8(4)),
    ],
)
def test_matmul_integer_with_any_zero_points(a, b, a_zero, b_zero, is_computed):
    operands = {"a": a, "b": b, "a_zero": a_zero, "b_zero": b_zero}
    inputs = operands if is_computed else {"a": a}
    actual = on_reference(one_node("MatMulInteger", operands, inputs, [np.int32])).run(inputs)["y"]
    rows = a_zero[:, None] if a_zero.size > 1 else a_zero
    np.testing.assert_array_equal(actual, (a.astype(np.int32) - rows) @ (b.astype(np.int32) - b_zero), strict=True)


@pytest.mark.parametrize("is_computed", [False, True])
@pytest.mark.parametrize(
    ("x", "w", "w_zero", "attributes"),
    [
        (u8(2, 4, 5, 6), u8(6, 2, 3, 2), u8(6), {"group": 2, "pads": [1, 0, 2, 1], "strides": [2, 1]}),
        (s8(1, 3, 9), s8(3, 1, 3), s8(), {"group": 3, "pads": [2, 1], "dilations": [2]}),
        (u8(1, 2, 3, 4, 5), s8(3, 2, 2, 1, 3), s8(), {"auto_pad": "SAME_UPPER"}),
    ],
)
def test_conv_integer_with_any_zero_points(x, w, w_zero, attributes, is_computed):
    operands = {"x": x, "w": w, "x_zero": np.array(77, x.dtype), "w_zero": w_zero}
    inputs = operands if is_computed else {"x": x}
    actual = on_reference(one_node("ConvInteger", operands, inputs, [np.int32], **attributes)).run(inputs)["y"]
    centered = {"x": x - np.float32(77), "w": (w.T.astype(np.float32) - w_zero).T}
    (expected,) = oracle(one_node("Conv", centered, **attributes)).run(None, centered)
    np.testing.assert_array_equal(actual, expected.astype(np.int32), strict=True)


def test_floats_are_refused_at_load():
    with pytest.raises(acl.ModelError, match="input a is FLOAT, but must be UINT8 or INT8"):
        on_reference(one_node("MatMulInteger", {"a": noise(2, 2), "b": u8(2, 2)}, outputs=[np.int32]))
