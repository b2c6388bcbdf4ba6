"""Writes one Markdown file on a device, for a bug ticket: its driver and capabilities, what passed, and its speed."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from aclpy.cli import options
from aclpy.errors import FileError
from aclpy.report.document import Report, Stage
from aclpy.report.stages import STAGES
from aclpy.runtime.engine import PREFERENCES, preferring
from aclpy.runtime.isolation import Result
from aclpy.runtime.selection import choose_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=Path("aclpy-report.md"), help="(default: %(default)s)")
    add_stages(parser, STAGES, "selftest,speed", math.inf, 120)


def run(arguments: argparse.Namespace) -> int:
    return write(arguments, STAGES, arguments.output, "w")


def add_stages(
    parser: argparse.ArgumentParser, stages: Mapping[str, Stage], usual: str, seconds: float, patience: int
) -> None:
    def add(flag: str, text: str, **keywords: Any) -> None:
        parser.add_argument(flag, help=f"{text} (default: %(default)s)", **keywords)

    add("--stages", f"any of {','.join(stages)}", type=options.list_of(stages), default=usual)
    add("--plans", "the kernels to prefer", choices=PREFERENCES, default="auto")
    add("--only", "only the work whose name this is found in", type=options.pattern, default="", metavar="REGEX")
    add("--seconds", "the time limit, which the stages share", type=options.count, default=seconds)
    add("--patience", "seconds after which a kernel has hung", type=options.count, default=patience)


def write(
    arguments: argparse.Namespace,
    stages: Mapping[str, Stage],
    path: Path,
    mode: str,
    record: Callable[[str, Result], None] = Report.record,
) -> int:
    """Runs the chosen stages, and shows each line that it writes to `path`. Gives the exit status."""
    device = choose_device(arguments.device)
    preferring(device.target, arguments.plans)  # A bad ACLPY_PLANS must not cost an earlier report.
    try:
        file = path.open(mode, buffering=1, encoding="utf-8")
    except OSError as error:
        raise FileError(f"{path} cannot be written: {error.strerror}") from None

    def show(line: str) -> None:
        print(line, file=file)
        print(line, flush=True)

    with file:
        report = Report(device, arguments.plans, arguments.only, arguments.patience, show, record)
        failures = report.run({name: stages[name] for name in arguments.stages}, arguments.seconds)
    print(f"The report is in {path}.")
    return int(failures > 0)
