"""Races whole models and prints Markdown. Exits with 1 if aclpy failed or gave a wrong output."""

from __future__ import annotations

import argparse
import gc
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import aclpy as acl
from aclpy.cli.options import count, list_of, pattern
from benchmarks import ACLPY, host
from benchmarks.command import run
from benchmarks.contenders import CPU_PEERS, load_peers
from benchmarks.models import report
from benchmarks.models.race import race
from benchmarks.models.runtimes import EXACT, PEERS
from benchmarks.models.subjects import ADDED, HELD_OUT, Subject, find

_SETS = {"published": ADDED, "held-out": HELD_OUT}


def main(arguments: Sequence[str]) -> int:
    """The whole benchmark. Progress goes to the standard error."""
    parser = argparse.ArgumentParser("python -m benchmarks.models", description="Times models beside their runtimes.")
    add, choices = parser.add_argument, (*PEERS, EXACT, "none")
    add("--only", type=pattern, default="", metavar="REGEX", help="only models whose name matches")
    add("--peers", type=list_of(choices), default=PEERS, help=f"any of {','.join(choices)} (default: the first 3)")
    add("--rounds", type=count, default=15, help="bursts for each runtime (default: 15)")
    add("--models", choices=("folder", *_SETS), default="folder", help="which (default: those in ACLPY_TEST_MODELS)")
    chosen = parser.parse_args(arguments)
    paths = find(chosen.only) if chosen.models == "folder" else list(filter(chosen.only.search, _SETS[chosen.models]))

    host.keep_freed_memory()
    device = acl.CLScheduler.get().device
    threads = host.threads_beside(device)
    _, absent = load_peers(name for name in chosen.peers if name in CPU_PEERS)
    peers = [name for name in chosen.peers if name != "none" and name not in absent]
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, path in enumerate(paths, 1):
            subject = Subject.of(path, Path(scratch)) if isinstance(path, Path) else Subject.published(path)
            results.append(race(subject, peers, threads, chosen.rounds))
            gc.collect()  # Ends this model's thread pools.
            times = ", ".join(f"{name} {1e3 * seconds:.2f} ms" for name, seconds in results[-1].seconds.items())
            print(f"{number}/{len(paths)} {subject.name}: {times}", file=sys.stderr)

    print(report.setting(device, [ACLPY, *dict.fromkeys(result.own_runtime for result in results), *peers]))
    print(f"Medians of {chosen.rounds} rounds on {threads} threads, from NumPy in to NumPy out.\n")
    print(*report.sections(results, peers), sep="\n")
    for name, why in absent.items():
        print(f"{name} is absent: {why}")
    return int(any(ACLPY in result.faults for result in results))


if __name__ == "__main__":
    run(main)
