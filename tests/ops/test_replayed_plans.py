"""A model replays its layers' plans from tapes, so a replay must give just what planning anew does."""

import itertools
from functools import partial

import numpy as np
import pytest

from aclpy.core.plan import Local, Packed, Scratch, Table, Target
from aclpy.core.tape import Tape, on_tape
from aclpy.ops.cases import CASES
from aclpy.runtime.executable import words_of

TARGET = Target("cpu", 2, 16, 32, local_bytes=1 << 20, may_stream=False, has_quads=True)
OPERATORS = sorted({type(case.operator).__name__ for case in CASES})


def contents_of(argument):
    if isinstance(argument, int | float | tuple):
        return tuple(words_of(argument))
    if isinstance(argument, Table):
        return on_tape(np.ndarray.tobytes, argument.make())
    if isinstance(argument, Packed):
        return argument.key
    return argument.nbytes if isinstance(argument, Local | Scratch) else argument


def planned(case, own_sizes, sizes):
    """The default plan, with each of the case's own sizes replaced wherever it stands."""
    new = dict(zip(own_sizes, sizes, strict=True))
    inputs = [info and info.set_tensor_shape([new.get(size, size) for size in info.shape]) for info in case.inputs]
    case.operator.infer(inputs)
    plan = next(case.operator.plans(inputs, TARGET))
    return plan.name, *(
        (each.path, *each.defines.items(), each.items, each.group, *map(contents_of, each.arguments.values()))
        for each in plan.launches
    )


def replays_of(case):
    """Checks those that the tape allows, and counts them."""
    own = sorted({size for info in case.inputs if info for size in info.shape if size > 1})
    plan, tape, count = partial(planned, case, own), Tape(pins_text=True), 0
    replay = tape.close(plan([tape.input(size) for size in own]))
    for changed, more in itertools.product(own, (-1, 1, 48)):
        sizes = [size + more * (size == changed) for size in own]
        if min(sizes) > 1 and (replayed := replay(sizes)) is not None:
            assert replayed == plan(sizes), (case.name, sizes)
            count += 1
    return count


@pytest.mark.parametrize("operator", OPERATORS)
def test_a_replayed_plan_is_the_plan(operator):
    count = sum(replays_of(case) for case in CASES if type(case.operator).__name__ == operator)
    assert count or operator not in ("Convolution", "Elementwise", "MeanPooling", "Resize", "Attention", "Concatenate")
