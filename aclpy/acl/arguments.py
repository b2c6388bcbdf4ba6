"""ACL's descriptors as operators' fields. ACL puts x before y, and operators y before x."""

from __future__ import annotations

from aclpy.acl.descriptors import ActivationLayerInfo, DimensionRoundingType, PadStrideInfo
from aclpy.errors import ArgumentError
from aclpy.ops import checks
from aclpy.ops.activation import Activation
from aclpy.ops.window import Padding, Pair, Rounding


def pair(name: str, size: object) -> Pair:
    """From a `Size2D`, a (width, height) tuple or one number for both."""
    sizes = size if isinstance(size, tuple | list) else (size, size)
    if len(sizes) != 2:
        raise ArgumentError(f"{name} is {size!r}, but must be a Size2D or an integer")
    return checks.integer(f"{name} height", sizes[1]), checks.integer(f"{name} width", sizes[0])


def sliding(name: str, info: object) -> tuple[Pair, Padding, Rounding]:
    """The stride, padding and rounding."""
    info = checks.instance(name, info, PadStrideInfo)
    rounding = Rounding[checks.instance(f"{name}.round", info.round, DimensionRoundingType).name]
    return info.stride[::-1], ((info.pad_top, info.pad_bottom), (info.pad_left, info.pad_right)), rounding


def activation(info: object) -> Activation:
    if info is None:
        return Activation()
    info = checks.instance("act_info", info, ActivationLayerInfo)
    return Activation(info.activation, info.a, info.b)
