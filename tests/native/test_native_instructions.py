"""The case table on the device's own half arithmetic, dot products and sub-groups: one case for each technique, or
with ACLPY_TEST_ALL_PLANS every case.

It fails on a driver that lacks one: run it by `ci/other-drivers.sh rusticl tests/native`, or `intel`.
"""

from dataclasses import replace

import pytest

from aclpy import QuantizationInfo
from aclpy.ops.case import F32, NCHW, NHWC, QS8, image
from aclpy.ops.cases import CASES
from aclpy.ops.pool.pooling import MaxPooling, MeanPooling
from aclpy.ops.reduce.normalization import Normalize
from aclpy.ops.reduce.reduction import ArgExtremum, Reduce, Reduction
from aclpy.ops.reduce.softmax import Softmax
from aclpy.runtime.compilation.sources import program_text
from aclpy.runtime.compilation.twins import FEATURES, Twins
from aclpy.runtime.context import Context
from tests.portability.selection import best_guesses, one_for_each_technique, switches_of
from tests.support import assert_right

EXECUTED = [feature for feature in FEATURES if feature.name in ("half", "dot4", "subgroups")]
TEAMS = [
    *((Softmax(3), image((1, 3, 7, width), F32, NCHW)) for width in (20, 76, 556)),
    (Softmax(3, 0.2, False, QuantizationInfo(1 / 1500, -100)), image((1, 3, 7, 524), QS8, NCHW)),
    (Normalize((3,), 1e-5), image((1, 3, 7, 556), F32, NCHW), None, None),
    (Reduce(Reduction.MAX, (1, 2)), image((3, 12, 23, 19), F32, NHWC)),
    (ArgExtremum(3), image((1, 3, 7, 1132), F32, NCHW)),
    (MaxPooling(None), image((2, 5, 12, 13), F32, NCHW)),
    (MeanPooling(None), image((2, 12, 11, 13), F32, NHWC)),
]


@pytest.mark.parametrize("feature", EXECUTED, ids=lambda feature: feature.name)
def test_plans_match_the_reference_on_the_native_instruction(engine, feature):
    wanted = {feature.define: 1}
    assert Twins().resolve(engine.context, wanted) == wanted, f"{engine.context.device} lacks {feature.title}"
    using = [(case, p) for case in CASES for p in best_guesses(case, engine.target) if feature.define in switches_of(p)]
    assert using
    for case, plan in one_for_each_technique(using):
        assert_right([plan], case.operator, case.sample())


@pytest.mark.parametrize("size", [4, 8, 16, 32, 64])
def test_reductions_are_right_for_every_sub_group_size(engine, monkeypatch, size):
    """Each team is smaller than some of the sizes, and larger than others."""
    if "cl_intel_required_subgroup_size" not in engine.context.device.handle.extensions:
        pytest.skip("this driver chooses the size itself")

    def sized(file, defines):
        attribute = f"__attribute__((intel_reqd_sub_group_size({size})))"
        return program_text(file, defines).replace("\nKERNEL ", f"\n{attribute} KERNEL ")

    monkeypatch.setattr("aclpy.runtime.context.program_text", sized)
    check_teams(Context(engine.context.device, engine.context.queue))


def test_reductions_are_right_for_every_team_size(engine):
    check_teams(engine.context)


def check_teams(context):
    target = replace(context.device.target, family="gpu", compute_units=8)
    for operator, *infos in TEAMS:
        plans = [plan for plan in operator.plans(infos, target) if "NATIVE_SUBGROUPS" in switches_of(plan)]
        bakes_sizes = plans[0].technique == "gpu.global"
        assert_right(plans[:1] if bakes_sizes else plans, operator, operator.sample(infos, 1), context)
