"""Which plans the tests run: too many exist to run each on every case."""

import functools
import os
import random
import re
from dataclasses import replace

from aclpy.core.plan import Effort, Target
from aclpy.ops.cases import CASES
from aclpy.runtime.compilation.twins import FEATURES
from aclpy.runtime.engine import plans_of_all_families

# It has room for the largest tiles, so it is offered every plan.
ROOMY = Target(
    "gpu",
    2,
    vector_width=8,
    max_group_size=1024,
    local_bytes=64 << 10,
    has_fast_local_memory=True,
    has_images=True,
    has_quads=True,
)

_SWITCHES = ("IMAGE", "HALF_MATH", "REDIRECTED", *(feature.define for feature in FEATURES))
_LEAST_TELLING_OUTPUT = 500
IS_EXHAUSTIVE = bool(os.environ.get("ACLPY_TEST_ALL_PLANS"))


def as_gpus(target):
    """Each maker's GPU under fast math, within the limits of `target`. Through the twins its plans run anywhere."""
    capable = replace(target, family="gpu", has_half=True, has_int8_dot=True, has_subgroups=True, fast_math=True)
    return [
        replace(capable, gpu_family=maker, has_fast_local_memory=maker in ("nvidia", "amd"), has_mma=maker == "nvidia")
        for maker in ("mali", "adreno", "nvidia", "amd")
    ]


def switches_of(plan):
    """The capabilities that it uses."""
    return tuple(name for name in _SWITCHES if any(launch.defines.get(name) for launch in plan.launches))


def label_of(plan):
    return "+".join([plan.name, *switches_of(plan)])


@functools.cache
def offered(case, target):
    """By their labels, the plans of all families, then those that only a capability or a GPU's maker brings."""
    plans = {label_of(plan): plan for plan in plans_of_all_families(case.operator, case.inputs, target)}
    for gpu in as_gpus(target):
        for plan in case.operator.plans(case.inputs, gpu):
            plans.setdefault(label_of(plan), plan)
    return plans


@functools.cache
def best_guesses(case, target):
    """The first plan of each technique, with each set of capabilities."""
    firsts = {}
    for plan in offered(case, target).values():
        if plan.effort is Effort.RAPID:
            firsts.setdefault((plan.technique, switches_of(plan), *(launch.kernel for launch in plan.launches)), plan)
    return list(firsts.values())


@functools.cache
def sample(target):
    """For each case's name, the best guesses that the default suite runs. `unsampled` has the others."""
    return _covering(target, lambda case, plan: {case.name, stem_of(plan), *_traits(plan)}, lambda _: 0.01)


@functools.cache
def kernel_sample(target):
    """The same for a simulator, which is too slow for every case, and takes its time over each work-item."""
    return _covering(target, lambda _, plan: _traits(plan), lambda plan: sum(e.items for e in plan.launches) / 1000)


def stem_of(plan):
    """Its technique, without the prefixes of a variant."""
    return re.sub("half_|dot_|image_|split_|subpixel_", "", plan.technique)


def _covering(target, traits_of, cost_of):
    """Best guesses that have every trait between them, each chosen for most new traits for its cost, in builds."""
    pairs = [(case, plan) for case in CASES for plan in best_guesses(case, target)]
    random.Random(0).shuffle(pairs)
    left = [(case.name, plan, traits_of(case, plan), _programs(plan), cost_of(plan)) for case, plan in pairs]
    chosen = {case.name: [] for case in CASES}
    while left:
        name, plan, *sets, _ = max(left, key=lambda pair: len(pair[2]) / (len(pair[3]) + pair[4]))
        chosen[name].append(plan)
        covered, built = map(set, sets)
        for _, _, traits, new, _ in left:
            traits -= covered
            new -= built
        left = [pair for pair in left if pair[2]]
    return chosen


def _traits(plan):
    """Its technique's variants, and each kernel's capabilities, arithmetic, layout and curve."""
    traits = {(plan.technique[:3], word) for word in re.split("[._]", plan.technique)}
    for launch in plan.launches:
        kernel, defines = launch.kernel, launch.defines
        traits |= {(kernel, name, bool(defines.get(name))) for name in (*_SWITCHES, "QUANTIZED")}
        traits |= {(kernel, defines.get("SERIAL"), defines.get("PLANAR")), ("CURVE", defines.get("CURVE"))}
    return traits


def unsampled(case, target):
    return [plan for plan in best_guesses(case, target) if plan not in sample(target)[case.name]]


@functools.cache
def size_variants(target):
    """For each case's name, plans that between them have every other tile and group size of every kernel.

    Each goes to the smallest case that is offered it and has more than a few outputs.
    """
    covered = {trait for case in CASES for plan in best_guesses(case, target) for trait in _sizes(plan)}
    variants = {case.name: [] for case in CASES}
    for case in sorted(CASES, key=_cost):
        for plan in offered(case, target).values():
            if not _sizes(plan) <= covered:
                covered |= _sizes(plan)
                variants[case.name].append(plan)
    return variants


def selected_plans(case, target):
    return [*best_guesses(case, target), *size_variants(target)[case.name]]


def some_of(plans, case):
    """A seeded twentieth, or in an exhaustive run all."""
    return [plan for plan in plans if IS_EXHAUSTIVE or random.Random(case.name + label_of(plan)).random() < 0.05]


def one_for_each_technique(pairs):
    """Of pairs of a case and a plan, a seeded one for each technique with its kernels, or in an exhaustive run all."""
    shuffled = random.Random(0).sample(pairs, len(pairs))
    kinds = {(plan.technique, *(launch.kernel for launch in plan.launches)): (case, plan) for case, plan in shuffled}
    return pairs if IS_EXHAUSTIVE else list(kinds.values())


def _programs(plan):
    return {(launch.file, *sorted(launch.defines.items())) for launch in plan.launches}


def _sizes(plan):
    launch = plan.launches[0]
    return {(launch.kernel, plan.name.partition("/")[0]), (launch.kernel, launch.group)}


def _cost(case):
    outputs = case.operator.infer(case.inputs)[0].size
    return outputs < _LEAST_TELLING_OUTPUT, outputs + sum(info.size for info in case.inputs if info)
