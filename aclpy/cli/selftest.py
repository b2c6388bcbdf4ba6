"""Checks every plan against the NumPy reference on a device, and prints a report for a bug ticket."""

from __future__ import annotations

import argparse
import re
import textwrap
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from aclpy import CLScheduler
from aclpy.core.plan import Effort, Plan
from aclpy.errors import AclError, ArgumentError
from aclpy.ops.case import Case
from aclpy.ops.cases import CASES
from aclpy.report.checks import Check, checks_of
from aclpy.report.setting import setting
from aclpy.runtime.context import Context
from aclpy.runtime.engine import PREFERENCES, preferring
from aclpy.runtime.executable import Executable
from aclpy.runtime.tuning.trial import Trial

_MOST_LINES_OF_A_FAULT = 20


class _Result(NamedTuple):
    case: Case
    plan: Plan
    fault: str | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all", action="store_true", help="every tile and group size, not only the best guesses (slow)"
    )
    parser.add_argument("--plans", choices=[name for name in PREFERENCES if name != "auto"], help="only these plans")
    parser.add_argument(
        "--only", metavar="REGEX", default="", help="only the checks whose 'CASE PLAN' this is found in"
    )
    parser.add_argument(
        "--verbose", action="store_true", help="name each check before it runs, to find a driver's crash"
    )


def run(arguments: argparse.Namespace, console: Console) -> int:
    try:
        pattern = re.compile(arguments.only, re.IGNORECASE)
    except re.error as error:
        raise ArgumentError(f"--only is {arguments.only!r}, but must be a regular expression: {error}") from None
    scheduler = CLScheduler.get()
    scheduler.default_init(device=arguments.device)
    target = preferring(scheduler.device.target, arguments.plans or "auto")
    checks = [
        check
        for check in checks_of(CASES, target, pattern)
        if (not arguments.plans or check.plan.name.startswith(target.family))
        and (arguments.all or check.plan.effort is Effort.RAPID)
    ]
    if not checks:
        raise ArgumentError(f"--only {arguments.only!r} matches no check; their names read '{CASES[0].name} general'")

    for name, fact in setting(scheduler.device).items():  # First, so that it survives a driver's crash.
        console.print(f"{name + ':':10}{fact}")
    console.print()
    start = time.perf_counter()
    results = list(_run_checks(console, scheduler.engine.context, checks, arguments.verbose))
    _print_results(console, results, time.perf_counter() - start)
    return int(any(result.fault for result in results))


def _run_checks(console: Console, context: Context, checks: Sequence[Check], verbose: bool) -> Iterator[_Result]:
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=len(checks))
        trials: dict[str, Trial] = {}
        for case, plan in checks:
            progress.update(task, description=f"{case.name} {plan.name}")
            if verbose:
                console.print(f"{case.name} {plan.name}")
            try:
                if case.name not in trials:  # Only the latest is kept, since each holds device memory.
                    trials = {case.name: Trial(context, case.operator, case.sample())}
                fault = trials[case.name].fault(Executable(context, plan, case.inputs))
            except AclError as error:
                fault = str(error)
            if fault:
                console.print(f"FAILED {case.name} {plan.name}", style="bold red")
                console.print(textwrap.indent("\n".join(fault.splitlines()[:_MOST_LINES_OF_A_FAULT]), "    "))
            progress.advance(task)
            yield _Result(case, plan, fault)


def _print_results(console: Console, results: Sequence[_Result], seconds: float) -> None:
    counts = Counter(result.plan.technique for result in results)
    failures = Counter(result.plan.technique for result in results if result.fault)
    table = Table("technique", box=None, pad_edge=False)
    table.add_column("passed", justify="right")
    table.add_column("failed", justify="right")
    for technique, count in sorted(counts.items()):
        failed = failures[technique]
        table.add_row(technique, str(count - failed), str(failed), style="red" if failed else None)
    console.print(table)
    scope = f"{len(results)} checks on {len({result.case.name for result in results})} cases"
    if failures:
        console.print(f"\n{failures.total()} of {scope} failed, in {seconds:.0f} s.", style="bold red")
    else:
        console.print(f"\nAll {scope} passed, in {seconds:.0f} s.", style="bold green")
