"""PyTorch's arguments as operators' fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from aclpy.core import checks
from aclpy.core.info import DataLayout
from aclpy.core.quantization import QuantizationInfo
from aclpy.errors import ArgumentError
from aclpy.ops.common.window import Padding, Pair

T = TypeVar("T")

Size = int | Sequence[int]
"""One number for both axes, or (height, width)."""
Layout = str | DataLayout | None
Quantization = QuantizationInfo | None


def numbers(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Sequence) or np.ndim(value) else [value]


def pair(name: str, value: Any, least: int) -> Pair:
    if type(value) is int and least <= value < checks.LIMIT:
        return value, value
    values = numbers(value)
    if len(values) not in (1, 2):
        raise ArgumentError(f"{name} is {value!r}, but must be one integer or two")
    return checks.integer(name, values[0], least), checks.integer(name, values[-1], least)


def padding(value: Size) -> Padding:
    y, x = pair("padding", value, 0)
    return (y, y), (x, x)


def quantization(value: Quantization) -> Quantization:
    return None if value is None else checks.instance("output_quantization", value, QuantizationInfo)


def integers(name: str, value: Any, least: int | None = None) -> tuple[int, ...]:
    return tuple(checks.integer(name, number, least) for number in numbers(value))


def axis(name: str, value: object, shape: Sequence[int]) -> int:
    """As a number that is not negative. As in PyTorch, a scalar has an axis 0."""
    index, rank = checks.integer(name, value), max(len(shape), 1)
    if not -rank <= index < rank:
        raise ArgumentError(f"{name} is {index}, but for shape {tuple(shape)} must be in {-rank}..{rank - 1}")
    return index % rank


def choice(name: str, value: object, options: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in options:
        raise ArgumentError(f"{name} is {value!r}, but must be {checks.one_of(list(map(repr, options)))}")
    return options[value]


def unsupported(name: str, value: object) -> None:
    """A flag of PyTorch's that must stay false."""
    if value is not None and checks.flag(name, value):
        raise ArgumentError(f"{name} is {value!r}, but only False is supported")
