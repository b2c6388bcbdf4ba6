"""Orders of axes, as `np.transpose` takes them."""

from __future__ import annotations

from collections.abc import Sequence

Order = tuple[int, ...]


def identity(rank: int) -> Order:
    """The order that moves nothing."""
    return tuple(range(rank))


def long_axes(shape: Sequence[int], order: Order) -> Order:
    """The order without the axes whose place makes no difference to memory."""
    return () if 0 in shape else tuple(axis for axis in order if shape[axis] != 1)


def are_adjacent(axes: Sequence[int], shape: Sequence[int], order: Order) -> bool:
    """Whether the order puts no other long axis between these."""
    places = [place for place, axis in enumerate(long_axes(shape, order)) if axis in axes]
    return not places or places[-1] - places[0] < len(places)


def after_reshape(shape: tuple[int, ...], order: Order, new_shape: tuple[int, ...]) -> Order | None:
    """The order of the new axes that leaves each element where `order` put it.

    There is none if the reshape joins axes that `order` has parted.
    """
    if shape == new_shape:
        return order
    held = long_axes(shape, order)
    if list(held) == sorted(held):
        return identity(len(new_shape))
    old, new = sorted(held), list(long_axes(new_shape, identity(len(new_shape))))
    runs: dict[int, list[int]] = {}  # The new axes that stand for a run of old ones, by the run's place in memory.
    while old:
        place = held.index(old[0])
        runs[place] = run = [new.pop(0)]
        old_size, new_size = shape[old.pop(0)], new_shape[run[0]]
        while old_size != new_size:
            if new_size < old_size:
                run.append(new.pop(0))
                new_size *= new_shape[run[-1]]
            elif held.index(old[0]) == (place := place + 1):
                old_size *= shape[old.pop(0)]
            else:
                return None
    result = [axis for place in sorted(runs) for axis in runs[place]]
    for axis, size in enumerate(new_shape):
        if size == 1:
            result.insert(axis, axis)
    return tuple(result)
