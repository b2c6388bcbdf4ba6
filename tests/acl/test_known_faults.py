"""Faults that users of other libraries have met."""

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataType, HostTensor, PadStrideInfo, PoolingLayerInfo, QuantizationInfo, TensorInfo
from tests.support import NCHW, assert_same, by_reference, inferred, on_device, stored

MAX, CEIL = acl.PoolingType.MAX, acl.DimensionRoundingType.CEIL
INT8, PER_CHANNEL = DataType.QASYMM8_SIGNED, DataType.QSYMM8_PER_CHANNEL


def row(*values):
    return np.array([[[values]]], np.float32)


def counting(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)


X, W, HALF = row(1, 2, 3), row(1, 10, 100), np.float32([0.5])


@pytest.fixture(params=[on_device, by_reference])
def run(request):
    return request.param


@pytest.fixture(params=[acl.nn, acl.reference], ids=["device", "reference"])
def nn(request):
    return request.param


@pytest.mark.parametrize(
    ("left", "right", "more", "answer"),
    [
        (1, 2, 0, [10, 102, 20, 203]),
        (0, 1, 0, [1, 10, 102, 20, 203, 30]),
        (1, 0, 0, [10, 102, 20, 203, 30, 300]),
        (1, 1, 1, [10, 102, 20, 203, 30, 300]),
    ],
    ids=["uneven", "same-upper", "same-lower", "same-upper-with-output-padding"],
)
def test_deconvolution_padding(run, left, right, more, answer):
    info, extra = PadStrideInfo(2, 1, left, right, 0, 0), acl.Size2D(more, 0)
    (y,) = run(acl.CLDeconvolutionLayer, stored(X), stored(W), None, inferred(), info, output_padding=extra)
    assert_same(y, row(*answer))


def test_extra_cells_get_the_bias(nn):
    y = nn.conv_transpose2d(X, W, HALF, (1, 2), output_padding=(0, 1))
    assert_same(y, row(1.5, 10.5, 102.5, 20.5, 203.5, 30.5, 300.5, 0.5))


def test_kernel_under_the_stride(nn):
    assert_same(nn.conv_transpose2d(X, row(1), HALF, (1, 2)), row(1.5, 0.5, 2.5, 0.5, 3.5))


def test_groups_with_bias(nn):
    y = nn.conv_transpose2d(counting(1, 4, 1, 1), counting(4, 2, 1, 1), 100 * counting(4), groups=2)
    assert_same(y.ravel(), [107, 210, 343, 450])


def test_per_channel_deconvolution(run):
    x = stored(row(12, 14), INT8, QuantizationInfo(0.5, 10))
    w = stored(np.tile(row(1, 2, 3), (2, 1, 1, 1)), PER_CHANNEL, QuantizationInfo([0.5, 1]))
    output, same = inferred(QuantizationInfo(0.25, -5)), PadStrideInfo(2, 1, 0, 1, 0, 0)
    assert_same(run(acl.CLDeconvolutionLayer, x, w, None, output, same)[0], [[[[-3, -1, 5, 3]], [[-1, 3, 15, 11]]]])


def test_ceiling_drops_a_window_past_the_input_in_nn(nn):
    y = nn.max_pool2d(counting(1, 5, 5), 2, 2, 1, ceil_mode=True)
    assert_same(y, [[[1, 3, 5], [11, 13, 15], [21, 23, 25]]])


def test_ceiling_keeps_a_window_past_the_input_in_acl(run):
    info = PoolingLayerInfo(MAX, 2, NCHW, PadStrideInfo(2, 2, 1, 1, CEIL))
    (y,) = run(acl.CLPoolingLayer, stored(counting(1, 5, 5)), inferred(), info)
    assert_same(y[0], np.pad([[1.0, 3, 5], [11, 13, 15], [21, 23, 25]], (0, 1), constant_values=-np.inf))


def test_window_that_misses_the_input(nn):
    values, indices = nn.max_pool2d(counting(1, 1, 1, 4), 3, 6, 1, 2, ceil_mode=True, return_indices=True)
    assert_same(values, row(-np.inf))
    assert_same(nn.max_unpool2d(values, indices, 3, 6, 1, (1, 4)), row(0, 0, 0, 0))


@pytest.mark.parametrize(("values", "index"), [([1, np.nan, 3, 2], 1), ([np.nan] * 4, 3)])
def test_nan_wins(nn, values, index):
    maxima, indices = nn.max_pool2d(row(*values).reshape(1, 1, 2, 2), 2, return_indices=True)
    assert_same(maxima, row(np.nan))
    assert_same(indices, row(index))


def test_index_counts_within_a_plane_in_nn(nn):
    assert_same(nn.max_pool2d(counting(2, 2, 2, 2), 2, return_indices=True)[1].ravel(), [3, 3, 3, 3])


def test_index_counts_within_an_item_in_acl(run):
    x, info = stored(counting(2, 2, 2, 2)), PoolingLayerInfo(MAX, 2, NCHW)
    assert_same(run(acl.CLPoolingLayer, x, inferred(), info, inferred())[1].ravel(), [3, 7, 3, 7])


@pytest.mark.parametrize(
    ("values", "indices", "size", "answer"),
    [
        ([7, 9, 17, 19], [6, 8, 16, 18], 5, {6: 7, 8: 9, 16: 17, 18: 19}),
        ([1, 2, 3, 4], [1, 6, 1, 5], 4, {1: 3, 6: 2, 5: 4}),
    ],
    ids=["odd-size", "repeated-indices"],
)
def test_unpooling(nn, values, indices, size, answer):
    x, places = row(*values).reshape(1, 1, 2, 2), np.reshape(indices, (1, 1, 2, 2))
    expected = np.reshape([answer.get(place, 0) for place in range(size * size)], (1, 1, size, size))
    assert_same(nn.max_unpool2d(x, places, 2, output_size=(size, size)), expected)
    output, info = TensorInfo(expected.shape, DataType.F32), PoolingLayerInfo(MAX, 2, NCHW, PadStrideInfo(2, 2))
    run = on_device if nn is acl.nn else by_reference
    assert_same(run(acl.CLMaxUnpoolingLayer, stored(x), stored(places, DataType.U32), output, info)[0], expected)


def test_same_pooling_with_dilation(nn):
    y = nn.max_pool2d(counting(1, 5, 7), 3, 2, 2, 2)
    assert_same(y, [[[17, 19, 21, 21], [31, 33, 35, 35], [31, 33, 35, 35]]])


def test_3x3_with_dilation(nn):
    y = nn.depthwise_conv2d(np.ones((1, 5, 5)), np.ones((1, 1, 3, 3)), padding="same", dilation=2)
    outer = [4, 4, 6, 4, 4]
    assert_same(y, [[outer, outer, [6, 6, 9, 6, 6], outer, outer]])


def test_quantized_padding_is_the_zero_point(nn):
    unit = QuantizationInfo(1.0, 0)
    x, w = stored(np.full((1, 3, 3), 51), INT8, QuantizationInfo(1.0, 50)), stored(np.ones((1, 1, 3, 3)), INT8, unit)
    for function in (nn.depthwise_conv2d, nn.conv_transpose2d):
        assert_same(function(x, w, padding=1, output_quantization=unit).array, [[[4, 6, 4], [6, 9, 6], [4, 6, 4]]])


def test_halves_round_to_even(nn):
    x, w = stored(row(-6, -2, 1, 2, 5, 6, 10), INT8, QuantizationInfo(1)), stored(row(1), INT8, QuantizationInfo(0.25))
    for function in (nn.depthwise_conv2d, nn.conv_transpose2d):
        assert_same(function(x, w).array, row(-2, 0, 0, 0, 1, 2, 2))


def test_8_bit_products_overflow_16_bits(nn):
    x = stored(np.full((1, 2, 1, 1), 255), DataType.QASYMM8, QuantizationInfo(1))
    w = HostTensor.from_numpy(np.full((2, 1, 1, 1), 127), PER_CHANNEL, QuantizationInfo([1]))
    assert_same(nn.conv_transpose2d(x, w, output_quantization=QuantizationInfo(512)).array, row(127))


def test_half_sums_do_not_stall(nn):
    y = nn.conv_transpose2d(np.ones((1, 4096, 1, 1), np.float16), np.ones((4096, 1, 1, 1), np.float16))
    assert y.dtype == np.float16
    assert_same(y, row(4096))


@pytest.mark.parametrize(("shape", "dilation"), [((190, 64, 64, 2933), 1), ((1, 1, 5, 5), 2**31 - 1)])
def test_32_bit_offsets_are_refused(shape, dilation):
    info = PoolingLayerInfo(MAX, 2, NCHW, PadStrideInfo(1, 1, dilation // 2, dilation // 2), dilation=dilation)
    status = acl.CLPoolingLayer.validate(TensorInfo(shape, DataType.F32), inferred(), info)
    assert not status
    assert "2^31" in status.error_description
