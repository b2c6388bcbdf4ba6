import os
import re
import signal

import pyopencl as cl
import pytest
from hypothesis import HealthCheck, settings

import aclpy as acl
from aclpy.graph.execution import workspace
from aclpy.runtime import folders
from aclpy.runtime.compilation.sources import program_text
from aclpy.runtime.tuning.trial import Trial

pytest.register_assert_rewrite("tests.support", "tests.acl.function_support", "tests.graph.passes.net")

# A first run builds kernels, so no example has a deadline.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A megakernel takes a build of its own, while the many small graphs of these tests share their layers' programs.
workspace.FEWEST_IN_A_MEGAKERNEL = 12

# A shell's background job ignores Ctrl-C, and some tests loop until they get one.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure():
    """Gives the run and its children a cache folder that has the user's programs, but not the user's tuned plans."""
    users, ours = folders.cache_folder(), folders.temporary_folder() / "cache"
    ours.mkdir()
    for name in "programs", "building":
        (users / name).mkdir(exist_ok=True)
        (ours / name).symlink_to((users / name).resolve())
    os.environ["ACLPY_CACHE_DIR"] = str(ours)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder. A test that tunes a model needs it, or later tests would take its winners."""
    monkeypatch.setenv("ACLPY_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def scheduler():
    """Any test may change its settings: they come back afterwards."""
    scheduler = acl.CLScheduler.get()
    engine = scheduler._engine
    yield scheduler
    scheduler._engine = engine


@pytest.fixture
def engine(scheduler):
    return scheduler.engine


@pytest.fixture
def general_plans(scheduler):
    """Prefers the general kernels, which one build for each type serves."""
    scheduler.default_init(plans="general")


@pytest.fixture
def sloppy_device(scheduler, monkeypatch):
    """A new context, on which formulas' quotients and roots are up to 3 floats off, as a GPU's may be."""
    sloppy = "#define OFF(v) (isnormal(v) ? AS(float, AS(uint, v) + AS(uint, v) % 7 - 3) : (v))\n"

    def text(file, defines):
        head, mark, rest = program_text(file, defines).partition('"common/rounded.h"')
        rest = re.sub(r"\b((x|excess) / (y|estimate)|sqrt\(x\))", r"OFF(\1)", rest)
        return sloppy + head + mark + rest.replace("NATIVE_CPU", "0")

    context = cl.Context([scheduler.queue.device])
    scheduler.init(context, cl.CommandQueue(context))
    monkeypatch.setattr("aclpy.runtime.context.program_text", text)


@pytest.fixture
def races(monkeypatch):
    """The names of the plans in each race, of which the last wins."""
    seen = []

    def race(self, executables, rounds):
        seen.append([executable.plan.name for executable in executables])
        return list(range(len(executables), 0, -1))

    monkeypatch.setattr(Trial, "race", race)
    return seen
