"""Each fault gets a process of its own, with 4 GiB of address space and a time limit. Needs Linux."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

SCENARIOS = Path(__file__).with_name("scenarios.py")
SECONDS = 120


def _cap():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def start(shared_cache):
    """Starts a function of scenarios.py. A variable that is None is unset."""
    children = []

    def start(scenario, *arguments, wrapper=(), **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("POCL_", "ACLPY_CA"))}
        merged = inherited | {"XDG_CACHE_HOME": shared_cache, "OPENBLAS_NUM_THREADS": 1} | variables
        child = subprocess.Popen(
            [*wrapper, sys.executable, SCENARIOS, scenario, *arguments],
            env={name: str(value) for name, value in merged.items() if value is not None},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=_cap,
            start_new_session=True,
        )
        children.append(child)
        return child

    yield start
    for child in children:
        child.kill()
        child.wait()


@pytest.fixture
def end():
    """What a child prints. It must end with `status`, and be silent on stderr."""

    def end(child, status=0):
        output, errors = child.communicate(timeout=SECONDS)
        assert (child.returncode, errors) == (status, "")
        return output.strip()

    return end


@pytest.fixture
def run(start, end):
    return lambda *arguments, status=0, **variables: end(start(*arguments, **variables), status)


@pytest.fixture
def broken_linker(tmp_path_factory):
    """The variables of a process whose `ld` always fails."""
    linker = tmp_path_factory.mktemp("bin") / "ld"
    linker.write_text("#!/bin/sh\nexit 1\n")
    linker.chmod(0o755)
    return {"PATH": f"{linker.parent}{os.pathsep}{os.environ['PATH']}"}
