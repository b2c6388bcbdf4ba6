"""Races single layers and reports them. Exits with 1 if aclpy failed or gave a wrong output."""

from __future__ import annotations

import json
import math
import shlex
import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from aclpy.runtime.context import Context
from benchmarks import ACLPY, host, report
from benchmarks.command import run
from benchmarks.contenders import CPU_PEERS, GPU_PEERS, load_peers
from benchmarks.contenders import aclpy as aclpy_contender
from benchmarks.options import parse
from benchmarks.race import Race, open_device
from benchmarks.results import Result, Score, cpu_summary, gpu_summary
from benchmarks.roofline import roofline_in_bursts
from benchmarks.schedule import kinds_in_turn, solved_problems

_CONSOLE = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)
_GPU_SECONDS = 75


def main(arguments: Sequence[str]) -> int:
    """The whole benchmark."""
    options = parse(arguments)
    start = time.monotonic()
    host.keep_freed_memory()
    context = open_device(options)
    device = context.device
    deadline = start + (options.time_limit or (_GPU_SECONDS if device.kind == "gpu" else math.inf))
    race, setup = _set_up(options, context)

    summarize = gpu_summary if options.gpu_mode else cpu_summary
    results: dict[str, list[Result]] = {name: [] for name in options.layers}
    order = kinds_in_turn if deadline < math.inf else list
    schedule = [(name, layer) for name, layers in options.layers.items() for layer in order(layers)]
    solved = solved_problems([layer for _, layer in schedule], options, device)
    record = {"command": shlex.join(["python", "-m", "benchmarks", *arguments]), **setup}
    _show([report.HEADER])
    # A bar that refreshed itself would take the interpreter lock in the middle of a burst.
    with Progress(console=_CONSOLE, auto_refresh=False, transient=True) as progress:
        bar = progress.add_task("", total=len(schedule))
        for done, (name, layer) in enumerate(schedule):
            if time.monotonic() > deadline:
                _show([f"The time limit cut off the last {len(schedule) - done} layers."])
                break
            progress.update(bar, description=layer.name, completed=done, refresh=True)
            finished = race.run(layer.name, next(solved))
            results[name] += finished
            _show(report.rows(finished))
            # Saved each time, so that a run that is cut short leaves its figures.
            sets = {name: _set_record(found, summarize(found)) for name, found in results.items()}
            _save(record | {"sets": sets}, options.out / "results.json")

    for name, found in results.items():
        if scores := summarize(found):
            _show(["", *report.summary(f"Summary: {name}", scores)])
    everything = [result for found in results.values() for result in found]
    _show(["", *report.dropouts(everything)])
    if scores := summarize(everything):
        _draw(scores, device.name, options.out / "chart.png")
    failures = sum(result.library == ACLPY and result.fault is not None for result in everything)
    _show([f"aclpy FAILED {failures} times." if failures else f"Results are in {options.out}."])
    return 1 if failures else 0


def _set_up(options: Namespace, context: Context) -> tuple[Race, dict[str, object]]:
    """The race, and its circumstances for the record. Shows them too."""
    device = context.device
    suitable = GPU_PEERS if options.gpu_mode else CPU_PEERS
    wanted = [name for name in options.peers or suitable if name != "none"]
    peers, absent = load_peers(name for name in wanted if name in suitable)
    absent |= {name: "it is no peer for this kind of device" for name in wanted if name not in suitable}
    roofline = roofline_in_bursts(context, options.gpu_mode)
    units = device.target.compute_units

    _show([f"{device.name} ({device.platform}), {units} compute units"])
    _show([f"F32 peak: {2 * roofline.multiply_add_rate / 1e9:.0f} GFLOPS"])
    _show(f"{name} {library.VERSION}" for name, library in peers.items())
    _show([*(f"{name} is absent: {reason}" for name, reason in absent.items()), ""])
    setup = {
        "host": host.describe(),
        "device": {"name": device.name, "platform": device.platform, "driver": device.driver},
        "compute_units": units,
        "clock": "device events" if options.gpu_mode else "host",
        "multiply_adds_per_second": roofline.multiply_add_rate,
        "copied_bytes_per_second_by_footprint": roofline.copy_rates,
        "peers": {name: library.VERSION for name, library in peers.items()},
        "absent_peers": absent,
    }
    libraries, threads = {ACLPY: aclpy_contender, **peers}, host.threads_beside(device)
    return Race(libraries, options.layouts, threads, options.rounds, roofline, options.gpu_mode), setup


def _set_record(results: list[Result], scores: list[Score]) -> dict[str, object]:
    return {
        "summary": [score._asdict() | {"geometric_mean": score.geometric_mean} for score in scores],
        "results": [asdict(result) for result in results],
    }


def _save(record: dict[str, object], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record, indent=1) + "\n")


def _draw(scores: list[Score], title: str, path: Path) -> None:
    try:
        from benchmarks import chart
    except ImportError as error:
        _show([f"No chart: {error}."])
    else:
        chart.draw(scores, title, path)


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        _CONSOLE.print(line)


if __name__ == "__main__":
    run(main)
