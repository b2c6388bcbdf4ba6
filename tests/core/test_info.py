"""Infos, shapes and descriptors: plain data that needs no device."""

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataLayout, DataType, QuantizationInfo, TensorInfo, TensorShape


def test_an_info_is_nchw_resizable_and_unquantized_by_default():
    info = TensorInfo((1, 1, 5, 7), DataType.F16)
    assert (info.shape, info.size, info.total_size) == ((1, 1, 5, 7), 35, 70)
    assert info.data_layout is DataLayout.NCHW
    assert info.is_resizable
    assert info.quantization_info.empty()
    assert TensorInfo().size == TensorInfo().total_size == TensorInfo(TensorShape()).size == 0


def test_a_tensor_shape_is_in_reverse_order():
    shape = TensorShape(7, 5, 3, 1)
    assert TensorInfo(shape, DataType.F32).shape == shape.shape == (1, 3, 5, 7)
    assert (shape[0], shape[2], shape[5], shape.num_dimensions, shape.total_size) == (7, 3, 1, 3, 105)
    assert shape == TensorShape(7, 5, 3) != TensorShape(1, 7, 5, 3)
    assert hash(shape) == hash(TensorShape(7, 5, 3))
    assert shape.set(4, 2).shape == (2, 1, 3, 5, 7)


@pytest.mark.parametrize("consume", [np.zeros, tuple, np.ones(6).reshape])
def test_a_tensor_shape_cannot_pass_for_a_numpy_shape(consume):
    with pytest.raises(TypeError):
        consume(TensorShape(3, 2))


@pytest.mark.parametrize(
    ("setter", "field", "value"),
    [
        ("set_is_resizable", "is_resizable", False),
        ("set_data_layout", "data_layout", DataLayout.NHWC),
        ("set_data_type", "data_type", DataType.QASYMM8),
        ("set_quantization_info", "quantization_info", QuantizationInfo(0.5, 3)),
        ("set_tensor_shape", "shape", (4, 5)),
    ],
)
def test_a_setter_returns_a_new_info_with_one_change(setter, field, value):
    info = TensorInfo((2, 3), DataType.F32)
    assert vars(getattr(info.clone(), setter)(value)) == vars(info) | {field: value}
    assert info == info.clone() == TensorInfo((2, 3), DataType.F32)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TensorInfo((2, -1), DataType.F32), r"TensorInfo: shape is \(2, -1\)"),
        (lambda: TensorInfo((2.5,), DataType.F32), r"shape is \(2.5,\)"),
        (lambda: TensorInfo((2,), 1, DataType.F32), "data_type is 1, but must be a DataType"),
        (lambda: TensorInfo((2,), DataType.F32, None, "NHWC"), "data_layout is 'NHWC'"),
        (lambda: TensorShape(2, -1), "TensorShape: a size is -1"),
        (lambda: TensorShape((2, 3)), r"TensorShape: a size is \(2, 3\)"),
        (lambda: QuantizationInfo(0.5, 1.5), "offset is 1.5"),
        (lambda: QuantizationInfo().quantize([1], np.int8), "one positive scale"),
        (lambda: acl.PadStrideInfo(stride=2), "neither of its forms"),
        (lambda: acl.PadStrideInfo(1, 1, 0, 1, 0, 0).pad, "no single padding"),
    ],
)
def test_bad_metadata_is_named(make, message):
    with pytest.raises(acl.ArgumentError, match=message):
        make()


def test_quantization_keeps_float32_scales():
    assert QuantizationInfo(0.1, 3).uniform() == (float(np.float32(0.1)), 3)
    assert QuantizationInfo(0.5) == QuantizationInfo([0.5], [0])
    assert (QuantizationInfo([0.5, 2]).scale, QuantizationInfo([0.5, 2]).offset) == ((0.5, 2), ())
    assert QuantizationInfo().uniform() == (0, 0)


def test_quantizing_rounds_halves_to_even_and_saturates():
    quantization = QuantizationInfo(0.5, 11)
    stored = quantization.quantize([0.25, 0.75, -100, np.inf, np.nan], np.uint8)
    assert stored.tolist() == [11, 13, 0, 255, 11]
    assert quantization.dequantize(stored).tolist() == [0, 1, -5.5, 122, 0]


def test_both_forms_of_pad_stride_info():
    even = acl.PadStrideInfo(2, 3, 4, 5)
    assert even == acl.PadStrideInfo(2, 3, 4, 4, 5, 5, acl.DimensionRoundingType.FLOOR)
    assert (even.stride, even.pad, even.has_padding) == ((2, 3), (4, 5), True)
    assert acl.PadStrideInfo(2, 3, 4, 5, acl.DimensionRoundingType.CEIL).round is acl.DimensionRoundingType.CEIL
    assert not acl.PadStrideInfo().has_padding


def test_the_forms_of_pooling_layer_info():
    info = acl.PoolingLayerInfo(acl.PoolingType.AVG, 3, DataLayout.NHWC)
    assert (info.pool_size, info.pad_stride_info.stride, info.is_global_pooling) == ((3, 3), (1, 1), False)
    assert acl.PoolingLayerInfo(acl.PoolingType.AVG, DataLayout.NHWC).is_global_pooling
    assert not acl.PoolingLayerInfo().is_global_pooling


def test_a_status_is_true_when_ok():
    assert acl.Status()
    failed = acl.Status(acl.ErrorCode.RUNTIME_ERROR, "why")
    assert not failed
    with pytest.raises(acl.AclError, match="why"):
        failed.throw_if_error()


def test_errors_also_derive_from_the_fitting_builtin():
    builtins = {acl.ArgumentError: ValueError, acl.AllocationError: MemoryError, acl.FileError: OSError}
    builtins |= dict.fromkeys([acl.StateError, acl.DeviceError, acl.PlanError], RuntimeError)
    assert all(issubclass(ours, acl.AclError) and issubclass(ours, builtin) for ours, builtin in builtins.items())
