"""One layer's race: build every contender, check its output, then time them all in turns."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchmarks import timing
from benchmarks.contenders import Contender, Library, UnsupportedError
from benchmarks.problems import Answer, Problem, find_fault
from benchmarks.results import ACLPY, Result
from benchmarks.roofline import Roofline

_HOPELESS = 3  # A peer this many times slower than another at the same work is timed for one round only.


@dataclass
class _Entry:
    result: Result
    contender: Contender | None = None
    samples: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Race:
    """The rules, which are the same for all."""

    libraries: Mapping[str, Library]
    layouts: Sequence[str]
    threads: int
    rounds: int
    roofline: Roofline
    with_events: bool

    def run(self, name: str, solved: Sequence[tuple[Problem, Answer]]) -> list[Result]:
        """A result for every contender on these forms of one layer, for those that drop out too."""
        entries = [entry for problem, expected in solved for entry in self._enter(name, problem, expected)]
        running = [entry for entry in entries if entry.contender]
        for _ in range(self.rounds):
            for entry in running:
                if self.with_events:
                    entry.samples += timing.event_burst(entry.contender.time_with_events)
                else:
                    entry.samples += timing.burst(entry.contender.call)
                entry.result.seconds, entry.result.runs = statistics.median(entry.samples), len(entry.samples)
            running = [entry for entry in running if not _is_hopeless(entry, running)]
        return [entry.result for entry in entries]

    def _enter(self, layer_name: str, problem: Problem, expected: Answer) -> Iterator[_Entry]:
        layer = problem.batched
        traffic = layer.traffic(problem.image.itemsize) + (problem.weights.nbytes if layer.is_convolution else 0)
        blank = Result(layer_name, "", problem.dtype, "", problem.mode, batch=layer.batch)
        blank.copy_seconds = traffic / self.roofline.copy_rate(traffic)
        blank.arithmetic_seconds = layer.multiply_adds / self.roofline.multiply_add_rate

        for (name, library), layout in itertools.product(self.libraries.items(), self.layouts):
            if name != ACLPY and problem.dtype not in self._peer_types:
                continue
            result = replace(blank, library=name, layout=layout)
            try:
                variants = library.variants(problem, layout, self.threads)
            except Exception as error:
                yield _Entry(replace(result, fault=_reason(error)))
                continue
            for variant, build in variants.items():
                try:
                    contender = build()
                    fault = find_fault(problem, expected, contender.read(), exact=name == ACLPY)
                except Exception as error:  # One library's failure must not cost the others their figures.
                    yield _Entry(replace(result, variant=variant, fault=_reason(error)))
                    continue
                checked = replace(result, variant=variant, plan=contender.plan, fault=fault and f"wrong: {fault}")
                yield _Entry(checked, None if fault else contender)

    @property
    def _peer_types(self) -> tuple[str, ...]:
        return ("f32",) if self.with_events else ("f32", "q8")


def _is_hopeless(entry: _Entry, entries: list[_Entry]) -> bool:
    def work(result: Result) -> tuple[str, ...]:
        return result.dtype, result.layout, result.mode

    if entry.result.library == ACLPY:
        return False
    peers = (each.result for each in entries if each.result.library != ACLPY)
    best = min(peer.seconds for peer in peers if work(peer) == work(entry.result))
    return min(entry.samples) > _HOPELESS * best


def _reason(error: Exception) -> str:
    kind = "unsupported" if isinstance(error, UnsupportedError) else type(error).__name__
    return f"{kind}: {error}"
