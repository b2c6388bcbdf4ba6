"""Plans for normalization."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Infos, Input, Launch, Output, Plan, Scratch, Target, struct
from aclpy.ops.common import planning
from aclpy.ops.reduce.plans.reduce import Axis, Grid, MergedAxes, ReduceProblem, Slices


def normalize(
    source: TensorInfo, parameters: Infos, axes: Sequence[int], epsilon: float, target: Target
) -> Iterator[Plan]:
    """`parameters` are the scale and the bias."""
    merged = [MergedAxes.of(source.shape, axes, info.shape if info else ()) for info in parameters]
    slices = Slices(source, axes, merged)
    is_nested = any(len(each.reduced) > 1 for each in merged)

    # A vector must not straddle the end of a parameter's fastest axis.
    contiguous = slices.inner if slices.inner > 1 else slices.length
    fastest = [next(iter(each.kept if slices.inner > 1 else each.reduced), Axis(1, 0)) for each in merged]
    most_lanes = planning.lanes_dividing([axis.size for axis in fastest if axis.size < contiguous], 16)
    scale, bias = (
        struct("Parameter", **each.fields(slices.rank), lane_step=int(axis.stride == 1))
        for each, axis in zip(merged, fastest, strict=True)
    )

    def launches(grid: Grid) -> Iterator[Launch]:
        partials = Scratch(2 * 4 * grid.parts * slices.results) if grid.parts > 1 else None
        if partials:
            yield grid.launch("normalization_moments", {}, src=Input(0), partials=partials, shape=grid.shape)
        arguments: dict[str, Argument] = {"src": Input(0), "scales": Input(1), "biases": Input(2), "partials": partials}
        arguments |= {"dst": Output(0), "shape": grid.shape, "scale": scale, "bias": bias, "epsilon": epsilon}
        yield grid.launch("normalization", {"NESTED": int(is_nested or grid.defines["MULTI_AXIS"])}, **arguments)

    return ReduceProblem(slices, launches, can_split=True, can_gather=False, most_lanes=most_lanes).plans(target)
