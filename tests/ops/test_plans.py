"""A sample of the cases' plans that has every technique of every family, and the choice among plans.

tests/portability/test_remaining_plans.py runs the others.
"""

import importlib
import inspect
import itertools
import pkgutil
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import aclpy as acl
from aclpy import ops
from aclpy.core.plan import Effort, Local, Operator, Scratch, Target
from aclpy.ops.attention.attention import Attention
from aclpy.ops.cases import CASES
from aclpy.ops.common.images import is_planar
from aclpy.ops.conv.deconvolution import Deconvolution
from aclpy.ops.detection.sorting import TopK
from aclpy.ops.elementwise.comparison import Compare
from aclpy.ops.index.partition import Partition
from aclpy.ops.index.slots import Slots
from aclpy.ops.matmul.determinant import Determinant
from aclpy.ops.matmul.matmul import Product
from aclpy.ops.pool.unpooling import MaxUnpooling
from aclpy.ops.resize.grid import GridSample
from aclpy.ops.signal.fourier import Fourier
from aclpy.ops.typical import typical_layers
from aclpy.runtime.compilation.sources import kernel_folder, program_text
from aclpy.runtime.compilation.twins import FEATURES
from aclpy.runtime.context import Context
from aclpy.runtime.tuning import roofline
from tests.portability import selection
from tests.portability.selection import ROOMY
from tests.support import KERNEL_FILES, assert_right, best_guesses, is_for_cpus, is_general

BY_NAME = {case.name: case for case in CASES}
CPU = Target("cpu", 8, vector_width=8, max_group_size=4096, local_bytes=512 << 10)
SMALL_GPU = Target("gpu", 4, max_group_size=64, local_bytes=16 << 10, has_fast_local_memory=True)
DESKTOP_GPU = Target("gpu", 108, max_group_size=1024, local_bytes=48 << 10, has_fast_local_memory=True)
MOBILE_GPU = Target("gpu", 10, max_group_size=256, local_bytes=32 << 10)
TARGETS = {"cpu": CPU, "small": SMALL_GPU, "desktop": DESKTOP_GPU, "mobile": MOBILE_GPU}

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
every_target = pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)


def plans_on(target, case):
    return list(case.operator.plans(case.inputs, target))


def sampled_launches(target):
    return [launch for plans in selection.sample(target).values() for plan in plans for launch in plan.launches]


@every_case
def test_plans_match_the_reference(engine, case):
    assert_right(selection.sample(engine.target)[case.name], case.operator, case.sample())


def test_the_sample_has_every_technique(engine):
    def techniques(plans_of):
        return {selection.stem_of(plan) for case in CASES for plan in plans_of(case)}

    sampled = techniques(lambda case: selection.sample(engine.target)[case.name])
    assert sampled == techniques(lambda case: best_guesses(selection.offered(case, engine.target).values()))


# None has a transcendental curve: on 16 lanes, those hang the compiler of a PoCL without AVX-512.
@pytest.mark.parametrize("vector_width", [4, 16])
@pytest.mark.parametrize(
    "name",
    [
        "deconvolution-aligned-f32-nhwc",
        "deconvolution-ragged-qasymm8-nchw",
        "deconvolution-thin-f32-nhwc",
        "depthwise_convolution-aligned-qasymm8_signed-nchw",
        "max_pooling-dilated-f16-nhwc",
        "max_unpooling-odd_size-f32-nhwc",
        "depth_to_space-crd-f32-nchw",
    ],
)
def test_plans_of_other_cpus_match_the_reference(engine, name, vector_width):
    target = replace(engine.target, family="cpu", vector_width=vector_width, vector_registers=32)
    case = BY_NAME[name]
    assert_right(best_guesses(filter(is_for_cpus, plans_on(target, case))), case.operator, case.sample())


@pytest.mark.parametrize("streams", [1, 2, 8])
def test_one_row_is_right_on_each_makers_cpu(engine, streams):
    case = BY_NAME["convolution-one_row-f32-nhwc"]
    plan, *_ = plans_on(replace(engine.target, family="cpu", read_streams=streams), case)
    assert plan.launches[0].defines["STREAMS"] == streams
    assert_right([plan], case.operator, case.sample())


def test_quads_match_the_reference_through_their_twin(engine):
    case, device = BY_NAME["convolution-quads-qasymm8_signed-nhwc"], engine.context.device
    plan, *_ = plans_on(replace(engine.target, family="cpu", has_quads=True), case)
    assert selection.switches_of(plan) == ("NATIVE_QUADS",)
    lacking = Context(replace(device, target=replace(device.target, has_quads=False)), engine.context.queue)
    assert_right([plan], case.operator, case.sample(), lacking)


def test_case_names_are_distinct():
    assert len(BY_NAME) == len(CASES)


def test_every_operator_has_a_case():
    modules = [importlib.import_module(found.name) for found in pkgutil.walk_packages(ops.__path__, "aclpy.ops.")]
    classes = {member for module in modules for _, member in inspect.getmembers(module, inspect.isclass)}
    operators = {each for each in classes if issubclass(each, Operator) and not classes & {*each.__subclasses__()}}
    assert operators == {type(case.operator) for case in CASES}


def test_every_kernel_is_reached():
    written = {
        (file, name)
        for file in KERNEL_FILES
        for name in re.findall(r"^KERNEL\b[^{;]*?\bvoid\s+(\w+)", (kernel_folder() / file).read_text(), re.MULTILINE)
    }
    launches = sampled_launches(ROOMY)
    checks = [feature for feature in FEATURES if any(launch.defines.get(feature.define) for launch in launches)]
    assert written == {(each.file, each.kernel) for each in (*launches, *checks, *roofline.launches(CPU))}


def test_every_curve_is_reached():
    written = re.findall(r"#define (CURVE_\w+)", (kernel_folder() / "common/epilogue.h").read_text())
    assert set(written) == {launch.defines.get("CURVE") for launch in sampled_launches(ROOMY)} - {None}


def test_integer_results_neither_vanish_nor_saturate():
    for case in CASES:
        result = case.operator.reference(case.sample())[0]
        if isinstance(case.operator, Compare):
            assert 0.2 < np.mean(result != 0) < 0.8, case.name
        elif result.dtype.kind != "f":
            limits = np.iinfo(result.dtype)
            assert np.isin(result, (limits.min, limits.max)).mean() < 0.1, case.name
            assert len(np.unique(result)) >= 30, case.name


def test_no_kernel_needs_half_arithmetic():
    """Outside vendor/ there is none. That the twins have none shows when they build without the extension."""
    for file in KERNEL_FILES:
        code = re.sub(r'#line \d+ "vendor/.*\n(?:(?!#line).*\n)*|//.*', "", program_text(file, {}))
        assert "cl_khr_fp16" not in code
        # Without the extension, `half` may only be pointed to.
        assert not re.findall(r"\bhalf\d*\b(?!\s*\*)", code), file


def test_half_arithmetic_is_offered_only_for_f16_under_fast_math():
    for gpu, case in itertools.product(selection.as_gpus(ROOMY), CASES):
        is_f16 = any(info and info.data_type is acl.DataType.F16 for info in case.inputs)
        refusing = [replace(gpu, fast_math=False), replace(gpu, has_half=False, has_mma=False)] if is_f16 else [gpu]
        for plan in (plan for target in refusing for plan in plans_on(target, case)):
            assert not {"HALF_MATH", "NATIVE_HALF"} & {*selection.switches_of(plan)}, (case.name, plan.name)


@pytest.mark.parametrize("target", selection.as_gpus(MOBILE_GPU), ids=lambda gpu: gpu.gpu_family)
def test_each_gpu_technique_comes_in_several_work_group_sizes(target):
    groups = defaultdict(set)
    for case in CASES:
        for plan in plans_on(target, case)[:-1]:
            groups[case.name, plan.technique].add(tuple(launch.group for launch in plan.launches))
    assert [names for names, sizes in groups.items() if len(sizes) < 2] == []


@pytest.mark.parametrize("gpu", selection.as_gpus(DESKTOP_GPU), ids=lambda gpu: gpu.gpu_family)
def test_a_limit_of_64_work_items_keeps_a_tuned_plan(gpu):
    for case in CASES:
        roomy, limited = (next(case.operator.plans(case.inputs, t)) for t in (gpu, replace(gpu, max_group_size=64)))
        assert is_general(limited) == is_general(roomy), case.name
        assert all(launch.group <= 64 for launch in limited.launches), case.name


@every_target
def test_plans_keep_to_the_limits_of_a_device(target):
    for case in CASES:
        for plan in plans_on(target, case):
            for launch in plan.launches:
                local_bytes = sum(
                    argument.nbytes for argument in launch.arguments.values() if isinstance(argument, Local)
                )
                assert 1 <= launch.group <= target.max_group_size, (case.name, plan.name)
                assert local_bytes <= target.local_bytes, (case.name, plan.name)


def test_tiles_of_a_small_gpu_fit_its_local_memory_once_built(engine):
    case = BY_NAME["deconvolution-aligned-f32-nhwc"]
    device = replace(engine.context.device, target=SMALL_GPU)
    tiles = best_guesses(plan for plan in plans_on(SMALL_GPU, case) if plan.technique == "gpu.tiles")
    assert_right(tiles, case.operator, case.sample(), Context(device, engine.context.queue))


@every_target
def test_a_devices_own_family_comes_first_and_the_general_plan_last(target):
    for case in CASES:
        *tuned, last = plans = plans_on(target, case)
        assert last.name == "general"
        assert all(plan.name.startswith(f"{target.family}.") for plan in tuned), case.name
        assert len({plan.name for plan in plans}) == len(plans), case.name
        assert plans[0].effort is Effort.RAPID, case.name


@every_target
def test_every_operator_has_a_tuned_plan_in_both_layouts(target):
    general = {
        Slots,  # It makes one integer for each run that a tuned Gather or Scatter then moves.
        Partition,  # It reads a mask's bytes twice, and the host's wait for its count takes longer.
        Determinant,  # Each matrix takes its own pivots, so lanes would share nothing.
        GridSample,  # Each point reads its own places, so no load is a vector. Channels share a point's weights.
        *([] if target.family == "cpu" else [Attention]),  # The passes make it only for CPUs.
    }
    tuned = [case for case in CASES if plans_on(target, case)[0].name != "general"]
    expected = itertools.product({type(case.operator) for case in CASES} - general, (True, False))
    assert {(type(case.operator), is_planar(case.inputs[0])) for case in tuned} == set(expected)


@pytest.mark.parametrize(
    ("device", "technique"),
    [("cpu", "cpu.panels"), ("small", "gpu.tiles"), ("desktop", "gpu.tiles"), ("mobile", "gpu.registers")],
)
def test_deconvolution_uses_local_memory_only_where_it_is_fast(device, technique):
    layer = Deconvolution((2, 2), ((1, 1), (1, 1)))
    source = acl.TensorInfo((8, 32, 32, 256), acl.DataType.F32, None, acl.DataLayout.NHWC)
    inputs = [source, acl.TensorInfo((128, 256, 4, 4), acl.DataType.F32), None]
    assert next(layer.plans(inputs, TARGETS[device])).technique == technique


@every_target
def test_few_output_channels_get_the_thin_kernel(target):
    case = BY_NAME["deconvolution-thin-f32-nhwc"]
    source, *parameters = case.inputs
    large = source.set_tensor_shape((1, 97, 89, source.shape[-1]))
    assert next(case.operator.plans([large, *parameters], target)).technique == f"{target.family}.thin"
    # Tiny work cannot repay a build of its own.
    assert f"{target.family}.thin" in [plan.technique for plan in plans_on(target, case)[1:]]


@every_target
def test_scratch_memory_is_no_larger_than_the_tensors(target):
    for case in CASES:
        source, output = case.inputs[0], case.operator.infer(case.inputs)[0]
        tensor_bytes = (source.size + output.size) * source.data_type.dtype.itemsize
        allowed = 4 * output.size if isinstance(case.operator, MaxUnpooling) else tensor_bytes
        if isinstance(case.operator, Fourier | TopK):  # Two copies: of complex F32 points, or of keys and indices.
            allowed = 16 * source.size
        if isinstance(case.operator, Product):  # Each product's operands, with b padded to whole panels and slabs.
            *batch, rows, columns = output.shape
            depth = case.operator.checked(case.inputs).depth
            allowed = 4 * (output.size + np.prod(batch) * (rows * depth + (depth + 15) * (columns + 127)))
        for plan in plans_on(target, case):
            scratches = {a for a in plan.memories if isinstance(a, Scratch)} - scratch_of_gpu_stages(plan)
            assert sum(scratch.nbytes for scratch in scratches) <= allowed, (case.name, plan.name)


def scratch_of_gpu_stages(plan):
    """A packed input, split-K's sums and Winograd's points. Whole vectors and tiles outweigh a case's few channels."""
    stages = ("igemm_input", "igemm_slices", "winograd_input", "winograd_output")
    arguments = [pair for launch in plan.launches if launch.kernel in stages for pair in launch.arguments.items()]
    return {argument for name, argument in arguments if isinstance(argument, Scratch) and name != "src"}


@every_target
def test_a_real_layers_stages_need_at_most_five_times_its_tensors(target):
    for case in typical_layers():
        needed = sum(scratch.nbytes for scratch in scratch_of_gpu_stages(plans_on(target, case)[0]))
        assert needed <= 5 * case.operator.traffic(case.inputs), case.name
