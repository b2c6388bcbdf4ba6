"""Random arguments, and PyTorch's answer for them in float64."""

import numpy as np
import torch


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def __call__(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *options):
        return options[self(0, len(options) - 1)]

    def pair(self, low, high):
        return self(low, high), self(low, high)

    def size(self, low, high):
        return self.pick(self(low, high), self.pair(low, high))

    def values(self, *shape):
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def images(self, channels=None):
        return self.values(*self.pick((), (1,), (2,), (3,)), channels or self(1, 4), self(1, 11), self(1, 13))


def by_torch(function, *arguments, **keywords):
    def tensor(a):
        if not isinstance(a, np.ndarray):
            return a
        return torch.from_numpy(a.astype(np.float64 if a.dtype.kind == "f" else a.dtype, order="C"))

    result = function(*map(tensor, arguments), **keywords)
    return tuple(part.numpy() for part in result) if isinstance(result, tuple) else result.numpy()


def assert_rounded_once(actual, expected, note=""):
    """The references round to float32 once, at the end."""
    assert actual.shape == expected.shape, note
    np.testing.assert_allclose(actual, expected, rtol=2**-23, atol=1e-12, err_msg=str(note))
