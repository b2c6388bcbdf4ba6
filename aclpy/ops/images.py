"""Batches of images in either layout, and the numbers that their elements stand for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aclpy.errors import ArgumentError
from aclpy.info import Array, DataLayout, HostTensor, TensorInfo
from aclpy.ops import checks
from aclpy.quantization import QuantizationInfo, rescale, saturate


class Axes(NamedTuple):
    """A number for each axis of a batch of images."""

    n: int
    c: int
    h: int
    w: int


def is_planar(info: TensorInfo) -> bool:
    return info.data_layout is DataLayout.NCHW


def sizes_of(info: TensorInfo) -> Axes:
    n, a, b, c = info.shape
    return Axes(n, a, b, c) if is_planar(info) else Axes(n, c, a, b)


def strides_of(info: TensorInfo) -> Axes:
    """In elements. The kernels know this as `Strides`."""
    _, c, h, w = sizes_of(info)
    return Axes(c * h * w, h * w, w, 1) if is_planar(info) else Axes(c * h * w, 1, w * c, c)


def output_like(source: TensorInfo, sizes: Axes, quantization: QuantizationInfo | None) -> TensorInfo:
    """The info of an output with the source's type and layout, and by default its quantization."""
    n, c, h, w = sizes
    if quantization is None:
        quantization = source.quantization_info
    elif not source.data_type.is_quantized:
        raise ArgumentError(f"the output's quantization is {quantization!r}, but input is {source.data_type}")
    shape = (n, c, h, w) if is_planar(source) else (n, h, w, c)
    output = TensorInfo(shape, source.data_type, quantization, source.data_layout)
    checks.tensor("output", output, checks.ALL_TYPES)
    checks.multiplier(scale_of(source) / scale_of(output), "input scale / output scale")
    return output


def to_planar(tensor: HostTensor) -> Array:
    """A view in NCHW order."""
    return tensor.array if is_planar(tensor.info) else tensor.array.transpose(0, 3, 1, 2)


def from_planar(array: Array, info: TensorInfo) -> Array:
    """An NCHW array in the layout and type of `info`."""
    with np.errstate(over="ignore"):
        return (array if is_planar(info) else array.transpose(0, 2, 3, 1)).astype(info.data_type.dtype, order="C")


def scale_of(info: TensorInfo) -> float:
    return info.quantization_info.uniform().scale if info.data_type.is_quantized else 1.0


def zero_of(info: TensorInfo) -> int:
    """The stored value of real zero."""
    return info.quantization_info.uniform().offset if info.data_type.is_quantized else 0


def centered(array: Array, info: TensorInfo) -> Array:
    """Floats as float64; integers as their distance from real zero, in int64."""
    return array.astype(np.float64) if info.data_type.is_float else array.astype(np.int64) - zero_of(info)


def needs_requantizing(source: TensorInfo, output: TensorInfo) -> bool:
    return (scale_of(source), zero_of(source)) != (scale_of(output), zero_of(output))


def requantized(array: Array, source: TensorInfo, output: TensorInfo) -> Array:
    """Stored values of `source` as stored values of `output`."""
    if not needs_requantizing(source, output):
        return array
    steps = rescale(centered(array, source), scale_of(source) / scale_of(output))
    return saturate(steps, zero_of(output), output.data_type.dtype)


def random_tensor(info: TensorInfo, rng: np.random.Generator) -> HostTensor:
    """Floats in [-1, 1], or integers from the type's whole range."""
    dtype = info.data_type.dtype
    if info.data_type.is_float:
        return HostTensor(rng.uniform(-1, 1, info.shape).astype(dtype), info)
    limits = np.iinfo(dtype)
    return HostTensor(rng.integers(limits.min, limits.max, info.shape, dtype, endpoint=True), info)
