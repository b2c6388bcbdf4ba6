"""Each fault ends in the right answer, or in an `AclError` with the remedy."""

import json
import os
import signal

import pytest

from aclpy.runtime import pocl_header


@pytest.fixture
def empty(tmp_path):
    """The variables of a process with empty caches."""
    return {"XDG_CACHE_HOME": tmp_path / "caché folder"}


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def with_linker(folder, script):
    (folder / "ld").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "ld").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize(
    "scenario",
    ["after_a_launch_fails", "after_a_fork", "with_tensors_dropped_early", "in_eight_threads", "leaving_work_queued"],
)
def test_results_are_right(run, scenario):
    assert run(scenario) == "right"


@pytest.mark.parametrize("scenario", ["beyond_the_memory", "under_ctrl_c", "while_the_disk_fills"])
def test_results_are_right_while_kernels_build(run, empty, scenario):
    assert run(scenario, **empty) == "right"


def test_a_device_that_matches_nothing_lists_those_there_are(run):
    assert run("one_call", ACLPY_DEVICE="abacus").startswith(
        "DeviceError: ACLPY_DEVICE=abacus matches no usable OpenCL device.\n  0: "
    )


def test_an_exit_with_kernels_building_saves_them_for_the_next_process(run, empty, tmp_path):
    assert run("leaving_work_queued", **empty) == "right"
    assert run("without_compiling", **empty, **with_linker(tmp_path, "exit 1")) == "right"
    assert list((empty["XDG_CACHE_HOME"] / "aclpy" / "building").iterdir()) == []


@pytest.mark.parametrize("home", [None, "/proc/missing"])
def test_without_a_cache_folder_a_temporary_one_serves_and_goes(run, tmp_path, home):
    cache = {"XDG_CACHE_HOME": None, "HOME": home} if home else {"ACLPY_CACHE_DIR": "/dev/null/cache"}
    assert run("one_call", TMPDIR=tmp_path, **cache) == "right"
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_avoided_or_named(run, empty, tmp_path):
    assert run("on_a_full_disk", tmp_path, TMPDIR=None, **empty) == "right"
    assert files_under(tmp_path) == []
    assert "Free some space, or set ACLPY_CACHE_DIR" in run("on_a_full_disk", "/", **empty)


def test_the_cache_may_be_emptied_under_a_process(run, empty):
    assert run("after_the_cache_is_emptied", empty["XDG_CACHE_HOME"], **empty) == "right"


def test_processes_share_a_cache_while_one_is_killed_and_damage_is_rebuilt(start, end, run, empty):
    cache = empty["XDG_CACHE_HOME"]
    run("killed_while_it_writes", status=-signal.SIGKILL, **empty)
    (abandoned,) = (cache / "aclpy" / "building").iterdir()
    os.utime(abandoned, (0, 0))
    assert [end(child) for child in [start("one_call", **empty) for _ in range(3)]] == ["right"] * 3
    assert not abandoned.exists()

    for file in files_under(cache):
        file.write_bytes(file.read_bytes()[100:])
    assert run("one_call", **empty) == "right"
    assert run("without_compiling", **empty) == "right"


@pytest.mark.parametrize("first", ["user", "aclpy"])
def test_the_users_own_kernels_still_run(run, first):
    assert run("beside_the_users_kernel", first) == "right"


def test_the_wheel_is_told_only_of_built_ins_that_a_program_can_name():
    declarations = pocl_header.declarations_for("fmax(JOIN(convert_, type)(x), JOIN(vload, VEC)(0, p))")
    for name in "fmax", "convert_float8", "vload16":
        assert f" {name}(" in declarations
    for name in "fmin", "convert_int8_sat", "vstore4", "read_imagef":
        assert f" {name}(" not in declarations


def doctor(run, status, **variables):
    report = json.loads(run("command", "doctor", "--json", status=status, **variables))
    assert report["ok"] == (status == 0)
    return {check["check"]: check for check in report["checks"]}


def test_the_doctor_runs_a_kernel_and_warns_of_a_lost_cache(run):
    checks = doctor(run, 0, ACLPY_CACHE_DIR="/dev/null/cache")
    assert [checks[name]["status"] for name in ("loader", "linker", "cache", "kernel")] == ["ok", "ok", "warning", "ok"]
    assert "/dev/null/cache is not writable" in checks["cache"]["detail"]


def test_the_doctor_names_a_driver_that_does_not_load(run, tmp_path):
    (tmp_path / "gone.icd").write_text("libgone.so\n")
    text = run("command", "doctor", status=1, OCL_ICD_VENDORS=tmp_path / "gone.icd")
    assert "gone.icd names a library that does not load: libgone.so" in text
    assert "failure kernel: none can run" in text
    assert "pocl-opencl-icd" in text


def test_the_doctor_names_a_missing_linker_and_survives_a_broken_one(run, tmp_path):
    assert "gcc libc6-dev" in doctor(run, 1, PATH=tmp_path, ACLPY_DEVICE="portable")["linker"]["remedy"]
    kernel = doctor(run, 1, ACLPY_DEVICE="portable", **with_linker(tmp_path, "exit 1"))["kernel"]
    assert kernel["status"] == "failure"
    assert "ACLPY_DEVICE" in kernel["remedy"]
