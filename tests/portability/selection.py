"""Which plans the portability tests run: too many exist to run each on every case."""

import functools

from aclpy.core.plan import Effort, Target
from aclpy.ops.cases import CASES
from aclpy.runtime.engine import plans_of_all_families

# It has room for the largest tiles, so it is offered every plan.
ROOMY = Target("gpu", 2, vector_width=8, max_group_size=1024, local_bytes=64 << 10, has_fast_local_memory=True)

_LEAST_TELLING_OUTPUT = 500


def best_guesses(case, target):
    """The first plan of each technique."""
    return [plan for plan in plans_of_all_families(case.operator, case.inputs, target) if plan.effort is Effort.RAPID]


@functools.cache
def size_variants(target):
    """For each case's name, plans that between them have every other tile and group size of every kernel.

    Each goes to the smallest case that is offered it and has more than a few outputs.
    """
    covered = {trait for case in CASES for plan in best_guesses(case, target) for trait in _traits(plan)}
    variants = {case.name: [] for case in CASES}
    for case in sorted(CASES, key=_cost):
        for plan in plans_of_all_families(case.operator, case.inputs, target):
            if not _traits(plan) <= covered:
                covered |= _traits(plan)
                variants[case.name].append(plan)
    return variants


def selected_plans(case, target):
    return [*best_guesses(case, target), *size_variants(target)[case.name]]


def _traits(plan):
    launch = plan.launches[0]
    return {(launch.kernel, plan.name.partition("/")[0]), (launch.kernel, launch.group)}


def _cost(case):
    outputs = case.operator.infer(case.inputs)[0].size
    return outputs < _LEAST_TELLING_OUTPUT, outputs + sum(info.size for info in case.inputs if info)
