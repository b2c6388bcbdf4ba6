"""tinygrad on aclpy's own OpenCL device, compiled by its JIT but without its slow kernel search."""

from __future__ import annotations

# ruff: noqa: E402
import os
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import pyopencl

# tinygrad reads these as it loads. Only pyopencl's own loader finds the PoCL that pip installs.
os.environ["DEV"] = "CL"
for _loader in Path(pyopencl.__file__).parent.glob(".libs/libOpenCL*"):
    os.environ.setdefault("OPENCL_PATH", str(_loader))

from tinygrad import Device, Tensor, TinyJit
from tinygrad.nn.onnx import OnnxRunner

import aclpy as acl
from aclpy.core.info import Array
from benchmarks.contenders import Contender, UnsupportedError, Variants
from benchmarks.problems import Answer, Problem

VERSION = f"{metadata.version('tinygrad')}, without kernel search"


def variants(problem: Problem, layout: str, threads: int) -> Variants:
    """Its threads are the device's."""
    if problem.is_quantized or layout == "NHWC":
        raise UnsupportedError("has F32 and NCHW only")
    if problem.layer.kind == "unpool":
        raise UnsupportedError("unpools by comparing every index with every output position")
    _require_same_device()
    return {"": lambda: _contender(problem)}


def onnx_model(path: str) -> Callable[[Array], list[Array]]:
    """A whole model, from its only input, or a dict of them, to its outputs."""
    if not path.endswith(".onnx"):
        raise UnsupportedError("reads ONNX only")
    _require_same_device()
    runner = OnnxRunner(path)
    enqueue = TinyJit(lambda **feeds: [each.contiguous().realize() for each in runner(feeds).values()])

    def run(given: Array | dict[str, Array]) -> list[Array]:
        feeds = given if isinstance(given, dict) else dict.fromkeys(runner.graph_inputs, given)
        return [each.numpy() for each in enqueue(**{name: Tensor(x).realize() for name, x in feeds.items()})]

    return run


def _require_same_device() -> None:
    if (name := Device["CL"].device_name.strip()) != acl.CLScheduler.get().device.name:
        raise UnsupportedError(f"runs on another device, {name}")


def _contender(problem: Problem) -> Contender:
    source, operator = Tensor(problem.image).realize(), _operator(problem)

    @TinyJit
    def enqueue(source: Tensor) -> list[Tensor]:
        results = [each.contiguous() for each in operator(source)]
        Tensor.realize(*results)
        return results

    def call() -> list[Tensor]:
        results = enqueue(source)
        Device["CL"].synchronize()
        return results

    for _ in range(2):  # The JIT replays from its third call on, so that is the one for `read` to check.
        call()
    return Contender(call, lambda: Answer(*(each.numpy() for each in call())))


def _operator(problem: Problem) -> Callable[[Tensor], tuple[Tensor, ...]]:
    layer = problem.layer
    window, steps = (layer.kernel, layer.kernel), {"stride": layer.stride, "padding": layer.padding}
    match layer.kind:
        case "deconv" | "depthwise":
            weights, bias = Tensor(problem.weights).realize(), Tensor(problem.bias).realize()
            convolve = Tensor.conv_transpose2d if layer.kind == "deconv" else Tensor.conv2d
            return lambda x: (convolve(x, weights, bias, layer.groups, dilation=layer.dilation, **steps),)
        case "maxpool":
            return lambda x: x.max_pool2d(window, return_indices=True, **steps)
        case "avgpool":
            return lambda x: (x.avg_pool2d(window, count_include_pad=False, **steps),)
        case "globalavg":
            return lambda x: (x.mean((2, 3), keepdim=True),)
    channels = "(i j c)" if problem.mode == "DCR" else "(c i j)"
    return lambda x: (x.rearrange(f"n {channels} h w -> n c (h i) (w j)", i=layer.kernel, j=layer.kernel),)
