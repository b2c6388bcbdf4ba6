"""Choosing plans by measurement."""

from __future__ import annotations

import enum
import functools
import hashlib
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aclpy.core import checks
from aclpy.core.info import DataType, Named
from aclpy.core.plan import Effort, Infos, Operator, Plan, Target
from aclpy.errors import AclWarning, ArgumentError, DeviceError, PlanError
from aclpy.runtime.compilation.sources import kernel_files, program_text
from aclpy.runtime.context import Context
from aclpy.runtime.executable import Executable
from aclpy.runtime.tuning import tuner_file
from aclpy.runtime.tuning.trial import Trial
from aclpy.runtime.tuning.tuner_file import Entry

_LEAST_GAIN = 1.03
"""A smaller lead is noise, and does not pay for another program: layers share their best guesses' programs."""
_MOST_LAG = 3
"""Other sizes do not bring back a technique that is more times slower than another."""
_FAR_OFF = 1.25
"""Where the best guess is so much slower than the winner, the order of the other plans is wrong too."""


class CLTunerMode(Named):
    """How many plans the tuner times."""

    RAPID = enum.auto()
    """The best guess of each technique."""
    NORMAL = enum.auto()
    """Also the likelier sizes of the leading techniques, and all of the winner's if it is far ahead of the default."""
    EXHAUSTIVE = enum.auto()
    """All of them."""


@dataclass
class CLTuningInfo:
    """ACL's way to give a `CLTuner` its mode, `tuner_mode`. `tune_wbsm` changes nothing."""

    tuner_mode: CLTunerMode = CLTunerMode.NORMAL
    tune_wbsm: bool = False


class CLTuner:
    """Times a function's plans at `configure`, and remembers the fastest whose output is right.

    Give it to `CLScheduler.get().default_init`. With `tune_new_kernels=False` it only looks up winners.
    The second argument is a mode or, as in ACL, a `CLTuningInfo`.

    `tuning_info` takes one by keyword.
    """

    def __init__(
        self,
        tune_new_kernels: bool = True,
        mode: CLTunerMode | CLTuningInfo = CLTunerMode.NORMAL,
        *,
        tuning_info: CLTuningInfo | None = None,
    ) -> None:
        self.tune_new_kernels = tune_new_kernels
        self.set_tuner_mode(mode.tuner_mode if isinstance(mode, CLTuningInfo) else mode)
        if tuning_info is not None:
            self.set_tuning_parameters(tuning_info)
        self._winners: dict[tuple[str, str, str], list[Entry]] = {}
        """By device, driver and work, oldest first."""
        self._guesses: list[Entry] = []

    def set_tuner_mode(self, mode: CLTunerMode) -> None:
        """Sets how hard later searches are, by the `CLTunerMode` `mode`. Winners that it already has stay."""
        if not isinstance(mode, CLTunerMode):
            raise ArgumentError(f"CLTuner: mode is {mode!r}, but must be a CLTunerMode")
        self.mode = mode

    def set_tuning_parameters(self, tuning_info: CLTuningInfo) -> None:
        """As `set_tuner_mode`, with the mode in `tuning_info`."""
        self.set_tuner_mode(checks.instance("CLTuner: tuning_info", tuning_info, CLTuningInfo).tuner_mode)

    def set_tune_new_kernels(self, tune_new_kernels: bool) -> None:
        """Sets whether work without a winner is timed."""
        self.tune_new_kernels = tune_new_kernels

    def load_from_file(self, path: str | os.PathLike[str]) -> None:
        """Adds the winners in the file at `path`. A missing, damaged or foreign file gives a warning and adds none."""
        path = _checked_path(path)
        try:
            self._add(tuner_file.read(path))
        except (OSError, ValueError) as error:
            warnings.warn(f"CLTuner: {path} is not used: {error}", AclWarning, stacklevel=2)

    def save_to_file(self, path: str | os.PathLike[str]) -> None:
        """Adds the winners to the file at `path`, atomically. A damaged or foreign file gives a warning and stays."""
        path = Path(os.path.realpath(_checked_path(path)))
        try:
            is_new = not path.exists() or (path.is_file() and path.stat().st_size == 0)
            saved = [] if is_new else tuner_file.read(path)
        except (OSError, ValueError) as error:
            warnings.warn(f"CLTuner: {path} is not overwritten: {error}", AclWarning, stacklevel=2)
            return
        tuner_file.write(path, saved + [entry for entries in self._winners.values() for entry in entries])

    def choose(self, context: Context, target: Target, operator: Operator, inputs: Infos) -> Plan | None:
        """The winning plan for `operator` on `inputs`, after a search on `context` and `target` if that is allowed."""
        operands = [info and (info.shape, info.data_type, info.data_layout) for info in inputs]
        work = f"{target.family} x{target.compute_units} {operator!r} {operands}"
        if target.fast_math and any(info and info.data_type is DataType.F16 for info in inputs):
            work += " fast_math"
        device, driver = context.device.name, context.device.driver
        for entry in reversed(self._winners.get((device, driver, work), ())):
            # Plans take time to make, so none is made beyond the winner.
            offered = operator.plans(inputs, target) if _is_current(entry) else ()
            if plan := next((plan for plan in offered if plan.name == entry.plan), None):
                return plan
        if not self.tune_new_kernels or len(plans := list(operator.plans(inputs, target))) < 2:
            return None
        guess, winner = self._search(context, operator, inputs, plans)
        self._guesses.append(Entry(device, driver, _source_digest(guess), work, guess.name))
        self._add([Entry(device, driver, _source_digest(winner), work, winner.name)])
        return winner

    def revert_to_best_guesses(self) -> None:
        """Wherever it has searched, the first plan that was right becomes the winner."""
        self._add(self._guesses)

    def _add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._winners.setdefault((entry.device, entry.driver, entry.work), []).append(entry)

    def _search(self, context: Context, operator: Operator, inputs: Infos, plans: Sequence[Plan]) -> tuple[Plan, Plan]:
        """The first plan that is right, and the winner. A normal search goes deeper where its races point."""
        effort = Effort[self.mode.name]
        trial = Trial(context, operator, operator.sample(inputs, seed=0))

        def right(candidates: Iterable[Plan]) -> list[Executable]:
            return list(filter(None, (_if_right(context, trial, plan, inputs) for plan in candidates)))

        def ranked(runners: Sequence[Executable]) -> dict[Executable, float]:
            """The winner comes first. The first runner has a head start."""
            seconds = dict(zip(runners, trial.race(runners, rounds=5 + 2 * effort), strict=True))
            seconds[runners[0]] /= _LEAST_GAIN
            return dict(sorted(seconds.items(), key=lambda pair: pair[1]))

        runners = right(plan for plan in plans if plan.effort is Effort.RAPID or effort is Effort.EXHAUSTIVE)
        seconds = ranked(runners) if len(runners) > 1 else {}
        close = {each.plan.technique for each in seconds if seconds[each] <= _MOST_LAG * min(seconds.values())}
        slow = {each.plan.technique for each in seconds} - close
        likely = (plan for plan in plans if plan.effort is effort is Effort.NORMAL and plan.technique not in slow)
        runners = [*runners[:1], *(each for each in runners[1:] if each.plan.technique not in slow), *right(likely)]
        if not runners:
            raise PlanError(f"no plan gives right results on {context.device.name}")
        if not seconds.keys() >= set(runners):
            seconds = ranked(runners)
        guess, winner = runners[0], next(iter(seconds))
        if effort is Effort.NORMAL and seconds[guess] > _FAR_OFF * seconds[winner]:
            rest = (plan for plan in plans if plan.effort > effort and plan.technique == winner.plan.technique)
            winner, *_ = ranked([winner, *more]) if (more := right(rest)) else [winner]
        return guess.plan, winner.plan


def _if_right(context: Context, trial: Trial, plan: Plan, inputs: Infos) -> Executable | None:
    try:
        executable = Executable(context, plan, inputs)
        if not (fault := trial.fault(executable)):
            return executable
    except DeviceError as error:
        fault = str(error)
    warnings.warn(f"CLTuner: plan {plan.name} is rejected: {fault}", AclWarning, stacklevel=2)
    return None


def _checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"CLTuner: path is {path!r}, but must be a string or a path")
    return Path(path)


def _source_digest(plan: Plan) -> str:
    """A word for each file that it launches, so that an edit of another kernel changes nothing."""
    return " ".join(dict.fromkeys(_digests()[launch.file] for launch in plan.launches))


def _is_current(entry: Entry) -> bool:
    return set(entry.kernels.split()) <= set(_digests().values())


@functools.cache
def _digests() -> dict[str, str]:
    """Of each kernel's file, with its headers."""
    return {file: hashlib.sha256(program_text(file, {}).encode()).hexdigest()[:16] for file in kernel_files()}
