"""The layers that are timed, and how much work each one is."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

Kind = Literal["deconv", "depthwise", "maxpool", "unpool", "avgpool", "globalavg", "depth2space"]
Shape = tuple[int, int, int, int]

INDEX_BYTES = 4


@dataclass(frozen=True)
class Layer:
    """One layer with a square window. An unpooling is described by the pooling that it undoes."""

    kind: Kind
    image: tuple[int, int, int]
    """Channels, height and width."""
    kernel: int = 1
    """The window's side, or the block's."""
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    filters: int = 0
    """A convolution's output channels."""
    groups: int = 1
    batch: int = 1

    @property
    def name(self) -> str:
        """Such as `deconv 256x32x32 to128 k4 s2 p1`."""
        sizes = (
            ("to", self.filters, (0,) if self.kind == "deconv" else (0, self.groups)),
            ("b" if self.kind == "depth2space" else "k", self.kernel, (1,)),
            ("s", self.stride, (1,)),
            ("p", self.padding, (0,)),
            ("d", self.dilation, (1,)),
            ("g", self.groups if self.kind == "deconv" else 1, (1,)),
            ("n", self.batch, (1,)),
        )
        stated = [f"{letter}{size}" for letter, size, usual in sizes if size not in usual]
        return " ".join([self.kind, "x".join(map(str, self.image)), *stated])

    @property
    def is_convolution(self) -> bool:
        """Whether it has weights and a bias."""
        return self.kind in ("deconv", "depthwise")

    @property
    def modes(self) -> tuple[str, ...]:
        """The channel orders that it is timed in. Only depth to space has any."""
        return ("DCR", "CRD") if self.kind == "depth2space" else ("",)

    @property
    def input_shape(self) -> Shape:
        """In NCHW order."""
        return self._windows if self.kind == "unpool" else (self.batch, *self.image)

    @property
    def output_shape(self) -> Shape:
        """In NCHW order."""
        channels, height, width = self.image
        match self.kind:
            case "deconv":
                return self.batch, self.filters, self._spread(height), self._spread(width)
            case "unpool":
                return self.batch, channels, height, width
            case "globalavg":
                return self.batch, channels, 1, 1
            case "depth2space":
                return self.batch, channels // self.kernel**2, height * self.kernel, width * self.kernel
        return self._windows

    @property
    def weight_shape(self) -> Shape:
        """In PyTorch's order."""
        if self.kind == "deconv":
            return self.image[0], self.filters // self.groups, self.kernel, self.kernel
        return self.filters, 1, self.kernel, self.kernel

    @property
    def multiply_adds(self) -> int:
        """Those that reach the output: a deconvolution's padding crops some."""
        if self.kind != "deconv":
            return math.prod(self.output_shape) * self.kernel**2 if self.is_convolution else 0
        _, height, width = self.image
        return self.batch * math.prod(self.weight_shape[:2]) * self._taps(height) * self._taps(width)

    def traffic(self, element_bytes: int) -> int:
        """The bytes that must be read or written, weights aside."""
        indices = math.prod(self._windows) if self.kind in ("maxpool", "unpool") else 0
        elements = math.prod(self.input_shape) + math.prod(self.output_shape)
        return elements * element_bytes + indices * INDEX_BYTES

    @property
    def _windows(self) -> Shape:
        channels, height, width = self.image
        slack = 2 * self.padding - self.dilation * (self.kernel - 1) - 1
        rows, columns = ((size + slack) // self.stride + 1 for size in (height, width))
        return self.batch, self.filters or channels, rows, columns

    def _spread(self, size: int) -> int:
        return (size - 1) * self.stride + self.kernel - 2 * self.padding

    def _taps(self, size: int) -> int:
        targets = (at * self.stride + tap - self.padding for at in range(size) for tap in range(self.kernel))
        return sum(0 <= target < self._spread(size) for target in targets)


def depthwise(
    image: tuple[int, int, int], kernel: int, stride: int = 1, dilation: int = 1, multiplier: int = 1
) -> Layer:
    """A depthwise convolution with the padding that keeps the size at stride 1."""
    padding, channels = dilation * (kernel // 2), image[0]
    return Layer("depthwise", image, kernel, stride, padding, dilation, channels * multiplier, channels)


SETS = {
    "listed": (
        Layer("deconv", (256, 56, 56), 2, 2, filters=128),
        Layer("deconv", (256, 32, 32), 4, 2, 1, filters=128),
        Layer("deconv", (64, 96, 96), 3, 2, 1, filters=64),
        Layer("deconv", (56, 128, 128), 9, 3, 4, filters=1),
        Layer("deconv", (24, 160, 160), 2, 2, filters=24),
        Layer("deconv", (512, 4, 4), 4, 2, 1, filters=256, batch=8),
        Layer("deconv", (64, 64, 64), 4, 2, 1, filters=64, groups=64),
        depthwise((144, 56, 56), 3),
        depthwise((96, 112, 112), 3, stride=2),
        depthwise((240, 28, 28), 5),
        depthwise((96, 56, 56), 7),
        depthwise((320, 65, 65), 3, dilation=6),
        depthwise((8, 112, 112), 3, multiplier=4),
        Layer("maxpool", (64, 360, 480), 2, 2),
        Layer("maxpool", (64, 112, 112), 3, 2, 1),
        Layer("unpool", (64, 360, 480), 2, 2),
        Layer("unpool", (64, 112, 112), 3, 2, 1),
        Layer("avgpool", (192, 56, 56), 3, 1, 1),
        Layer("globalavg", (1280, 14, 14)),
        Layer("depth2space", (48, 270, 480), 4),
        Layer("depth2space", (256, 90, 160), 2),
    ),
    "ragged": (
        Layer("deconv", (83, 37, 45), 4, 2, 1, filters=19),
        Layer("deconv", (27, 75, 101), 3, 3, filters=27),
        Layer("deconv", (35, 91, 123), 5, 2, 2, filters=3),
        Layer("deconv", (19, 67, 89), 4, 2, 1, filters=19, groups=19),
        depthwise((27, 113, 151), 3),
        depthwise((19, 150, 203), 5, stride=2),
        depthwise((3, 227, 301), 7),
        Layer("maxpool", (19, 182, 246), 2, 2),
        Layer("maxpool", (27, 113, 151), 3, 2, 1),
        Layer("unpool", (19, 182, 246), 2, 2),
        Layer("avgpool", (27, 75, 101), 3, 1, 1),
        Layer("globalavg", (1001, 13, 17)),
        Layer("depth2space", (27, 181, 243), 3),
    ),
}
