"""What `aclpy.nn` adds to the operators: ranks, kinds of tensor, errors and reuse."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataType, QuantizationInfo, nn, reference
from aclpy.runtime.compilation.programs import Program
from tests.support import NHWC, assert_near, assert_same, each_layout, general, in_layout, real, stored, upload

rng = np.random.default_rng(0)
X, W, D, BIAS = (
    rng.uniform(-1, 1, shape).astype(np.float32) for shape in [(2, 4, 6, 10), (4, 5, 3, 2), (8, 1, 2, 3), (5,)]
)

CALLS = {
    "conv_transpose2d": (W, None, (2, 1), 1),
    "depthwise_conv2d": (D, None, (1, 2), 1),
    "max_pool2d": ((3, 2), 2, 1),
    "avg_pool2d": ((2, 3), 2, 1),
    "lp_pool2d": (2, (2, 3)),
    "pixel_shuffle": (2,),
    "pixel_unshuffle": (2,),
    "depth_to_space": (2,),
    "space_to_depth": (2,),
}
each_call = pytest.mark.parametrize("name", CALLS)
each_door = pytest.mark.parametrize("door", [nn, reference], ids=["device", "reference"])


def call(door, name, x, **keywords):
    return getattr(door, name)(x, *CALLS[name], **keywords)


@general
@each_door
@each_call
def test_unbatched_and_empty_input(door, name):
    expected = call(reference, name, X)
    assert_near(call(door, name, X[1]), expected[1])
    assert_near(call(door, name, X[:0]), expected[:0])


@general
@each_door
def test_unpooling_unbatched_and_empty_input(door):
    expected = reference.max_unpool2d(*reference.max_pool2d(X, 2, return_indices=True), 2)
    for part in (1, slice(0)):
        assert_near(door.max_unpool2d(*door.max_pool2d(X[part], 2, return_indices=True), 2), expected[part])


@general
@each_door
def test_pixel_shuffle_takes_more_batch_axes(door):
    x = np.arange(2 * 3 * 8 * 5 * 7).reshape(2, 3, 8, 5, 7)
    y = door.pixel_shuffle(x, 2)
    assert_same(y, x.reshape(2, 3, 2, 2, 2, 5, 7).transpose(0, 1, 2, 5, 3, 6, 4).reshape(2, 3, 2, 10, 14))
    assert_near(door.pixel_unshuffle(y, 2), x)


@general
@each_door
@each_call
def test_layout_changes_only_the_activations(door, name):
    assert_near(call(door, name, in_layout(X, NHWC), layout="NHWC"), in_layout(call(reference, name, X), NHWC))


@general
@each_call
@each_layout
def test_device_tensors_stay_on_the_device(name, layout):
    y = call(nn, name, upload(stored(X, layout=layout)))
    assert isinstance(y, acl.CLTensor)
    assert y.info.data_layout is layout
    assert_near(y.numpy(), in_layout(call(reference, name, X), layout))


@each_layout
def test_unpooling_on_the_device_sees_rewritten_indices(layout):
    values, indices = nn.max_pool2d(upload(stored(X, layout=layout)), 2, return_indices=True)
    assert indices.info.data_type is DataType.S64
    for _ in range(2):
        expected = reference.max_unpool2d(values.numpy(), indices.numpy(), 2, layout=layout)
        assert_near(nn.max_unpool2d(values, indices, 2).numpy(), expected)
        indices.write(59 - indices.numpy())


@general
@each_call
def test_quantized_calls_follow_the_float_ones(name):
    before, after = QuantizationInfo(1 / 100, 120), QuantizationInfo(1 / 20, 130)
    x, *others = (real(a, DataType.QASYMM8, before) if isinstance(a, np.ndarray) else a for a in (X, *CALLS[name]))
    y = getattr(nn, name)(upload(x), *others, output_quantization=after)
    assert y.info.quantization_info == after
    assert_near(y.numpy(), getattr(reference, name)(x, *others, output_quantization=after).array)
    floats = (before.dequantize(a.array) if isinstance(a, acl.HostTensor) else a for a in (x, *others))
    np.testing.assert_allclose(after.dequantize(y.numpy()), getattr(reference, name)(*floats), atol=0.501 / 20)


@general
def test_lists_of_integers_take_the_type_beside_them():
    assert_same(reference.conv2d(X[:, :1], [[[[1, -1]]]], (0,)), X[:, :1, :, :-1] - X[:, :1, :, 1:])
    assert reference.add([1, 2], np.uint8([3, 4])).dtype == np.uint8
    assert reference.mul(X, 2**60).dtype == np.float32
    assert reference.linear(*[reference.quantize([[2.0]], 1)] * 2, [3]).array.tolist() == [[7]]
    assert reference.max_unpool2d([[[1.5]]], [[[3]]], 2).tolist() == [[[0, 0], [0, 1.5]]]
    with pytest.raises(acl.ArgumentError, match="S64"):
        reference.add(np.uint8([3, 4]), [1, 256])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("mean", (1,)),
        ("argmax", (None,)),
        ("relu", ()),
        ("max_pool2d", (2, 2, 0, 1)),
        ("interpolate", (2, None, "bilinear")),
    ],
)
def test_a_flag_must_be_true_or_false(name, arguments):
    with pytest.raises(acl.ArgumentError, match="must be true or false"):
        getattr(reference, name)(X, *arguments, np.ones(2))


def test_lists_doubles_and_strided_arrays():
    expected = reference.avg_pool2d(X, 2)
    for x in (X.tolist(), X.astype(np.float64), X.astype(">f4"), np.asfortranarray(X), X.repeat(2, 3)[..., ::2]):
        assert_near(nn.avg_pool2d(x, np.int64(2)), expected)


@each_door
@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "words"),
    [
        ("conv_transpose2d", (X, W), {"stride": 0}, "stride is 0"),
        ("conv_transpose2d", (X, W), {"stride": (1, 2, 3)}, r"stride is \(1, 2, 3\)"),
        ("conv_transpose2d", (X, W), {"stride": [1, [2]]}, r"stride is \[2\]"),
        ("conv_transpose2d", (X, W), {"output_padding": 1}, "output_padding height is 1"),
        ("conv_transpose2d", (X, W), {"groups": 3}, "I=4.* 3 groups"),
        ("conv_transpose2d", (X, W[:3]), {}, "weights.*I=3.*C=4"),
        ("conv_transpose2d", (X, None), {}, "weights is None"),
        ("conv_transpose2d", (X, W, BIAS[:2]), {}, r"bias has shape \(2,\)"),
        ("conv_transpose2d", (X, W.astype(np.float16)), {}, "weights has data type F16"),
        ("depthwise_conv2d", (X, D), {"padding": "same", "stride": 2}, "padding is 'same'"),
        ("depthwise_conv2d", (X, D[:7]), {}, "O=7.* 4 groups"),
        ("max_pool2d", (X, 2.5), {}, "kernel_size is 2.5"),
        ("max_pool2d", (X, 7), {}, "height is 7"),
        ("max_pool2d", (X, 2), {"padding": -1}, "padding is -1"),
        ("max_pool2d", (X[0, 0], 2), {}, r"input has shape \(6, 10\)"),
        ("max_pool2d", (X, 2), {"layout": "CHWN"}, "layout is 'CHWN'"),
        ("max_pool2d", (X, 2), {"output_quantization": 0.5}, "output_quantization is 0.5"),
        ("max_unpool2d", (X, X, 2), {}, "indices has data type F32"),
        ("max_unpool2d", (X, None, 2), {}, "indices is None"),
        ("max_unpool2d", (X, X.astype(int), 2), {"output_size": 5}, "output_size is 5"),
        ("max_unpool2d", (X, X.astype(int), 2), {"output_size": [5, [6]]}, r"output_size is \[6\]"),
        ("avg_pool2d", (X, 2), {"divisor_override": 0}, "divisor_override is 0"),
        ("lp_pool2d", (X, -1, 2), {}, "norm_type is -1"),
        ("pixel_shuffle", (X, 3), {}, "C=4.* 9"),
        ("pixel_unshuffle", (X, 0), {}, "downscale_factor is 0"),
        ("depth_to_space", (X, 2, "RDC"), {}, "mode is 'RDC'"),
        ("space_to_depth", (X, 3), {}, "W=10.* 3"),
    ],
)
def test_errors_name_function_argument_and_value(door, name, arguments, keywords, words):
    with pytest.raises(acl.ArgumentError, match=f"^{name}: .*{words}"):
        getattr(door, name)(*arguments, **keywords)


def test_the_reference_refuses_device_tensors():
    with pytest.raises(acl.ArgumentError, match="input is a CLTensor"):
        reference.max_pool2d(acl.CLTensor.from_numpy(X), 2)


def test_a_repeated_call_makes_no_new_kernel(monkeypatch):
    first = nn.conv_transpose2d(X, W, BIAS, 2)
    monkeypatch.setattr(Program, "kernel", lambda *arguments: pytest.fail("a kernel was made again"))
    assert_same(nn.conv_transpose2d(X.copy(), W.copy(), BIAS, [2, 2]), first)


def test_changed_weights_are_seen():
    w, bias = W.copy(), BIAS.copy()
    resident = acl.CLTensor.from_numpy(w)
    for _ in range(3):
        expected = reference.conv_transpose2d(X, w, bias, 2)
        assert_near(nn.conv_transpose2d(X, w, bias, 2), expected)
        for _ in range(2):
            assert_near(nn.conv_transpose2d(X, resident, bias, 2).numpy(), expected)
        w[1] += 1
        bias[2] -= 1
        resident.write(w)


def test_threads_share_a_call_but_not_its_operands():
    def run(door, i):
        return door.conv_transpose2d(X + i, W * i, BIAS - i, 2)

    with ThreadPoolExecutor(4) as pool:
        results = [(pool.submit(run, nn, i), pool.submit(run, reference, i)) for i in range(40)]
    for actual, expected in results:
        assert_near(actual.result(), expected.result())
