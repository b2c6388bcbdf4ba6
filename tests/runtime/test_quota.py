"""PoCL's workers under a container's CPU quota."""

import os
import sys

import pytest

from aclpy.runtime.drivers import pocl
from aclpy.runtime.drivers.quota import granted_cpus


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "25000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_the_quota_is_read_from_either_version_of_control_groups(files, cpus, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    assert granted_cpus(tmp_path) == cpus


@pytest.mark.parametrize(
    ("granted", "settings"),
    [
        (None, {"POCL_MAX_PTHREAD_COUNT": "64", "POCL_AFFINITY": "1"}),
        (100, {"POCL_MAX_PTHREAD_COUNT": "64", "POCL_AFFINITY": "1"}),
        (2, {"POCL_MAX_PTHREAD_COUNT": "2"}),  # Pinned, all of a host's containers would share its first CPUs.
    ],
)
def test_workers_keep_within_the_quota(granted, settings, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(pocl, "granted_cpus", lambda: granted)
    for name in "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT":
        monkeypatch.delenv(name, raising=False)
    assert pocl._thread_settings() == settings
