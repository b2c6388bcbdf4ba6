"""Checks the OpenCL loader, drivers, linker and caches, runs one kernel, and explains each failure."""

from __future__ import annotations

import argparse
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile

import numpy as np
from rich.console import Console

from aclpy import __version__, nn
from aclpy.cli import options
from aclpy.errors import AclError
from aclpy.runtime import diagnosis, folders
from aclpy.runtime.devices import Device
from aclpy.runtime.diagnosis import Finding
from aclpy.runtime.selection import choose_device

_STYLES = {"ok": "green", "warning": "yellow", "failure": "bold red"}
_PATIENCE_SECONDS = 120


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)


def run(arguments: argparse.Namespace, console: Console) -> int:
    findings = [*diagnosis.examine(), _kernel(arguments.device)]
    works = all(finding.status != "failure" for finding in findings)
    system = f"aclpy {__version__}, Python {platform.python_version()}, {platform.platform()}"
    if arguments.json:
        print(json.dumps({"ok": works, "system": system, "checks": [f._asdict() for f in findings]}, indent=1))
    else:
        console.print(system, style="bold")
        for finding in findings:
            console.print(f"{finding.status:8}", style=_STYLES[finding.status], end="")
            console.print(f"{finding.check}: {finding.detail}")
            for line in (finding.remedy or "").splitlines():
                console.print(f"{'':8}{line}")
    return 0 if works else 1


def _kernel(selector: str | None) -> Finding:
    try:
        device = choose_device(selector)
        fault = _fault_in_child(device)
    except (AclError, OSError) as error:
        return Finding("kernel", "failure", "none can run", str(error))
    if fault:
        remedy = "Update the driver, or choose another device with ACLPY_DEVICE."
        return Finding("kernel", "failure", f"on {device.name}, {fault}", remedy)
    return Finding("kernel", "ok", f"a pooling built on {device.name}, and gave the right result")


def _fault_in_child(device: Device) -> str | None:
    """A broken driver may abort or hang. The empty cache makes its compiler and linker work."""
    with tempfile.TemporaryDirectory(dir=folders.temporary_folder()) as scratch:
        variables = {"ACLPY_DEVICE": str(device.index), "ACLPY_CACHE_DIR": scratch}
        code = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as doctor; sys.exit(doctor._try_kernel())"
        try:
            child = subprocess.run(
                [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, timeout=_PATIENCE_SECONDS
            )
        except subprocess.TimeoutExpired:
            return f"the driver gave no result in {_PATIENCE_SECONDS} s"
    said = " ".join(child.stderr.decode(errors="replace").split())[-600:]
    if child.returncode < 0:
        return f"the driver crashed ({signal.strsignal(-child.returncode)}): {said}"
    return (said or f"the process ended with status {child.returncode}") if child.returncode else None


def _try_kernel() -> str | None:
    image = np.random.default_rng(0).random((1, 3, 10, 14), np.float32)
    try:
        pooled = nn.max_pool2d(image, 2)
    except AclError as error:
        return str(error)
    return None if np.array_equal(pooled, image.reshape(1, 3, 5, 2, 7, 2).max((3, 5))) else "the result is wrong"
