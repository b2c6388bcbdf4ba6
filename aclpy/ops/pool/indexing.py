"""How the index of a pool's maximum counts."""

from __future__ import annotations

import enum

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


def index_steps(base: IndexBase, image: TensorInfo, window: Window) -> tuple[int, int, int, int, int]:
    """What a channel, a row and a column of the window's origin add to an index, then a tap's row and column.

    The kernels know this as `Indexing`.
    """
    if base is IndexBase.WINDOW:
        return 0, 0, 0, window.x.kernel, 1
    channel, row, column = strides_of(image)[1:] if base is IndexBase.ITEM else (0, sizes_of(image).w, 1)
    return channel, row, column, row * window.y.dilation, column * window.x.dilation
