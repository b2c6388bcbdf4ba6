"""Plans for reductions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Scratch, Target
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.reduce.plans.reduce import Grid, ReduceProblem, Slices

_MOST_BYTES_IN_INT = 1 << 23
"""An int holds the sum of this many 8-bit elements, or one of them beside its position."""
_IDENTITIES = {"SUM": "0", "MAX": "-INFINITY", "MIN": "INFINITY"}


def reduce(
    source: TensorInfo, output: TensorInfo, axes: Sequence[int], operation: str, factor: float, target: Target
) -> Iterator[Plan]:
    """`operation` is SUM, MAX or MIN, and `factor` is what a total is multiplied by."""
    slices, total, total_bytes = Slices(source, axes), "float", 4
    if operation == "SUM" and source.data_type.is_quantized:
        fits = slices.length <= _MOST_BYTES_IN_INT >> 8 * (planning.width_of(source) - 1)
        total, total_bytes = ("int", 4) if fits else ("long", 8)
    # Whole slices run in the build for split ones.
    defines: Defines = {"OPERATION": operation, "IDENTITY": _IDENTITIES[operation], "TOTAL": total, "SPLIT": 1}

    def launches(grid: Grid) -> Iterator[Launch]:
        partials = Scratch(grid.parts * slices.results * total_bytes) if grid.parts > 1 else None
        arguments: dict[str, Argument] = {"partials": partials, "dst": Output(0), "shape": grid.shape}
        arguments |= {"factor": factor, "e": planning.Epilogue.of(source, output)}
        yield (first := grid.launch("reduction", defines, src=Input(0), **arguments))
        if partials:
            items = ceil_div(slices.results, int(grid.defines["VEC"]) if slices.inner > 1 else 1)
            yield Launch("reduce/reduction_partials", first.defines, arguments, items, grid.group)

    return ReduceProblem(slices, launches, can_split=True, can_multi_axis=True, total_bytes=total_bytes).plans(target)


def arg_extremum(
    source: TensorInfo, output: TensorInfo, axis: int, largest: bool, last: bool, target: Target
) -> Iterator[Plan]:
    packed = planning.width_of(source) == 1 and source.shape[axis] <= _MOST_BYTES_IN_INT
    defines: Defines = {"INDEX": planning.BITS_TYPES[planning.width_of(output)], "PACKED": int(packed)}
    masks = {"flip": 0 if largest else -1, "reverse": 0 if last else -1}

    def launches(grid: Grid) -> Iterator[Launch]:
        yield grid.launch("arg_extremum", defines, src=Input(0), dst=Output(0), shape=grid.shape, **masks)

    return ReduceProblem(Slices(source, [axis]), launches).plans(target)
