"""CPU plans that only large images reach, forced on small ones by a target with little cache or local memory."""

import pytest

import aclpy as acl
from aclpy import DataType, QuantizationInfo, TensorInfo
from aclpy.ops.deconvolution import Deconvolution
from aclpy.ops.depth_space import DepthToSpace, SpaceToDepth
from aclpy.ops.indexing import IndexBase
from aclpy.ops.pooling import MaxPooling
from aclpy.ops.unpooling import MaxUnpooling
from aclpy.plan import Local, Target
from aclpy.runtime.executable import Executable
from aclpy.runtime.trial import Trial
from tests.support import LAYOUTS, NCHW, NHWC

TINY_CACHE = Target("cpu", compute_units=2, cache_bytes=64)
PADDING = (1, 0), (1, 1)


def image(n, c, h, w, layout, data_type=DataType.F32):
    quantization = QuantizationInfo(0.1, 3) if data_type.is_quantized else None
    return TensorInfo((n, c, h, w) if layout is NCHW else (n, h, w, c), data_type, quantization, layout)


def best_guess(technique, operator, infos, target):
    return next(plan for plan in operator.plans(infos, target) if plan.technique == technique)


def assert_right(plan, operator, infos):
    context = acl.CLScheduler.get().engine.context
    trial = Trial(context, operator, operator.sample(infos, 1))
    assert trial.fault(Executable(context, plan, infos)) is None


def assert_streams_right(technique, operator, infos):
    plan = best_guess(technique, operator, infos, TINY_CACHE)
    assert plan.launches[0].defines["STREAM"]
    assert_right(plan, operator, infos)


@pytest.mark.parametrize(("layout", "index_type"), [(NCHW, DataType.S64), (NHWC, DataType.U32)])
def test_streamed_max_pooling(layout, index_type):
    pooling = MaxPooling((2, 2), (2, 2), PADDING, index_base=IndexBase.ITEM, index_type=index_type)
    assert_streams_right("cpu.stencil", pooling, [image(2, 32, 5, 94, layout)])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("kernel", "base"), [((2, 2), IndexBase.ITEM), ((1, 3), IndexBase.WINDOW)])
def test_streamed_unpooling(layout, kernel, base):
    unpooling = MaxUnpooling(
        kernel, (2, 2), PADDING, output_size=(6, 32), index_base=base, indices_in_windows=base is IndexBase.ITEM
    )
    infos = [image(2, 32, 3, 17, layout, data_type) for data_type in (DataType.F32, DataType.U32)]
    assert_streams_right("cpu.windows", unpooling, infos)


@pytest.mark.parametrize(
    ("operator", "info"),
    [
        (DepthToSpace(3, "DCR"), image(2, 18, 3, 32, NCHW)),
        (DepthToSpace(2, "CRD"), image(2, 128, 3, 5, NHWC)),
        (DepthToSpace(2, "DCR"), image(2, 256, 3, 5, NHWC, DataType.QASYMM8)),
        (SpaceToDepth(2, "CRD"), image(2, 3, 6, 64, NCHW)),
    ],
)
def test_streamed_weave(operator, info):
    assert_streams_right("cpu.weave", operator, [info])


def test_parts_of_cache_lines_are_not_streamed():
    plan = best_guess("cpu.weave", DepthToSpace(2, "DCR"), [image(1, 4, 3, 24, NCHW)], TINY_CACHE)
    assert not plan.launches[0].defines["STREAM"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("data_type", [DataType.F32, DataType.QASYMM8])
@pytest.mark.parametrize("local_bytes", [3 << 10, 16 << 10])
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((2, 14, 13, 53), {"stride": (2, 2), "padding": ((1, 2), (3, 0)), "output_padding": (1, 1)}),
        ((1, 14, 29, 31), {"stride": (2, 1), "dilation": (1, 2), "inner_border_top": 1}),
        ((61, 14, 2, 3), {"stride": (4, 1), "inner_border_top": 3}),
    ],
)
def test_panels_in_many_blocks(layout, data_type, local_bytes, shape, window):
    """The block's size is an argument, so these share one build for each layout and type."""
    quantized = data_type.is_quantized
    operator = Deconvolution(**window, groups=2, output_quantization=QuantizationInfo(2.0, 9) if quantized else None)
    weights = TensorInfo((38, 7, 3, 3), data_type, QuantizationInfo(0.01, 5) if quantized else None)
    infos = [image(*shape, layout, data_type), weights, TensorInfo((38,), DataType.S32 if quantized else data_type)]
    plan = best_guess("cpu.panels", operator, infos, Target("cpu", compute_units=2, local_bytes=local_bytes))

    (launch,) = plan.launches
    sizes = [argument.nbytes for argument in launch.arguments if isinstance(argument, Local)]
    assert sum(sizes) <= local_bytes
    (columns, *_), (rows, *_), (images, *_), *_ = launch.arguments[-2]  # the extents of `Blocking`
    assert columns * rows * images > 1
    assert_right(plan, operator, infos)
