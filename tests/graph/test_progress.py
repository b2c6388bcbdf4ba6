"""The bar that a slow build shows."""

import io
import sys
import threading

import pytest

from aclpy.graph import progress


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty, self.has_bar = lambda: is_terminal, threading.Event()

    def write(self, text):
        if "Building" in text:
            self.has_bar.set()
        return super().write(text)


def test_a_terminal_gets_a_bar_while_the_work_blocks(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", screen := Screen(True))
    with progress.progress("Building"):
        assert screen.has_bar.wait(60)


@pytest.mark.parametrize(("is_terminal", "patience"), [(False, 0), (True, 600)], ids=["pipe", "quick_work"])
def test_nothing_else_gets_one(monkeypatch, is_terminal, patience):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", patience)
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal))
    with progress.progress("Building"):
        screen.has_bar.wait(0.3)
    assert screen.getvalue() == ""
