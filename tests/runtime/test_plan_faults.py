"""A plan that cannot run gives way to the next, and a trial notices one that is wrong."""

from dataclasses import replace

import pytest

import aclpy as acl
from aclpy.core.plan import Plan
from aclpy.ops.cases import CASES
from aclpy.runtime import context as context_module
from aclpy.runtime.context import Context
from aclpy.runtime.executable import Executable
from aclpy.runtime.tuning.trial import Trial
from tests.support import assert_right

BY_NAME = {case.name: case for case in CASES}


class Spoiled:
    """An operator whose best guess is its general plan with a spoiled launch."""

    def __init__(self, operator, spoil):
        self.operator, self.spoil, self.infer = operator, spoil, operator.infer

    def plans(self, inputs, target):
        *_, general = self.operator.plans(inputs, target)
        yield Plan("gpu.spoiled", [self.spoil(general.launches[0], target)])
        yield general


def with_bad_source(launch, target):
    return replace(launch, defines={**launch.defines, "ELEMENT": "no_such_type"})


def with_too_large_groups(launch, target):
    return replace(launch, group=1 << 20, cooperative=True)


@pytest.mark.parametrize(
    ("spoil", "message"), [(with_bad_source, "does not build"), (with_too_large_groups, "needs groups of 1048576")]
)
def test_a_failing_plan_gives_way_unless_it_is_forced(engine, spoil, message):
    case = BY_NAME["depth_to_space-dcr-f32-nhwc"]
    operator = Spoiled(case.operator, spoil)
    with pytest.warns(acl.AclWarning, match=f"(?s)gpu.spoiled.*{message}.*Trying plan general"):
        executable = engine.build(operator, case.inputs)
    assert executable.plan.name == "general"
    assert Trial(engine.context, case.operator, case.sample()).fault(executable) is None
    with pytest.raises(acl.PlanError, match=message):
        engine.build(operator, case.inputs, forced="gpu.spoiled")


def test_a_plan_with_too_much_local_memory_gives_way(engine):
    case = BY_NAME["deconvolution-ragged-f32-nhwc"]
    plans = list(case.operator.plans(case.inputs, replace(engine.target, family="gpu")))
    tiles = next(plan for plan in plans if plan.technique == "gpu.tiles")
    device = replace(engine.context.device, target=replace(engine.target, local_bytes=1024))
    with pytest.warns(acl.AclWarning, match="bytes of local memory"):
        executable = Executable.first_of(Context(device, engine.context.queue), [tiles, plans[-1]], case.inputs)
    assert executable.plan.name == "general"


def test_a_device_without_64_bit_integers_refuses_only_the_plans_that_use_them(engine, monkeypatch):
    not_a_cpu = "#undef __x86_64__\n#undef __aarch64__\n"  # Those have them, and the kernels rely on it.
    monkeypatch.setattr(context_module, "_WITHOUT_INT64", not_a_cpu + context_module._WITHOUT_INT64)
    device = replace(engine.context.device, target=replace(engine.target, has_int64=False))
    context = Context(device, engine.context.queue)
    narrow, wide = BY_NAME["deconvolution-ragged-f32-nhwc"], BY_NAME["deconvolution-wide_sums-qsymm16-nhwc"]
    general = replace(engine.target, family="general")
    assert_right(list(narrow.operator.plans(narrow.inputs, general)), narrow.operator, narrow.sample(), context)
    with pytest.raises(acl.PlanError, match="which lacks 64-bit integers"):
        Executable.first_of(context, wide.operator.plans(wide.inputs, general), wide.inputs)


@pytest.mark.parametrize(("excess", "message"), [(-1, "output 0 is wrong"), (1, "past the end")])
def test_a_trial_notices_a_missing_or_a_stray_element(engine, excess, message):
    case = BY_NAME["depth_to_space-dcr-f32-nhwc"]
    *_, general = case.operator.plans(case.inputs, engine.target)
    (launch,) = general.launches
    count = launch.items + excess
    arguments = {name: count if argument == launch.items else argument for name, argument in launch.arguments.items()}
    plan = Plan("miscounted", [replace(launch, arguments=arguments, items=count)])
    trial = Trial(engine.context, case.operator, case.sample())
    assert message in trial.fault(Executable(engine.context, plan, case.inputs))
