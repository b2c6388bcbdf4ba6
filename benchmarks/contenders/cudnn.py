"""PyTorch on an NVIDIA GPU: cuDNN, or PyTorch's own CUDA kernel where it prefers that."""

from __future__ import annotations

import itertools
from dataclasses import replace

import torch

from benchmarks.contenders import Contender, UnsupportedError, Variants, pytorch
from benchmarks.problems import Problem

if not torch.cuda.is_available():
    raise UnsupportedError("PyTorch sees no CUDA device")

VERSION = f"{torch.backends.cudnn.version()} in PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"


def variants(problem: Problem, layout: str, threads: int) -> Variants:
    """The eager operator, which includes a convolution's separate pass for the bias."""
    torch.cuda.empty_cache()  # OpenCL allocates from the same memory.
    return {"": lambda: _contender(problem, layout)}


def _contender(problem: Problem, layout: str) -> Contender:
    contender = pytorch.build(problem, layout, pytorch.eager, device="cuda")

    def time_with_events(runs: int) -> list[float]:
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(runs + 1)]
        for mark in marks:  # The run before the first mark keeps the device busy while the host queues more.
            contender.call()
            mark.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) * 1e-3 for start, end in itertools.pairwise(marks)]

    return replace(contender, time_with_events=time_with_events)
