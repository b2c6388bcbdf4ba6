"""Batches of images in either layout."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, DataLayout, HostTensor, TensorInfo
from aclpy.core.quantization import QuantizationInfo
from aclpy.ops.common.elements import check_scale_ratio


class Axes(NamedTuple):
    """The size of each axis of a batch of images."""

    n: int
    c: int
    h: int
    w: int


class Strides(NamedTuple):
    """The struct of prelude.h: elements from one position to the next along each axis."""

    n: int
    c: int
    y: int
    x: int


def is_planar(info: TensorInfo) -> bool:
    return info.data_layout is DataLayout.NCHW


def sizes_of(info: TensorInfo) -> Axes:
    n, a, b, c = info.shape
    return Axes(n, a, b, c) if is_planar(info) else Axes(n, c, a, b)


def strides_of(info: TensorInfo) -> Strides:
    _, c, h, w = sizes_of(info)
    return Strides(c * h * w, h * w, w, 1) if is_planar(info) else Strides(c * h * w, 1, w * c, c)


def output_like(source: TensorInfo, sizes: Axes, quantization: QuantizationInfo | None) -> TensorInfo:
    """As `checks.output`, for sizes in any layout."""
    n, c, h, w = sizes
    output = checks.output(source, (n, c, h, w) if is_planar(source) else (n, h, w, c), quantization)
    check_scale_ratio(source, output)
    return output


def to_planar(tensor: HostTensor) -> Array:
    """A view in NCHW order."""
    return tensor.array if is_planar(tensor.info) else tensor.array.transpose(0, 3, 1, 2)


def from_planar(array: Array, info: TensorInfo) -> Array:
    """An NCHW array in the layout and type of `info`."""
    with np.errstate(over="ignore"):
        return (array if is_planar(info) else array.transpose(0, 2, 3, 1)).astype(info.data_type.dtype, order="C")
