"""Tuning a whole graph, and the file in the cache folder that keeps the winners for later models."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from aclpy.errors import AclWarning, FileError, PlanError
from aclpy.graph.execution.backends import OnDevice
from aclpy.graph.execution.outline import Instance
from aclpy.graph.execution.workspace import Workspace
from aclpy.graph.flow.machine import Workload
from aclpy.graph.profile import median_seconds
from aclpy.graph.progress import with_progress
from aclpy.runtime.engine import Engine
from aclpy.runtime.folders import cache_folder, wanted_cache_folder
from aclpy.runtime.tuning import tuner_file
from aclpy.runtime.tuning.tuner import CLTuner, CLTunerMode

_FILE = "tuner-v1.json"
"""With the format's version in its name, a file that cannot be read is damaged, and never a newer release's."""
_ROUNDS, _RUNS = 7, 3


def with_saved_winners(engine: Engine) -> Engine:
    """An engine that looks up what `tune` has saved, unless this one has a tuner of its own."""
    if engine.tuner:
        return engine
    folders = [wanted_cache_folder()]  # It may be read-only, and still hold winners.
    with contextlib.suppress(FileError):
        folders.append(cache_folder())
    paths = [folder / _FILE for folder in dict.fromkeys(folders) if os.path.exists(folder / _FILE)]
    if not paths:
        return engine
    tuner = CLTuner(tune_new_kernels=False)
    for path in paths:
        tuner.load_from_file(path)
    return engine.with_tuner(tuner)


def tune(workloads: Sequence[Workload], workspace: Workspace, mode: CLTunerMode) -> tuple[Workspace, Path]:
    """Searches afresh for each layer. Gives a workspace that takes the winners, and the file that has them."""
    engine, tuner, path = workspace.engine, CLTuner(mode=mode), cache_folder() / _FILE
    tuned, untuned = engine.with_tuner(tuner), engine.with_tuner(None)
    if path.parent != wanted_cache_folder():
        message = f"{wanted_cache_folder()} takes no files, so the tuning ends with this process; set ACLPY_CACHE_DIR"
        warnings.warn(message, AclWarning, stacklevel=3)
    try:
        for node in with_progress([node for graph, _ in workloads for node in graph.nodes], "Tuning layers"):
            try:
                if any(value.info.size for value in node.outputs):
                    tuner.choose(engine.context, engine.for_models().target, node.operator, node.infos)
            except PlanError as error:
                warnings.warn(f"layer {node.name!r} is not tuned: {error}", AclWarning, stacklevel=3)
        tuner.set_tune_new_kernels(False)
        ours, theirs = (_runner(workloads, Workspace(each, workspace.falls_back)) for each in (tuned, untuned))
        if not _is_faster(ours, theirs):
            tuner.revert_to_best_guesses()
    finally:  # An interrupted search keeps what it has found.
        if not tuner_file.is_readable(path):
            with contextlib.suppress(OSError):
                path.unlink()
        tuner.save_to_file(path)
    tuner.load_from_file(path)
    return Workspace(tuned, workspace.falls_back), path


def _runner(workloads: Sequence[Workload], workspace: Workspace) -> Callable[[], object]:
    built = [(OnDevice(Instance.of(graph), workspace, site), feeds) for site, (graph, feeds) in enumerate(workloads)]
    return lambda: [runner.run(feeds) for runner, feeds in built]


def _is_faster(tuned: Callable[[], object], untuned: Callable[[], object]) -> bool:
    """Plans that win alone, with their operands in cache, may lose together."""
    rounds = [[median_seconds(each, _RUNS) for each in (tuned, untuned)] for _ in range(_ROUNDS)]
    return bool(np.median([ours - theirs for ours, theirs in rounds]) < 0)
