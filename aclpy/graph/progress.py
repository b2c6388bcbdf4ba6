"""A progress bar for work that is usually over at once."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.4


def with_progress(items: Sequence[T], description: str) -> Iterator[T]:
    """Yields the items. On a terminal a bar appears once they have taken a while, and goes when they end."""
    deadline, done = time.monotonic() + _PATIENCE_SECONDS, 0
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    while done < len(items) and not (is_terminal and time.monotonic() > deadline):
        yield items[done]
        done += 1
    if done < len(items):
        from rich.console import Console  # Not before it is needed: a warm start has no time for it.
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=len(items), completed=done)
            for item in items[done:]:
                yield item
                bar.advance(task)
