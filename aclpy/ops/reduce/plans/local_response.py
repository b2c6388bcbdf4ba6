"""Plans for local_response.cl."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Input, Launch, Output, Plan, Target, struct
from aclpy.core.sizes import ceil_div, dense_strides
from aclpy.ops.common import planning
from aclpy.ops.common.techniques import ANY, CPU, GPU, Technique


class Response(NamedTuple):
    """A local response normalization whose input has passed all checks."""

    source: TensorInfo
    axes: Sequence[int]
    parameters: Mapping[str, Argument]

    @property
    def row(self) -> int:
        """The run that vectors lie in: the axes after the window's, or else its last one."""
        stride = dense_strides(self.source.shape)[self.axes[-1]]
        return stride if stride > 1 else self.source.shape[self.axes[-1]]


def _launch(work: Response, lanes: int, group: int, serial: bool = False) -> Launch:
    shape, strides = work.source.shape, dense_strides(work.source.shape)
    spanned = [(1, 1), *((strides[axis], shape[axis]) for axis in work.axes)][-2:]
    slow, fast = (struct("Axis", **planning.fast_divs(stride=stride, size=size)) for stride, size in spanned)
    rows, vectors = work.source.size // work.row, ceil_div(work.row, lanes)
    grid: dict[str, Argument] = {"rows": rows, "length": work.row, "vectors": planning.fast_div(vectors)}
    arguments = {"src": Input(0), "dst": Output(0), **grid, "slow": slow, "fast": fast, **work.parameters}
    defines = {**planning.element_defines(work.source), "VEC": lanes, "SERIAL": int(serial)}
    defines["WINDOW_ALONG_LANES"] = int(strides[work.axes[-1]] == 1)
    return Launch("reduce/local_response", defines, arguments, rows if serial else rows * vectors, group)


def _rows(work: Response, target: Target) -> Iterator[Plan]:
    lanes = planning.lanes_within(work.row, target.vector_width)
    yield Plan(planning.plan_name(target, "rows", lanes), [_launch(work, lanes, 1, serial=True)])


def _vectors(work: Response, target: Target) -> Iterator[Plan]:
    for lanes, group, effort in planning.with_groups([planning.lanes_dividing([work.row], 4)], target):
        yield Plan(planning.plan_name(target, "vectors", lanes, group=group), [_launch(work, lanes, group)], effort)


def _general(work: Response, target: Target) -> Iterator[Plan]:
    yield Plan("general", [_launch(work, 1, planning.group_size(target, 64))] if work.source.size else [])


TECHNIQUES: Sequence[Technique[Response]] = (
    Technique(CPU, _rows, when=lambda work, _: work.source.size > 0),
    Technique(GPU, _vectors, when=lambda work, _: work.source.size > 0),
    Technique(ANY, _general),
)
