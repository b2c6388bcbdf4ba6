"""How the index of a pool's maximum counts."""

from __future__ import annotations

import enum
from typing import NamedTuple

from aclpy.core.info import Named, TensorInfo
from aclpy.ops.common.images import sizes_of, strides_of
from aclpy.ops.common.window import Window

NO_INDEX = -1
"""The index of a window that holds no element. As U32 it reads 2^32 - 1."""


class IndexBase(Named):
    """What an index counts within."""

    ITEM = enum.auto()
    """One batch item, in the tensor's own layout: ACL's rule."""
    PLANE = enum.auto()
    """One channel of one item, `y * W + x`: PyTorch's rule."""
    WINDOW = enum.auto()
    """The window, `ky * kernel width + kx`."""


class Indexing(NamedTuple):
    """The struct of indexing.h: what a step of the window's origin adds to an index, then a step of its tap."""

    channel: int
    row: int
    column: int
    tap_row: int
    tap_column: int


def index_steps(base: IndexBase, image: TensorInfo, window: Window) -> Indexing:
    if base is IndexBase.WINDOW:
        return Indexing(0, 0, 0, window.x.kernel, 1)
    channel, row, column = strides_of(image)[1:] if base is IndexBase.ITEM else (0, sizes_of(image).w, 1)
    return Indexing(channel, row, column, row * window.y.dilation, column * window.x.dilation)
