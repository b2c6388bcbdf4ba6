"""The calls of `aclpy.nn`, computed by NumPy in float64 or exact integers. They need no device.

Arrays in give arrays out. Quantized operands come as `HostTensor`s, and give `HostTensor`s whose
values are the ones that every device must match bit for bit.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from aclpy import nn
from aclpy.nn.call import use_reference

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _by_numpy(function: Callable[_P, _T]) -> Callable[_P, _T]:
    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        token = use_reference.set(True)
        try:
            return function(*args, **kwargs)
        finally:
            use_reference.reset(token)

    call.__module__ = __name__
    return call


avg_pool2d = _by_numpy(nn.avg_pool2d)
conv_transpose2d = _by_numpy(nn.conv_transpose2d)
depth_to_space = _by_numpy(nn.depth_to_space)
depthwise_conv2d = _by_numpy(nn.depthwise_conv2d)
lp_pool2d = _by_numpy(nn.lp_pool2d)
max_pool2d = _by_numpy(nn.max_pool2d)
max_unpool2d = _by_numpy(nn.max_unpool2d)
pixel_shuffle = _by_numpy(nn.pixel_shuffle)
pixel_unshuffle = _by_numpy(nn.pixel_unshuffle)
space_to_depth = _by_numpy(nn.space_to_depth)
