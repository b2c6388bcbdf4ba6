"""Plans for normalization."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Infos, Input, Output, Plan, Scratch, Target
from aclpy.ops.common import planning
from aclpy.ops.reduce.plans.reduce import Axis, Lines, Spreads


def normalize(
    source: TensorInfo, parameters: Infos, axes: Sequence[int], epsilon: float, target: Target
) -> Iterator[Plan]:
    """`parameters` are the scale and the bias."""
    spreads = [Spreads.of(source.shape, axes, info.shape if info else ()) for info in parameters]
    lines = Lines(source, axes, spreads)
    is_nested = any(len(each.along) > 1 for each in spreads)

    # A vector must not straddle the end of a parameter's fastest axis.
    contiguous = lines.inner if lines.inner > 1 else lines.length
    fastest = [next(iter(each.across if lines.inner > 1 else each.along), Axis(1, 0)) for each in spreads]
    most_lanes = planning.lanes_dividing([axis.size for axis in fastest if axis.size < contiguous], 16)
    structs = [(each.struct(lines.rank), int(axis.stride == 1)) for each, axis in zip(spreads, fastest, strict=True)]

    for walk in lines.walks(target, split=True, gather=False, most_lanes=most_lanes):
        defines = {"NESTED": int(is_nested or walk.name == "general")}
        moments = Scratch(2 * 4 * walk.parts * lines.results) if walk.parts > 1 else None
        arguments: list[Argument] = [Input(0), Input(1), Input(2), moments, Output(0), walk.lines, *structs, epsilon]
        launches = [walk.launch("reduce/normalization", defines, arguments)]
        if moments:
            arguments = [Input(0), moments, walk.lines]
            launches.insert(0, walk.launch("reduce/normalization:normalization_moments", defines, arguments))
        yield walk.plan(*launches)
