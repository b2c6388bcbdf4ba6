"""Whatever `validate` accepts runs and matches the reference, and `validate` never raises."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import aclpy as acl
from aclpy import ActivationFunction, DataType, PoolingType, QuantizationInfo, Size2D, TensorInfo
from aclpy.core.checks import ALL_TYPES
from aclpy.runtime.engine import plans_of_all_families
from tests.support import (
    LAYOUTS,
    NHWC,
    TYPES,
    assert_near,
    assert_right,
    best_guesses,
    by_reference,
    check_plans,
    examples,
    general,
    inferred,
    is_general,
    on_device,
    work_of,
)

F = ActivationFunction
CLAMPS = [F.IDENTITY, F.RELU, F.BOUNDED_RELU, F.LU_BOUNDED_RELU]


class Case(NamedTuple):
    kind: type
    arguments: tuple
    keywords: dict

    def validate(self):
        return self.kind.validate(*self.arguments, **self.keywords)


class Dice:
    """Even draws. Hypothesis's own favour the smallest values, on which few examples would show little."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.layout = self.pick(LAYOUTS)
        self.data_type = self.pick(TYPES)

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def flag(self):
        return self.pick([False, True])

    def size2d(self, options):
        return Size2D(self.pick(options), self.pick(options))

    def quantization(self, gain=1.0):
        if not self.data_type.is_quantized:
            return None
        limits = np.iinfo(self.data_type.dtype)
        offset = self.pick([limits.min, limits.max, *[(limits.min + limits.max) // 2 + self.between(-40, 40)] * 4])
        return QuantizationInfo(gain * self.pick([1, 0.5, 0.37, 1.9]) * 8 / (limits.max - limits.min), offset)

    def output_quantization(self):
        return self.pick([None, self.quantization()])

    def info(self, shape, data_type=None, quantization=None):
        """From a shape in NCHW order."""
        *batch, c, h, w = shape
        shape = (*batch, h, w, c) if self.layout is NHWC else shape
        if data_type is None:
            data_type, quantization = self.data_type, self.quantization()
        return TensorInfo(shape, data_type, quantization, self.layout)

    def sizes(self):
        channels = self.pick([1, 2, 3, 4, 5, 8, 11, 16, 19])
        return self.between(1, 3), channels, self.between(1, 13), self.pick([1, 2, 3, 7, 8, 12, 17, 24, 37])

    def sliding(self):
        pads = self.pick([[0], [0, 1], [0, 1, 2], [0, 1, 2, 5, 9]])
        rounding = self.pick(list(acl.DimensionRoundingType))
        return acl.PadStrideInfo(*self.size2d([1, 1, 2, 2, 3, 5]), *(self.pick(pads) for _ in range(4)), rounding)

    def dilation(self):
        return self.size2d([1, 1, 1, 2, 3])

    def weights_and_bias(self, shape):
        quantized, weights = self.data_type.is_quantized, self.info(shape)
        if quantized and self.flag():
            scales = QuantizationInfo(self.rng.uniform(0.005, 0.03, shape[0]))
            weights = self.info(shape, DataType.QSYMM8_PER_CHANNEL, scales)
        return weights, self.pick([None, TensorInfo(shape[:1], DataType.S32 if quantized else self.data_type)])

    def activation(self):
        """Each float curve is a build of its own, and each 16-bit table is large, so clamps come most often."""
        curves = [F.LEAKY_RELU] if self.data_type.is_float else list(F)
        function = self.pick(curves if self.between(0, 9) == 0 else CLAMPS)
        return self.pick([None, acl.ActivationLayerInfo(function, self.rng.uniform(0.2, 2), self.rng.uniform(-1, 0.1))])

    def pool_info(self, pool_type):
        if self.between(0, 7) == 0:
            return acl.PoolingLayerInfo(pool_type, self.layout)
        flags = (self.flag() for _ in range(4))
        size = self.size2d([1, 2, 2, 3, 3, 4, 7])
        return acl.PoolingLayerInfo(pool_type, size, self.layout, self.sliding(), *flags, dilation=self.dilation())


def deconvolution(dice):
    (n, c, h, w), groups = dice.sizes(), dice.pick([1, 1, 1, 2, 3])
    info, dilation, kernel = dice.sliding(), dice.dilation(), dice.size2d([1, 2, 3, 4, 5])
    operands = dice.weights_and_bias((groups * dice.pick([1, 2, 3, 5, 8, 17, 35]), c, *kernel))
    borders = (dice.pick([0, dice.between(0, stride - 1)]) for stride in info.stride)
    more = Size2D(*(dice.between(0, max(pair) - 1) for pair in zip(info.stride, dilation, strict=True)))
    return Case(
        acl.CLDeconvolutionLayer,
        (dice.info((n, c * groups, h, w)), *operands, inferred(dice.quantization(8)), info, *borders),
        {"dilation": dilation, "output_padding": more, "num_groups": groups, "act_info": dice.activation()},
    )


def depthwise(dice):
    sizes, multiplier = dice.sizes(), dice.pick([1, 1, 1, 2, 3])
    operands = dice.weights_and_bias((sizes[1] * multiplier, *dice.size2d([1, 2, 3, 3, 5])))
    options = dice.sliding(), multiplier, dice.activation(), dice.dilation()
    output = inferred(dice.quantization(4))
    return Case(acl.CLDepthwiseConvolutionLayer, (dice.info(sizes), *operands, output, *options), {})


def pooling(dice):
    pool_type = dice.pick([PoolingType.MAX, PoolingType.AVG, *PoolingType])
    indices = inferred() if pool_type is PoolingType.MAX and dice.flag() else None
    output = inferred(dice.output_quantization())
    return Case(acl.CLPoolingLayer, (dice.info(dice.sizes()), output, dice.pool_info(pool_type), indices), {})


def unpooling(dice):
    sizes = dice.sizes()
    stated = dice.info((*sizes[:2], dice.between(1, 29), dice.between(1, 41)))
    output = dice.pick([stated, inferred(dice.output_quantization())])
    operands = dice.info(sizes), dice.info(sizes, DataType.U32)
    return Case(acl.CLMaxUnpoolingLayer, (*operands, output, dice.pool_info(PoolingType.MAX)), {})


def depth_to_space(dice):
    dice.data_type = dice.pick([*TYPES, *ALL_TYPES])
    (n, c, h, w), block = dice.sizes(), dice.pick([1, 2, 2, 3, 4])
    arguments = dice.info((n, c * block**2, h, w)), inferred(dice.output_quantization()), block
    return Case(acl.CLDepthToSpaceLayer, arguments, {"mode": dice.pick(["DCR", "CRD"])})


def space_to_depth(dice):
    dice.data_type = dice.pick([*TYPES, *ALL_TYPES])
    (n, c, h, w), block = dice.sizes(), dice.pick([1, 2, 2, 3, 4])
    arguments = dice.info((n, c, h * block, w * block)), inferred(dice.output_quantization()), block
    return Case(acl.CLSpaceToDepthLayer, arguments, {"mode": dice.pick(["DCR", "CRD"])})


seeds = st.integers(0, 2**32 - 1)
each_function = pytest.mark.parametrize(
    "make", [deconvolution, depthwise, pooling, unpooling, depth_to_space, space_to_depth]
)


def accepted(make, seed):
    """The case, with its operator and random operands."""
    case = make(Dice([seed, *make.__name__.encode()]))
    assume(case.validate())
    (operator, infos), _ = work_of(case.kind, *case.arguments, **case.keywords)
    return case, operator, operator.sample(infos, seed)


@each_function
@examples(30)
@given(seed=seeds)
def test_general_plans_match_the_reference(make, seed):
    check_plans(*accepted(make, seed)[1:], wanted=is_general)


@examples(2)
@given(seed=seeds)
def test_matrix_products_match_the_reference(engine, seed):
    _, operator, operands = accepted(deconvolution, seed)
    infos = [tensor and tensor.info for tensor in operands]
    plans = best_guesses(plans_of_all_families(operator, infos, engine.target))
    products = [plan for plan in plans if plan.technique in ("cpu.panels", "gpu.registers", "gpu.tiles")]
    assume(products)  # Some work, such as that in QSYMM16, has none.
    assert_right(products, operator, operands)


@each_function
@examples(2)
@given(seed=seeds)
def test_every_plan_matches_the_reference(make, seed):
    check_plans(*accepted(make, seed)[1:])


@general
@each_function
@examples(8)
@given(seed=seeds)
def test_what_validate_accepts_configures_and_runs(make, seed):
    case, _, operands = accepted(make, seed)
    inputs = [
        tensor and acl.HostTensor(tensor.array.reshape(info.shape), info)
        for tensor, info in zip(operands, case.arguments, strict=False)
    ]
    call = case.kind, *inputs, *case.arguments[len(inputs) :]
    for actual, expected in zip(on_device(*call, **case.keywords), by_reference(*call, **case.keywords), strict=True):
        assert_near(actual, expected)


sizes = st.sampled_from([0, 1, 2, 3, 4, 2**16, 2**31 - 1, 2**31, 2**64])
scalars = sizes | st.sampled_from([-1, 1.5, math.nan, math.inf, 10**400, True, None, "2", (), [1], np.ones(2), {}])
scales = st.sampled_from([0, -1, 1e-45, 1e-20, 1, 3e38, math.inf, math.nan])
quantizations = st.none() | st.builds(
    QuantizationInfo, scales | st.lists(scales, max_size=3), st.lists(st.integers(-(2**40), 2**40), max_size=2)
)
layouts, data_types = st.sampled_from(acl.DataLayout), st.sampled_from(DataType)
slidings = st.builds(acl.PadStrideInfo, *[st.just(1) | scalars] * 6, st.just(acl.DimensionRoundingType.CEIL) | scalars)
pairs = scalars | st.builds(Size2D, scalars, scalars)


def spoiled(value):
    """Junk to put in an argument's place, most of it near enough to pass the first checks."""
    if isinstance(value, TensorInfo):
        return (
            st.builds(value.set_tensor_shape, st.lists(sizes, max_size=6))
            | st.builds(value.set_data_type, data_types)
            | st.builds(value.set_data_layout, layouts)
            | st.builds(value.set_quantization_info, quantizations)
            | scalars
        )
    if isinstance(value, acl.PoolingLayerInfo):
        fields = st.sampled_from(list(vars(value)))
        return st.builds(_with_field, st.just(value), fields, pairs | slidings | layouts) | scalars
    if isinstance(value, acl.PadStrideInfo):
        return slidings | scalars
    return pairs | st.builds(acl.ActivationLayerInfo, st.sampled_from(F) | scalars, scalars, scalars)


def _with_field(info, name, value):
    changed = acl.PoolingLayerInfo()
    vars(changed).update(vars(info), **{name: value})
    return changed


@pytest.mark.filterwarnings("error")
@each_function
@examples(40)
@given(seed=seeds, data=st.data())
def test_validate_never_raises(make, seed, data):
    kind, arguments, keywords = make(Dice(seed))
    values = dict(enumerate(arguments)) | keywords
    for key in data.draw(st.lists(st.sampled_from(list(values)), min_size=1, max_size=2, unique=True)):
        values[key] = data.draw(spoiled(values[key]))
    status = kind.validate(*(values[i] for i in range(len(arguments))), **{key: values[key] for key in keywords})
    assert status or status.error_description.startswith(f"{kind.__name__}: ")
