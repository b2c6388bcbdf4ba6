"""Plans for space-to-batch and its inverse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Table, Target, struct
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.common.elements import stored_value
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.common.runs import BYTES, shares
from aclpy.ops.common.techniques import ANY, CPU, GPU, Technique
from aclpy.ops.movement.plans import interleave


class Blocks(NamedTuple):
    """Operands that have passed all checks, in the words of space_batch.h."""

    space: TensorInfo
    batch: TensorInfo
    to_space: bool
    block_h: int
    block_w: int
    top: int
    left: int
    operands: int

    @property
    def output(self) -> TensorInfo:
        return self.space if self.to_space else self.batch

    @property
    def phases(self) -> int:
        return self.batch.shape[0] // self.space.shape[0]

    @property
    def pixel_bytes(self) -> int:
        return planning.width_of(self.space) * (1 if is_planar(self.space) else sizes_of(self.space).c)

    @property
    def planes(self) -> int:
        n, c, _, _ = sizes_of(self.space)
        return n * c if is_planar(self.space) else n

    @property
    def likely_block_w(self) -> int:
        """If the block is a tensor, the one that the widths suggest. The kernels are right for any other too."""
        if not self.operands:
            return self.block_w
        least = ceil_div(sizes_of(self.space).w, sizes_of(self.batch).w)
        return next((size for size in range(least, interleave.MOST_WAYS + 1) if self.phases % size == 0), least)

    def arguments(self) -> dict[str, Argument]:
        space, batch, output = sizes_of(self.space), sizes_of(self.batch), sizes_of(self.output)
        blocking = struct(
            "Blocking",
            **planning.fast_divs(x=output.w, y=output.h, planes=self.planes),
            space_h=space.h,
            space_w=space.w,
            batch_h=batch.h,
            batch_w=batch.w,
            phases=self.phases,
            block_h=self.block_h,
            block_w=self.block_w,
            top=self.top,
            left=self.left,
            operands=self.operands,
            zero=planning.pattern(stored_value("zero", 0, self.space).tobytes()),
        )
        # No null pointer, since Mesa's llvmpipe loads through one even in a branch that is not taken.
        unread = Table(lambda: np.zeros(4, np.int32))
        block, paddings = (Input(index) if index <= self.operands else unread for index in (1, 2))
        return {"src": Input(0), "block": block, "paddings": paddings, "dst": Output(0), "given": blocking}


def _whole_blocks(work: Blocks) -> int:
    """About how many a row has. The first and the last may be cut."""
    return min(sizes_of(work.batch).w, sizes_of(work.space).w // work.likely_block_w) - 1


def _can_weave(work: Blocks) -> bool:
    fits = work.pixel_bytes in (1, 2, 4) and work.likely_block_w <= interleave.MOST_WAYS
    return fits and _whole_blocks(work) >= 4


def _cpu_weave(work: Blocks, target: Target) -> Iterator[Plan]:
    ways, width = work.likely_block_w, work.pixel_bytes
    lanes = planning.lanes_within(_whole_blocks(work), interleave.widest(width, target))
    launch = _rows(work, interleave.defines_of(ways, width, lanes, target), target)
    yield Plan(planning.plan_name(target, "weave", ways, lanes), [launch])


def _cpu_runs(work: Blocks, target: Target) -> Iterator[Plan]:
    yield Plan("cpu.runs", [_rows(work, {**BYTES, "WAYS": 0}, target)])


def _rows(work: Blocks, defines: Defines, target: Target) -> Launch:
    items = shares(work.planes * sizes_of(work.output).h, work.output.total_size, target)
    arguments = {**work.arguments(), "pixel_bytes": work.pixel_bytes}
    return Launch("movement/space_batch_rows", {**defines, "TO_SPACE": int(work.to_space)}, arguments, items, 1)


def _gpu_runs(work: Blocks, target: Target) -> Iterator[Plan]:
    yield Plan("gpu.runs", [_vectors(work, planning.lanes_dividing([work.pixel_bytes], 16), target)])


def _general(work: Blocks, target: Target) -> Iterator[Plan]:
    yield Plan("general", [_vectors(work, planning.width_of(work.space), target)] if work.output.size else [])


def _vectors(work: Blocks, width: int, target: Target) -> Launch:
    """A work-item moves `width` bytes."""
    pixel, count = planning.fast_div(work.pixel_bytes // width), work.output.total_size // width
    arguments = {**work.arguments(), "pixel": pixel, "to_space": int(work.to_space), "count": count}
    return planning.general_launch(
        "movement/space_batch_general", planning.bits_defines(width), arguments, count, target
    )


TECHNIQUES: Sequence[Technique[Blocks]] = (
    Technique(CPU, _cpu_weave, when=lambda work, _: work.output.size and _can_weave(work)),
    Technique(CPU, _cpu_runs, when=lambda work, _: work.output.size),
    Technique(GPU, _gpu_runs, when=lambda work, _: work.output.size),
    Technique(ANY, _general),
)
