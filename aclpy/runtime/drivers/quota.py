"""How much CPU time a Linux control group grants, as after `docker run --cpus` or a Kubernetes limit."""

from __future__ import annotations

import contextlib
from pathlib import Path

from aclpy.core.sizes import ceil_div

_VERSIONS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
"""The files that hold a quota and its period. Without a limit, the quota is "max" or -1."""


def granted_cpus(groups: Path = Path("/sys/fs/cgroup")) -> int | None:
    """Rounded up, or None if there is no limit. A container sees its own group at the root."""
    for files in _VERSIONS:
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for file in files for word in (groups / file).read_bytes().split())
            if quota > 0:
                return ceil_div(quota, period)
    return None
