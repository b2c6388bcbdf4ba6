"""Images run in NHWC, with as few transpositions as possible."""

import itertools

import numpy as np
import pytest

from aclpy.errors import ArgumentError
from aclpy.graph.passes.orders import after_reshape
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.movement.depth_space import DepthToSpace
from aclpy.ops.movement.movement import Concatenate, Pad, Permute, Split
from aclpy.ops.pool.pooling import MaxPooling
from aclpy.ops.reduce.normalization import Normalize
from aclpy.ops.reduce.reduction import Reduce, Reduction
from aclpy.ops.reduce.softmax import Softmax
from tests.graph.passes.net import RELU, SIDES, SIGMOID, Net
from tests.support import NHWC


def test_images_are_nhwc_inside_and_other_layers_follow(net):
    x = net.filter(net.input(2, 6, 5, 7))
    gate = net.map(SIGMOID, net(Reduce(Reduction.MEAN, (2, 3), keep_dims=False), x)).reshaped((2, 6, 1, 1))
    y = net(Concatenate(1), net.mul(net.mul(x, gate), net.constant(5, 7)), net(Softmax(1), x))
    y = net.filter(net(Pad(((0, 0), (1, 0), (0, 0), (0, 0))), y))
    layers = "Permute Convolution Reduce Elementwise Elementwise Softmax Concatenate Pad Convolution Permute"
    nodes = net.check(y, layers)
    assert nodes[1].inputs[0].info.data_layout is nodes[-2].inputs[0].info.data_layout is NHWC


def test_permutes_cancel_and_the_layers_between_them_fuse(net):
    x = net(Permute((0, 3, 1, 2)), net(Pad(SIDES), net.input(2, 5, 7, 6)))
    y = net.map(RELU, net(Permute((0, 2, 3, 1)), net.filter(x)))
    net.check(y, "Convolution")


def test_permutes_compose_and_those_of_unit_axes_are_views(net):
    x = net(Permute((1, 2, 0)), net(Permute((1, 0, 2)), net.input(2, 3, 5)))
    net.check([x, net(Permute((2, 1, 0, 3)), net.input(1, 3, 1, 5))], "Permute")


def test_a_reshape_that_needs_the_old_order_gets_it_once(net):
    y = net.filter(net.filter(net.input(2, 6, 5, 7))).reshaped((2, 210))
    net.check([net(Softmax(1), y), y], "Permute Convolution Convolution Permute Softmax")


def test_an_image_becomes_a_sequence_without_a_copy(net):
    y = net.filter(net.filter(net.input(2, 6, 5, 7))).reshaped((2, 6, 35))
    net.check(net(Permute((0, 2, 1)), y), "Permute Convolution Convolution")


@pytest.mark.parametrize(("kind", "shuffle"), [("DepthwiseConvolution", "Permute "), ("Convolution", "")])
def test_a_channel_shuffle_is_one_permute_or_moves_dense_weights(net, kind, shuffle):
    y = net(Permute((0, 2, 1, 3, 4)), net.filter(net.input(2, 6, 5, 7)).reshaped((2, 2, 3, 5, 7)))
    net.check(net.filter(y.reshaped((2, 6, 5, 7)), kind), f"Permute Convolution {shuffle}{kind} Permute")


def test_shuffled_channels_stay_last_through_other_layers(net):
    y = net(Permute((0, 2, 1, 3, 4)), net.filter(net.input(2, 6, 5, 7)).reshaped((2, 2, 3, 5, 7)))
    left, right = net(Split(1, (3, 3)), y.reshaped((2, 6, 5, 7)))
    y = net.filter(net(Concatenate(1), left, net.filter(right)))
    net.check(y, "Permute Convolution Permute Split Convolution Concatenate Convolution Permute")


@pytest.mark.parametrize(("groups", "layers"), [(2, "Permute Normalize Permute"), (6, "Normalize")])
def test_the_axes_of_a_normalization_stay_side_by_side(net, groups, layers):
    y = net.filter(net.input(2, 6, 5, 7)).reshaped((2, groups, 6 // groups, 35))
    y = net(Normalize((2, 3), 1e-5), y, None, None).reshaped((2, 6, 5, 7))
    net.check(net.filter(y), f"Permute Convolution {layers} Convolution Permute")


def test_no_permute_surrounds_a_lone_layer_or_follows_one_channel(net):
    net.check(net(MaxPooling((2, 2)), net.input(2, 6, 5, 7)), "MaxPooling")
    net = Net()
    y = net(Convolution(), net.input(2, 1, 5, 7), net.constant(9, 1, 3, 3), None)
    net.check(net(DepthToSpace(3, "CRD"), y), "Convolution DepthToSpace")


def test_a_fault_in_following_a_layout_surfaces(net, monkeypatch):
    monkeypatch.setattr(Softmax, "permuted", lambda self, order: Softmax(4))
    with pytest.raises(ArgumentError, match="axis is 4"):
        net.check(net(Softmax(1), net.filter(net.filter(net.input(2, 6, 5, 7)))))


def test_a_rank_that_no_permute_takes_leaves_the_other_layers_nhwc(net):
    y = net.map(SIGMOID, net.filter(net.input(2, 6, 4, 8)).reshaped((2, 2, 3, 2, 2, 2, 2, 2, 1)))
    layers = "Permute Convolution Permute Elementwise Permute Convolution Permute"
    net.check(net.filter(y.reshaped((2, 6, 4, 8))), layers)


def test_orders_pass_through_the_reshapes_that_numpy_makes_without_a_copy():
    shapes = [(2, 3, 4), (6, 4), (2, 12), (24,), (2, 3, 2, 2), (1, 6, 1, 4), (4, 6), (3, 2, 1, 4)]
    for shape, new_shape in itertools.product(shapes, repeat=2):
        for order in itertools.permutations(range(len(shape))):
            memory = np.arange(24)
            tensor = memory.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
            new_order, reshaped = after_reshape(shape, order, new_shape), tensor.reshape(new_shape)
            assert (new_order is not None) == np.shares_memory(reshaped, memory)
            assert new_order is None or np.array_equal(reshaped.transpose(new_order).ravel(), memory)
