"""Reading `.npy` files, and the arrays of `.npz` files."""

from __future__ import annotations

import contextlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import IO

from numpy.lib import format as npy

from aclpy.core.foreign import check_size
from aclpy.core.info import Array
from aclpy.errors import FileError

_HEADER_ERRORS = ValueError, SyntaxError, TypeError, OverflowError, TokenError
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError


def members_of(path: Path) -> list[str] | None:
    """The names of an `.npz` file's arrays. None if the file is of another kind."""
    with _reading(str(path)), path.open("rb") as file:
        if file.read(2) != b"PK" and path.suffix != ".npz":
            return None
        with zipfile.ZipFile(file) as archive:
            return [name.removesuffix(".npy") for name in archive.namelist()]


def read_array(path: Path, member: str | None) -> Array | None:
    """A `.npy` file, or that `member` of an `.npz` file. None if the file is of another kind."""
    if member is None:
        with _reading(str(path)), path.open("rb") as file:
            is_npy = file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX or path.suffix == ".npy"
            return _decoded(file) if is_npy else None
    with _reading(f"array {member!r} of {path}"), zipfile.ZipFile(path) as archive:
        with archive.open(member if member in archive.namelist() else f"{member}.npy") as stream:
            array = _decoded(stream)
            if stream.read(1):  # Only at its end is a member's checksum compared.
                raise ValueError("it is longer than its header says")
        return array


def _decoded(file: IO[bytes]) -> Array:
    file.seek(0)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    check_size("it", read_header(file)[0])
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


@contextlib.contextmanager
def _reading(subject: str) -> Iterator[None]:
    try:
        yield
    except (OSError, *_HEADER_ERRORS, *_ZIP_ERRORS) as error:
        raise FileError(f"{subject} cannot be read: {getattr(error, 'strerror', None) or error}") from None
