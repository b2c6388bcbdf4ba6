"""Each technique of each operator that a model's megakernel may take, as a stage of one."""

from types import SimpleNamespace

import pytest

from aclpy.core.plan import Input, Output, Packed, Scratch, Table
from aclpy.ops.cases import CASES
from aclpy.runtime.megakernel.launch import MegakernelProgram, fits_a_megakernel, pointers_of
from aclpy.runtime.megakernel.source import Task
from aclpy.runtime.megakernel.table import Stages
from aclpy.runtime.memory.buffer import Memory
from aclpy.runtime.tuning.trial import Trial
from tests.portability.selection import one_for_each_technique
from tests.support import best_guesses

OPERATORS = sorted({type(case.operator).__name__ for case in CASES})


def staged(program, plan, operands):
    """Stands in for an `Executable`."""
    context, arrays = program.context, [tensor and tensor.array for tensor in operands]
    places = {each: Memory.allocate(context, each.nbytes) for each in plan.memories if isinstance(each, Scratch)}
    places |= {each: each.make().tobytes() for each in plan.memories if isinstance(each, Table)}
    for packed in (each for each in plan.memories if isinstance(each, Packed)):
        places[packed] = Memory.holding(context, packed.pack(*(arrays[index] for index in packed.indices)))

    def run(inputs, outputs):
        known = places | {Input(i): m for i, m in enumerate(inputs)} | {Output(i): m for i, m in enumerate(outputs)}
        stages = Stages(list(enumerate(list(map(known.get, pointers_of(launch))) for launch in plan.launches)))
        for megakernel in program.megakernels(stages, dict(enumerate(map(program.call_of, plan.launches))), {}):
            context.finish(megakernel.enqueue({}))

    return SimpleNamespace(run=run, plan=plan)


@pytest.mark.parametrize("operator", OPERATORS)
def test_staged_plans_match_the_reference(scheduler, operator):
    scheduler.default_init(device="portable", plans="cpu")
    engine = scheduler.engine.for_models()
    cases = [case for case in CASES if type(case.operator).__name__ == operator]
    offered = [
        (case, plan)
        for case in cases
        for plan in best_guesses(case.operator.plans(case.inputs, engine.target))
        if all(map(fits_a_megakernel, plan.launches))
    ]
    assert {case.name for case, _ in offered} == {case.name for case in cases}
    pairs = one_for_each_technique(offered)
    program = MegakernelProgram(engine.context, [Task.of(launch) for _, plan in pairs for launch in plan.launches])
    for case, plan in pairs:
        trial = Trial(engine.context, case.operator, operands := case.sample())
        assert trial.fault(staged(program, plan, operands)) is None, (case.name, plan.name)
