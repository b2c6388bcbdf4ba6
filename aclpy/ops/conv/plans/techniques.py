"""Which techniques suit a convolution of any kind, and in which order."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from aclpy.core.info import DataType
from aclpy.core.plan import Argument, Input, Output, Plan, Table, Target
from aclpy.ops.common import planning
from aclpy.ops.conv.plans import depthwise, panels, phases_gpu, pointwise, tail, thin, winograd
from aclpy.ops.conv.plans.phases import Phases
from aclpy.ops.conv.plans.subpixel import Subpixels
from aclpy.ops.conv.problem import ConvProblem

_MULTIPLY_ADDS_IN_A_LAUNCH = 1 << 18
_Technique = Callable[[ConvProblem, Target], Iterator[Plan]]


def filtering(work: ConvProblem, target: Target) -> Iterator[Plan]:
    if _has_tuned_plans(work, target):
        for technique in _techniques(work):
            yield from technique(work, target)
    yield _general(work, target)


def _techniques(work: ConvProblem) -> Sequence[_Technique]:
    if work.has_residual:
        return [_products]
    if work.group_in == 1:
        if work.transposed:
            return depthwise.plans, depthwise.phases, _products
        # From eight outputs on, each input fills a vector of them.
        return (_products, depthwise.plans) if work.group_out >= 8 else [depthwise.plans]
    # A matrix product fills its vectors with output channels, and wastes them if there are few.
    is_thin = work.group_out <= 4 if work.transposed else work.group_out <= 2 and work.window.taps > 1
    if not is_thin:
        return [_products]
    # A stencil is built anew for each window, which work that is over within a launch's time cannot repay.
    is_tiny = work.source.size * work.group_out * work.window.taps < _MULTIPLY_ADDS_IN_A_LAUNCH
    return (_products, thin.plans) if is_tiny else (thin.plans, _products)


def _products(work: ConvProblem, target: Target) -> Iterator[Plan]:
    """Matrix products with lanes over output channels, or over a deconvolution's columns."""
    by_channels = _channel_products(work, target)
    if not Subpixels.suit(work):
        return by_channels
    subpixels = Subpixels(work)
    by_columns = (phases_gpu if target.family == "gpu" else panels).plans(subpixels, target)
    return itertools.chain(by_columns, by_channels) if subpixels.pays() else itertools.chain(by_channels, by_columns)


def _channel_products(work: ConvProblem, target: Target) -> Iterator[Plan]:
    if not Phases.suit(work):
        return
    phases = Phases(work)
    if target.family == "gpu":
        yield from phases_gpu.plans(phases, target)
        return
    if pointwise.suits(work):
        yield from pointwise.plans(phases, target)
    direct = panels.plans(phases, target)
    transformed = winograd.plans(work, target) if winograd.suits(work, target) else ()
    yield from itertools.chain(transformed, direct) if winograd.pays(work) else itertools.chain(direct, transformed)


def _has_tuned_plans(work: ConvProblem, target: Target) -> bool:
    """64-bit sums and activation tables are left to the general kernel."""
    kind = work.source.data_type
    is_simple = kind.is_float or (kind is not DataType.QSYMM16 and work.activation.bounds is not None)
    return is_simple and target.family != "general"


def _general(work: ConvProblem, target: Target) -> Plan:
    quantized = work.source.data_type.is_quantized
    multipliers = work.multipliers if quantized else work.tail.slopes
    defines = {
        **planning.SCALAR,
        **planning.element_defines(work.source),
        **tail.defines(work),
        "WEIGHT": planning.c_type(work.filters.info.data_type),
        "TRANSPOSED": int(work.transposed),
    }
    arguments: dict[str, Argument] = {
        "src": Input(0),
        "weights": Input(1),
        "bias": Input(2),
        "multipliers": Table(lambda: np.asarray(multipliers, np.float32)) if len(multipliers) else None,
        **tail.stairs(work.activation, work.output),
        "residual": Input(3) if work.has_residual else None,
        "dst": Output(0),
        **work.window.frame(work.source, work.output),
        "filter": work.filters.strides(),
        "groups": work.filters.groups,
        "e": tail.epilogue_of(work, 0),
    }
    launch = planning.general_launch("conv/convolution_general", defines, arguments, work.output.size, target)
    return Plan("general", [launch])
