"""Normalizations, for inference. Channels are axis 1, or in NHWC the last."""

from __future__ import annotations

from aclpy.core import checks
from aclpy.core.info import DataLayout
from aclpy.errors import ArgumentError
from aclpy.nn import arguments
from aclpy.nn.arguments import Layout, Size
from aclpy.nn.call import Call, named_errors
from aclpy.nn.operands import Tensor
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.reduce.local_response import LocalResponseNormalization
from aclpy.ops.reduce.normalization import Normalize, batch_normalization


def _by_statistics(
    input: Tensor, mean: Tensor, var: Tensor, weight: Tensor, bias: Tensor, eps: float, layout: Layout
) -> Tensor:
    affine = {name: value for name, value in (("bias", bias), ("weight", weight)) if value is not None}
    call = Call({"input": input, "running_mean": mean, "running_var": var, **affine})
    checks.tensor("input", call.source, checks.FLOAT_TYPES)
    order = call.layout_of(layout)
    for index in range(1, len(call.infos)):
        call.info(index)
        call.by_channel(index, order)
    formula = batch_normalization(checks.real("eps", eps), "weight" in affine, "bias" in affine)
    return call.result(Elementwise(formula), layout=order)


@named_errors
def batch_norm(
    input: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    layout: Layout = None,
) -> Tensor:
    """`(input - running_mean) / sqrt(running_var + eps) * weight + bias`. Only training would use `momentum`."""
    arguments.unsupported("training", training)
    return _by_statistics(input, running_mean, running_var, weight, bias, eps, layout)


@named_errors
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    layout: Layout = None,
) -> Tensor:
    """Normalizes each channel of each batch item by its own statistics, or else is `batch_norm`."""
    if not checks.flag("use_input_stats", use_input_stats):
        return _by_statistics(input, running_mean, running_var, weight, bias, eps, layout)
    if running_mean is not None or running_var is not None:
        raise ArgumentError("running statistics are given with use_input_stats, but only training updates them")
    call = Call({"input": input, "weight": weight, "bias": bias})
    order, rank = call.layout_of(layout), len(call.source.shape)
    if rank < 3:
        raise ArgumentError(f"input has shape {call.source.shape}, but must have rank 3 or more")
    call.by_channel(1, order)
    call.by_channel(2, order)
    axes = range(1, rank - 1) if order is DataLayout.NHWC else range(2, rank)
    return call.result(Normalize(tuple(axes), checks.real("eps", eps)), layout=order)


@named_errors
def layer_norm(
    input: Tensor, normalized_shape: Size, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Normalizes over the last axes, whose sizes are `normalized_shape`."""
    call = Call({"input": input, "weight": weight, "bias": bias})
    shape, last = call.source.shape, arguments.integers("normalized_shape", normalized_shape)
    if not last or shape[-len(last) :] != last:
        raise ArgumentError(f"normalized_shape is {last}, but must be the end of the input's shape, {shape}")
    for name, info in zip(("weight", "bias"), call.infos[1:], strict=True):
        if info and info.shape != last:
            raise ArgumentError(f"{name} has shape {info.shape}, but must have normalized_shape, {last}")
    return call.result(Normalize(tuple(range(len(shape) - len(last), len(shape))), checks.real("eps", eps)))


@named_errors
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0, *, layout: Layout = None
) -> Tensor:
    """`x / (k + alpha / size * sum of squares) ** beta`, over `size` neighbouring channels."""
    call, size = Call({"input": input}), checks.integer("size", size, 1)
    order, rank = call.layout_of(layout), len(call.source.shape)
    if rank < 3:
        raise ArgumentError(f"input has shape {call.source.shape}, but must have rank 3 or more")
    window = (rank - 1 if order is DataLayout.NHWC else 1,), size // 2, (size - 1) // 2
    numbers = checks.real("alpha", alpha) / size, checks.real("beta", beta), checks.real("k", k)
    return call.result(LocalResponseNormalization(*window, *numbers), layout=order)
