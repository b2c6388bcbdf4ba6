"""Each fault ends in the right answer, or in an `AclError` with the remedy."""

import os
import signal

import pytest


@pytest.fixture
def empty(tmp_path):
    """The variables of a process with empty caches."""
    return {"XDG_CACHE_HOME": tmp_path / "caché folder"}


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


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


def test_an_exit_with_kernels_building_saves_them_for_the_next_process(run, empty, broken_linker):
    assert run("leaving_work_queued", **empty) == "right"
    assert run("without_compiling", **empty, **broken_linker) == "right"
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
