"""Checks the OpenCL loader, drivers, linker and caches, runs one kernel, and explains each failure."""

from __future__ import annotations

import argparse
import json
import platform
import tempfile

import numpy as np
from rich.console import Console

from aclpy import __version__, nn
from aclpy.cli import options
from aclpy.errors import AclError, DeviceError
from aclpy.runtime import diagnosis, folders
from aclpy.runtime.devices import Device
from aclpy.runtime.diagnosis import Finding
from aclpy.runtime.isolation import Job, run_apart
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
        (result,) = run_apart([Job("pooling", _try_kernel)], variables, _PATIENCE_SECONDS)
    return result.fault and " ".join(result.fault.split())


def _try_kernel() -> None:
    image = np.random.default_rng(0).random((1, 3, 10, 14), np.float32)
    if not np.array_equal(nn.max_pool2d(image, 2), image.reshape(1, 3, 5, 2, 7, 2).max((3, 5))):
        raise DeviceError("the result is wrong")
