"""The host's side of runs.h: a CPU's copies of bytes."""

from __future__ import annotations

from aclpy.core.plan import Defines, Target
from aclpy.core.replays import smaller
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning

BYTES: Defines = {**planning.bits_defines(1), "SERIAL": 1}
"""One build serves all types."""
_LEAST_SHARE = 32 << 10
"""The bytes that repay a CPU work-item."""


def is_large(elements: int) -> bool:
    """Whether moving so many one by one is slow enough to repay a kernel with a build of its own."""
    return elements >= 64 << 10


def shares(parts: int, nbytes: int, target: Target) -> int:
    """The CPU work-items among which to divide `parts`, which move `nbytes` in all."""
    return smaller(parts, planning.enough_items(target), ceil_div(nbytes, _LEAST_SHARE))
