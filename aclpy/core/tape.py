"""Sizes that record what is computed from them, so that work done for one size can be replayed for another.

A `Symbolic` acts as the number that it has now. Arithmetic gives another, and adds a step to its `Tape`. Whatever else
looks at it, such as a comparison or `range`, pins it: a replay that comes to another value there fails.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_FREE = object()
_MOST_COMPARED = 64
"""Larger arrays count as equal only if they are one."""
_open: weakref.WeakSet[Tape] = weakref.WeakSet()
"""Without any, nothing need be searched for symbols."""


class Tape:
    """Straight-line code, with a slot for each input, constant and result."""

    def __init__(self, pins_text: bool = False) -> None:
        """With `pins_text`, writing a number as text pins it. Otherwise texts serve only as names and messages."""
        self.is_open, self.pins_text = True, pins_text
        _open.add(self)
        self.pins: dict[int, Any] = {}
        self._values: list[Any] = []
        self._inputs: list[int] = []
        self._steps: dict[int, tuple[Callable[..., Any], list[int]]] = {}
        self._known: dict[Hashable, Symbolic] = {}

    @property
    def is_rigid(self) -> bool:
        """Whether it replays for its own inputs alone."""
        return all(slot in self.pins for slot in self._inputs)

    def input(self, value: T) -> T:
        self._inputs.append(len(self._values))
        return self._slot(value)  # type: ignore[return-value]

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A pure function's result. Equal calls share a step, and so give one object in each replay."""
        operands = [each if type(each) is Symbolic else self._constant(each) for each in arguments]
        key = function, *(each.slot for each in operands)
        if key not in self._known:
            try:
                value = function(*(each.value for each in operands))
            except Exception:  # Whoever catches it takes a path that only these operands are known to take.
                for each in operands:
                    pinned(each)
                raise
            result = self._known[key] = self._slot(value)
            self._steps[result.slot] = function, [each.slot for each in operands]
        return self._known[key].settled()

    def close(self, result: T) -> Callable[[Sequence[Any]], T | None]:
        """The last `replay_of`."""
        replay = self.replay_of(result)
        self.is_open, self._known, self._steps, self._values = False, {}, {}, []
        _open.discard(self)
        return replay

    def replay_of(self, result: T) -> Callable[[Sequence[Any]], T | None]:
        """A function that gives `result` for other inputs, unless they would have taken another path."""
        last: Any = lifted(result)
        final = (last if type(last) is Symbolic else self._slot(last)).slot
        needed, pins = {*self.pins, final}, self.pins
        for slot, (_, operands) in reversed(self._steps.items()):
            needed.update(operands if slot in needed else ())
        steps = [
            (slot, function, _getter(operands), pins.get(slot, _FREE))
            for slot, (function, operands) in self._steps.items()
            if slot in needed
        ]
        constants = [v if slot in needed and slot not in self._steps else None for slot, v in enumerate(self._values)]

        def replay(inputs: Sequence[Any]) -> T | None:
            values: list[Any] = constants.copy()
            for slot, value in zip(self._inputs, inputs, strict=True):
                values[slot] = value
                if slot in pins and pins[slot] != value:
                    return None
            try:
                for slot, function, operands, pin in steps:
                    values[slot] = value = function(*operands(values))
                    if pin is not _FREE and pin != value:
                        return None
            except (ArithmeticError, ValueError, LookupError):  # Tracing anew names the fault.
                return None
            return values[final]  # type: ignore[no-any-return]

        return replay

    def _slot(self, value: Any) -> Symbolic:
        self._values.append(value)
        return Symbolic(self, len(self._values) - 1, value)

    def _constant(self, value: Any) -> Symbolic:
        key: Any = _exactly(value)
        try:
            hash(key)
        except TypeError:
            is_small = isinstance(value, np.ndarray) and value.size <= _MOST_COMPARED
            key = type(value), _fingerprint(value) if is_small else id(value)
        if key not in self._known:
            self._known[key] = self._slot(value)
        return self._known[key]


def _getter(slots: Sequence[int]) -> Callable[[list[Any]], Any]:
    """It gives a sequence, even of one."""
    return operator.itemgetter(*slots) if len(slots) > 1 else operator.itemgetter(slice(slots[0], slots[0] + 1))


def on_tape(function: Callable[..., T], *arguments: Any) -> T:
    """Calls a pure function, which so may look at symbolic arguments without pinning them."""
    plain = [each if type(each) is int else lifted(each) for each in arguments]
    tape = next((each.tape for each in plain if type(each) is Symbolic), None)
    result: T = tape.call(function, *plain) if tape else function(*plain)
    return result


def lifted(tree: T) -> T:
    """Nested tuples and dataclasses, such as an operator: as one symbol if they hold any, and otherwise plain."""
    if not _open and type(tree) is not Symbolic:
        return tree
    return _mapped(tree, Symbolic.settled, _made_on_tape)  # type: ignore[no-any-return]


def abstracted(tree: T) -> tuple[tuple[Any, ...], Callable[[Sequence[Any]], T]]:
    """The symbols in nested tuples and dataclasses, and a function that puts other values in their places."""
    symbols: dict[int, Symbolic] = {}

    def noted(symbol: Symbolic) -> Any:
        return symbols.setdefault(symbol.slot, symbol) if symbol.settled() is symbol else symbol.value

    def filled(values: Sequence[Any]) -> Any:
        by_slot = dict(zip(symbols, values, strict=True))
        return _mapped(blank, lambda symbol: by_slot[symbol.slot], _made) if by_slot else blank

    blank = _mapped(tree, noted, _made) if _open else tree
    return tuple(symbols.values()), filled


def _mapped(tree: Any, leaf: Callable[[Symbolic], Any], make: Callable[[type, list[Any]], Any]) -> Any:
    kind = type(tree)
    if kind is Symbolic:
        return leaf(tree)
    if not (issubclass(kind, tuple) or dataclasses.is_dataclass(kind)):
        return tree
    branches = tree if isinstance(tree, tuple) else [getattr(tree, name) for name in _fields_of(kind)]
    new = [each if type(each) in (int, float) else _mapped(each, leaf, make) for each in branches]
    return tree if Symbolic not in map(type, new) and all(map(operator.is_, new, branches)) else make(kind, new)


def _made(kind: type, branches: list[Any]) -> Any:
    return _maker(kind)(*branches)


def _made_on_tape(kind: type, branches: list[Any]) -> Any:
    tape = next((each.tape for each in branches if type(each) is Symbolic), None)
    return tape.call(_maker(kind), *branches) if tape else _made(kind, branches)


def is_symbolic(tree: object) -> bool:
    return type(lifted(tree)) is Symbolic


@functools.cache
def _fields_of(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


@functools.cache
def _maker(kind: Any) -> Callable[..., Any]:
    if issubclass(kind, tuple):
        return (lambda *items: items) if kind is tuple else kind
    if hasattr(kind, "replayed"):
        return kind.replayed  # type: ignore[no-any-return]
    names = _fields_of(kind)

    def make(*fields: Any) -> Any:
        made = object.__new__(kind)  # The pins stand for its checks.
        made.__dict__.update(zip(names, fields))  # noqa: B905
        return made

    return make


def unpacked(items: Any, count: int) -> tuple[Any, ...]:
    """The items of a result of `on_tape` that always has so many."""
    return tuple(on_tape(operator.getitem, items, place) for place in range(count))


def as_index(value: Any) -> int:
    """`operator.index`, which leaves a symbolic integer as it is."""
    return value if type(value) is Symbolic and type(value.value) is int else operator.index(value)  # type: ignore[return-value]


def pinned(value: Any) -> Any:
    """The plain value of what may be symbolic."""
    if type(value) is not Symbolic:
        return value
    if not value.tape.is_open and value.slot not in value.tape.pins:
        raise RuntimeError("a symbolic size was used after its graph was traced")
    if isinstance(value.value, np.ndarray):
        pinned(on_tape(_fingerprint, value))
    else:
        value.tape.pins[value.slot] = value.value
    return value.value


def _exactly(value: Any) -> Any:
    """A key that tells 0.0 from -0.0, and 1 from True."""
    kind = type(value)
    if isinstance(value, tuple):
        return kind, *map(_exactly, value)
    return kind, float(value).hex() if isinstance(value, float | np.floating) else value


def _fingerprint(array: np.ndarray[Any, Any]) -> Hashable:
    return array.shape, array.dtype, array.tobytes()


def _arithmetic(function: Callable[..., Any], neutral: int | None = None) -> tuple[Any, Any]:
    def forwards(self: Symbolic, other: Any) -> Any:
        if isinstance(other, np.ndarray | Sequence):
            return function(pinned(self), other)
        is_neutral = type(other) is type(self.value) is int and other == neutral
        return self if is_neutral else on_tape(function, self, other)

    def backwards(self: Symbolic, other: Any) -> Any:
        if isinstance(other, np.ndarray | Sequence):
            return function(other, pinned(self))
        return forwards(self, other) if function in (operator.add, operator.mul) else on_tape(function, other, self)

    return forwards, backwards


def _comparison(function: Callable[..., Any]) -> Any:
    def compare(self: Symbolic, other: Any) -> Any:
        if isinstance(self, np.ndarray) or isinstance(other, np.ndarray):
            return function(pinned(self), pinned(other))
        if isinstance(self, int | float) and not isinstance(other, int | float | np.number):
            return NotImplemented
        holds = pinned(on_tape(function, self, other))
        if function is operator.eq and holds:
            first, second = lifted(self), lifted(other)  # One that a cache has kept may be another tape's.
            if not (type(first) is type(second) is Symbolic):
                pinned(first), pinned(second)
            elif type(first.value) is type(second.value) is int:
                first.slot = second.slot = min(first.slot, second.slot)  # From here on they share their steps.
        return holds

    return compare


def _unary(function: Any) -> Any:
    return lambda self: on_tape(function, self)


def _escape(function: Any) -> Any:
    return lambda self, *arguments, **keywords: function(pinned(self), *arguments, **keywords)


class Symbolic:
    """A value on a tape. It is no subclass of `int`, or C code would read it unseen."""

    __slots__ = "slot", "tape", "value"

    def __init__(self, tape: Tape, slot: int, value: Any) -> None:
        self.tape, self.slot, self.value = tape, slot, value

    def settled(self) -> Any:
        """Its value, if that is pinned and so the same in every replay."""
        return pinned(self) if self.slot in self.tape.pins or not self.tape.is_open else self

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So `isinstance` takes the path that it would for the plain value."""
        return type(self.value)

    def _written(self) -> Any:
        return pinned(self) if self.tape.pins_text and self.tape.is_open else self.value

    def __repr__(self) -> str:
        return repr(self._written())

    def __format__(self, spec: str) -> str:
        return format(self._written(), spec)

    def __getattr__(self, name: str) -> Any:
        getattr(self.value, name)  # Asking for what it lacks pins nothing.
        return getattr(pinned(self), name)

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return getattr(function, method)(*map(pinned, inputs), **keywords)

    def __bool__(self) -> bool:
        return bool(self != 0 if type(self.value) is int else pinned(on_tape(bool, self)))

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    __add__, __radd__ = _arithmetic(operator.add, 0)
    __sub__, __rsub__ = _arithmetic(operator.sub, 0)
    __mul__, __rmul__ = _arithmetic(operator.mul, 1)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv, 1)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __lshift__, __rlshift__ = _arithmetic(operator.lshift)
    __rshift__, __rrshift__ = _arithmetic(operator.rshift)
    __and__, __rand__ = _arithmetic(operator.and_)
    __neg__, __abs__, __floor__, __ceil__, __round__ = map(_unary, (operator.neg, abs, math.floor, math.ceil, round))
    __eq__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, (operator.eq, operator.lt, operator.le, operator.gt, operator.ge)
    )
    __index__, __int__, __float__ = _escape(operator.index), _escape(int), _escape(float)
    __hash__, __array__ = _escape(hash), _escape(np.asarray)
