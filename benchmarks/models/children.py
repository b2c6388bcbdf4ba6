"""Runs a `Probe` in a child process."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from aclpy.runtime.selection import choose_device
from benchmarks import ACLPY, host
from benchmarks.models.subjects import ROOT, Subject

_CACHES = ("ACLPY_CACHE_DIR", "XDG_CACHE_HOME")
_UNSET = ("POCL_CACHE_DIR", "POCL_KERNEL_CACHE", "PYTHONDONTWRITEBYTECODE")


class Children:
    """Processes for one model. They have bytecode, as after `pip install`, and caches that the first finds empty."""

    def __init__(self, subject: Subject, scratch: Path) -> None:
        self.subject, folder = subject, Path(tempfile.mkdtemp(dir=scratch))
        self._image = folder / "input.npy"
        np.save(self._image, subject.image)
        self._threads = host.threads_beside(choose_device())
        self._environment = {name: value for name, value in os.environ.items() if name not in _UNSET}
        self._environment |= {name: tempfile.mkdtemp(dir=folder) for name in _CACHES}
        self._environment["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
        # These two leave the bytecode.
        self.probe(subject.own_runtime, "first_result")
        self.probe(ACLPY, "import_only")

    def probe(self, runtime: str, method: str, *arguments: object) -> Any:
        """What that method of `Probe` returns."""
        path = self.subject.path if runtime == ACLPY else self.subject.path_for_others
        request = json.dumps([[runtime, str(path), str(self._image), self._threads], method, arguments])
        command = [sys.executable, "-m", "benchmarks.models.probes", request]
        child = subprocess.run(command, cwd=ROOT, env=self._environment, capture_output=True, text=True)
        if child.returncode:
            sys.exit(f"{child.stderr}{runtime} failed on {self.subject.name}, with status {child.returncode}.")
        return json.loads(child.stdout.splitlines()[-1])
