"""The faults of the PoCL that pip installs. Needs x86-64 Linux and `qemu-x86_64`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyopencl as cl
import pytest

from aclpy.runtime.drivers.quota import granted_cpus

LAUNCH_KERNEL = Path(__file__).with_name("launch_kernel.py")
CPUS = sorted(os.sched_getaffinity(0))
WORKERS = min(len(CPUS), granted_cpus() or len(CPUS))


@pytest.fixture
def launch(tmp_path):
    """Launches a kernel on the wheel alone, with a cold cache, under `wrapper` and with `variables` set."""
    (driver,) = (Path(cl.__file__).parent / ".libs").glob("libpocl*.so")
    base = {name: value for name, value in os.environ.items() if not name.startswith(("POCL_", "ACLPY_"))}
    base |= {"OCL_ICD_VENDORS": str(driver), "XDG_CACHE_HOME": str(tmp_path)}

    def run(*wrapper, **variables):
        command = [*wrapper, sys.executable, LAUNCH_KERNEL]
        child = subprocess.run(command, env=base | variables, capture_output=True, text=True, timeout=300)
        assert child.returncode == 0, child.stderr
        return json.loads(child.stdout)

    return run


def test_a_missing_linker_raises_with_the_packages(launch):
    error = launch(PATH="/nonexistent")["error"]
    assert "the linker `ld`" in error
    assert "apt-get install gcc libc6-dev" in error


def test_a_stand_in_cache_is_removed_at_exit(launch, tmp_path):
    assert launch(XDG_CACHE_HOME=os.devnull, TMPDIR=str(tmp_path))["error"] is None
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("folder", ["/dev/null", "/dev/null/cache"])
def test_the_users_unwritable_cache_is_named(launch, folder):
    assert f"POCL_CACHE_DIR={folder}." in launch(POCL_CACHE_DIR=folder)["error"]


def test_workers_are_pinned_and_children_inherit_no_setting(launch):
    report = launch()
    assert report["compute_units"] == WORKERS
    assert report["variables"] == []
    is_pinned = all([cpu] in report["thread_cpus"] for cpu in CPUS)
    assert is_pinned == (len(CPUS) == 1 or CPUS[-1] + 1 == WORKERS)


def test_workers_stay_on_the_allowed_cpus(launch):
    report = launch("taskset", "--cpu-list", str(CPUS[-1]))
    assert report["compute_units"] == 1
    assert all(cpus == [CPUS[-1]] for cpus in report["thread_cpus"])


def test_the_users_settings_win(launch):
    assert all(cpus == CPUS for cpus in launch(POCL_AFFINITY="0")["thread_cpus"])
    assert launch(POCL_MAX_PTHREAD_COUNT="3")["compute_units"] == 3


def test_zen_5_is_repaired(launch):
    report = launch("qemu-x86_64", "-cpu", "EPYC-Milan,family=26,model=2")
    assert report["error"] is None
    assert report["needs_repair"]
    assert report["vector_width"] == 8


def test_an_unknown_cpu_without_avx2_raises_with_the_remedy(launch):
    error = launch("qemu-x86_64", "-cpu", "EPYC-Milan,family=26,model=2,-avx2")["error"]
    assert "does not know the CPU" in error
    assert "pocl-opencl-icd" in error


SHORTCUTS = """
from unittest import mock
import aclpy as acl, numpy as np
from aclpy.runtime.drivers.driver import Driver

with mock.patch.object(Driver, "compile", autospec=True, side_effect=Driver.compile) as compile:
    acl.nn.max_pool2d(np.ones((1, 1, 4, 4), np.float32), 2)
for call in compile.call_args_list:
    print(type(call.args[2]).__name__, *call.args[3].split())
"""


def test_the_wheel_takes_the_short_header_at_the_first_try_and_then_its_own_bitcode(tmp_path):
    """Fails if the wheel's version, header or folder has changed. Builds would still work, but slowly."""
    (driver,) = (Path(cl.__file__).parent / ".libs").glob("libpocl*.so")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("POCL_", "ACLPY_"))}
    variables |= {"OCL_ICD_VENDORS": str(driver), "ACLPY_CACHE_DIR": str(tmp_path)}
    calls = subprocess.check_output([sys.executable, "-c", SHORTCUTS], env=variables, text=True, timeout=300)
    assert calls.splitlines() == ["str -D_OPENCL_H_ -O1", "bytes"]
