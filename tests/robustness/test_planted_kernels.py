"""A kernel that does not build, hangs or crashes the driver costs a report one job. They are planted on PoCL only."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

CASES = "space_to_depth-dcr-qasymm8-nhwc|slice-channels-f32-nhwc|max_pooling-global-f32-nchw|cast-"
PLANTED = {
    "interleave_planes.cl": "first_unknown_name; second_unknown_name;",
    "pooling_global.cl": "for (volatile int spins = 1; spins;) {}",
    "max_pooling_general.cl": "*(volatile __global int *)8 = 0;",
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    """The report and the records of a copy of the project whose kernels begin with `PLANTED`."""
    copy = tmp_path_factory.mktemp("planted")
    for name in "aclpy", "benchmarks", "kernels":
        shutil.copytree(ROOT / name, copy / name)
    for name, statement in PLANTED.items():
        (path,) = copy.glob(f"kernels/**/{name}")
        path.write_text(re.sub(r"(?s)(\nKERNEL .*?\n\{)", rf"\1 {statement}", path.read_text()))
    options = "--device", "portable", "--stages", "build,selftest", "--patience", "20", "--models", "."
    only = "--only", f"({CASES}).* (gpu|general)"
    command = [sys.executable, "-m", "benchmarks.gpu", "results", *options, *only]
    child = subprocess.run(command, cwd=copy, capture_output=True, text=True, timeout=450)
    assert child.returncode == 1, child.stderr
    lines = (copy / "results/results.jsonl").read_text().splitlines()
    return (copy / "results/report.md").read_text(), list(map(json.loads, lines))


def test_every_error_of_the_compiler_is_listed(findings):
    report, records = findings
    failed = [record for record in records if record["stage"] == "build" and record["fault"]]
    assert {record["name"].split()[0] for record in failed} == {"interleave_planes"}
    assert "first_unknown_name" in report
    assert "second_unknown_name" in report


def test_each_planted_fault_costs_one_check(findings):
    report, records = findings
    faults = {r["name"].partition(":")[0]: r["fault"] for r in records if r["stage"] == "selftest" and r["fault"]}
    assert "does not build" in faults.pop("space_to_depth-dcr-qasymm8-nhwc gpu.weave")
    assert "no result in 20 s" in faults.pop("max_pooling-global-f32-nchw gpu.global")
    assert "crashed (Segmentation fault)" in faults.pop("max_pooling-global-f32-nchw general")
    assert not faults
    assert re.search(r"\*\*[1-9]\d* passed, 3 failed\*\*", report)
