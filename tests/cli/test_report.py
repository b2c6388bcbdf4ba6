"""`aclpy report`: what it writes, its deadlines, and the checks of its timed layers."""

import os
import re
import time
import warnings
from dataclasses import replace
from functools import partial

import pytest

import aclpy as acl
from aclpy.cli import main
from aclpy.core.plan import Plan
from aclpy.ops.case import F32, NHWC, Case, image
from aclpy.ops.movement.depth_space import DepthToSpace
from aclpy.ops.typical import typical_layers
from aclpy.report.document import Report, Stage, table
from aclpy.runtime.executable import Executable
from aclpy.runtime.isolation import Job
from aclpy.runtime.tuning.trial import Trial


def test_a_report_has_the_driver_the_checks_and_the_speed(tmp_path, scheduler):
    path, only = tmp_path / "device.md", "depth_to_space-(dcr-f32|b2_)"
    assert main(["report", "-o", str(path), "--plans", "desktop", "--only", only]) == 0
    text = path.read_text()
    for part in (scheduler.device.name, "| Extensions |", "in the desktop order", "| gpu.weave | 1 | 1 |", "GFLOPS"):
        assert part in text
    assert re.search(r"\| depth_to_space-b2_\S+ \| \d+ \| gpu\.weave\S+ \| [\d.]+ \| \d+% \|", text)
    assert text.count("passed, 0 failed**") == 2


def test_a_bad_setting_leaves_an_earlier_report(tmp_path, monkeypatch, capsys):
    (path := tmp_path / "device.md").write_text("earlier")
    monkeypatch.setenv("ACLPY_PLANS", "fast")
    assert main(["report", "-o", str(path)]) == 1
    assert "ACLPY_PLANS is 'fast'" in capsys.readouterr().err
    assert path.read_text() == "earlier"


def written(device, stages, seconds):
    lines = []
    failures = Report(device, "auto", re.compile(""), 60, lines.append).run(stages, seconds)
    return failures, "\n".join(lines)


def stage_of(share, **calls):
    return Stage("Title", share, lambda report: (r.name for r in report.passing(map(Job, calls, calls.values()))))


def test_a_stage_ends_at_its_deadline_and_the_next_one_runs(scheduler):
    stages = {"slow": stage_of(1, first=partial(time.sleep, 600), second=int), "quick": stage_of(100, third=int)}
    failures, text = written(scheduler.device, stages, 100)
    assert failures == 1
    assert "perhaps hung: `first`." in text
    assert re.findall(r"\*\*(.*)\*\*", text) == ["0 passed, 0 failed, 2 not reached", "1 passed, 0 failed"]


def test_a_stage_that_breaks_or_checks_nothing_fails_alone(scheduler):
    stages = {"broken": Stage("Title", 1, lambda _: [1 / 0]), "empty": stage_of(1), "sound": stage_of(1, last=int)}
    failures, text = written(scheduler.device, stages, 100)
    assert failures == 2
    assert re.search(r"(?s)FAILED `broken`.*ZeroDivisionError.*matches `--only`.*1 passed, 0 failed", text)


def test_a_sweep_names_the_fastest_of_its_plans(tmp_path):
    path, only = tmp_path / "sweep.md", "depth_to_space-b2_.*/(128|64)$"
    assert main(["report", "-o", str(path), "--plans", "mobile", "--stages", "sweep", "--only", only]) == 0
    timed, gain = re.search(
        r"\| 1 \| gpu\.weave.*% \| (\d+) \| gpu\.weave\S+ \| ([\d.]+) \|", path.read_text()
    ).groups()
    assert int(timed) >= 2
    assert float(gain) >= 1


def test_faults_and_warnings_are_listed_under_their_jobs(scheduler):
    calls = {
        "exits": partial(os._exit, 3),
        "raises": partial(int, "x"),
        "warns": partial(warnings.warn, "Slow", acl.AclWarning),
    }
    failures, text = written(scheduler.device, {"only": stage_of(1, **calls)}, 100)
    assert failures == 2
    assert "FAILED `exits`:\n\n    the process ended (3)" in text
    assert re.search(r"(?s)FAILED `raises`:.*ValueError", text)
    assert "Warning in `warns`:\n\n    Slow" in text


def test_a_cell_stays_one_cell():
    assert list(table(["name"], [["a|b\nc"]]))[2] == r"| a\|b\nc |"


def test_a_trial_checks_every_repeat_of_its_batch(engine):
    small, large = (Case.of("", DepthToSpace(2, "DCR"), image((n, 44, 3, 5), F32, NHWC)) for n in (2, 6))
    trial = Trial(engine.context, small.operator, small.sample(), large.inputs)
    *_, general = large.operator.plans(large.inputs, engine.target)
    assert trial.fault(Executable(engine.context, general, large.inputs)) is None
    (launch,) = general.launches
    arguments = {
        name: argument - 1 if argument == launch.items else argument for name, argument in launch.arguments.items()
    }
    short = Plan("short", [replace(launch, arguments=arguments)])
    assert "1 of 1320 values differ" in trial.fault(Executable(engine.context, short, large.inputs))


@pytest.mark.parametrize("plans", ["cpu", "desktop", "mobile"])
def test_typical_layers_have_distinct_names_and_tuned_plans(scheduler, plans):
    scheduler.default_init(plans=plans)
    layers = list(typical_layers())
    assert len({case.name for case in layers}) == len(layers)
    assert all(next(case.operator.plans(case.inputs, scheduler.engine.target)).name != "general" for case in layers)
