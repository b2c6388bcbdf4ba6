"""Runs the five core functions on a photo, checks each against the NumPy reference, and saves the stages."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

import aclpy as acl
from aclpy import reference
from aclpy.cli.files.photos import read_photo
from aclpy.cli.files.sheet import write_sheet
from aclpy.core.info import Array
from aclpy.graph.text import printable
from aclpy.runtime.tuning.trial import mismatch

_PHOTO = Path(__file__).with_name("astronaut.png")
_NHWC = acl.DataLayout.NHWC
_TIMED_RUNS = 9


class _Stage(NamedTuple):
    function: acl.CLFunction
    caption: str
    output: Array
    expected: Array
    seconds: float

    @property
    def name(self) -> str:
        return type(self.function).__name__


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", nargs="?", type=Path, default=_PHOTO, help="default: a NASA photo")
    parser.add_argument("--output", type=Path, default=Path("aclpy-demo.png"), help="default: %(default)s")


def run(arguments: argparse.Namespace, console: Console) -> int:
    photo = read_photo(arguments.image)
    scheduler = acl.CLScheduler.get()
    scheduler.default_init(device=arguments.device)
    console.print(f"Device: {scheduler.device}\nImage:  {printable(arguments.image.name)}, {_size(photo)}\n")
    stages = list(_stages(photo))
    console.print(_table(stages))

    panels = [(stage.name, f"{stage.caption}, {_size(stage.output)}", stage.output) for stage in stages]
    write_sheet(arguments.output, [("Input", _size(photo), photo), *panels])
    console.print(f"\nWrote {printable(arguments.output)}")
    faults = [f"{stage.name}: {fault}" for stage in stages if (fault := mismatch(stage.output, stage.expected))]
    for fault in faults:
        console.print(f"MISMATCH in {fault}", style="bold red")
    if not faults:
        console.print("All five functions match the reference.", style="bold green")
    return int(bool(faults))


def _stages(photo: Array) -> Iterator[_Stage]:
    source = _tensor(photo)

    edges, filtered = acl.CLDepthwiseConvolutionLayer(), acl.CLTensor()
    laplacian = np.tile(np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]], np.float32), (3, 1, 1, 1))
    weights = _tensor(laplacian.transpose(1, 2, 3, 0))
    absolute = acl.ActivationLayerInfo(acl.ActivationFunction.ABS)
    edges.configure(source, weights, None, filtered, acl.PadStrideInfo(1, 1, 1, 1), act_info=absolute)
    expected = np.abs(reference.depthwise_conv2d(photo, laplacian, padding=1, layout="NHWC"))
    yield _measure(edges, "edges: 3x3 Laplacian, fused ABS", [filtered], expected)

    # Rounding up keeps the last row and column of an odd size, and the only ones of a tiny image.
    pool, pooled, indices = acl.CLPoolingLayer(), acl.CLTensor(), acl.CLTensor()
    halving = acl.PadStrideInfo(2, 2, 0, 0, acl.DimensionRoundingType.CEIL)
    window = acl.PoolingLayerInfo(acl.PoolingType.MAX, 2, _NHWC, halving)
    pool.configure(source, pooled, window, indices)
    maxima, places = reference.max_pool2d(photo, 2, ceil_mode=True, return_indices=True, layout="NHWC")
    yield _measure(pool, "2x2 maxima, with indices", [pooled, indices], maxima)

    unpool, restored = acl.CLMaxUnpoolingLayer(), acl.CLTensor(source.info)
    unpool.configure(pooled, indices, restored, window)
    expected = reference.max_unpool2d(maxima, places, 2, output_size=photo.shape[1:3], layout="NHWC")
    yield _measure(unpool, "each maximum back at its index", [restored], expected)

    deconvolution, enlarged = acl.CLDeconvolutionLayer(), acl.CLTensor()
    ramp = np.array([0.25, 0.75, 0.75, 0.25])
    bilinear = np.einsum("io,y,x->ioyx", np.eye(3), ramp, ramp).astype(np.float32)
    weights = _tensor(bilinear.transpose(1, 2, 3, 0))
    deconvolution.configure(pooled, weights, None, enlarged, acl.PadStrideInfo(2, 2, 1, 1))
    expected = reference.conv_transpose2d(maxima, bilinear, stride=2, padding=1, layout="NHWC")
    yield _measure(deconvolution, "the maxima, enlarged bilinearly", [enlarged], expected)

    shuffle, assembled = acl.CLDepthToSpaceLayer(), acl.CLTensor()
    even = np.pad(photo, [(0, 0), (0, photo.shape[1] % 2), (0, photo.shape[2] % 2), (0, 0)], "edge")
    deep = reference.space_to_depth(even, 2, layout="NHWC")
    shuffle.configure(_tensor(deep), assembled, 2)
    expected = reference.depth_to_space(deep, 2, layout="NHWC")
    yield _measure(shuffle, "the photo, rebuilt from 12 half-size channels", [assembled], expected)


def _tensor(array: Array) -> acl.CLTensor:
    return acl.CLTensor.from_numpy(array, data_layout=_NHWC)


def _measure(function: acl.CLFunction, caption: str, outputs: Sequence[acl.CLTensor], expected: Array) -> _Stage:
    for output in outputs:
        output.allocator.allocate()
    times = []
    for _ in range(_TIMED_RUNS):  # The median leaves out the first run's packing and compiling.
        start = time.perf_counter()
        function.run()
        acl.CLScheduler.get().sync()
        times.append(time.perf_counter() - start)
    return _Stage(function, caption, outputs[0].numpy(), expected, statistics.median(times))


def _table(stages: Sequence[_Stage]) -> Table:
    table = Table("function", "plan", box=None, pad_edge=False)
    table.add_column("time", justify="right")
    table.add_column("largest error", justify="right")
    for stage in stages:
        error = np.abs(stage.output - stage.expected).max()
        table.add_row(stage.name, stage.function.plan_name, f"{stage.seconds * 1e3:.3f} ms", f"{error:.2g}")
    return table


def _size(image: Array) -> str:
    return f"{image.shape[2]}x{image.shape[1]}"
