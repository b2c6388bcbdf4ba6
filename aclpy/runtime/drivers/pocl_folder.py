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
from aclpy.runtime.compilation.binaries import Entry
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


def is_used() -> bool:
    """False if the user named a cache for PoCL, or started PoCL before aclpy could."""
    return _root is not None


def check() -> None:
    """Raises if PoCL could not write what it builds. It would abort."""
    if _root is not None:
        if fault := write_fault(_root):
            raise DeviceError(
                f"PoCL builds kernels in {_root}, which {fault}. Free some space, or set ACLPY_CACHE_DIR elsewhere."
            )
        _root.mkdir(parents=True, exist_ok=True)  # The user may have emptied the cache.


def programs() -> set[Path]:
    """One folder for each program that was built from source."""
    return set(_root.glob("??/*/")) if _root else set()


def of_kernel(name: str) -> Path:
    """The folder of a kernel whose program was made from bitcode."""
    assert _root
    return _root / name


def take_bitcode(folders: set[Path], kernel: str) -> bytes | None:
    """The bitcode that has `kernel`, whose folder is removed. The others are failed builds, or the user's."""
    for folder in folders:
        with contextlib.suppress(FileNotFoundError):
            bitcode = (folder / "program.bc").read_bytes()
            if kernel.encode() in bitcode:
                shutil.rmtree(folder)
                return bitcode
    return None


def built_files(folders: set[Path]) -> set[Path]:
    """Bitcode, and a library for each kernel and group size that has run. PoCL writes each whole."""
    return {file for folder in folders for pattern in ("program.bc", "**/*.so") for file in folder.glob(pattern)}


def pack(files: set[Path]) -> Entry:
    """The entry that `unpack` takes."""
    return {file.relative_to(_root).as_posix(): file.read_bytes() for file in files} if _root else {}


def files_in(entry: Entry) -> set[Path]:
    """Where `unpack` puts an entry's files."""
    return {_root / name for name in entry if "/" in name} if _root else set()


def programs_in(entry: Entry) -> set[Path]:
    """The folders of the programs that an entry holds."""
    return {file.parent for file in files_in(entry) if file.name == "program.bc"}


def unpack(entry: Entry) -> None:
    """Puts the files where PoCL looks for them."""
    for file in files_in(entry):
        if _root and not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = _root / "draft"
            draft.write_bytes(entry[file.relative_to(_root).as_posix()])
            draft.replace(file)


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
