"""The file in which a tuner keeps its winners. docs/tuning.md gives its format."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aclpy.errors import FileError

_FORMAT, _VERSION = "aclpy-tuner", 1
_KEY_FIELDS = ("device", "driver", "kernels", "work")
Key = tuple[str, ...]
"""The values of `_KEY_FIELDS`."""


def read(path: Path) -> dict[Key, str]:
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
    entries, fields = content.get("entries"), (*_KEY_FIELDS, "plan")
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and all(isinstance(entry.get(field), str) for field in fields) for entry in entries
    ):
        raise ValueError(f"its entries must be a list of objects with the strings {', '.join(fields)}")
    return {tuple(entry[field] for field in _KEY_FIELDS): entry["plan"] for entry in entries}


def write(path: Path, winners: Mapping[Key, str]) -> None:
    """Replaces the file atomically, or raises `FileError`."""
    entries = [{**dict(zip(_KEY_FIELDS, key, strict=True)), "plan": plan} for key, plan in sorted(winners.items())]
    text = json.dumps({"format": _FORMAT, "version": _VERSION, "entries": entries}, indent=1)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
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
