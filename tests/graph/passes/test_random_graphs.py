"""All passes at once keep the results of random graphs."""

from functools import partial

import pytest

from aclpy.ops.common.activation import Activation
from aclpy.ops.elementwise.formula import Binary, Unary
from aclpy.ops.matmul.matmul import MatMul
from aclpy.ops.movement.movement import Concatenate, Pad, Permute, Split
from aclpy.ops.pool.pooling import MaxPooling, MeanPooling
from aclpy.ops.reduce.reduction import Reduce, Reduction
from aclpy.ops.reduce.softmax import Softmax
from tests import support
from tests.graph.passes.net import FILTERS, ONE, RELU, RELU6, SIDES, SIGMOID, F, Net
from tests.support import NCHW, NHWC


def _random_layer(net, x, others):
    """A layer on a tensor of rank 4 that gives another."""
    rng, shape, pick = net.rng, x.shape, partial(support.pick, net.rng)
    image, axis = x.laid_out(pick(NCHW, NCHW, NHWC)), pick(0, 1, 1, 2, 3)
    twin = pick(*[other.reshaped(shape) for other in others if other.info.size == x.info.size])
    along = [size if index == axis else 1 for index, size in enumerate(shape)][pick(0, min(axis, 1)) :]
    return pick(
        lambda: net.filter(image, pick(*FILTERS), bias=pick(True, None)),
        lambda: net.filter(image, padding=pick(ONE, ((0, 0), (0, 0))) if min(shape[1:]) > 2 else ONE),
        lambda: net.map(pick(Binary.ADD, Binary.SUB, Binary.MUL, Binary.MAX), x, twin),
        lambda: net.add(twin, x),
        lambda: net.map(pick(Binary.ADD, Binary.SUB, Binary.MUL, Binary.PRELU), x, net.constant(*along)),
        lambda: net.map(pick(Binary.SUB, Binary.MUL, Binary.MIN), *pick((x, 0.7), (0.4, x))),
        lambda: net.map(pick(RELU, RELU6, SIGMOID, Activation(F.LEAKY_RELU, 0.2), Unary.NEG), x),
        lambda: net.hard_swish(x),
        lambda: net(Permute(tuple(rng.permutation(4).tolist())), x),
        lambda: x.reshaped(pick(rng.permutation(shape), (shape[0], shape[1], 1, shape[2] * shape[3]))),
        lambda: net(Pad(pick(SIDES, ((0, 0), (0, 0), (1, 0), (1, 1)))), x),
        lambda: net(pick(MaxPooling, MeanPooling)((3, 3), pick((1, 1), (2, 2)), ONE), image),
        lambda: net.mul(x, net(Reduce(Reduction.MEAN, (axis,), pick(True, axis != 0)), x)),
        lambda: net(Concatenate(axis), x, twin),
        lambda: net(Split(axis, (1, shape[axis] - 1)), x)[1] if shape[axis] > 1 else x,
        lambda: net(Softmax(axis), x),
        lambda: net(MatMul(), x, net.constant(shape[3], 4), None),
    )()


@pytest.mark.parametrize("first_seed", range(0, 100, 50))
def test_random_graphs_keep_their_results(first_seed):
    before = after = 0
    for seed in range(first_seed, first_seed + 50):
        net = Net(seed)
        values = [net.input(*net.rng.permutation([1, 2, 3, 4, 5])[:4])]
        for _ in range(16):
            values.append(_random_layer(net, values[-1 if net.rng.random() < 0.85 else len(values) // 2], values))
        nodes = net.check([values[-1], values[net.rng.integers(len(values))]], tolerance=1e-4)
        before, after = before + len(net.graph.nodes), after + len(nodes)
    assert after < 0.8 * before
