"""The libraries that are timed. Each module has `VERSION` and `variants`; importing it loads its library."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from benchmarks.problems import Answer, Problem

CPU_PEERS = ("pytorch", "onnxruntime", "openvino", "litert", "tinygrad")
GPU_PEERS = ("cudnn",)


class UnsupportedError(Exception):
    """The library has no such operator."""


@dataclass(frozen=True)
class Contender:
    """One library's way to run one problem, with its tensors in place."""

    call: Callable[[], object]
    """Runs once and waits."""
    read: Callable[[], Answer]
    """Runs once and gives the outputs."""
    time_with_events: Callable[[int], list[float]] | None = None
    """The device's own seconds for each of so many runs."""
    plan: str = ""


Variants = Mapping[str, Callable[[], Contender]]


class Library(Protocol):
    """What a module of this package provides."""

    VERSION: str

    def variants(self, problem: Problem, layout: str, threads: int) -> Variants:
        """Builders, by name, of each way worth trying, with input and output in `layout`."""


def load_peers(names: Iterable[str]) -> tuple[dict[str, Library], dict[str, str]]:
    """The peers that can be loaded, and why each of the others cannot."""
    present, absent = {}, {}
    for name in names:
        try:
            present[name] = importlib.import_module(f"{__name__}.{name}")
        except (ImportError, OSError, UnsupportedError) as error:
            absent[name] = str(error)
    return present, absent
