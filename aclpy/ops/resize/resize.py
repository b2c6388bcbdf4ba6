"""Resizing images, by the nearest pixel or bilinearly."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, DataType, Named, TensorInfo
from aclpy.core.plan import Infos, Operands, Operator, Plan, Table, Target
from aclpy.core.quantization import QuantizationInfo, rescale, saturate
from aclpy.core.tape import on_tape
from aclpy.errors import ArgumentError
from aclpy.ops.common import images
from aclpy.ops.common.elements import centered, requantized, scale_ratio, stored_value, zero_of
from aclpy.ops.common.techniques import plans_of
from aclpy.ops.resize.plans import resize as plans

_TYPES = (*checks.WINDOW_TYPES, DataType.U8, DataType.S16)


class Coordinates(Named):
    """Where an output pixel lies in the input, as ONNX's `coordinate_transformation_mode`."""

    HALF_PIXEL = enum.auto()
    HALF_PIXEL_SYMMETRIC = enum.auto()
    PYTORCH_HALF_PIXEL = enum.auto()
    ALIGN_CORNERS = enum.auto()
    ASYMMETRIC = enum.auto()
    TF_HALF_PIXEL_FOR_NN = enum.auto()


class Nearest(Named):
    """How a position rounds to a pixel, as ONNX's `nearest_mode`."""

    FLOOR = enum.auto()
    CEIL = enum.auto()
    ROUND_PREFER_FLOOR = enum.auto()
    ROUND_PREFER_CEIL = enum.auto()


@dataclass(frozen=True)
class Resize(Operator):
    """Resamples each image to `size`, which is (height, width)."""

    size: tuple[int, ...]
    linear: bool
    coordinates: Coordinates = Coordinates.HALF_PIXEL
    nearest: Nearest = Nearest.FLOOR
    scales: tuple[float, float] | None = None
    """Output over input. By default, `size` over the input's size."""
    output_quantization: QuantizationInfo | None = None
    border: float | None = None
    """The real value that linear resizing finds outside the image. None repeats the edge."""
    reciprocal: bool = False
    """Positions are float32, so a pixel on a boundary falls to either side. False divides by the scale, as
    ONNX Runtime does; true multiplies by its reciprocal, as TensorFlow Lite, PyTorch and ACL do."""

    image_inputs = (0,)
    has_8_bit_form = True

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        source = checks.image("input", inputs[0], _TYPES)
        checks.instance("coordinates", self.coordinates, Coordinates)
        checks.instance("nearest", self.nearest, Nearest)
        if len(self.size) != 2:
            raise ArgumentError(f"size is {self.size}, but must be (height, width)")
        height, width = (checks.integer("a size", size, 1) for size in self.size)
        if self.scales is not None and not (
            len(self.scales) == 2 and all(on_tape(_is_scale, scale) for scale in self.scales)
        ):
            raise ArgumentError(f"scales is {self.scales}, but must be two numbers between 2^-31 and 2^31")
        self._border(source)
        sizes = images.sizes_of(source)._replace(h=height, w=width)
        return (images.output_like(source, sizes, self.output_quantization),)

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        """Integers take the kernels' float32 steps: rescale, blend columns, blend rows, round."""
        source, output = self.source_and_output(inputs)
        info, values = source.info, images.to_planar(source)
        rows, columns = self.taps(0, values.shape[2]), self.taps(1, values.shape[3])
        if not self.linear:
            picked = values[:, :, rows["first"][:, None], columns["first"]]
            return (images.from_planar(requantized(picked, info, output), output),)
        bordered = np.pad(values, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=self._border(info))
        values = centered(bordered, info)
        if not info.data_type.is_float:
            values = rescale(values, scale_ratio(info, output))
        with np.errstate(invalid="ignore", over="ignore"):
            for taps in (columns, rows):
                values = values[..., taps["first"]] * taps["near"] + values[..., taps["second"]] * taps["far"]
                values = values.swapaxes(2, 3)
        if not info.data_type.is_float:
            values = saturate(values, zero_of(output), output.data_type.dtype)
        return (images.from_planar(values, output),)

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        (output,), source = self.infer(inputs), checks.instance("input", inputs[0], TensorInfo)
        sides = enumerate(images.sides_of(source))
        rows, columns = (Table(partial(on_tape, Resize.taps, self, *side)) for side in sides)
        work = plans.Resizing(source, output, rows, columns, bool(self.linear), float(self._border(source)))
        return plans_of(plans.TECHNIQUES, work, target)

    def taps(self, axis: int, length: int) -> Array:
        """For each output row (axis 0) or column, the two of `length` inputs that it blends. -1 is the border."""
        positions = self.positions(axis, length)
        if not self.linear or self.border is None:
            positions = positions.clip(0, length - 1)
        first = np.floor(positions)
        far = positions - first
        if not self.linear:
            first, far = self.rounded(positions), np.zeros_like(far)
        # A position on a pixel takes half of it twice, since a weight of 0 would turn infinity into NaN.
        far = far.astype(np.float32)
        first, is_between = first + (far == 1), (far > 0) & (far < 1)
        taps = np.empty(len(positions), plans.TAP)
        for name, index in (("first", first), ("second", first + is_between)):
            taps[name] = np.where((index >= 0) & (index < length), index, -1)
        taps["far"] = np.where(is_between, far, 0.5)
        taps["near"] = 1 - taps["far"]
        return taps

    def rounded(self, positions: Array) -> Array:
        """The pixel that is nearest to each."""
        first, far = np.divmod(positions, 1)
        tie = 0 if self.reciprocal else 1e-6  # ONNX Runtime takes a near miss for a half.
        rounds_up = {
            Nearest.FLOOR: False,
            Nearest.CEIL: far > 0,
            Nearest.ROUND_PREFER_FLOOR: far > 0.5 + tie,
            Nearest.ROUND_PREFER_CEIL: far >= 0.5 - tie,
        }
        return np.asarray(first + rounds_up[self.nearest])

    def positions(self, axis: int, length: int) -> Array:
        """Where each output row or column lies in the input. In float32 steps, as other runtimes take them."""
        size, mode, f32 = int(self.size[axis]), self.coordinates, np.float32
        if self.scales is None:
            scale, step = f32(size) / f32(length), f32(length) / f32(size)
        else:
            scale, step = f32(self.scales[axis]), f32(1 / self.scales[axis])
        # Rounding a pixel's centre up gives its neighbour, even at a scale of 1.
        if scale == 1 and size == length and not (self.reciprocal and self.nearest is Nearest.ROUND_PREFER_CEIL):
            return np.arange(size, dtype=np.float64)
        if size == 1 and mode in (Coordinates.ALIGN_CORNERS, Coordinates.PYTORCH_HALF_PIXEL):
            return np.zeros(1)
        x: Array = np.arange(size, dtype=f32)
        if mode is Coordinates.ALIGN_CORNERS:
            old, new = f32(length - 1), f32(size - 1)
            x = x * (old / new) if self.reciprocal else x * old / new
        elif mode is Coordinates.HALF_PIXEL_SYMMETRIC:  # ONNX Runtime adds this one up in float64.
            offset = f32(length / 2) * (f32(1) - f32(size) / (scale * f32(length)))
            x = (float(offset) + (x.astype(np.float64) + 0.5) / float(scale) - 0.5).astype(f32)
        else:
            x = x if mode is Coordinates.ASYMMETRIC else x + f32(0.5)
            x = x * step if self.reciprocal else x / scale
            x = x - f32(0.5) if mode in (Coordinates.HALF_PIXEL, Coordinates.PYTORCH_HALF_PIXEL) else x
        return x.astype(np.float64)

    def _border(self, source: TensorInfo) -> Array:
        return stored_value("border", 0 if self.border is None else self.border, source)


def _is_scale(value: float) -> bool:
    return checks.is_number(value) and value > 0 and abs(math.log2(value)) <= 31
