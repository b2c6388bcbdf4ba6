"""The memory plan: where each tensor lies in the arena."""

import itertools

import numpy as np
import pytest

from aclpy.graph.execution import lifetimes
from aclpy.graph.ir import Storage


@pytest.mark.parametrize("bank", [1 << 40, 1 << 20])
def test_tensors_that_live_together_never_share_bytes(bank):
    rng = np.random.default_rng(bank)
    for _ in range(40):
        lives = [
            lifetimes.Lifetime(
                Storage(), int(rng.integers(1 << 10, 1 << 19)), step, step + int(rng.choice([1, 1, 1, 2, 3, 9]))
            )
            for step in range(60)
        ]
        offsets, total = lifetimes.place(lives, 128, bank)
        spans = {life: (offsets[life.storage], offsets[life.storage] + life.nbytes) for life in lives}
        assert all(
            start % 128 == 0 and start // bank == (end - 1) // bank and end <= total for start, end in spans.values()
        )
        for a, b in itertools.combinations(lives, 2):
            assert b.first > a.last or spans[a][1] <= spans[b][0] or spans[b][1] <= spans[a][0]
        assert bank < total or total <= 1.3 * lifetimes.largest_live_set(lives)
