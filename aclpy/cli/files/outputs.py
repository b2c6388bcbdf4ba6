"""A model's outputs as pictures."""

from __future__ import annotations

import colorsys
from typing import NamedTuple

import numpy as np
from PIL import Image

from aclpy.core.info import Array
from aclpy.graph.definition import Port

_USUAL_RANGES = ((0.0, 1.0), (-1.0, 1.0), (0.0, 255.0))
_OVERSHOOT = 0.25
"""An image may leave its range by this share of it: sharpening rings."""
_LEAST_SIDE, _MOST_ASPECT = 8, 16
_GOLDEN_TURN = 0.618


class Picture(NamedTuple):
    image: Image.Image
    meaning: str

    @property
    def is_plausible(self) -> bool:
        """False for what is rather a table, such as a detector's boxes."""
        return min(self.image.size) >= max(_LEAST_SIDE, max(self.image.size) / _MOST_ASPECT)


def real_values(array: Array, port: Port) -> Array:
    return port.quantization_info.dequantize(array) if port.data_type.is_quantized else array


def picture_of(array: Array, port: Port, layout: str, labels: bool, limits: tuple[float, ...] | None) -> Picture | None:
    """None if its shape is no picture's. `layout` is the input's, if known; `labels` rules out an image."""
    planes = _channels_last(array, layout)
    if planes is None:
        return None
    channels = planes.shape[-1]
    is_index = not port.data_type.is_quantized and port.dtype.kind != "f" and (labels or port.dtype.itemsize > 1)
    if channels == 1 and is_index and not limits:
        return _label_map(planes[..., 0])
    if channels == 2 and not labels:
        return Picture(Image.fromarray(planes.argmax(-1).astype(np.uint8) * np.uint8(255)), "mask of class 1")
    if channels > 1 and (labels or channels > 3):
        return _label_map(planes.argmax(-1))
    values = real_values(planes, port).astype(np.float64)
    low, high = limits or ((0, 255) if port.dtype == np.uint8 and not port.scale else _range_of(values))
    pixels = np.rint((np.nan_to_num(values.clip(low, high), nan=low) - low) * (255 / (high - low))).astype(np.uint8)
    return Picture(Image.fromarray(pixels[..., 0] if channels == 1 else pixels), f"black is {low:g}, white {high:g}")


def _channels_last(array: Array, layout: str) -> Array | None:
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    elif array.ndim == 2:
        array = array[None]
    if array.ndim != 3 or array.size == 0:
        return None
    first, _, last = array.shape
    is_in_doubt = min(first, last) > 1 and (first <= 4) == (last <= 4)
    is_planar = layout == "NCHW" if layout and is_in_doubt else first <= last
    planes = array.transpose(1, 2, 0) if is_planar else array
    return planes if min(planes.shape[:2]) > 1 else None


def _range_of(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    least, most = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    for low, high in _USUAL_RANGES:
        slack = _OVERSHOOT * (high - low)
        if low - slack <= least and most <= high + slack and (high == 1 or most > slack):
            return low, high
    return (least, most) if least < most else (min(least, 0), max(most, 0))


def _label_map(labels: Array) -> Picture | None:
    """Each pixel's value is its label. Up to 256 labels get colours from a palette."""
    if labels.min() < 0 or labels.max() > 0xFFFF:
        return None
    if labels.max() > 0xFF:
        return Picture(Image.fromarray(labels.astype(np.uint16)), "label map")
    image = Image.fromarray(labels.astype(np.uint8))
    colours = (colorsys.hsv_to_rgb(label * _GOLDEN_TURN % 1, 0.7, 255 if label else 0) for label in range(256))
    image.putpalette([round(level) for colour in colours for level in colour])
    return Picture(image, "label map")
