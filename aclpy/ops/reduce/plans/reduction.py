"""Plans for reductions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Scratch, Target
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.reduce.plans.reduce import Lines

_MOST_BYTES_IN_INT = 1 << 23
"""An int holds the sum of this many 8-bit elements, or one of them beside its position."""
_NEUTRALS = {"SUM_OF": "0", "LARGER_OR_NAN": "-INFINITY", "SMALLER_OR_NAN": "INFINITY"}


def reduce(
    source: TensorInfo, output: TensorInfo, axes: Sequence[int], combine: str, factor: float, target: Target
) -> Iterator[Plan]:
    """`combine` names a macro of the kernel, and `factor` is what a total is multiplied by."""
    lines, summing = Lines(source, axes), combine == "SUM_OF"
    total, total_bytes = "float", 4
    if summing and source.data_type.is_quantized:
        terms = lines.length * (2 if lines.is_spread else 1)  # Repeated lanes add the zero point.
        fits = terms <= _MOST_BYTES_IN_INT >> 8 * (planning.width_of(source) - 1)
        total, total_bytes = ("int", 4) if fits else ("long", 8)
    defines: dict[str, int | str] = {"COMBINE": combine, "NEUTRAL": _NEUTRALS[combine], "TOTAL": total}
    defines |= {"SUMMING": int(summing), "SPLIT": 1}  # Whole lines run in the build for split ones.
    epilogue = planning.Epilogue.of(source, output)

    for walk in lines.walks(target, split=True, spread=True, lane_bytes=total_bytes):
        partials = Scratch(walk.parts * lines.results * total_bytes) if walk.parts > 1 else None
        arguments: list[Argument] = [partials, Output(0), walk.lines, factor, epilogue]
        launches = [walk.launch("reduce/reduction", defines, [Input(0), *arguments])]
        if partials:
            items = ceil_div(lines.results, int(walk.defines["VEC"]) if lines.inner > 1 else 1)
            launches.append(
                Launch("reduce/reduction:reduction_of_parts", launches[0].defines, arguments, items, walk.group)
            )
        yield walk.plan(*launches)


def arg_extremum(
    source: TensorInfo, output: TensorInfo, axis: int, largest: bool, last: bool, target: Target
) -> Iterator[Plan]:
    lines = Lines(source, [axis])
    packed = planning.width_of(source) == 1 and lines.length <= _MOST_BYTES_IN_INT
    defines: Defines = {"INDEX": planning.BITS_TYPES[planning.width_of(output)], "PACKED": int(packed)}
    for walk in lines.walks(target):
        arguments: list[Argument] = [Input(0), Output(0), walk.lines, 0 if largest else -1, 0 if last else -1]
        yield walk.plan(walk.launch("reduce/arg_extremum", defines, arguments))
