"""The references of the calls that vision models need, against PyTorch, over random arguments."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from aclpy import reference
from tests.oracle.torch_support import Dice, assert_rounded_once, by_torch
from tests.support import assert_same, scaled


def shape(dice, least=0):
    return [dice(1, 5) for _ in range(dice(least, 4))]


def tensor(dice, least=0):
    return np.asarray(dice.values(*shape(dice, least)) * dice.pick(1, 8))


def beside(dice, sizes):
    """A tensor that broadcasts to `sizes`."""
    return dice.values(*(dice.pick(1, size, size) for size in sizes[dice(0, len(sizes)) :]))


def axis(dice, x):
    return dice(-max(x.ndim, 1), max(x.ndim, 1) - 1)


def maybe(dice, *sizes):
    return dice.pick(None, dice.values(*sizes))


def one(*options, least=0):
    """A tensor, and then a choice from each of `options`."""
    return lambda dice: (tensor(dice, least), *(dice.pick(*values) for values in options))


def two(dice):
    sizes = shape(dice)
    return beside(dice, sizes), beside(dice, sizes)


def two_or_a_number(dice):
    x, y = two(dice)
    return x, dice.pick(y, 2, -0.75)


def along(dice):
    x = tensor(dice)
    return x, axis(dice, x)


def reduction(dice):
    x = tensor(dice)
    several = tuple(dice.rng.permutation(x.ndim)[: dice(0, x.ndim)].tolist())
    return x, dice.pick(axis(dice, x), several), dice.pick(False, True)


def index(dice):
    x = np.asarray(tensor(dice).round())
    return x, dice.pick(None, axis(dice, x)), dice.pick(False, True)


def conv2d(dice):
    groups, channels, filters = dice(1, 3), dice(1, 3), dice(1, 3)
    x = dice.values(*dice.pick((), (0,), (2,)), groups * channels, *dice.pair(7, 12))
    w, bias = dice.values(groups * filters, channels, *dice.pair(1, 3)), maybe(dice, groups * filters)
    window = dice.pick((dice.size(1, 3), dice.size(0, 3)), (1, "same"), (2, "valid"))
    return x, w, bias, *window, dice.size(1, 3), groups


def linear(dice):
    x, count = dice.values(*shape(dice)[1:], dice(0, 6)), dice(0, 5)
    return x, *dice.pick((dice.values(count, x.shape[-1]), maybe(dice, count)), (dice.values(x.shape[-1]),))


def matmul(dice):
    batch, (m, n), k = shape(dice)[2:], dice.pair(1, 5), dice(0, 5)
    a, b = (dice.values(*beside(dice, batch).shape, *sizes) for sizes in ((m, k), (k, n)))
    return dice.pick(a, a, dice.values(k)), dice.pick(b, b, dice.values(k))


def addmm(dice):
    m, n = dice.pair(1, 5)
    return beside(dice, (m, n)), dice.values(m, 7), dice.values(7, n)


def clamp(dice):
    x = tensor(dice)
    return x, *dice.pick((-0.5, 0.25), (0.5, 0.25), (None, 0.5), (0, None), (beside(dice, x.shape), maybe(dice)))


def prelu(dice):
    x = tensor(dice)
    return x, dice.values(dice.pick(1, *x.shape[1:2]))


def batch_norm(dice):
    x = tensor(dice, 2)
    c = x.shape[1]
    return x, dice.values(c), dice.values(c) + 1, maybe(dice, c), maybe(dice, c), False, 0.1, dice.pick(1e-5, 0.5)


def instance_norm(dice):
    x = dice.values(*shape(dice, 2), 3)
    c = x.shape[1]
    statistics = dice.pick((None, None), (dice.values(c), dice.values(c) + 1))
    return x, *statistics, maybe(dice, c), maybe(dice, c), statistics[0] is None


def layer_norm(dice):
    x = tensor(dice, 1)
    last = x.shape[dice(0, x.ndim - 1) :]
    return x, last, maybe(dice, *last), maybe(dice, *last), dice.pick(1e-5, 0.5)


def split(dice):
    x = tensor(dice, 1)
    dim = axis(dice, x)
    first = dice(0, x.shape[dim])
    return x, dice.pick(dice(1, 6), [first, x.shape[dim] - first]), dim


def narrow(dice):
    x = tensor(dice, 1)
    dim = axis(dice, x)
    start = dice(0, x.shape[dim] - 1)
    return x, dim, dice.pick(start, start - x.shape[dim]), dice(0, x.shape[dim] - start)


def pad(dice):
    x, mode = dice.values(2, 3, *dice.pair(5, 7)), dice.pick("constant", "reflect", "replicate", "circular")
    if mode == "constant":
        return x, [dice(-2, 3) for _ in range(2 * dice(0, 2))], mode, dice.pick(None, 2.5, -np.inf)
    return x, [dice(0, 4) for _ in range(4)], mode


def permute(dice):
    x = tensor(dice)
    return x, (dice.rng.permutation(x.ndim) - dice.pick(0, x.ndim)).tolist()


def transpose(dice):
    x = tensor(dice)
    return x, axis(dice, x), axis(dice, x)


def reshape(dice):
    x = tensor(dice)
    return x, dice.pick(x.shape[::-1], (-1,), (1, -1, *x.shape[:1]))


def flatten(dice):
    x = tensor(dice)
    return x, *sorted(dice.pair(0, max(x.ndim - 1, 0)))


PLAIN = "relu relu6 silu sigmoid tanh hardswish hardsigmoid exp log sqrt rsqrt abs neg sin round floor ceil erf"
ARGUMENTS = {
    **dict.fromkeys(PLAIN.split(), one()),
    **dict.fromkeys(["leaky_relu", "elu"], one((0.2, -1.5))),
    **dict.fromkeys(["add", "sub", "mul", "div", "pow"], two_or_a_number),
    **dict.fromkeys(["minimum", "maximum"], two),
    **dict.fromkeys(["softmax", "log_softmax"], along),
    **dict.fromkeys(["mean", "sum", "amax", "amin"], reduction),
    **dict.fromkeys(["argmax", "argmin"], index),
    "gelu": one(),
    "hardtanh": one((-1, -0.25), (0, 2)),
    "softplus": one((1, 0.5, 3)),
    **{make.__name__: make for make in (conv2d, linear, matmul, addmm, clamp, prelu, batch_norm, instance_norm)},
    "local_response_norm": one((1, 2, 3, 6), (1e-4, 0.5), (0.75, 2.0), (1.0, 0.3), least=3),
    **{make.__name__: make for make in (layer_norm, split, narrow, pad, permute, transpose, reshape, flatten)},
}
KEYWORDS = {
    "add": {"alpha": 3},
    "sub": {"alpha": -0.5},
    "addmm": {"alpha": 0.5, "beta": -2},
    "gelu": {"approximate": "tanh"},
}


@pytest.mark.filterwarnings("ignore:.*(padding='same'|zero-element)")
@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_call_matches_pytorch(name):
    oracle = getattr(functional, name, None) or getattr(torch, name)
    for seed in range(scaled(60)):
        arguments, keywords = ARGUMENTS[name](Dice(seed)), KEYWORDS.get(name, {}) if seed % 2 else {}
        actual, expected = getattr(reference, name)(*arguments, **keywords), by_torch(oracle, *arguments, **keywords)
        for ours, theirs in zip(*((actual, expected) if name == "split" else ([actual], [expected])), strict=True):
            assert_rounded_once(ours, theirs, seed)


def test_cat():
    for dice in map(Dice, range(scaled(60))):
        x, sizes, dim = split(dice)
        parts = by_torch(torch.split, x, sizes, dim)[::-1]
        assert_same(reference.cat(parts, dim), torch.cat(list(map(torch.from_numpy, parts)), dim).numpy())


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear"])
def test_interpolate(mode):
    """In float32, which decides the side that a position on a boundary falls to."""
    # Where a factor rounds down to the same size or to twice it, PyTorch's own kernels for "nearest" disagree.
    choices = (0.3, 0.5, 1.5, 2, 3.7, *(() if mode == "nearest" else (1.04, 2.04)))
    for seed in range(scaled(300)):
        dice = Dice(seed)
        x, factors = dice.values(2, 3, *dice.pair(4, 23)), [dice.pick(*choices) for _ in "yx"]
        sizing = dice.pick((dice.size(1, 40), None), (None, factors[0]), (None, factors))
        corners = dice.pick(None, False, True) if mode == "bilinear" else None
        arguments = *sizing, mode, corners, dice.pick(None, True) if sizing[0] is None else None
        expected = functional.interpolate(torch.from_numpy(x), *arguments).numpy()
        np.testing.assert_allclose(reference.interpolate(x, *arguments), expected, atol=1e-5, err_msg=str(seed))


@pytest.mark.filterwarnings("ignore:.*quantize")
@pytest.mark.parametrize(("ours", "theirs"), [(np.uint8, torch.quint8), (np.int8, torch.qint8)])
def test_quantize_and_dequantize(ours, theirs):
    x = Dice(0).values(1000) * 9
    actual, expected = (
        reference.quantize(x, 0.05, 7, ours),
        torch.quantize_per_tensor(torch.from_numpy(x), 0.05, 7, theirs),
    )
    assert_same(actual.array, expected.int_repr().numpy())
    assert_same(reference.dequantize(actual).array, expected.dequantize().numpy())


@pytest.mark.parametrize("name", ["float16", "float32", "int8", "uint8", "int32", "int64"])
def test_cast(name):
    values = Dice(0).values(1000)
    for x in (np.abs(values) * 127, (values * 60000).astype(np.int32)):
        assert_same(reference.cast(x, name), torch.from_numpy(x).to(getattr(torch, name)).numpy())


def test_strided_slice():
    x = Dice(0).values(5, 7, 3)
    assert_same(reference.strided_slice(x, [1, -6], [None, 99], [2, 3]), torch.from_numpy(x)[1::2, -6:99:3].numpy())
