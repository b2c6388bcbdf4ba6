"""The calls of `aclpy.nn`, computed by NumPy in float64 or exact integers. They need no device.

Arrays in give arrays out. Quantized operands come as `HostTensor`s, and give `HostTensor`s whose
values are the ones that every device must match bit for bit.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from aclpy import nn
from aclpy.nn.call import use_reference

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _by_numpy(function: Callable[_P, _T]) -> Callable[_P, _T]:
    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        token = use_reference.set(True)
        try:
            return function(*args, **kwargs)
        finally:
            use_reference.reset(token)

    call.__module__ = __name__
    return call


abs = _by_numpy(nn.abs)
add = _by_numpy(nn.add)
addmm = _by_numpy(nn.addmm)
amax = _by_numpy(nn.amax)
amin = _by_numpy(nn.amin)
argmax = _by_numpy(nn.argmax)
argmin = _by_numpy(nn.argmin)
avg_pool2d = _by_numpy(nn.avg_pool2d)
batch_norm = _by_numpy(nn.batch_norm)
cast = _by_numpy(nn.cast)
cat = _by_numpy(nn.cat)
ceil = _by_numpy(nn.ceil)
clamp = _by_numpy(nn.clamp)
conv2d = _by_numpy(nn.conv2d)
conv_transpose2d = _by_numpy(nn.conv_transpose2d)
depth_to_space = _by_numpy(nn.depth_to_space)
depthwise_conv2d = _by_numpy(nn.depthwise_conv2d)
dequantize = _by_numpy(nn.dequantize)
div = _by_numpy(nn.div)
elu = _by_numpy(nn.elu)
erf = _by_numpy(nn.erf)
exp = _by_numpy(nn.exp)
flatten = _by_numpy(nn.flatten)
floor = _by_numpy(nn.floor)
gelu = _by_numpy(nn.gelu)
hardsigmoid = _by_numpy(nn.hardsigmoid)
hardswish = _by_numpy(nn.hardswish)
hardtanh = _by_numpy(nn.hardtanh)
instance_norm = _by_numpy(nn.instance_norm)
interpolate = _by_numpy(nn.interpolate)
layer_norm = _by_numpy(nn.layer_norm)
leaky_relu = _by_numpy(nn.leaky_relu)
linear = _by_numpy(nn.linear)
log = _by_numpy(nn.log)
log_softmax = _by_numpy(nn.log_softmax)
lp_pool2d = _by_numpy(nn.lp_pool2d)
matmul = _by_numpy(nn.matmul)
max_pool2d = _by_numpy(nn.max_pool2d)
max_unpool2d = _by_numpy(nn.max_unpool2d)
maximum = _by_numpy(nn.maximum)
mean = _by_numpy(nn.mean)
minimum = _by_numpy(nn.minimum)
mul = _by_numpy(nn.mul)
narrow = _by_numpy(nn.narrow)
neg = _by_numpy(nn.neg)
pad = _by_numpy(nn.pad)
permute = _by_numpy(nn.permute)
pixel_shuffle = _by_numpy(nn.pixel_shuffle)
pixel_unshuffle = _by_numpy(nn.pixel_unshuffle)
pow = _by_numpy(nn.pow)
prelu = _by_numpy(nn.prelu)
quantize = _by_numpy(nn.quantize)
relu = _by_numpy(nn.relu)
relu6 = _by_numpy(nn.relu6)
reshape = _by_numpy(nn.reshape)
round = _by_numpy(nn.round)
rsqrt = _by_numpy(nn.rsqrt)
sigmoid = _by_numpy(nn.sigmoid)
silu = _by_numpy(nn.silu)
sin = _by_numpy(nn.sin)
softmax = _by_numpy(nn.softmax)
softplus = _by_numpy(nn.softplus)
space_to_depth = _by_numpy(nn.space_to_depth)
split = _by_numpy(nn.split)
sqrt = _by_numpy(nn.sqrt)
strided_slice = _by_numpy(nn.strided_slice)
sub = _by_numpy(nn.sub)
sum = _by_numpy(nn.sum)
tanh = _by_numpy(nn.tanh)
transpose = _by_numpy(nn.transpose)
