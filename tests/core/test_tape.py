import functools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclpy.core.info import DataType, TensorInfo
from aclpy.core.tape import Tape, on_tape


def quotient(a, b):
    try:
        return a // b
    except ZeroDivisionError:
        return -1


FUNCTIONS = {
    "arithmetic": lambda a, b: (-(-a // 3) * b - a % 4, math.ceil(a / b), divmod(a, b)),
    "branches": lambda a, b: (max(a, b), a + 1 if a == b else a, bool(a - 5)),
    "merged": lambda a, b: (a * 2, b * 2) if a == b else (),
    "index": lambda a, b: (len(range(a)), b),
    "hash": lambda a, b: (a in {3, 4}, b),
    "numpy": lambda a, b: (int(np.float32(a) * 2), int(np.array([a, 1]).sum()), int(np.maximum(b, 4))),
    "method": lambda a, b: (a.bit_length(), b),
    "black box": lambda a, b: (on_tape(math.gcd, a, b),),
    "truth": lambda a, b: (bool(on_tape(tuple, on_tape(range, a - 1))), bool(on_tape({2: "two"}.get, b))),
    "equal tuples": lambda a, b: (on_tape(divmod, a, 3) == (1, 1), b),
    "caught": lambda a, b: (quotient(a, b - 3),),
    "dataclass": lambda a, b: (TensorInfo((a, 3, a * b), DataType.F32),),
}
sizes = st.tuples(st.integers(1, 7), st.integers(1, 7))


def recorded(function, inputs):
    tape = Tape()
    return tape.close(function(*map(tape.input, inputs)))


@pytest.mark.parametrize("name", FUNCTIONS)
@given(first=sizes, second=sizes)
def test_a_replay_is_right_or_declines(name, first, second):
    function = FUNCTIONS[name]
    replay = recorded(function, first)
    assert replay(first) == function(*first)
    assert replay(second) in (None, function(*second))


@pytest.mark.parametrize("name", ["arithmetic", "black box", "dataclass"])
def test_what_only_computes_replays_at_any_size(name):
    assert recorded(FUNCTIONS[name], (2, 3))((1000, 77)) == FUNCTIONS[name](1000, 77)


@pytest.mark.parametrize("pair", [(0.0, -0.0), (np.float32(0), np.float32(-0.0)), ((1,), (True,)), ((1,), (1.0,))])
def test_constants_that_only_compare_equal_stay_apart(pair):
    replay = recorded(lambda a: tuple(on_tape("{}{!r}".format, a, each) for each in pair), [2])
    assert replay([3]) == tuple(f"3{each!r}" for each in pair)


def test_a_size_that_outlives_its_tape_cannot_be_read():
    tape = Tape()
    size = tape.input(5)
    tape.close(())
    with pytest.raises(RuntimeError, match="after its graph was traced"):
        range(size)


def test_a_cache_that_keeps_another_tapes_symbol_changes_nothing():
    double = functools.cache(lambda size: 2 * size)
    first, second = Tape(), Tape()
    first.close(double(first.input(3)))
    rows, columns = second.input(5), second.input(3)
    replay = second.close((double(columns), columns, rows))
    assert replay([7, 3]) == (6, 3, 7)
    assert replay([7, 4]) is None


def test_text_pins_where_it_may_become_code():
    for pins_text in True, False:
        tape = Tape(pins_text)
        assert tape.close(f"{tape.input(3)}")([4]) == (None if pins_text else "3")
