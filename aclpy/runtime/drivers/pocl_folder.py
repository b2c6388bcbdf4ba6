"""The folder that PoCL builds in.

PoCL's own cache has no bound, and a damaged file in it aborts the process. Its answer to a request for a binary
compiles each kernel a second time. So each process gives it a private folder, and aclpy copies programs between
that folder and its own cache.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from aclpy.errors import DeviceError
from aclpy.runtime.folders import cache_folder, remove_at_exit, write_fault

_GRACE_SECONDS = 60  # A new folder is not locked at once.
_FOREIGN_GRACE_SECONDS = 7 * 24 * 3600  # On a shared disk, another machine's lock may not show.

_root: Path | None = None


def make() -> Path | None:
    """Makes this process's folder, and removes those of processes that were killed."""
    global _root
    if sys.platform == "win32":
        return None
    with contextlib.suppress(OSError):
        parent, host = cache_folder() / "building", f"{os.uname().nodename}."
        parent.mkdir(exist_ok=True)
        for other in parent.iterdir():
            with contextlib.suppress(OSError):
                grace = _GRACE_SECONDS if other.name.startswith(host) else _FOREIGN_GRACE_SECONDS
                if time.time() - other.stat().st_mtime > grace:
                    descriptor = _lock(other)
                    shutil.rmtree(other, ignore_errors=True)
                    os.close(descriptor)
        _root = Path(tempfile.mkdtemp(prefix=host, dir=parent), "pocl")  # PoCL makes this as it starts.
        remove_at_exit(_root.parent)
        _lock(_root.parent)
    return _root


def confirm() -> None:
    """After the drivers have loaded. A PoCL that was started earlier has not taken the folder."""
    global _root
    if _root is not None and not _root.is_dir():
        _root = None


def ready() -> Path | None:
    """None if the user named a cache for PoCL, or started it first. Raises if PoCL could not write: it would abort."""
    if _root is not None:
        if fault := write_fault(_root):
            raise DeviceError(
                f"PoCL builds kernels in {_root}, which {fault}. Free some space, or set ACLPY_CACHE_DIR elsewhere."
            )
        _root.mkdir(parents=True, exist_ok=True)  # The user may have emptied the cache.
    return _root


def _lock(folder: Path) -> int:
    """The lock ends with the descriptor, or with the process."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
