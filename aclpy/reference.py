"""The calls of `aclpy.nn`, computed by NumPy in float64 or exact integers. They need no device.

Arrays in give arrays out. Quantized operands come as `HostTensor`s, and give `HostTensor`s whose
values are the ones that every device must match bit for bit.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, ParamSpec, TypeVar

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


if TYPE_CHECKING:
    from aclpy.nn import *  # noqa: F403
else:
    __all__ = list(nn.__all__)
    globals().update({name: _by_numpy(getattr(nn, name)) for name in __all__})
