"""Convolutions and matrix products of random sizes, through the plans whose builds serve all sizes."""

from dataclasses import replace

import numpy as np
import pytest

import aclpy as acl
from aclpy import DataType, HostTensor, QuantizationInfo, TensorInfo
from aclpy.core.plan import Target
from aclpy.ops.case import image
from aclpy.ops.common.activation import Activation, ActivationFunction
from aclpy.ops.common.window import Rounding
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.deconvolution import Deconvolution
from aclpy.ops.conv.depthwise import DepthwiseConvolution
from aclpy.ops.conv.integer import IntegerConvolution
from aclpy.ops.matmul.matmul import MatMul
from tests.support import NCHW, NHWC, assert_right, check_plans, each_layout, is_for_cpus, pick, scaled

F = ActivationFunction
CLAMPS = [Activation(), Activation(F.RELU), Activation(F.LU_BOUNDED_RELU, 0.5, -0.25)]
KINDS = pytest.mark.parametrize("kind", [DataType.F32, DataType.QASYMM8_SIGNED], ids=str)


def is_a_gemm(plan):
    return plan.technique in ("cpu.panels", "cpu.pointwise", "cpu.winograd", "gpu.registers", "general")


def random_convolution(rng, kind):
    layout, groups = pick(rng, NHWC, NHWC, NCHW), pick(rng, 1, 1, 1, 2)
    kernel = pick(rng, (1, 1), (3, 3), (3, 3), (2, 5), (4, 1))
    stride, dilation = (pick(rng, (1, 1), (1, 1), (1, 1), (2, 2), (1, 3)) for _ in range(2))
    padding = tuple(map(tuple, rng.choice(pick(rng, [0], [1], [0, 1, 4]), (2, 2)).tolist()))
    inputs, outputs = pick(rng, 2, 3, 8, 13, 37, 130), groups * pick(rng, 3, 6, 16, 30, 64, 203)
    sizes = pick(rng, 1, 2), groups * inputs, pick(rng, 1, 4, 9, 30), pick(rng, 1, 5, 16, 43)
    operator = Convolution(stride, padding, dilation, pick(rng, Rounding.FLOOR, Rounding.CEIL), groups)
    weights, bias = TensorInfo((outputs, inputs, *kernel), kind), TensorInfo((outputs,), kind)
    if kind.is_quantized:
        weights, bias = weights.set_quantization_info(QuantizationInfo(0.002, 3)), bias.set_data_type(DataType.S32)
        operator = replace(operator, output_quantization=QuantizationInfo(0.02 * (inputs * np.prod(kernel)) ** 0.5, -7))
        return replace(operator, activation=pick(rng, *CLAMPS[:2])), [image(sizes, kind, layout), weights, bias]
    infos = [image(sizes, kind, layout), weights, pick(rng, bias, None)]
    if outputs >= 16 and layout is NHWC and rng.random() < 0.5:
        infos += operator.infer(infos)
    return replace(
        operator,
        activation=pick(rng, *CLAMPS, Activation(F.HARD_SWISH)),
        slopes=pick(rng, (), tuple(rng.uniform(-1, 1, outputs).tolist())),
        gain=pick(rng, 1.0, -1.5),
        shift=pick(rng, 0.0, 0.5),
    ), infos


@KINDS
def test_random_convolutions(kind):
    rng, checked = np.random.default_rng(11), 0
    while checked < scaled(6):
        try:
            operator, infos = random_convolution(rng, kind)
            operands = operator.sample(infos, checked)
        except acl.ArgumentError:  # The window does not fit.
            continue
        check_plans(operator, operands, lambda plan: is_a_gemm(plan) and not plan.name.startswith("gpu."))
        checked += 1


def random_upsampling(rng, layout):
    stride, kernel = (pick(rng, 1, 2, 5), pick(rng, 8, 13, 32)), (pick(rng, 1, 4, 7), pick(rng, 5, 16, 27, 64))
    padding = tuple(tuple(rng.integers(size // 2 + 1, size=2).tolist()) for size in np.subtract(kernel, 1))
    groups, inputs, outputs = pick(rng, (1, 3, 1), (1, 19, 3), (1, 2, 7), (2, 3, 2), (5, 1, 1))
    top, right = rng.integers(stride).tolist()
    operator = Deconvolution(stride, padding, inner_border_top=top, inner_border_right=right, groups=groups)
    source = image((pick(rng, 1, 2), groups * inputs, pick(rng, 1, 3), pick(rng, 1, 4, 21)), DataType.F32, layout)
    shapes = (groups * outputs, inputs, *kernel), (groups * outputs,)
    return operator, [source, *(TensorInfo(shape, DataType.F32) for shape in shapes)]


@each_layout
def test_random_large_strides_keep_a_nan_within_its_window(layout):
    rng, names = np.random.default_rng(13), ("cpu.subpixel_panels:6x8x192", "cpu.phases:8x4")
    for seed in range(scaled(6)):
        operator, infos = random_upsampling(rng, layout)
        operands = operator.sample(infos, seed)
        operands[0].array.flat[rng.integers(infos[0].size)] = pick(rng, 1, np.nan)
        assert_right(
            [plan for plan in operator.plans(infos, Target("cpu", 2)) if plan.name in names], operator, operands
        )


@pytest.mark.parametrize("family", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("shape", "weights", "stride", "layout", "technique"),
    [
        ((1, 1026, 1, 100), (1, 1026, 1, 1024), (1, 256), NCHW, "subpixel_"),
        ((1, 514, 1, 9), (2, 514, 1, 8191), (1, 2048), NHWC, "subpixel_"),
        ((1, 21, 16, 16), (21, 21, 64, 64), (32, 32), NCHW, "subpixel_"),
        ((1, 21, 8, 8), (21, 1, 128, 128), (64, 64), NCHW, "subpixel_"),
        ((1, 21, 8, 8), (21, 1, 128, 128), (64, 64), NHWC, "phases"),
    ],
)
def test_large_strides_fill_their_lanes(family, shape, weights, stride, layout, technique):
    operator = Deconvolution(stride, groups=shape[1] // weights[1])
    infos = [image(shape, DataType.F32, layout), TensorInfo(weights, DataType.F32), None]
    assert next(operator.plans(infos, Target(family, local_bytes=256 << 10))).name.startswith(f"{family}.{technique}")


@KINDS
def test_random_matrix_products(kind):
    rng, quantization = np.random.default_rng(12), QuantizationInfo(0.1, 5) if kind.is_quantized else None
    for seed in range(scaled(5)):
        rows, depth, columns = pick(rng, 1, 5, 37, 130), pick(rng, 1, 7, 64, 301), pick(rng, 16, 29, 64)
        flips = pick(rng, False, True), pick(rng, False, True)
        batches = pick(rng, ((), ()), ((3,), ()), ((), (2,)), ((2, 1), (1, 3)), ((2, 3), (2, 3)))
        a, b = (
            TensorInfo((*batch, *(shape[::-1] if flip else shape)), kind, quantization)
            for batch, shape, flip in zip(batches, [(rows, depth), (depth, columns)], flips, strict=True)
        )
        if kind.is_quantized:
            operator = MatMul(*flips, output_quantization=QuantizationInfo(depth**0.5, 0))
            c = TensorInfo((columns,), DataType.S32)
        else:
            operator = MatMul(*flips, pick(rng, 1.0, -0.5), pick(rng, 1.0, 2.0, 0.0))
            c = TensorInfo(pick(rng, (), (columns,), (rows, 1), (rows, columns)), kind)
        check_plans(operator, operator.sample([a, b, pick(rng, c, None)], seed), is_a_gemm)


def test_matrix_products_broadcast_more_axes_than_numpys_function_does():
    a, b = TensorInfo((*[1] * 33, 2, 3), DataType.F32), TensorInfo((5, 3, 7), DataType.F32)
    assert MatMul().infer([a, b, None])[0].shape == (*[1] * 32, 5, 2, 7)


def test_depthwise_tiles_on_images_of_any_size():
    for seed, (height, width, pad) in enumerate([(1, 1, 1), (2, 3, 1), (3, 9, 0), (7, 5, 3), (33, 50, 1)]):
        operator = DepthwiseConvolution(padding=((pad, pad), (pad, pad)))
        infos = [image((2, 19, height, width), DataType.F32, NHWC), TensorInfo((19, 1, 3, 3), DataType.F32), None]
        check_plans(operator, operator.sample(infos, seed), is_for_cpus)


def test_winograd_keeps_a_nan_within_its_windows():
    operator = Convolution(padding=((1, 1), (1, 1)))
    infos = [image((1, 16, 9, 11), DataType.F32, NHWC), TensorInfo((16, 16, 3, 3), DataType.F32), None]
    (array, info), *parameters = operator.sample(infos, 0)
    array[0, 3, 4, 5] = array[0, 8, 10, 0] = np.nan
    check_plans(operator, [HostTensor(array, info), *parameters], lambda plan: plan.technique == "cpu.winograd")


@pytest.mark.parametrize(
    ("channels", "zero", "is_exact"), [(916, 255, True), (918, 255, False), (33, 255, False), (32, 9000, False)]
)
def test_winograd_takes_8_bits_only_where_it_is_exact(engine, channels, zero, is_exact):
    """One output's sums are the largest possible."""
    operator = IntegerConvolution(Convolution(padding=((1, 1), (1, 1))), 0, zero)
    infos = [image((1, channels, 5, 4), DataType.U8, NHWC), TensorInfo((17, channels, 3, 3), DataType.U8)]
    source, weights = operator.sample(infos, 0)
    source.array[:, :3, :3], weights.array[0] = 255, 0

    def winograd(**limits):
        plans = operator.plans(infos, replace(engine.target, family="cpu", **limits))
        return next((plan for plan in plans if plan.technique == "cpu.winograd"), None)

    # So many channels do not fit the local memory of every device.
    assert bool(winograd(local_bytes=256 << 10)) == is_exact
    assert_right([winograd() or next(operator.plans(infos, engine.target))], operator, [source, weights])


def test_a_window_too_wide_for_a_patch_still_gets_a_tuned_plan(engine):
    operator = Convolution(padding=((30, 30), (30, 30)), dilation=(30, 30))
    infos = [image((1, 256, 33, 35), DataType.F32, NHWC), TensorInfo((8, 256, 3, 3), DataType.F32), None]
    plan = next(operator.plans(infos, replace(engine.target, family="cpu", local_bytes=32 << 10)))
    assert plan.technique == "cpu.registers"
    assert_right([plan], operator, operator.sample(infos, 0))
