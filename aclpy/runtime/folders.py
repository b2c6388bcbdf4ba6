"""Where aclpy keeps what it can make again."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from aclpy.errors import FileError

_LEAST_FREE_BYTES = 16 << 20


def cache_folder() -> Path:
    """A folder that exists and takes files: `wanted_cache_folder`, or else `temporary_folder`."""
    folder = wanted_cache_folder()
    if write_fault(folder) is None:
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return folder
    return temporary_folder()


def wanted_cache_folder() -> Path:
    """`ACLPY_CACHE_DIR`, or else `aclpy` in the user's cache folder."""
    named = os.environ.get("ACLPY_CACHE_DIR")
    return Path(os.path.expanduser(named)).absolute() if named else user_cache_folder() / "aclpy"


def user_cache_folder() -> Path:
    """Where this system keeps a user's caches. It may not exist."""
    usual = os.environ.get("LOCALAPPDATA") if sys.platform == "win32" else None
    folder = Path(os.environ.get("XDG_CACHE_HOME") or usual or os.path.expanduser("~/.cache"))
    return folder if folder.is_absolute() else Path(os.devnull)  # Never the current folder, for a user with no home.


@functools.cache
def temporary_folder() -> Path:
    """A folder of this process's own, which goes at exit."""
    for parent in filter(None, (os.environ.get("TMPDIR"), os.environ.get("TEMP"), "/tmp", "/var/tmp")):
        if write_fault(Path(parent)) is None:
            with contextlib.suppress(OSError):
                folder = Path(tempfile.mkdtemp(prefix="aclpy-", dir=os.path.abspath(parent)))
                remove_at_exit(folder)
                return folder
    raise FileError(
        f"The cache folder {wanted_cache_folder()} and the temporary folders are all full or not writable. "
        "Free some space, or set ACLPY_CACHE_DIR to a writable folder."
    )


def write_fault(folder: Path) -> str | None:
    """Why `folder` could not be made and take files: "is not writable" or "is on a full disk"."""
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (os.path.isdir(existing) and os.access(existing, os.W_OK | os.X_OK)):
        return "is not writable"
    disk = shutil.disk_usage(existing)
    return "is on a full disk" if disk.total and disk.free < _LEAST_FREE_BYTES else None


def remove_at_exit(folder: Path) -> None:
    """When this process ends, and not when a forked child does."""
    atexit.register(_remove, folder, owner=os.getpid())


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
