"""A progress bar for work that is usually over at once."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.5
_REFRESH_SECONDS = 0.1


@contextlib.contextmanager
def progress(description: str, total: int | None = None) -> Iterator[list[int]]:
    """On a terminal, shows a bar once the block has taken a while. The list holds how many of `total` are done."""
    done, has_ended = [0], threading.Event()

    def show() -> None:
        if has_ended.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console  # Not before it is needed: a warm start has no time for it.
        from rich.progress import Progress

        with Progress(
            console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
        ) as bar:
            task = bar.add_task(description, total=total)
            while not has_ended.wait(_REFRESH_SECONDS):
                bar.update(task, completed=done[0])

    with contextlib.ExitStack() as stack:
        if sys.stderr is not None and sys.stderr.isatty():
            painter = threading.Thread(target=show, daemon=True)
            painter.start()
            stack.callback(painter.join)
            stack.callback(has_ended.set)
        yield done


def with_progress(items: Sequence[T], description: str) -> Iterator[T]:
    """Yields the items, under a bar."""
    with progress(description, len(items)) as done:
        for item in items:
            yield item
            done[0] += 1
