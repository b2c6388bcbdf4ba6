"""The tile and group sizes that only a tuner picks, on the default device."""

import pytest
from selection import size_variants

import aclpy as acl
from aclpy.ops.cases import CASES
from aclpy.runtime.executable import Executable
from aclpy.runtime.trial import Trial


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_size_variants_match_the_reference(case):
    engine = acl.CLScheduler.get().engine
    trial = Trial(engine.context, case.operator, case.sample())
    plans = size_variants(engine.target)[case.name]
    faults = {plan.name: trial.fault(Executable(engine.context, plan, case.inputs)) for plan in plans}
    assert not any(faults.values()), faults
