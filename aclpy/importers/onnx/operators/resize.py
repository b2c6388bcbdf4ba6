"""Resize, and Upsample before it."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from aclpy.core.info import Array, DataLayout, DataType
from aclpy.errors import ArgumentError
from aclpy.graph.ir import Value
from aclpy.importers.builder import plain
from aclpy.importers.onnx.converters import Flag, Ints, converts
from aclpy.importers.onnx.node import OnnxNode
from aclpy.importers.onnx.operands import axes_of, integers
from aclpy.importers.onnx.tensors import in_unit_steps
from aclpy.ops.resize.resize import Coordinates, Nearest, Resize

_Mode = Literal["nearest", "linear"]
_Coordinates = Literal[
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"
]
_Targets = dict[int, tuple[int, float]]
"""For each axis, its new size and its scale."""


@converts("Upsample", former=("scales",))
def _upsample(at: OnnxNode, x: Value, scales: Array, *, mode: _Mode = "nearest") -> Value:
    """Resize is the same in opset 10, where an axis that shrinks takes the next element, not the one before."""
    targets = _scaled(x, axes_of(None, len(x.shape)), scales)
    for nearest, shrinks in ((Nearest.CEIL, True), (Nearest.FLOOR, False)):
        part = {axis: target for axis, target in targets.items() if (target[1] < 1) == shrinks}
        x = _resampled(at, x, part, mode, Coordinates.ASYMMETRIC, nearest)
    return x


@converts("Resize")
def _resize(
    at: OnnxNode,
    x: Value,
    roi: Array | None,
    scales: Array | None,
    sizes: Array | None,
    *,
    mode: _Mode = "nearest",
    coordinate_transformation_mode: _Coordinates = "half_pixel",
    nearest_mode: Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"] = "round_prefer_floor",
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    axes: Ints | None = None,
    antialias: Literal[0] = 0,
    # Like `roi`, these three change only cubic and cropping resizes.
    cubic_coeff_a: float = -0.75,
    exclude_outside: Flag = 0,
    extrapolation_value: float = 0.0,
) -> Value:
    if at.opset < 11 and roi is not None:  # Its second input was the scales.
        return _upsample(at, x, roi, mode=mode)
    chosen = axes_of(axes, len(x.shape))
    scales, sizes = (None if given is None or not given.size else given for given in (scales, sizes))
    if sizes is None and scales is not None:
        targets = _scaled(x, chosen, scales)
    elif scales is None and sizes is not None:
        targets = _sized(x, chosen, integers("sizes", sizes, len(chosen)), keep_aspect_ratio_policy)
    else:
        raise ArgumentError("it must have either scales or sizes")
    coordinates = Coordinates[coordinate_transformation_mode.upper()]
    return _resampled(at, x, targets, mode, coordinates, Nearest[nearest_mode.upper()])


def _scaled(x: Value, axes: Ints, scales: Array) -> _Targets:
    if scales.shape != (len(axes),) or not np.all((scales > 0) & np.isfinite(scales)):
        raise ArgumentError(f"scales are {scales}, but must be {len(axes)} positive numbers")
    # In float32, as in ONNX Runtime, so that 10 * 0.7 is 7.
    pairs = zip(axes, scales.astype(np.float32), strict=True)
    return {axis: (int(np.float32(x.shape[axis]) * scale), float(scale)) for axis, scale in pairs}


def _sized(x: Value, axes: Ints, sizes: Ints, policy: str) -> _Targets:
    ratios = [size / x.shape[axis] if x.shape[axis] else 1.0 for axis, size in zip(axes, sizes, strict=True)]
    if policy == "stretch":
        return dict(zip(axes, zip(sizes, ratios, strict=True), strict=True))
    ratio = min(ratios) if policy == "not_larger" else max(ratios)
    return {axis: (int(x.shape[axis] * ratio + 0.5), ratio) for axis in axes}


def _resampled(
    at: OnnxNode, x: Value, targets: _Targets, mode: _Mode, coordinates: Coordinates, nearest: Nearest
) -> Value:
    def resize(image: Value, rows: tuple[int, float], columns: tuple[int, float]) -> Value:
        image = in_unit_steps(image) if image.info.data_type is DataType.S8 else image
        size, scales = (rows[0], columns[0]), (rows[1], columns[1])
        return plain(at.add(Resize(size, mode == "linear", coordinates, nearest, scales), image))

    changes = {axis: target for axis, target in targets.items() if target != (x.shape[axis], 1.0)}
    for layout, axes in ((DataLayout.NCHW, (2, 3)), (DataLayout.NHWC, (1, 2))):
        if changes and len(x.shape) == 4 and changes.keys() <= set(axes):
            rows, columns = (changes.get(axis, (x.shape[axis], 1.0)) for axis in axes)
            return resize(x.laid_out(layout), rows, columns).laid_out(DataLayout.NCHW)
    for axis, target in changes.items():
        before, (size, *after) = x.shape[:axis], x.shape[axis:]
        column = x.reshaped((math.prod(before), size, 1, math.prod(after))).laid_out(DataLayout.NHWC)
        x = resize(column, target, (1, 1.0)).laid_out(DataLayout.NCHW).reshaped((*before, target[0], *after))
    return x
