"""The wheel parses a megabyte of built-ins' declarations for each program. These are those that one can need."""

from __future__ import annotations

import functools
import importlib.util
import re
from pathlib import Path

SKIP_OPTION = "-D_OPENCL_H_"
"""The header's include guard."""

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DIRECTIVE_OR_DECLARATION = re.compile(r"#[^\n]*|[^#;\s][^#;]*;")
_FUNCTION = re.compile(r"__ovld\b[^(]*?(\w+)\s*\(")
# Macros paste these names together, from a stem, a type, a width and modifiers.
_PASTED = re.compile(r"(convert_|v(?:load|store)(?:a?_half)?)(?:u?(?:char|short|int|long)|float)?(?:2|4|8|16)?(_\w+)?")


def declarations_for(text: str) -> str | None:
    """The header's directives, and every overload of each function that `text` may name. None if it is not found."""
    parts = _header()
    if not parts:
        return None
    words = set(re.findall(r"[A-Za-z_]\w*", text))
    wanted = {None, *words, *(name for name, pieces in _pasted_names().items() if pieces <= words)}
    return "\n".join([*(line for name, line in parts if name in wanted), "#pragma OPENCL EXTENSION all : disable\n"])


@functools.cache
def _header() -> list[tuple[str | None, str]]:
    """Each directive and declaration inside the guard, with the name of the function that it declares."""
    package = importlib.util.find_spec("pocl_binary_distribution")
    if package is None or package.origin is None:
        return []
    try:
        text = Path(package.origin).with_name(".libs").joinpath("share/pocl/include/opencl-c.h").read_text("utf-8")
    except OSError:
        return []
    text = text.partition('#include "opencl-c-base.h"')[2].rpartition("#endif")[0]
    lines = _DIRECTIVE_OR_DECLARATION.findall(_COMMENT.sub("", text).replace("\\\n", ""))
    return [(match[1] if line[0] != "#" and (match := _FUNCTION.search(line)) else None, line) for line in lines]


@functools.cache
def _pasted_names() -> dict[str, set[str]]:
    """The words that a text must hold to paste each name."""
    matches = (_PASTED.fullmatch(name) for name in {name for name, _ in _header() if name})
    return {match[0]: set(filter(None, match.groups())) for match in matches if match}
