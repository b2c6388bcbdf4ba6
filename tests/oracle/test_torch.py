"""The references of the image operators against PyTorch, over random arguments. No device is needed."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional

import aclpy as acl
from aclpy import DataType, PadStrideInfo, PoolingType, Size2D, reference
from tests.oracle.torch_support import Dice, assert_rounded_once, by_torch
from tests.support import NHWC, assert_same, by_reference, each_layout, in_layout, inferred, planar, scaled, stored


def conv_transpose2d(dice):
    groups, channels, filters = dice(1, 3), dice(1, 3), dice(1, 3)
    operands = dice.images(groups * channels), dice.values(groups * channels, filters, *dice.pair(1, 4))
    bias = dice.pick(None, dice.values(groups * filters))
    return *operands, bias, dice.size(1, 4), dice.size(0, 3), dice.pick(0, dice.size(0, 2)), groups, dice.size(1, 3)


def depthwise_conv2d(dice):
    channels, multiplier = dice.pair(1, 3)
    operands = dice.images(channels), dice.values(channels * multiplier, 1, *dice.pair(1, 4))
    bias = dice.pick(None, dice.values(channels * multiplier))
    return *operands, bias, dice.pick(1, dice.size(1, 3)), dice.pick(dice.size(0, 4), "same", "valid"), dice.size(1, 3)


def max_pool2d(dice):
    x = np.round(2 * dice.images())
    x[dice.values(*x.shape) > 0.9] = dice.pick(0, np.nan, np.inf, -np.inf)
    window = dice.size(1, 4), dice.pick(None, dice.size(1, 4)), dice.pick(0, dice.size(0, 2))
    # Dilation could leave a window with no element, for which PyTorch's index has no meaning.
    return x, *window, dice.size(1, min(3, *x.shape[-2:])), dice.pick(False, True), dice.pick(False, True)


def max_unpool2d(dice):
    x, window = dice.images(), (dice.pair(2, 4), dice.pick(None, dice.pair(1, 3)), dice.pair(0, 1))
    pooled = by_torch(functional.max_pool2d, x, *window, return_indices=True)
    return pooled[0].astype(np.float32), pooled[1], *window, dice.pick(None, x.shape[-2:])


def avg_pool2d(dice):
    window = dice.size(1, 5), dice.pick(None, dice.size(1, 4)), dice.pick(0, dice.size(0, 2))
    return dice.images(), *window, dice.pick(False, True), dice.pick(False, True), dice.pick(None, None, 7, -2)


def lp_pool2d(dice):
    x, window = dice.images(), (dice.size(1, 4), dice.pick(None, dice.size(1, 4)), dice.pick(False, True))
    return dice.pick(x, np.abs(x)), dice.pick(1, 2, 3, 4, 0.5, 1.5, math.inf), *window


def pixel_shuffle(dice):
    block = dice(1, 3)
    return dice.images(dice(1, 3) * block**2), block


def pixel_unshuffle(dice):
    block = dice(1, 3)
    return dice.values(*dice.pick((), (2,), (2, 3)), dice(1, 3), block * dice(1, 4), block * dice(1, 5)), block


def _depthwise(x, *arguments):
    return functional.conv2d(x, *arguments, groups=x.shape[-3])


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@each_layout
@pytest.mark.parametrize(
    "make",
    [
        conv_transpose2d,
        depthwise_conv2d,
        max_pool2d,
        max_unpool2d,
        avg_pool2d,
        lp_pool2d,
        pixel_shuffle,
        pixel_unshuffle,
    ],
)
def test_what_pytorch_takes_gives_the_same(make, layout):
    name, compared = make.__name__, 0
    oracle = _depthwise if make is depthwise_conv2d else getattr(functional, name)
    for seed in range(scaled(400)):
        try:
            arguments = make(Dice(seed))
            expected = by_torch(oracle, *arguments)
        except (RuntimeError, ValueError):
            continue
        if np.size(expected) == 0:
            continue
        images = 2 if make is max_unpool2d else 1
        actual = getattr(reference, name)(
            *(in_layout(x, layout) for x in arguments[:images]), *arguments[images:], layout=layout
        )
        assert type(actual) is type(expected)
        for ours, theirs in zip(*(r if isinstance(r, tuple) else [r] for r in (actual, expected)), strict=True):
            assert_rounded_once(planar(ours, layout), theirs, (seed, arguments[images:]))
        compared += 1
    assert compared >= scaled(400) // 3


@each_layout
def test_acl_deconvolution(layout):
    """Padding crops the whole result; inner borders and output padding give back what it cropped, or the bias."""
    for dice in map(Dice, range(scaled(200))):
        groups, channels, filters = dice(1, 3), dice(1, 3), dice(1, 3)
        x, bias = dice.values(2, groups * channels, 5, 7), dice.values(groups * filters)
        w = dice.values(groups * filters, channels, *dice.pair(1, 4))
        (sy, sx), (dy, dx), (top, bottom), (left, right) = (dice.pair(*r) for r in [(1, 3), (1, 2), (0, 2), (0, 3)])
        border_top, border_right, more_y, more_x = (dice(0, s - 1) for s in (sy, sx, sy, sx))
        (y,) = by_reference(
            acl.CLDeconvolutionLayer,
            stored(x, layout=layout),
            stored(w, layout=layout),
            stored(bias),
            inferred(),
            PadStrideInfo(sx, sy, left, right, top, bottom),
            border_right,
            border_top,
            dilation=Size2D(dx, dy),
            output_padding=Size2D(more_x, more_y),
            num_groups=groups,
        )
        swapped = np.concatenate([part.swapaxes(0, 1) for part in np.split(w, groups)])
        whole = by_torch(functional.conv_transpose2d, x, swapped, None, (sy, sx), 0, 0, groups, (dy, dx))
        edges = -left, border_right + more_x - right, border_top - top, more_y - bottom
        assert_rounded_once(planar(y, layout), by_torch(functional.pad, whole, edges) + bias[:, None, None])


@each_layout
def test_acl_depthwise(layout):
    for dice in map(Dice, range(scaled(200))):
        (channels, multiplier), stride, dilation = dice.pair(1, 3), dice.pair(1, 3), dice.pair(1, 2)
        x, w = dice.values(2, channels, 7, 11), dice.values(channels * multiplier, *dice.pair(1, 4))
        pads = *dice.pair(0, 3), *dice.pair(0, 3)
        options = PadStrideInfo(*stride[::-1], *pads), multiplier, None, Size2D(*dilation[::-1])
        operands = stored(x, layout=layout), stored(w, layout=layout), None, inferred()
        (y,) = by_reference(acl.CLDepthwiseConvolutionLayer, *operands, *options)
        padded = by_torch(functional.pad, x, pads)
        assert_rounded_once(planar(y, layout), by_torch(_depthwise, padded, w[:, None], None, stride, 0, dilation))


@each_layout
def test_acl_pooling_and_its_indices(layout):
    for dice in map(Dice, range(scaled(200))):
        x, kernel, stride = dice.values(2, 3, 7, 11), dice.pair(2, 4), dice.pair(1, 3)
        pads, source = (*dice.pair(0, 1), *dice.pair(0, 1)), stored(x, layout=layout)
        window = Size2D(*kernel[::-1]), layout, PadStrideInfo(*stride[::-1], *pads)

        info = acl.PoolingLayerInfo(PoolingType.MAX, *window)
        maxima, indices = by_reference(acl.CLPoolingLayer, source, inferred(), info, inferred())
        padded = by_torch(functional.pad, x, pads, value=-math.inf)
        expected, places = by_torch(functional.max_pool2d, padded, kernel, stride, return_indices=True)
        row, column = np.divmod(places, padded.shape[3])
        pixel, channel = (row - pads[2]) * 11 + column - pads[0], np.arange(3)[:, None, None]
        assert_rounded_once(planar(maxima, layout), expected)
        assert_same(planar(indices, layout), channel + 3 * pixel if layout is NHWC else pixel + 77 * channel)

        pooled = (stored(planar(a, layout), t, None, layout) for a, t in [(maxima, None), (indices, DataType.U32)])
        (unpooled,) = by_reference(acl.CLMaxUnpoolingLayer, *pooled, source.info, info)
        flat = torch.zeros(2, 3, 77, dtype=torch.float64)
        flat.scatter_(2, torch.from_numpy(pixel).flatten(2), torch.from_numpy(expected).flatten(2))
        assert_rounded_once(planar(unpooled, layout), flat.reshape(x.shape).numpy())

        for pool_type, power in [(PoolingType.AVG, 1), (PoolingType.L2, 2)]:
            sums, share = (
                by_torch(functional.avg_pool2d, by_torch(functional.pad, values, pads), kernel, stride)
                for values in (x.astype(float) ** power, np.ones_like(x))
            )
            for exclude in (False, True):
                info = acl.PoolingLayerInfo(pool_type, *window, exclude)
                (y,) = by_reference(acl.CLPoolingLayer, source, inferred(), info)
                assert_rounded_once(planar(y, layout), (sums / share if exclude else sums) ** (1 / power))


@each_layout
@pytest.mark.parametrize("block", [1, 2, 3])
def test_dcr_is_pixel_shuffle_of_reordered_channels(block, layout):
    x = Dice(0).values(2, 5 * block**2, 3, 7)
    wide = by_torch(functional.pixel_shuffle, x.reshape(2, -1, 5, 3, 7).swapaxes(1, 2).reshape(x.shape), block)
    assert_rounded_once(planar(reference.depth_to_space(in_layout(x, layout), block, layout=layout), layout), wide)
    assert_rounded_once(planar(reference.space_to_depth(in_layout(wide, layout), block, layout=layout), layout), x)
