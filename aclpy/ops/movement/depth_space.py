"""Depth-to-space and its inverse."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, TensorInfo
from aclpy.core.plan import Infos, Operands, Operator, Plan, Target
from aclpy.core.quantization import QuantizationInfo
from aclpy.errors import ArgumentError
from aclpy.ops.common import images
from aclpy.ops.common.elements import requantized
from aclpy.ops.common.techniques import plans_of
from aclpy.ops.movement.plans import depth_space as plans


@dataclass(frozen=True)
class _Rearrangement(Operator):
    block: int
    mode: str = "DCR"
    """The deep side's channel is `(by * block + bx) * C + c` in DCR, `(c * block + by) * block + bx` in CRD."""
    output_quantization: QuantizationInfo | None = None

    image_inputs = (0,)
    passes_quantization = True

    def _checked(self, inputs: Infos) -> tuple[TensorInfo, int]:
        if not isinstance(self.mode, str) or self.mode not in ("DCR", "CRD"):
            raise ArgumentError(f"mode is {self.mode!r}, but must be 'DCR' or 'CRD'")
        source = checks.image("input", inputs[0], checks.ALL_TYPES, empty_ok=True)
        return source, checks.integer("the block size", self.block, 1)

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        """One strided copy for each place in a block."""
        (source, output), to_space = self.source_and_output(inputs), isinstance(self, DepthToSpace)
        values = requantized(images.to_planar(source), source.info, output)
        result = np.empty(images.sizes_of(output), values.dtype)
        deep, wide = (values, result) if to_space else (result, values)
        block, channels = int(self.block), wide.shape[1]
        for place in range(block * block if result.size else 0):
            pixels = wide[:, :, place // block :: block, place % block :: block]
            run = slice(place * channels, (place + 1) * channels)
            planes = deep[:, run if self.mode == "DCR" else slice(place, None, block * block)]
            np.copyto(*((pixels, planes) if to_space else (planes, pixels)))
        return (images.from_planar(result, output),)

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        (source, block), to_space = self._checked(inputs), isinstance(self, DepthToSpace)
        blocks = plans.Blocks(source, self.infer(inputs)[0], block, self.mode, to_space)
        return plans_of(plans.TECHNIQUES, blocks, target)


@dataclass(frozen=True)
class DepthToSpace(_Rearrangement):
    """Each pixel's channels become a block of pixels."""

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        source, block = self._checked(inputs)
        n, c, h, w = images.sizes_of(source)
        if c % block**2:
            raise ArgumentError(f"input has C={c}, but block size {block} needs a multiple of {block**2}")
        sizes = images.Axes(n, c // block**2, h * block, w * block)
        return (images.output_like(source, sizes, self.output_quantization),)


@dataclass(frozen=True)
class SpaceToDepth(_Rearrangement):
    """Each block of pixels becomes one pixel's channels."""

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        source, block = self._checked(inputs)
        n, c, h, w = images.sizes_of(source)
        if h % block or w % block:
            raise ArgumentError(f"input has H={h} and W={w}, but both must be multiples of block size {block}")
        sizes = images.Axes(n, c * block**2, h // block, w // block)
        return (images.output_like(source, sizes, self.output_quantization),)
