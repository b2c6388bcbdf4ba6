"""The `CL*` functions of vision models: ACL's conventions by known answers, one device run each, and refusals."""

import inspect

import numpy as np
import pytest

import aclpy as acl
from aclpy import ActivationLayerInfo, DataType, HostTensor, PadStrideInfo, QuantizationInfo, TensorInfo
from aclpy.runtime.trial import mismatch
from tests.support import LAYOUTS, NCHW, NHWC, assert_same, by_reference, in_layout, on_device, stored, upload, work_of
from tests.test_validate import JUNK

F32, Q8 = DataType.F32, DataType.QASYMM8
OUT = TensorInfo()
WRAP, SATURATE = acl.ConvertPolicy
TO_ZERO = acl.RoundingPolicy.TO_ZERO
MAX, MIN = acl.ReductionOperation
NEAREST, BILINEAR, AREA = acl.InterpolationPolicy
RELU = ActivationLayerInfo(acl.ActivationFunction.RELU)
HALVES = QuantizationInfo(0.5, 10)
general = pytest.mark.usefixtures("general_plans")


def ramp(*shape):
    """Small whole numbers, whose sums and products are exact."""
    return (np.arange(np.prod(shape, dtype=int)) * 7 % 31 - 15).astype(np.float32).reshape(shape)


def host(values, data_type=F32, quantization=None):
    return HostTensor.from_numpy(values, data_type, quantization)


def f32(*shape, layout=NCHW):
    return TensorInfo(shape, F32, data_layout=layout)


def scaling(policy, border=acl.BorderMode.REPLICATE, **fields):
    return acl.ScaleKernelInfo(policy, border, **fields)


def result(kind, *arguments, **keywords):
    return by_reference(kind, *arguments, **keywords)[0]


X, ROW, A, B = ramp(2, 3, 5, 7), ramp(7) + 0.5, ramp(3, 5), ramp(5, 7)
V = np.float32([0.25, 1, 2.5, 4, 9])
C = np.float32([1, 2, 3])[:, None, None]
KNOWN = {
    acl.CLConvolutionLayer: (
        (host(X), host(np.ones((1, 3, 1, 2))), host([1]), OUT, PadStrideInfo(1, 2), None, acl.Size2D(3, 1), RELU),
        np.maximum((X[:, :, ::2, :4] + X[:, :, ::2, 3:]).sum(1, keepdims=True) + 1, 0),
    ),
    acl.CLFullyConnectedLayer: ((host(A), host(B.T), host(ROW), OUT), A @ B + ROW),
    acl.CLGEMM: ((host(A), host(B), host(ROW), OUT, 2, -3), 2 * A @ B - 3 * ROW),
    acl.CLMatMul: ((host(X), host(B), OUT, acl.MatMulInfo(adj_rhs=True)), X @ B.T),
    acl.CLActivationLayer: (
        (host(X), OUT, ActivationLayerInfo(acl.ActivationFunction.LU_BOUNDED_RELU, 6, -2)),
        X.clip(-2, 6),
    ),
    acl.CLPReluLayer: ((host(X), host(C), OUT), np.where(X < 0, X * C, X)),
    acl.CLBatchNormalizationLayer: (
        (host(X), OUT, host(C.ravel()), host([0, 3, 15]), host([5, 6, 7]), host([1, 4, 12]), 1),
        (X - C) * C + C + 4,
    ),
    acl.CLArithmeticAddition: ((host(ROW), host(X), OUT, WRAP, RELU), np.maximum(ROW + X, 0)),
    acl.CLArithmeticSubtraction: ((host(X), host(ROW), OUT, WRAP), X - ROW),
    acl.CLArithmeticDivision: ((host(X), host(ROW), OUT), X / ROW),
    acl.CLPixelWiseMultiplication: ((host(X), host(ROW), OUT, 0.25, WRAP, TO_ZERO), X * ROW / 4),
    acl.CLElementwiseMax: ((host(X), host(ROW), OUT), np.maximum(X, ROW)),
    acl.CLElementwiseMin: ((host(X), host(ROW), OUT), np.minimum(X, ROW)),
    acl.CLElementwisePower: ((host(V), host([2]), OUT), V * V),
    acl.CLElementwiseSquaredDiff: ((host(X), host(ROW), OUT), (X - ROW) ** 2),
    acl.CLAbsLayer: ((host(-V), OUT), V),
    acl.CLExpLayer: ((host(V), OUT), np.exp(V)),
    acl.CLFloor: ((host(-V), OUT), np.float32([-1, -1, -3, -4, -9])),
    acl.CLLogLayer: ((host(V), OUT), np.log(V)),
    acl.CLNegLayer: ((host(V), OUT), -V),
    acl.CLRoundLayer: ((host(V), OUT), np.float32([0, 1, 2, 4, 9])),
    acl.CLRsqrtLayer: ((host(V), OUT), V**-0.5),
    acl.CLSinLayer: ((host(V), OUT), np.sin(V)),
    acl.CLScale: ((host(X), f32(2, 3, 10, 21), scaling(NEAREST)), X.repeat(2, 2).repeat(3, 3)),
    acl.CLSoftmaxLayer: ((host(np.log(V)[None]), OUT, 2), (V * V / (V * V).sum())[None]),
    acl.CLLogSoftmaxLayer: ((host(np.log(V)[:, None]), OUT, 1, 1), np.log(V / V.sum())[:, None]),
    acl.CLReduceMean: ((host(X), acl.Coordinates(0, 2), False, OUT), X.mean((1, 3))),
    acl.CLArgMinMaxLayer: ((host(X), 2, OUT, MIN), X.argmin(1).astype(np.int32)),
    acl.CLSlice: ((host(X), OUT, (1, 2, 0), (4, -3)), X[:, :, 2:, 1:4]),
    acl.CLStridedSlice: ((host(X), OUT, (5, 1), (0, -1), (-2, 2)), X[:, :, 1:-1:2, 5:0:-2]),
    acl.CLPadLayer: (
        (host(A), OUT, [(1, 2), (0, 0), (1, 0)], acl.PixelValue(9)),
        np.pad(A[None], ((1, 0), (0, 0), (1, 2)), constant_values=9),
    ),
    acl.CLPermute: ((host(X), OUT, acl.PermutationVector(2, 0, 1)), in_layout(X, NHWC)),
    acl.CLReshapeLayer: ((host(X), TensorInfo(acl.TensorShape(35, 6), F32)), X.reshape(6, 35)),
    acl.CLQuantizationLayer: ((host(V), TensorInfo((0,), Q8, HALVES)), np.uint8([10, 12, 15, 18, 28])),
    acl.CLDequantizationLayer: ((host([0, 10, 255], Q8, HALVES), OUT), np.float32([-5, 0, 122.5])),
    acl.CLCast: ((host(-V), TensorInfo((5,), DataType.S16), WRAP), np.int16([0, -1, -2, -4, -9])),
}
each_function = pytest.mark.parametrize("kind", KNOWN, ids=lambda kind: kind.__name__)


@general
@each_function
def test_known_answers(kind):
    arguments, expected = KNOWN[kind]
    for run in (by_reference, on_device):
        (actual,) = run(kind, *arguments)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert mismatch(actual, expected) is None


@general
def test_concatenate_and_split_count_axes_from_the_fastest():
    parts, whole, pieces = [upload(host(X[0])), upload(host(X))], acl.CLTensor(), [acl.CLTensor() for _ in range(5)]
    join, cut = acl.CLConcatenateLayer(), acl.CLSplit()
    join.configure(parts, whole, 3)
    cut.configure(whole, pieces, 1)
    for tensor in (whole, *pieces):
        tensor.allocator.allocate()
    join.run()
    cut.run()
    assert_same(whole.numpy(), X[[0, 0, 1]])
    assert_same(np.stack([piece.numpy() for piece in pieces]), np.stack(np.split(X[[0, 0, 1]], 5, 2)))


def test_split_takes_the_sizes_of_stated_outputs():
    assert acl.CLSplit.validate(f32(3, 5, 7), [f32(5, 7), f32(2, 5, 7)], 2)
    assert not acl.CLSplit.validate(f32(3, 5, 7), [f32(5, 7), f32(5, 7)], 2)
    assert not acl.CLSplit.validate(f32(3, 5, 7), [f32(5, 7), OUT], 2)


@general
def test_elementwise_functions_work_in_place():
    x, row = upload(host(X)), upload(host(ROW))
    subtract, activate, normalize = (
        acl.CLArithmeticSubtraction(),
        acl.CLActivationLayer(),
        acl.CLBatchNormalizationLayer(),
    )
    subtract.configure(row, x, x, WRAP)
    activate.configure(x, None, RELU)
    normalize.configure(x, None, upload(host(C.ravel())), upload(host([4, 4, 4])), epsilon=0)
    for function in (subtract, subtract, activate, normalize):
        function.run()
    assert mismatch(x.numpy(), (np.maximum(X, 0) - C) / 2) is None
    assert activate.scratch_bytes == X.nbytes
    with pytest.raises(acl.ArgumentError, match=r"output has shape \(7,\)"):
        subtract.configure(x, row, row, WRAP)
    with pytest.raises(acl.ArgumentError, match="output aliases input"):
        acl.CLSoftmaxLayer().configure(x, x)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_convolution_weights_follow_the_layout(layout):
    x, w = ramp(2, 6, 5, 7), ramp(4, 3, 2, 3)
    operands = stored(x, layout=layout), stored(w, layout=layout), None, OUT
    y = result(acl.CLConvolutionLayer, *operands, PadStrideInfo(2, 1, 1, 0), num_groups=2)
    assert_same(y, in_layout(acl.reference.conv2d(x, w, None, (1, 2), (0, 1), groups=2), layout))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("trained", LAYOUTS, ids=str)
@pytest.mark.parametrize(("transpose", "reshaped"), [(True, False), (False, False), (True, True)])
def test_fully_connected_after_a_convolution(layout, trained, transpose, reshaped):
    w = ramp(11, 3, 5, 7)
    matrix = in_layout(w, trained).reshape(11, -1)
    weights = host(matrix if transpose and not reshaped else matrix.T)
    info = acl.FullyConnectedLayerInfo(RELU, trained, transpose, reshaped)
    expected = np.maximum(np.einsum("nchw,ochw->no", X, w), 0)
    assert_same(result(acl.CLFullyConnectedLayer, stored(X, layout=layout), weights, None, OUT, info), expected)
    assert_same(result(acl.CLFullyConnectedLayer, stored(X[1], layout=layout), weights, None, OUT, info), expected[1])


@pytest.mark.parametrize("batch", [1, 3])
def test_fully_connected_after_a_global_pool(batch):
    pooled, expected = host(A[:batch, None, None]), A[:batch] @ B
    assert_same(result(acl.CLFullyConnectedLayer, pooled, host(B.T), None, OUT), expected)
    assert acl.CLFullyConnectedLayer.validate(pooled.info, f32(7, 5), None, f32(batch, 1, 1, 7))


def test_gemm_reads_and_writes_planes():
    info = acl.GEMMInfo(reinterpret_input_as_3d=True)
    assert_same(result(acl.CLGEMM, host(X), host(B.T), None, OUT, 1, 0, info), X.reshape(2, 15, 7) @ B.T)
    info, c = acl.GEMMInfo(depth_output_gemm3d=3), ramp(2, 3, 5, 5)
    assert_same(result(acl.CLGEMM, host(X.reshape(2, 15, 7)), host(B.T), host(c), OUT, 1, 1, info), X @ B.T + c)


@general
def test_gemm_does_not_read_c_when_beta_is_zero():
    assert_same(on_device(acl.CLGEMM, host(A), host(B), host(ROW * np.nan), OUT, 1, 0)[0], A @ B)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_batch_normalization_with_gamma_alone(layout):
    operands = stored(X, layout=layout), OUT, host([0, 0, 0]), host([1, 1, 1]), None, host(C.ravel())
    assert_same(result(acl.CLBatchNormalizationLayer, *operands, 0), in_layout(X * C, layout))


@pytest.mark.parametrize(("policy", "expected"), [(WRAP, [44, 3]), (SATURATE, [255, 3])])
def test_the_policy_decides_overflow(policy, expected):
    operands = host([200, 1], DataType.U8), host([100, 2], DataType.U8), OUT
    assert_same(result(acl.CLArithmeticAddition, *operands, policy), expected)
    assert_same(result(acl.CLCast, host([300, 3], DataType.S32), TensorInfo((0,), DataType.U8), policy), expected)


@pytest.mark.parametrize("divisor", [1, 4, 255])
@pytest.mark.parametrize("rounding", acl.RoundingPolicy, ids=str)
def test_products_of_integers_are_exact_until_they_are_rounded(rounding, divisor):
    x, y = np.int16([-32768, -10, -6, -1, 0, 2, 6, 14, 32767])[:, None], np.uint8([1, 3, 255])
    exact = x.astype(float) * y / divisor
    whole = {"TO_ZERO": np.trunc(exact), "TO_NEAREST_EVEN": np.rint(exact)}
    whole = whole.get(rounding.name, np.trunc(exact + np.sign(exact) / 2)).astype(int)
    for policy, expected in ((WRAP, whole.astype(np.int16)), (SATURATE, whole.clip(-32768, 32767))):
        operands = host(x, DataType.S16), host(y, DataType.U8), OUT, np.float32(1 / divisor), policy, rounding
        assert_same(result(acl.CLPixelWiseMultiplication, *operands), expected)


@general
def test_a_product_of_bytes_may_be_wider():
    operands = host([255, 7], DataType.U8), host([255, 5], DataType.U8), TensorInfo((2,), DataType.S16)
    assert_same(on_device(acl.CLPixelWiseMultiplication, *operands, 0.5, WRAP, TO_ZERO)[0], [32512, 17])


def test_squared_difference_and_prelu_of_integers():
    operands = host([3, 9, 0], DataType.U8), host([9, 3, 255], DataType.U8), OUT
    assert_same(result(acl.CLElementwiseSquaredDiff, *operands), [36, 36, 255])
    assert_same(result(acl.CLPReluLayer, host([-3, 9], DataType.S16), host([2], DataType.S16), OUT), [-6, 9])


def test_numpy_arrays_as_sizes_give_a_hashable_operator():
    two, image = np.array(2), f32(1, 4, 4)
    given = image, image, None, OUT, PadStrideInfo(two, two, two, two), two - 1, two - 1
    (work, _), (plain, _) = (
        work_of(acl.CLDeconvolutionLayer, *a) for a in (given, (*given[:4], PadStrideInfo(2, 2, 2, 2), 1, 1))
    )
    assert hash(work) == hash(plain)


def test_a_cast_ignores_quantization():
    assert_same(result(acl.CLCast, host([0, 255], Q8, HALVES), f32(2), SATURATE), [0, 255])


@pytest.mark.parametrize(
    ("info", "expected"),
    [
        (scaling(NEAREST), [0, 0, 8, 16, 16]),
        (scaling(AREA), [0, 0, 8, 16, 16]),
        (scaling(NEAREST, sampling_policy=acl.SamplingPolicy.TOP_LEFT), [0, 0, 8, 8, 16]),
        (scaling(NEAREST, sampling_policy=acl.SamplingPolicy.TOP_LEFT, align_corners=True), [0, 8, 8, 16, 16]),
        (scaling(BILINEAR), [0, 3.2, 8, 12.8, 16]),
        (scaling(BILINEAR, acl.BorderMode.CONSTANT, constant_border_value=10), [2, 3.2, 8, 12.8, 14.8]),
        (scaling(BILINEAR, sampling_policy=acl.SamplingPolicy.TOP_LEFT), [0, 4.8, 9.6, 14.4, 16]),
        (scaling(BILINEAR, sampling_policy=acl.SamplingPolicy.TOP_LEFT, align_corners=True), [0, 4, 8, 12, 16]),
    ],
)
def test_scale_samples_as_acl(info, expected):
    np.testing.assert_allclose(result(acl.CLScale, host([0, 8, 16]), f32(5), info).ravel(), expected, atol=1e-5)


@pytest.mark.parametrize(("data_type", "lowest"), [(Q8, 0), (DataType.QASYMM8_SIGNED, -128)])
def test_quantized_softmax_counts_256ths(data_type, lowest):
    assert_same(result(acl.CLSoftmaxLayer, host([7] * 4, data_type, HALVES), OUT), [lowest + 64] * 4)


def test_axes_may_be_negative_or_trailing_ones():
    assert_same(result(acl.CLReduceMean, host(A[None]), [-1], True, OUT), A.mean(0, keepdims=True)[None])
    assert_same(result(acl.CLReduceMean, host(A), [3], False, OUT), A)
    assert_same(result(acl.CLSoftmaxLayer, host(A), OUT, axis=2), np.ones((3, 5)))


def test_an_index_keeps_its_axis_if_the_output_does():
    y = result(acl.CLArgMinMaxLayer, host(X), 1, TensorInfo((2, 3, 1, 7), DataType.U32), MAX)
    assert_same(y, X.argmax(2, keepdims=True))


def test_strided_slice_masks():
    y = result(acl.CLStridedSlice, host(X), OUT, (3, -1, 1), (5, 0, 1), (1, 1, -1), 0b001, 0b100, 0b010)
    assert_same(y, X[:, 1::-1, -1, :5])


@pytest.mark.parametrize("mode", [acl.PaddingMode.REFLECT, acl.PaddingMode.SYMMETRIC], ids=str)
def test_mirrored_padding(mode):
    y = result(acl.CLPadLayer, host(A), OUT, [(2, 1)], mode=mode)
    assert_same(y, np.pad(A, ((0, 0), (2, 1)), mode.name.lower()))


@pytest.mark.parametrize(
    ("value", "fill"), [(acl.PixelValue(), 10), (acl.PixelValue(3), 3), (acl.PixelValue(3, Q8, HALVES), 16)]
)
def test_a_pixel_value_is_stored_unless_it_has_a_quantization(value, fill):
    assert_same(result(acl.CLPadLayer, host([1], Q8, HALVES), OUT, [(0, 1)], value), [1, fill])


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_dequantizing_by_channel(layout):
    source = stored(X, DataType.QSYMM8_PER_CHANNEL, QuantizationInfo([1, 2, 3]), layout)
    assert_same(result(acl.CLDequantizationLayer, source, OUT), in_layout(X * C, layout))


S32, BYTES = TensorInfo((4,), DataType.S32), TensorInfo((4,), Q8, HALVES)


@pytest.mark.parametrize(
    ("kind", "arguments", "words"),
    [
        (acl.CLFullyConnectedLayer, (f32(3, 5), f32(7, 4), None, OUT), "weights take 4 inputs"),
        (acl.CLGEMM, (BYTES, BYTES, None, OUT, 1, 0), "a has data type QASYMM8"),
        (acl.CLGEMM, (f32(3, 5), f32(5, 7), None, OUT, 1, 0, acl.GEMMInfo(True)), "is_a_reshaped"),
        (acl.CLArithmeticAddition, (f32(3), f32(4), OUT, WRAP), "broadcast"),
        (acl.CLArithmeticAddition, (f32(3), f32(3), OUT, RELU), "policy is"),
        (acl.CLPixelWiseMultiplication, (S32, S32, OUT, 0.3, WRAP, TO_ZERO), "scale is 0.3"),
        (acl.CLPixelWiseMultiplication, (S32, S32, TensorInfo((4,), DataType.U8), 1, WRAP, TO_ZERO), "holds both"),
        (acl.CLBatchNormalizationLayer, (f32(3, 5, 7), None, f32(3), f32(7)), r"var has shape \(7,\).*C=3"),
        (acl.CLScale, (f32(5, 7), OUT, scaling(NEAREST)), "output has shape"),
        (acl.CLScale, (f32(5, 7), f32(2, 2), scaling(AREA)), "AREA"),
        (acl.CLScale, (f32(5, 7), f32(2, 2), scaling(NEAREST, align_corners=True)), "TOP_LEFT"),
        (acl.CLSoftmaxLayer, (f32(5, 7), OUT, 1, -3), "axis is -3"),
        (acl.CLReduceMean, (f32(5, 7), (1, -1), True, OUT), "each once"),
        (acl.CLConcatenateLayer, ([], OUT, 0), "inputs_vector is"),
        (acl.CLConcatenateLayer, ([f32(3), None], OUT, 0), r"inputs_vector\[1\] is None"),
        (acl.CLSplit, (f32(3), OUT, 0), "outputs is"),
        (acl.CLSlice, (f32(5), OUT, (-1,), (3,)), r"starts\[0\] is -1"),
        (acl.CLSlice, (f32(5), OUT, (3,), (3,)), "at least one element"),
        (acl.CLStridedSlice, (f32(5), OUT, (5,), (6,), (1,), 0, 0, 1), r"starts\[0\] is 5"),
        (acl.CLPadLayer, (BYTES, OUT, [(1, 1)], 256), "constant_value is 256"),
        (acl.CLPermute, (f32(5, 7), OUT, (0, 2)), r"perm is \(0, 2\)"),
        (acl.CLReshapeLayer, (BYTES, TensorInfo((2, 2), Q8, QuantizationInfo(1))), "must have the input's Quant"),
        (acl.CLQuantizationLayer, (f32(4), OUT), "output has data type UNKNOWN"),
        (acl.CLDequantizationLayer, (BYTES, S32), "output has data type S32"),
        (acl.CLCast, (f32(4), OUT, WRAP), "output has data type UNKNOWN"),
    ],
)
def test_refusals(kind, arguments, words):
    with pytest.raises(acl.ArgumentError, match=f"^{kind.__name__}: .*{words}"):
        kind.validate(*arguments).throw_if_error()


GOOD = {kind: [a.info if isinstance(a, HostTensor) else a for a in given] for kind, (given, _) in KNOWN.items()}
GOOD |= {acl.CLConcatenateLayer: ([f32(3), f32(4)], OUT, 0), acl.CLSplit: (f32(4), [OUT, OUT], 0)}
ODD_INFOS = OUT, f32(), f32(2**40, 2**40), f32(*[1] * 9), TensorInfo((4,)), TensorInfo((4,), Q8), BYTES, S32


@pytest.mark.parametrize("kind", GOOD, ids=lambda kind: kind.__name__)
def test_validate_mirrors_configure_and_never_raises(kind):
    configure, validate = inspect.signature(kind().configure), inspect.signature(kind.validate)
    assert [(p.name, p.default) for p in configure.parameters.values() if p.name != "settings"] == [
        (p.name, p.default) for p in validate.parameters.values()
    ]
    good = validate.bind(*GOOD[kind]).arguments
    assert kind.validate(**good)
    descriptors = [
        descriptor
        for junk in JUNK
        for descriptor in (
            [junk],
            [(junk, 1)],
            ActivationLayerInfo(acl.ActivationFunction.ELU, junk),
            acl.FullyConnectedLayerInfo(None, NCHW, junk),
            acl.GEMMInfo(depth_output_gemm3d=junk),
            acl.MatMulInfo(junk),
            acl.PixelValue(junk),
            scaling(BILINEAR, acl.BorderMode.CONSTANT, constant_border_value=junk),
        )
    ]
    for name in validate.parameters:
        for value in (*JUNK, *descriptors, *ODD_INFOS):
            assert isinstance(kind.validate(**good | {name: value}), acl.Status)
