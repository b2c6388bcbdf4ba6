"""A report: it runs its stages in turn, each to its own deadline, and writes what they find as it comes."""

from __future__ import annotations

import math
import os
import re
import textwrap
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from aclpy.core.plan import Target
from aclpy.graph.text import printable
from aclpy.report.setting import capabilities, setting
from aclpy.runtime.devices import Device
from aclpy.runtime.drivers.quota import granted_cpus
from aclpy.runtime.engine import preferring
from aclpy.runtime.isolation import Job, Result, fault_of, run_apart

_BYTES_FOR_A_WORKER = 1 << 30
"""Of the device's memory. A context alone takes half of that on some GPUs."""


class Stage(NamedTuple):
    title: str
    share: int
    """Of the time limit, beside those of the other chosen stages."""
    lines: Callable[[Report], Iterable[str]]
    """Runs the stage's jobs through `Report.passing`, and gives its Markdown."""


@dataclass
class _Tally:
    """How one stage is going."""

    stage: str
    deadline: float
    planned: int = 0
    results: list[Result] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return sum(result.fault is not None for result in self.results)

    @property
    def passed(self) -> int:
        return sum(result.fault is None and not result.is_cut_off for result in self.results)


@dataclass
class Report:
    device: Device
    plans: str
    only: re.Pattern[str]
    """Jobs whose names lack it are left out."""
    patience: float
    """Seconds after which a kernel's job has hung."""
    write: Callable[[str], None]
    """Takes each line of Markdown."""
    record: Callable[[str, Result], None] = lambda stage, result: None

    @property
    def target(self) -> Target:
        return preferring(self.device.target, self.plans)

    def run(self, stages: Mapping[str, Stage], seconds: float = math.inf) -> int:
        """Counts failed jobs, and stages that finished none. Time that a stage leaves goes to later ones."""
        facts = setting(self.device) | capabilities(self.device, self.target)
        for line in ("# aclpy report", "", *table(("Setting", "Value"), facts.items())):
            self.write(line)
        end, shares, failures = time.monotonic() + seconds, sum(stage.share for stage in stages.values()), 0
        for name, stage in stages.items():
            start = time.monotonic()
            self._tally = tally = _Tally(name, start + (end - start) * stage.share / shares)
            shares -= stage.share
            self.write(f"## {stage.title}\n")
            try:
                for line in stage.lines(self):
                    self.write(line)
            except Exception as error:  # One stage must not cost the others.
                tally.planned += 1
                self._note(Result(name, fault=fault_of(error)))
            finally:  # Ctrl-C keeps what was found.
                for line in _verdict(tally, time.monotonic() - start):
                    self.write(line)
            failures += tally.failed or not tally.passed
        return failures

    def passing(self, jobs: Iterable[Job], on_all_cores: bool = False, weight: int = 1) -> Iterator[Result]:
        """The results of the jobs that pass; the verdict lists the others. A job may take `weight` times as long."""
        chosen = list(jobs)
        self._tally.planned += len(chosen)
        for result in self._apart(chosen, on_all_cores, weight, self._tally.deadline):
            self._note(result)
            if result.fault is None and not result.is_cut_off:
                yield result

    def warm_up(self, jobs: Iterable[Job], weight: int = 1) -> None:
        """Fills the caches on all cores, in at most half of the time left. What fails here fails again when needed."""
        list(self._apart(jobs, True, weight, (time.monotonic() + self._tally.deadline) / 2))

    def _note(self, result: Result) -> None:
        self._tally.results.append(result)
        self.record(self._tally.stage, result)

    def _apart(self, jobs: Iterable[Job], on_all_cores: bool, weight: int, deadline: float) -> Iterator[Result]:
        cores = min(os.cpu_count() or 1, granted_cpus() or math.inf, self.device.memory_bytes // _BYTES_FOR_A_WORKER)
        variables = {"ACLPY_DEVICE": str(self.device.index)}
        variables |= {} if self.plans == "auto" else {"ACLPY_PLANS": self.plans}
        workers = max(int(cores), 1) if on_all_cores else 1
        return run_apart(jobs, variables, weight * self.patience, workers, deadline)


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Each row is given as soon as it is known."""

    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(printable(cell).replace("|", r"\|") for cell in cells) + " |"

    yield from (line(header), line(["---"] * len(header)))
    yield from map(line, rows)
    yield ""


def _verdict(tally: _Tally, seconds: float) -> Iterator[str]:
    """The counts, then each distinct fault or warning once, under the names of the jobs that met it."""
    cut = f", {missed} not reached" if (missed := tally.planned - tally.passed - tally.failed) else ""
    yield f"**{tally.passed} passed, {tally.failed} failed{cut}**, in {seconds:.0f} s.\n"
    if not tally.planned:
        yield "No job of this stage matches `--only`.\n"
    if running := [f"`{result.name}`" for result in tally.results if result.is_cut_off]:
        yield f"Still running at the deadline, and so perhaps hung: {', '.join(running)}.\n"
    names = defaultdict(list)
    for result in tally.results:
        for word, text in [("FAILED", result.fault), *(("Warning in", each) for each in result.warnings)]:
            if text is not None:
                names[word, text].append(result.name)
    for (word, text), jobs in names.items():
        yield f"{word} {', '.join(f'`{name}`' for name in jobs)}:\n"
        yield textwrap.indent("\n".join(map(printable, text.expandtabs().splitlines())), "    ") + "\n"
