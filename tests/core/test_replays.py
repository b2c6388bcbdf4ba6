"""Functions that are replayed from tapes."""

import pytest

from aclpy.core.replays import Replayed, larger, opaque, smaller
from aclpy.errors import AclWarning


def counting(function):
    calls = []
    return Replayed(lambda sizes: calls.append(1) or function(*sizes)), calls


def test_a_path_is_traced_once():
    area, calls = counting(lambda rows, columns: rows * columns if rows > 4 else -columns)
    assert [area(sizes) for sizes in ((5, 2), (9, 3), (2, 7), (6, 6), (3, 8))] == [10, 27, -7, 36, -8]
    assert len(calls) == 2


def test_opaque_functions_take_no_path():
    split = opaque(lambda size: (size, (1, 0)) if size < 8 else (8, divmod(size, 8)))
    parts, calls = counting(lambda size: (smaller(size, 5), larger([size, 5]), split(size)[1][0]))
    assert [parts([size]) for size in (3, 30, 6)] == [(3, 5, 1), (5, 30, 3), (5, 6, 1)]
    assert len(calls) == 1


def test_a_function_that_pins_its_sizes_is_soon_called_instead():
    total, _ = counting(lambda size: sum(range(size)))
    assert [total([size]) for size in range(2, 9)] == [1, 3, 6, 10, 15, 21, 28]
    assert len(total._replays) == 2


def test_what_a_tape_cannot_record_draws_a_warning_and_still_works():
    flipped, _ = counting(lambda size: ~size)
    with pytest.warns(AclWarning, match="planned anew at each size"):
        assert flipped([3]) == -4
    assert flipped([5]) == -6
