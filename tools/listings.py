"""Reading a compiler's listing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

Code = Sequence[str]
"""One instruction a line."""


def number(pattern: str, text: str) -> int:
    """What the pattern's group matches, or 0."""
    return int(found[1]) if (found := re.search(pattern, text)) else 0


def count(pattern: str, code: Code) -> int:
    return sum(bool(re.search(pattern, line)) for line in code)


def hot_loop(code: Code, loops: Iterable[Code], product: str, spill: str = "") -> str:
    """The share of products in the shortest loop that has most of them, or else in the whole kernel."""
    body = min((loop for loop in loops if 2 * count(product, loop) > count(product, code)), key=len, default=code)
    products = count(product, body)
    share = f"{'kernel' if body is code else 'loop'} {products}/{len(body)} = {products / (len(body) or 1):.0%}"
    return f"{share}, {count(spill, body)} to or from scratch" if spill else share


def keep(gpu: str, program: Path, listing: str) -> None:
    """Saves it in the folder that `KEEP` names, if any."""
    if folder := os.environ.get("KEEP"):
        Path(folder, f"{gpu}-{program.parent.name}-{program.stem}.s").write_text(listing, "utf-8")
