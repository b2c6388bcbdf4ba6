"""The shapes that a command gives a model's inputs."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from aclpy.errors import ArgumentError
from aclpy.graph.definition import Port
from aclpy.graph.text import shape_text

T = TypeVar("T")

_USUAL_CHANNELS = (3, 1, 4)


class ImageShape(NamedTuple):
    """An input, read as a batch of images. None stands for a size that varies."""

    layout: str
    batch: tuple[int, ...]
    """Empty if there is no such axis."""
    channels: int | None
    width: int | None
    height: int | None

    @classmethod
    def of(cls, port: Port, layout: str | None) -> ImageShape:
        """Without a `layout`, the channels are the axis that has a usual number of them."""
        sizes = [
            size if isinstance(size, int) else None for size in ((None,) * 4 if port.shape is None else port.shape)
        ]
        subject = f"input {port.name!r} has shape {shape_text(port.shape)}"
        if len(sizes) not in (3, 4):
            raise ArgumentError(f"{subject}, but an image needs 3 or 4 axes")
        *batch, first, middle, last = sizes
        ends = ("NCHW", first), ("NHWC", last)
        layout = layout or next((name for usual in _USUAL_CHANNELS for name, size in ends if size == usual), None)
        if layout is None:
            raise ArgumentError(f"{subject}, in which no axis looks like an image's channels; give --layout")
        axes = (first, last, middle) if layout == "NCHW" else (last, middle, first)
        return cls(layout, tuple(size or 1 for size in batch), *axes)

    def size_for(self, asked: tuple[int, int] | None, own: tuple[int, int]) -> tuple[int, int]:
        """Width and height: those `asked` for, else the fixed ones, else an image's `own` or its proportions."""
        fixed = self.width, self.height
        if asked:
            if any(size not in (None, wanted) for size, wanted in zip(fixed, asked, strict=True)):
                raise ArgumentError(f"--size is {shape_text(asked)}, but the model takes {shape_text(fixed)}")
            return asked
        zoom = next((size / length for size, length in zip(fixed, own, strict=True) if size), 1.0)
        return self.width or max(round(own[0] * zoom), 1), self.height or max(round(own[1] * zoom), 1)

    def shape(self, channels: int, width: int, height: int) -> tuple[int, ...]:
        return (*self.batch, *((channels, height, width) if self.layout == "NCHW" else (height, width, channels)))


def assign(ports: Sequence[Port], given: Iterable[tuple[str | None, T]]) -> dict[str, T]:
    """Values by input. Those without a name go to the other inputs, in order."""
    names, given = [port.name for port in ports], list(given)
    assigned: dict[str, T] = {}
    for name, value in sorted(given, key=lambda pair: pair[0] is None):
        if name is None and len(assigned) == len(names):
            raise ArgumentError(f"{len(given)} inputs are given, but the model's are {names}")
        if name is not None and (name not in names or name in assigned):
            raise ArgumentError(f"an input is called {name!r}, but must be one of {names}, each once")
        assigned[next(other for other in names if other not in assigned) if name is None else name] = value
    return assigned


def shapes_for(ports: Sequence[Port], arguments: argparse.Namespace) -> dict[str, tuple[int, ...]]:
    """By `--shape`, by `--size`, or as the model fixes them, with a batch of 1."""
    shapes, is_size_used = assign(ports, arguments.shape), False
    for port in ports:
        if port.name in shapes:
            continue
        is_image = port.shape is None or len(port.shape) in (3, 4)
        if arguments.size and is_image and (is_open(port) or len(ports) == 1):
            image, is_size_used = ImageShape.of(port, arguments.layout), True
            shapes[port.name] = image.shape(image.channels or 3, *image.size_for(arguments.size, arguments.size))
        elif port.shape is None or is_open(port):
            raise ArgumentError(f"input {port.name!r} has shape {shape_text(port.shape)}; give --size or --shape")
        else:
            shapes[port.name] = tuple(size if isinstance(size, int) else 1 for size in port.shape)
    if arguments.size and not is_size_used:
        raise ArgumentError(f"--size is {shape_text(arguments.size)}, but no image input's size is left open")
    return shapes


def is_open(port: Port) -> bool:
    """Whether more than its batch varies."""
    return port.shape is None or not all(isinstance(size, int) for size in port.shape[1:])
