"""The file in which a tuner keeps its winners. docs/tuning.md gives its format."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from aclpy.errors import FileError

_FORMAT, _VERSION = "aclpy-tuner", 1


class Entry(NamedTuple):
    """A winner. `kernels` is the digest of its sources. Of the entries that apply to some work, the last wins."""

    device: str
    driver: str
    kernels: str
    work: str
    plan: str


def read(path: Path) -> list[Entry]:
    """Raises `ValueError` for a file that is not wholly a tuner file of a known version."""
    if path.exists() and not path.is_file():
        raise ValueError("it is not a regular file")
    try:
        content: Any = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError("it is not an aclpy tuner file")
    if content.get("version") != _VERSION:
        raise ValueError(f"it has version {content.get('version')!r}, but this release reads version {_VERSION}")
    entries, fields = content.get("entries"), Entry._fields
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and all(isinstance(entry.get(field), str) for field in fields) for entry in entries
    ):
        raise ValueError(f"its entries must be a list of objects with the strings {', '.join(fields)}")
    return [Entry(*(entry[field] for field in fields)) for entry in entries]


def write(path: Path, winners: Sequence[Entry]) -> None:
    """Replaces the file atomically, or raises `FileError`. An entry supersedes those that differ only in the plan."""
    latest: dict[Entry, Entry] = {}
    for winner in reversed(winners):
        latest.setdefault(winner._replace(plan=""), winner)
    entries = [winner._asdict() for winner in reversed(latest.values())]
    text = json.dumps({"format": _FORMAT, "version": _VERSION, "entries": entries}, indent=1)
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise FileError(f"CLTuner: {path} cannot be written: {error.strerror}") from error


def is_readable(path: Path) -> bool:
    """Whether `read` would take it."""
    try:
        read(path)
    except (OSError, ValueError):
        return False
    return True
