"""One model's race: load it in every runtime, check each output against its own runtime's, then time them in turns."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from aclpy.core.info import Array
from benchmarks import ACLPY, timing
from benchmarks.models.published import PUBLISHED
from benchmarks.models.runtimes import EXACT, RUNTIMES, Run
from benchmarks.models.subjects import Subject

FLOAT_LIMIT = 1e-3
_HOPELESS = 5  # A peer this many times slower than the model's own runtime is timed no further.


@dataclass
class Result:
    """The median seconds of each runtime that was right, and why each other one has none."""

    name: str
    shape: tuple[int, ...]
    is_quantized: bool
    own_runtime: str
    seconds: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    kind: str = ""

    @property
    def ratio(self) -> float:
        """The own runtime's time over aclpy's."""
        return self.seconds[self.own_runtime] / self.seconds[ACLPY]


def race(subject: Subject, peers: Sequence[str], threads: int, rounds: int) -> Result:
    """Times from a NumPy array in to NumPy arrays out."""
    shape, inputs, own = subject.image.shape, subject.feeds or subject.image, subject.own_runtime
    result = Result(subject.name, shape, subject.is_quantized, own, kind=subject.kind)
    calls = {own: partial(RUNTIMES[own].load(str(subject.path_for_others), shape, threads), inputs)}
    calls[own]()  # Its first run is slower.
    expected, limits = answers_to(subject, threads)
    for name in ACLPY, *peers:
        try:
            path = subject.path if name == ACLPY else subject.path_for_others
            call = partial(RUNTIMES[name].load(str(path), shape, threads), inputs)
            # A JIT replays from its third call on, so that is the one to check.
            fault = find_fault([call() for _ in range(3)][-1], expected, limits)
        except Exception as error:  # One library's failure must not cost the others their figures.
            fault = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        if fault:
            result.faults[name] = fault
        else:
            calls[name] = call

    def is_hopeless(name: str, samples: Mapping[str, list[float]]) -> bool:
        return name in peers and min(samples[name]) > _HOPELESS * statistics.median(samples[own])

    samples = timing.in_turns({name: partial(timing.burst, call) for name, call in calls.items()}, rounds, is_hopeless)
    result.seconds = {name: statistics.median(times) for name, times in samples.items()}
    return result


def find_fault(outputs: Sequence[Array], expected: Sequence[Array], limits: Sequence[float]) -> str | None:
    """How the outputs are wrong, if they are."""
    found, wanted = ([f"{array.dtype}{list(array.shape)}" for array in arrays] for arrays in (outputs, expected))
    if found != wanted:
        return f"wrong: the outputs are {found}, not {wanted}"
    for index, (output, right, limit) in enumerate(zip(outputs, expected, limits, strict=True)):
        if not (away := _distance(output, right)) <= limit:
            return f"wrong: output {index} is {away:.3g} from the own runtime's, and the limit is {limit:.3g}"
    return None


def answers_to(subject: Subject, threads: int) -> tuple[Sequence[Array], list[float]]:
    """The outputs of its own runtime with exact sums, and how far another's may be from them."""
    load = RUNTIMES[EXACT if subject.own_runtime == "onnxruntime" else subject.own_runtime].load
    expected = load(str(subject.path_for_others), subject.image.shape, threads)(subject.feeds or subject.image)
    return expected, _limits(subject, expected, load, threads)


def _limits(subject: Subject, expected: Sequence[Array], load: Callable[..., Run], threads: int) -> list[float]:
    """For floats a share of the range; for 8 bits twice the distance between the runtime's kernel sets, plus a step.

    In a published model of 8 bits one flipped rounding grows. It must be nearer than its float original is.
    """
    if not subject.is_quantized:
        ranges = (np.ptp(array) if array.size > 1 else np.abs(array).max() for array in expected)
        return [FLOAT_LIMIT * float(size) * (a.dtype.kind == "f") for a, size in zip(expected, ranges, strict=True)]
    if subject.feeds:
        original = load(str(PUBLISHED[subject.name.removesuffix("_int8")].path()), (), threads)(subject.feeds)
        return list(map(_distance, original, expected))
    plain = load(str(subject.path_for_others), subject.image.shape, threads, plain=True)(subject.image)
    return [2 * _distance(a, b) + _step(b) for a, b in zip(plain, expected, strict=True)]


def _step(output: Array) -> float:
    """Of an 8-bit output, which may have been dequantized. Labels have none."""
    return 1.001 * float(np.diff(np.unique(output)).min()) if output.dtype.kind == "f" else output.itemsize == 1


def _distance(a: Array, b: Array) -> float:
    """The largest difference, or the share of labels that differ."""
    are_labels = a.dtype.kind != "f" and a.itemsize > 1
    return float((a != b).mean() if are_labels else np.abs(a.astype(np.float64) - b).max())
