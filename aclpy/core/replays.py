"""Pure functions of sizes, which are replayed from tapes where that is possible."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

from aclpy.core.tape import Symbolic, Tape, on_tape, unpacked
from aclpy.errors import AclWarning

P = ParamSpec("P")
T = TypeVar("T")

_MOST_PATHS = 4
"""A trace costs as much as ten calls."""


class Replayed(Generic[T]):
    """A function that is traced on the first few paths that it takes, and called on the others."""

    def __init__(self, function: Callable[[Sequence[Any]], T]) -> None:
        self._function, self._traces_left = function, _MOST_PATHS
        self._replays: list[Callable[[Sequence[Any]], T | None]] = []

    def __call__(self, sizes: Sequence[Any]) -> T:
        for replay in self._replays:
            if (result := replay(sizes)) is not None:
                return result
        if self._traces_left <= 0:
            return self._function(sizes)
        if not sizes:
            constant = self._function(sizes)
            self._replays.append(lambda _: constant)
            return constant
        tape = Tape(pins_text=True)
        try:
            replay = tape.close(self._function([tape.input(size) for size in sizes]))
        except Exception as error:
            result, self._traces_left = self._function(sizes), 0  # If the fault is not the tape's, this raises it.
            warnings.warn(f"A layer is planned anew at each size, because of {error!r}", AclWarning, stacklevel=2)
            return result
        self._traces_left -= 1 + tape.is_rigid
        self._replays.append(replay)
        return replay(sizes)  # type: ignore[return-value]


def opaque(function: Callable[P, T]) -> Callable[P, T]:
    """Makes a pure function one step of a tape, so that its branches pin nothing.

    It gives a number, or tuples of numbers whose lengths never change.
    """

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return _spread(on_tape(function, *[tuple(each) if type(each) is list else each for each in arguments]))

    return call  # type: ignore[return-value]


def _spread(result: Any) -> Any:
    if type(result) is not Symbolic or not isinstance(result.value, tuple):
        return result
    return tuple.__new__(type(result.value), map(_spread, unpacked(result, len(result.value))))


smaller, larger = opaque(min), opaque(max)
"""Python's own would pin which operand wins."""
