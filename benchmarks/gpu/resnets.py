"""ResNets with random weights beside PyTorch, in F32 without TF32, on tensors that stay on the device."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import aclpy as acl
from aclpy.graph.profile import median_seconds
from aclpy.report.document import Report, table
from aclpy.runtime.isolation import Job
from benchmarks import ACLPY, timing
from benchmarks.models.race import FLOAT_LIMIT, find_fault

_ROUNDS, _RUNS = 5, 5

Shape = tuple[int, int, int, int]


def stage(report: Report) -> Iterator[str]:
    """A CPU only rehearses this, on small images."""
    side, batches = (224, (1, 32)) if report.device.kind == "gpu" else (64, (1, 2))
    with tempfile.TemporaryDirectory() as scratch:
        works = {
            name: (Path(scratch, str(batch), f"{network}.onnx"), (batch, 3, side, side))
            for network in ("resnet18", "resnet50")
            for batch in batches
            if report.only.search(name := f"{network} {batch}x3x{side}x{side}")
        }
        report.warm_up((Job(name, partial(_warm_up, *work)) for name, work in works.items()), weight=4)
        results = report.passing((Job(name, partial(race, *work)) for name, work in works.items()), weight=2)
        rows = (_row(result.name, **result.value["figures"]) for result in results)
        yield from table(("Model", "aclpy ms", "PyTorch ms", "Ratio", "Peer"), rows)


def prepared(path: Path, shape: Shape) -> acl.Model:
    """The network, exported if it is not yet, and with its kernels in the cache."""
    from benchmarks.models.exported import export

    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        export(draft := path.with_suffix(".draft"), shape)  # The job may be cut off.
        draft.replace(path)
    model = acl.load(path)
    model.run(np.zeros(shape, np.float32))
    return model


def _warm_up(path: Path, shape: Shape) -> None:
    prepared(path, shape)


def race(path: Path, shape: Shape) -> dict[str, Any]:
    """PyTorch counts in its better memory format. The profile says where aclpy's time goes."""
    image = np.random.default_rng(0).random(shape, np.float32)
    model, tensor, calls = prepared(path, shape), acl.CLTensor.from_numpy(image), _pytorch(path.stem, image)
    peers = list(calls)
    calls[ACLPY] = lambda: next(iter(model.run(tensor).values())).numpy()
    expected = calls[peers[0]]()
    if fault := find_fault([calls[ACLPY]()], [expected], [FLOAT_LIMIT * float(np.ptp(expected))]):
        raise acl.DeviceError(fault)
    bursts = {name: lambda call=call: [median_seconds(call, _RUNS)] for name, call in calls.items()}
    seconds = {name: statistics.median(s) for name, s in timing.in_turns(bursts, _ROUNDS, lambda *_: False).items()}
    peer = min(peers, key=seconds.__getitem__)
    figures = {"ours": seconds[ACLPY], "theirs": seconds[peer], "peer": peer}
    return {"figures": figures, "profile": model.profile(image, runs=3).as_dict()}


def _pytorch(name: str, image: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    """Each call waits by reading the scores back, as aclpy's does."""
    import torch

    from benchmarks.contenders.pytorch import FORMATS
    from benchmarks.models.exported import network

    torch.set_grad_enabled(False)
    device = "cuda" if torch.cuda.is_available() else "cpu"

    def in_format(memory_format: torch.memory_format) -> Callable[[], np.ndarray]:
        module = network(name).to(device, memory_format=memory_format)
        x = torch.from_numpy(image).to(device, memory_format=memory_format)
        return lambda: module(x).cpu().numpy()

    return {f"{torch.__version__}, eager, {device}, {layout}": in_format(each) for layout, each in FORMATS.items()}


def _row(name: str, ours: float, theirs: float, peer: str) -> tuple[str, ...]:
    return name, f"{ours * 1e3:.2f}", f"{theirs * 1e3:.2f}", f"{theirs / ours:.2f}", peer
