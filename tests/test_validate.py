"""`validate` returns, and `configure` raises, the function, the argument, its value and the rule."""

import inspect
import subprocess
import sys

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataLayout, DataType, PadStrideInfo, PoolingLayerInfo, PoolingType, QuantizationInfo, TensorInfo

DECONV, DEPTHWISE = acl.CLDeconvolutionLayer, acl.CLDepthwiseConvolutionLayer
POOL, UNPOOL = acl.CLPoolingLayer, acl.CLMaxUnpoolingLayer
TO_SPACE, TO_DEPTH = acl.CLDepthToSpaceLayer, acl.CLSpaceToDepthLayer
NHWC, EMPTY = DataLayout.NHWC, TensorInfo()


def f32(*shape, layout=DataLayout.NCHW):
    return TensorInfo(shape, DataType.F32, None, layout)


def q8(*shape, scale=0.5, offset=0):
    return TensorInfo(shape, DataType.QASYMM8, QuantizationInfo(scale, offset))


def u32(*shape):
    return TensorInfo(shape, DataType.U32)


def pool(size=2, kind=PoolingType.MAX, stride=2, layout=DataLayout.NCHW):
    return PoolingLayerInfo(kind, size, layout, PadStrideInfo(stride, stride))


IMAGE = f32(2, 4, 6, 10)
GOOD = {
    DECONV: {"weights": f32(3, 4, 2, 5), "bias": f32(3), "deconv_info": PadStrideInfo(2, 3)},
    DEPTHWISE: {"weights": f32(4, 2, 5), "biases": f32(4), "conv_info": PadStrideInfo()},
    POOL: {"pool_info": pool(), "indices": EMPTY},
    UNPOOL: {"indices": u32(*IMAGE.shape), "pool_info": pool()},
    TO_SPACE: {"block_shape": 2},
    TO_DEPTH: {"block_shape": 2},
}


def arguments(function, **changes):
    return {"input": IMAGE, "output": EMPTY} | GOOD[function] | changes


BAD = [
    *(
        (function, changes, message)
        for function in GOOD
        for changes, message in [
            ({"input": f32(2, 2, 4, 6, 10)}, "input has shape (2, 2, 4, 6, 10), rank 5, but its rank is at most 4"),
            ({"input": f32(2, 4, 0, 10)}, "input has shape (2, 4, 0, 10), but must have at least one element"),
            ({"input": f32(2, 4, 2**14, 2**14)}, "2147483648 elements, but the limit is 2^31 - 1"),
            ({"input": IMAGE.set_data_type(DataType.UNKNOWN)}, "input has data type UNKNOWN, but must have"),
            ({"input": IMAGE.set_data_layout(DataLayout.UNKNOWN)}, "UNKNOWN"),
            ({"input": IMAGE.set_data_type(DataType.QASYMM8)}, "input has data type QASYMM8 and no scale"),
            ({"input": q8(*IMAGE.shape, scale=0)}, "input has scale 0, but a scale must be positive"),
            ({"input": q8(*IMAGE.shape, scale=-2)}, "input has scale -2, but a scale must be positive"),
            ({"input": q8(*IMAGE.shape, offset=256)}, "input has offset [256]"),
            ({"output": q8(2, 4, 3, 5)}, "output has data type QASYMM8, but must have F32"),
            ({"output": f32(2, 3, 5, 4, layout=NHWC)}, "output has data layout NHWC, but must have the input's, NCHW"),
            ({"output": f32(7, 7, 7, 7)}, "output has shape (7, 7, 7, 7), but must have shape (2, "),
        ]
    ),
    (DECONV, {"weights": f32(8, 6, 3, 3)}, "weights (O=8, I=6, H=3, W=3) take 6 input channels, but input has C=4"),
    (DECONV, {"weights": q8(3, 4, 2, 5)}, "weights has data type QASYMM8, but must have F32"),
    (DECONV, {"weights": f32(3, 2, 5, 4, layout=NHWC)}, "weights has data layout NHWC"),
    (DECONV, {"bias": f32(4)}, "bias has shape (4,), but weights (O=3, I=4, H=2, W=5) need shape (3,)"),
    (DECONV, {"input": q8(2, 4, 6, 10), "weights": q8(3, 4, 2, 5)}, "bias has data type F32, but must have S32"),
    (DECONV, {"deconv_info": PadStrideInfo(0, 1)}, "stride_x is 0, but must be at least 1"),
    (DECONV, {"deconv_info": PadStrideInfo(1, 1, 0, -1)}, "pad_top is -1, but must be at least 0"),
    (DECONV, {"deconv_info": PadStrideInfo(1, 1, 7, 0)}, "leaves the output a width of 0"),
    (DECONV, {"deconv_info": PadStrideInfo(2**15, 2**15)}, "output has shape"),
    (DECONV, {"inner_border_right": 2}, "inner_border_right is 2, but must be below the stride_x, 2"),
    (DECONV, {"inner_border_top": 3}, "inner_border_top is 3, but must be below the stride_y, 3"),
    (DECONV, {"output_padding": 2}, "output_padding width is 2, but must be below the stride or dilation, 2"),
    (DECONV, {"num_groups": 2}, "cannot be split into 2 groups"),
    (DECONV, {"weights_info": acl.WeightsInfo(True)}, "weights_info.are_reshaped is true"),
    (DEPTHWISE, {"depth_multiplier": 2}, "weights have 4 channels, but input has C=4 and depth_multiplier is 2"),
    (DEPTHWISE, {"conv_info": PadStrideInfo(1, 0)}, "stride_y is 0, but must be at least 1"),
    (DEPTHWISE, {"dilation": acl.Size2D(3, 1)}, "width is 13 (kernel 5, dilation 3), but must fit"),
    (POOL, {"pool_info": pool(stride=0)}, "stride_y is 0, but must be at least 1"),
    (POOL, {"pool_info": pool(0)}, "kernel height is 0, but must be at least 1"),
    (POOL, {"pool_info": pool(layout=NHWC)}, "pool_info has data layout NHWC"),
    (POOL, {"pool_info": pool(kind=PoolingType.AVG)}, "pool_info.pool_type is AVG, but only MAX has indices"),
    (POOL, {"indices": f32(2, 4, 3, 5)}, "indices has data type F32, but must have U32"),
    (POOL, {"input": q8(*IMAGE.shape), "output": q8(2, 4, 3, 5, scale=0)}, "output has scale 0"),
    (UNPOOL, {"indices": u32(2, 4, 6, 9)}, "indices have shape (2, 4, 6, 9), but must have the input's"),
    (UNPOOL, {"pool_info": PoolingLayerInfo(PoolingType.MAX, DataLayout.NCHW)}, "must be stated to undo a global"),
    (TO_SPACE, {"block_shape": 3}, "input has C=4, but block size 3 needs a multiple of 9"),
    (TO_SPACE, {"block_shape": 0}, "block_shape is 0, but must be at least 1"),
    (TO_DEPTH, {"block_shape": 3}, "input has H=6 and W=10, but both must be multiples of block size 3"),
    (TO_DEPTH, {"mode": "dcr"}, "mode is 'dcr', but must be 'DCR' or 'CRD'"),
]


@pytest.mark.parametrize(("function", "changes", "message"), BAD)
def test_validate_and_configure_give_the_same_message(function, changes, message):
    given = arguments(function, **changes)
    status = function.validate(**given)
    assert not status
    assert status.error_description.startswith(f"{function.__name__}: ")
    assert message in status.error_description

    tensors = {name: acl.CLTensor(value) for name, value in given.items() if isinstance(value, TensorInfo)}
    with pytest.raises(acl.ArgumentError) as raised:
        function().configure(**given | tensors)
    assert str(raised.value) == status.error_description
    assert tensors["output"].info == given["output"]


@pytest.mark.parametrize("function", GOOD)
def test_validate_accepts_infos_that_are_not_resizable(function):
    given = arguments(function)
    given |= {name: value.set_is_resizable(False) for name, value in given.items() if isinstance(value, TensorInfo)}
    assert function.validate(**given) == acl.Status()


@pytest.mark.parametrize(
    ("function", "changes"),
    [
        (TO_SPACE, {"block_shape": 1}),
        (DECONV, {"dilation": 4, "output_padding": 3}),
        (DECONV, {"bias": f32(3, layout=NHWC)}),
        (DECONV, {"input": q8(4, 6, 10), "weights": q8(4, 2, 5), "bias": TensorInfo((1,), DataType.S32)}),
        (DECONV, {"input": TensorInfo(acl.TensorShape(10, 6, 4), DataType.F32), "output": f32(1, 3, 17, 23)}),
        (POOL, {"indices": u32(2, 4, 3, 5).set_quantization_info(QuantizationInfo(-1, 999))}),
        (UNPOOL, {"indices": u32(*IMAGE.shape).set_quantization_info(QuantizationInfo(-1, 999))}),
    ],
)
def test_validate_accepts(function, changes):
    assert function.validate(**arguments(function, **changes)) == acl.Status()


JUNK = [None, "x", -1, 2.5, 10**30, float("nan"), [], (1, 2, 3), {}, np.ones((2, 2)), object(), acl.CLTensor()]


@pytest.mark.parametrize("function", GOOD)
def test_validate_never_raises(function):
    descriptors = [
        descriptor
        for junk in JUNK
        for descriptor in (
            PadStrideInfo(junk, 1),
            PadStrideInfo(1, 1, 0, junk),
            PadStrideInfo(round=junk),
            PoolingLayerInfo(junk, 2),
            PoolingLayerInfo(PoolingType.MAX, junk),
            PoolingLayerInfo(PoolingType.MAX, 2, junk),
            PoolingLayerInfo(PoolingType.MAX, 2, pad_stride_info=junk),
            PoolingLayerInfo(PoolingType.MAX, 2, dilation=junk),
            acl.ActivationLayerInfo(junk),
            acl.ActivationLayerInfo(acl.ActivationFunction.ELU, junk),
            acl.Size2D(1, junk),
        )
    ]
    for name in inspect.signature(function.validate).parameters:
        for value in (*JUNK, *descriptors, EMPTY, f32(), f32(2**40, 2**40)):
            assert isinstance(function.validate(**arguments(function, **{name: value})), acl.Status)


@pytest.mark.parametrize("function", GOOD)
def test_configure_and_validate_show_the_same_parameters(function):
    configure, validate = (inspect.signature(member).parameters for member in (function().configure, function.validate))
    assert [(p.name, p.kind, p.default) for p in configure.values()] == [
        (p.name, p.kind, p.default) for p in validate.values()
    ]


def test_what_acl_lacks_is_keyword_only():
    parameters = inspect.signature(DECONV.validate).parameters
    positional = [name for name, parameter in parameters.items() if parameter.kind is not parameter.KEYWORD_ONLY]
    assert positional == ["input", "weights", "bias", "output", "deconv_info", "inner_border_right", "inner_border_top"]


def test_import_validate_and_the_references_load_no_driver():
    program = """
import numpy as np, pyopencl
pyopencl.get_platforms = None
import aclpy as acl
tensor = acl.CLTensor(acl.TensorInfo((1, 4, 2, 3), acl.DataType.F32))
assert acl.CLDepthToSpaceLayer.validate(tensor.info, acl.TensorInfo(), 2)
assert acl.reference.pixel_shuffle(np.ones((1, 4, 2, 3)), 2).shape == (1, 1, 4, 6)
acl.CLScheduler.get().sync()
assert not acl.CLScheduler.get().is_initialised
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
