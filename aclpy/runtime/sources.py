"""The kernels' source text."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from aclpy.errors import DeviceError
from aclpy.plan import Defines

_INCLUDE = re.compile(r'#include "(.+)"')


@functools.cache
def kernel_folder() -> Path:
    """Inside an installed package, or beside the package in a checkout."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "kernels", package.parent / "kernels"):
        if (folder / "prelude.h").is_file():
            return folder
    raise DeviceError(f"aclpy's kernels are missing from {package}; install it again")


def program_text(file: str, defines: Defines) -> str:
    """A whole program, which needs neither build options nor include paths."""
    return "".join(f"#define {name} {value}\n" for name, value in sorted(defines.items())) + _with_headers(file)


@functools.cache
def _with_headers(file: str) -> str:
    """Each header is pasted in at its first mention, with marks that make errors cite the real line."""
    seen = set()

    def paste(name: str) -> str:
        seen.add(name)
        lines = [f'#line 1 "{name}"']
        for number, line in enumerate((kernel_folder() / name).read_text("utf-8").splitlines(), 1):
            if include := _INCLUDE.fullmatch(line):
                line = "" if include[1] in seen else f'{paste(include[1])}#line {number + 1} "{name}"'
            lines.append("" if line == "#pragma once" else line)
        return "\n".join(lines) + "\n"

    return paste(file)
