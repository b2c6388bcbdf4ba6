"""Sliding windows: the arithmetic that convolutions and pools share."""

from __future__ import annotations

import enum
from typing import NamedTuple

from aclpy.core import checks
from aclpy.core.info import Named, TensorInfo
from aclpy.core.plan import Struct, struct
from aclpy.core.sizes import ceil_div
from aclpy.errors import ArgumentError
from aclpy.ops.common.images import Axes, sizes_of, strides_of

Pair = tuple[int, int]
Padding = tuple[Pair, Pair]
"""((top, bottom), (left, right))."""

NO_PADDING: Padding = ((0, 0), (0, 0))


class Rounding(Named):
    """What becomes of a last window that overhangs the padded input."""

    FLOOR = enum.auto()
    """It is dropped."""
    CEIL = enum.auto()
    """It is kept."""
    CEIL_INSIDE = enum.auto()
    """It is kept unless it starts past the input."""


class WindowAxis(NamedTuple):
    """A window's way along one axis."""

    name: str
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        """The distance that the window covers."""
        return (self.kernel - 1) * self.dilation + 1

    def steps(self, size: int, rounding: Rounding) -> int:
        """The number of windows over an input of `size`."""
        room = size + self.before + self.after - self.span
        count = (room // self.stride if rounding is Rounding.FLOOR else ceil_div(room, self.stride)) + 1
        if rounding is Rounding.CEIL_INSIDE and (count - 1) * self.stride >= size + self.before:
            count -= 1
        if count < 1:
            raise ArgumentError(
                f"the window's {self.name} is {self.span} (kernel {self.kernel}, dilation {self.dilation}), "
                f"but must fit in the input's, {size} plus padding of {self.before} and {self.after}"
            )
        self.check_positions(count, size)
        return count

    def spread(self, steps: int) -> int:
        """The size that `steps` windows cover, less the padding: the inverse of `steps`."""
        size = (steps - 1) * self.stride + self.span - self.before - self.after
        if size < 1:
            raise ArgumentError(
                f"padding of {self.before} and {self.after} leaves the output a {self.name} of {size}, "
                "but it must be at least 1"
            )
        self.check_positions(steps, size)
        return size

    def check_positions(self, steps: int, size: int) -> None:
        reach = max((steps - 1) * self.stride + self.span, size + self.before) + max(-self.before, 0)
        if reach >= checks.LIMIT:
            raise ArgumentError(
                f"kernel {self.kernel}, stride {self.stride}, dilation {self.dilation} and padding "
                f"{self.before} reach across a {self.name} of {reach}, but the limit is 2^31 - 1"
            )

    def meet(self, tap: int, steps: int, size: int) -> tuple[slice, slice]:
        """The windows in which a tap falls on an image of `size`, and where on the image it falls."""
        offset = tap * self.dilation - self.before
        first = max(ceil_div(-offset, self.stride), 0)
        end = min(ceil_div(size - offset, self.stride), steps)
        if end <= first:
            return slice(0), slice(0)
        return slice(first, end), slice(first * self.stride + offset, (end - 1) * self.stride + offset + 1, self.stride)


class Window(NamedTuple):
    y: WindowAxis
    x: WindowAxis

    @classmethod
    def of(cls, kernel: Pair, stride: Pair, dilation: Pair, padding: Padding) -> Window:
        """A window whose numbers have been checked."""
        y, x = (
            WindowAxis(
                name,
                checks.integer(f"kernel {name}", kernel[i], 1),
                checks.integer(f"stride_{letter}", stride[i], 1),
                checks.integer(f"dilation_{letter}", dilation[i], 1),
                checks.integer(f"pad_{before}", padding[i][0], 0),
                checks.integer(f"pad_{after}", padding[i][1], 0),
            )
            for i, (name, letter, before, after) in enumerate(
                [("height", "y", "top", "bottom"), ("width", "x", "left", "right")]
            )
        )
        return cls(y, x)

    @property
    def taps(self) -> int:
        return self.y.kernel * self.x.kernel

    def steps(self, source: TensorInfo, rounding: Rounding) -> Axes:
        """The source's sizes, with a pixel for each window."""
        n, c, h, w = sizes_of(source)
        return Axes(n, c, self.y.steps(h, rounding), self.x.steps(w, rounding))

    def geometry(self, source: TensorInfo, output: TensorInfo) -> Struct:
        (y, x), (batch, in_c, in_h, in_w), (_, out_c, out_h, out_w) = self, sizes_of(source), sizes_of(output)
        return struct(
            "Geometry",
            batch=batch,
            in_c=in_c, in_h=in_h, in_w=in_w,
            out_c=out_c, out_h=out_h, out_w=out_w,
            kernel_h=y.kernel, kernel_w=x.kernel,
            stride_h=y.stride, stride_w=x.stride,
            dilation_h=y.dilation, dilation_w=x.dilation,
            pad_top=y.before, pad_left=x.before,
        )  # fmt: skip

    def frame(self, source: TensorInfo, output: TensorInfo) -> dict[str, Struct]:
        """The arguments through which a kernel indexes both images in any layout."""
        return {"g": self.geometry(source, output), "in": strides_of(source), "out": strides_of(output)}
