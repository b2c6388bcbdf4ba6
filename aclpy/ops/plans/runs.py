"""The host's side of runs.h: a CPU's copies of bytes."""

from __future__ import annotations

from aclpy.ops.plans import common
from aclpy.plan import Defines, Target
from aclpy.sizes import ceil_div

BYTES: Defines = {**common.bits_defines(1), "SERIAL": 1}
"""One build serves all types."""
_LEAST_SHARE = 32 << 10
"""The bytes that repay a CPU work-item."""


def shares(parts: int, nbytes: int, target: Target) -> int:
    """The CPU work-items among which to divide `parts`, which move `nbytes` in all."""
    return min(parts, common.enough_items(target), ceil_div(nbytes, _LEAST_SHARE))
