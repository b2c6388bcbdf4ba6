"""Jobs in child processes, so that a driver that hangs or crashes costs one job."""

from __future__ import annotations

import contextlib
import math
import multiprocessing
import os
import signal
import tempfile
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from aclpy.errors import AclError, AclWarning, PlanError
from aclpy.runtime.folders import temporary_folder

_EXIT_SECONDS = 5
_LAST_WORDS = 600


class Job(NamedTuple):
    """A call that pickles. It fails by raising."""

    name: str
    call: Callable[[], Any]


class Result(NamedTuple):
    name: str
    value: Any = None
    fault: str | None = None
    warnings: Sequence[str] = ()
    is_cut_off: bool = False
    """It was still running at the deadline."""


def run_apart(
    jobs: Iterable[Job], variables: Mapping[str, str], patience: float, workers: int = 1, deadline: float = math.inf
) -> Iterator[Result]:
    """Each result as it comes, until `deadline` on the monotonic clock. A job that outlasts `patience` has hung.

    The children have `variables` in their environment.
    """
    waiting, idle, busy = deque(jobs), list[_Worker](), list[_Worker]()
    try:
        while (waiting or busy) and time.monotonic() < deadline:
            while waiting and len(busy) < workers:
                busy.append(idle.pop() if idle else _Worker(variables))
                busy[-1].begin(waiting.popleft(), patience)
            wait([worker.pipe for worker in busy], min(deadline, *(worker.due for worker in busy)) - time.monotonic())
            for worker in [each for each in busy if each.pipe.poll() or time.monotonic() >= each.due]:
                result, is_sound = worker.result(patience)
                busy.remove(worker)
                if is_sound:
                    idle.append(worker)
                else:
                    worker.end(grace=0)
                yield result
        yield from (Result(worker.name, is_cut_off=True) for worker in busy)
    finally:
        for worker in idle:
            worker.pipe.close()  # They exit side by side.
        for worker in (*busy, *idle):
            worker.end(grace=_EXIT_SECONDS if worker in idle else 0)


class _Worker:
    def __init__(self, variables: Mapping[str, str]) -> None:
        descriptor, self._log = tempfile.mkstemp(dir=temporary_folder())
        os.close(descriptor)
        spawning = multiprocessing.get_context("spawn")  # Drivers do not survive a fork.
        self.pipe, theirs = spawning.Pipe()
        self._process = spawning.Process(target=_serve, args=(theirs, dict(variables), self._log), daemon=True)
        self._process.start()
        theirs.close()

    def begin(self, job: Job, patience: float) -> None:
        self.name, self.due = job.name, time.monotonic() + patience
        with contextlib.suppress(OSError):  # `result` reports a child that has died.
            self.pipe.send(job)

    def result(self, patience: float) -> tuple[Result, bool]:
        """And whether the child can take another job."""
        if not self.pipe.poll():
            return Result(self.name, fault=f"the driver gave no result in {patience:g} s"), False
        with contextlib.suppress(EOFError, OSError):
            reply: tuple[Result, bool] = self.pipe.recv()
            return reply
        self._process.join(_EXIT_SECONDS)
        status, said = self._process.exitcode or 0, Path(self._log).read_text("utf-8", "replace")[-_LAST_WORDS:]
        cause = f"the driver crashed ({signal.strsignal(-status)})" if status < 0 else f"the process ended ({status})"
        return Result(self.name, fault=f"{cause} {said}".strip()), False

    def end(self, grace: float) -> None:
        self.pipe.close()
        self._process.join(grace)
        self._process.kill()
        self._process.join(_EXIT_SECONDS)


def _serve(pipe: Connection, variables: Mapping[str, str], log: str) -> None:
    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its children.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with open(log, "ab") as file:  # Drivers print from C.
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    with contextlib.suppress(EOFError):
        while True:
            pipe.send(_attempt(pipe.recv()))


def _attempt(job: Job) -> tuple[Result, bool]:
    """After a failed launch a GPU's context may refuse all work, so only a refused plan leaves the child sound."""
    value, fault, is_sound = None, None, True
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AclWarning)
        try:
            value = job.call()
        except Exception as error:
            fault, is_sound = fault_of(error), isinstance(error, PlanError)
    return Result(job.name, value, fault, [str(w.message) for w in caught if w.category is AclWarning]), is_sound


def fault_of(error: Exception) -> str:
    """An error that aclpy did not raise on purpose comes with its traceback."""
    return str(error) if isinstance(error, AclError) else "".join(traceback.format_exception(error))


def _die_with_parent() -> None:
    """A hung kernel must not outlive a parent that was killed."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
