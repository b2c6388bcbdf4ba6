"""The `nn` calls on tensors of any rank: kinds of operand, layouts, networks and errors."""

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataType, QuantizationInfo, TensorInfo, nn, reference
from tests.support import NCHW, NHWC, assert_near, assert_same, general, in_layout, stored, upload

rng = np.random.default_rng(0)
X, W, M, C = (rng.uniform(0.5, 2, shape).astype(np.float32) for shape in [(2, 3, 5, 7), (4, 3, 2, 3), (11, 7), (3,)])

CALLS = {
    "conv2d": (W, None, 1, "same"),
    "linear": (M, M[:, 0]),
    "matmul": (M[0],),
    "add": (M[0],),
    "prelu": (C,),
    "batch_norm": (C, C),
    "instance_norm": (None, None, C, C),
    "local_response_norm": (2,),
    "layer_norm": (7, M[0], M[1]),
    "interpolate": ((9, 4), None, "bilinear"),
    "softmax": (1,),
    "mean": ((1, -1),),
    "argmax": (),
    "split": (2, 2),
    "pad": ((2, -1, -2, 0),),
    "transpose": (0, 2),
    "flatten": (1,),
    "cast": (np.int16,),
}


def listed(result):
    return result if isinstance(result, tuple) else [result]


def network_input(array=X):
    return acl.Network().input("x", TensorInfo(array.shape, DataType.F32))


def test_each_call_has_its_reference():
    assert [getattr(reference, name).__wrapped__ for name in nn.__all__] == [getattr(nn, name) for name in nn.__all__]


@general
@pytest.mark.parametrize("name", CALLS)
def test_arrays_device_tensors_and_symbols_agree(name):
    x = network_input()
    on_host, on_device, symbols = (listed(getattr(nn, name)(a, *CALLS[name])) for a in (X, upload(stored(X)), x))
    for i, symbol in enumerate(symbols):
        x.network.output(str(i), symbol)
    outputs = x.network.compile(backends=("reference",)).run(X)
    for i, expected in enumerate(listed(getattr(reference, name)(X, *CALLS[name]))):
        for actual in (on_host[i], on_device[i].numpy(), outputs[str(i)]):
            assert_near(actual, expected)


@pytest.mark.parametrize("name", ["conv2d", "prelu", "batch_norm", "instance_norm", "interpolate"])
def test_layout_moves_the_channels(name):
    call, expected = getattr(reference, name), in_layout(getattr(reference, name)(X - 1, *CALLS[name]), NHWC)
    assert_near(call(in_layout(X - 1, NHWC), *CALLS[name], layout="NHWC"), expected)
    assert_near(call(stored(X - 1, layout=NHWC), *CALLS[name]).array, expected)


def test_a_layout_lasts_while_the_axes_do():
    x = stored(X, layout=NHWC)
    for y in (reference.relu(x), reference.add(C, x), reference.mean(x, (1, 2), True), reference.cat([x, x], 3)):
        assert y.info.data_layout is NHWC
    for y in (reference.permute(x, (0, 3, 1, 2)), reference.reshape(x, (2, 3, 5, 7)), reference.mean(x, 3)):
        assert y.info.data_layout is NCHW
    symbol = nn.reshape(acl.Network().input("x", x.info), (2, 3, 5, 7))
    assert symbol.info.data_layout is NCHW


def test_numbers_and_doubles_take_the_tensors_type():
    half = X.astype(np.float16)
    assert_near(reference.sub(2, half), 2 - half)
    assert_near(reference.mul([0.5], half), half / 2)
    assert_near(reference.add(np.uint8([1, 255]), 1), np.uint8([2, 0]))
    assert_same(reference.add(np.int64([1]), 2**60 + 1), [2**60 + 2])
    assert_same(reference.div(np.int32([7, -7]), 2, rounding_mode="trunc"), [3, -3])


def test_quantizing_and_back():
    q = reference.quantize([0.25, 0.75, 200.0], 0.5, 3)
    assert (q.info.data_type, q.array.tolist()) == (DataType.QASYMM8, [3, 5, 255])
    assert_same(reference.dequantize(q).array, [0, 1, 126])
    assert_same(reference.add(q, 1, output_quantization=QuantizationInfo(0.25)).array, [4, 8, 255])
    by_channel = reference.quantize([[4.0, 4.0]], [1, 2], dtype=np.int8, axis=-1)
    assert_same(by_channel.array, [[4, 2]])
    assert_same(reference.dequantize(by_channel, axis=1).array, [[4, 4]])


def test_strided_slice_is_pythons():
    assert_same(reference.strided_slice(X, [None, 2, -4], [9, None, -1], [1, -2, 2]), X[:9, 2::-2, -4:-1:2])


def test_a_symbol_keeps_to_its_network():
    x = network_input()
    with pytest.raises(acl.ArgumentError, match="add: input and other belong to different networks"):
        nn.add(x, network_input())
    with pytest.raises(acl.ArgumentError, match="add: input is a CLTensor"):
        nn.add(acl.CLTensor(x.info), x)
    for call in (reference.relu, reference.flatten):
        with pytest.raises(acl.ArgumentError, match="input is a Symbol"):
            call(x)


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "words"),
    [
        ("conv2d", (X, W), {"groups": 2}, "weights.* 2 groups"),
        ("conv2d", (X, W, None, 2, "same"), {}, "padding is 'same'"),
        ("linear", (X, M.T), {}, r"weight has shape \(7, 11\)"),
        ("matmul", (X, 2.0), {}, "scalar"),
        ("addmm", (M, X, M), {}, "mat1 has shape"),
        ("relu", (X, True), {}, "inplace is True"),
        ("relu", (None,), {}, "input is None"),
        ("gelu", (X, "fast"), {}, "approximate is 'fast'"),
        ("softplus", (X, 1, 2), {}, "threshold is 2"),
        ("clamp", (X,), {}, "min and max are None"),
        ("prelu", (X, M[0]), {}, r"weight has shape \(7,\).*C=3"),
        ("batch_norm", (X, C, None), {}, "running_var is None"),
        ("batch_norm", (X, C, C), {"training": True}, "training is True"),
        ("instance_norm", (X, C, C), {}, "running statistics"),
        ("layer_norm", (X, 5), {}, r"normalized_shape is \(5,\)"),
        ("add", (X, C), {}, "broadcast"),
        ("add", (X, None), {}, "other is None"),
        ("add", (np.int32([1]), 0.5), {}, "0.5"),
        ("div", (np.int32([1]), 2), {}, "rounding_mode is None"),
        ("interpolate", (X, 2, None, "bicubic"), {}, "mode is 'bicubic'"),
        ("interpolate", (X[0], 2), {}, "rank 3"),
        ("interpolate", (X,), {}, "exactly one"),
        ("softmax", (X, 4), {}, "dim is 4"),
        ("sum", (X, (1, -3)), {}, "no axis twice"),
        ("cat", (X,), {}, "tensors is a ndarray"),
        ("split", (X, [1, 2]), {}, r"sizes is \(1, 2\)"),
        ("narrow", (X, 1, 2, 2), {}, "start is 2 and length is 2"),
        ("pad", (X, (1, 2, 3)), {}, r"pad is \(1, 2, 3\)"),
        ("pad", (X, (-1, 0), "reflect"), {}, "pad is -1"),
        ("permute", (X, (0, 1)), {}, r"dims is \(0, 1\)"),
        ("reshape", (X, (4, -1)), {}, r"shape is \(4, -1\)"),
        ("quantize", (X, 0), {}, "scale 0"),
        ("dequantize", (X,), {}, "input has data type F32"),
        ("cast", (X, "text"), {}, "dtype is 'text'"),
    ],
)
def test_errors_name_function_argument_and_value(name, arguments, keywords, words):
    with pytest.raises(acl.ArgumentError, match=f"^{name}: .*{words}"):
        getattr(nn, name)(*arguments, **keywords)
