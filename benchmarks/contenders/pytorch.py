"""PyTorch on the CPU: eager, with the packed weights that `torch.compile` would use, and quantized."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from benchmarks.contenders import Contender, UnsupportedError, Variants
from benchmarks.problems import INPUT_QUANTIZATION, Answer, Problem, to_signed, to_unsigned

VERSION = torch.__version__
FORMATS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}

Operator = Callable[..., Any]

warnings.filterwarnings("ignore", message=".*quantize.*deprecated")
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_tf32 = False


def variants(problem: Problem, layout: str, threads: int) -> Variants:
    """Its operators follow their input's memory format, so NCHW also tries a detour through NHWC."""
    torch.set_num_threads(threads)
    layer = problem.layer
    if layer.is_convolution and problem.is_quantized:
        engines = [name for name in torch.backends.quantized.supported_engines if name not in ("none", "x86")]
        if layer.kind == "deconv":  # The other engines refuse per-channel weights there.
            engines = ["qnnpack"]
        return {name: partial(build, problem, layout, partial(_quantized, engine=name)) for name in engines}
    if layer.kind == "maxpool" and problem.is_quantized and layout == "NHWC":
        raise UnsupportedError("keeps NHWC indices in the data's width, and 8 bits are too few")
    ways = {"": partial(build, problem, layout, eager)}
    if layer.is_convolution:
        ways["packed"] = partial(build, problem, layout, _packed, through="NHWC")
    if layout == "NCHW" and layer.kind in ("deconv", "depthwise", "avgpool"):
        ways["via NHWC"] = partial(build, problem, layout, eager, through="NHWC")
    return ways


def build(
    problem: Problem,
    layout: str,
    make_operator: Callable[[Problem, str, str], Operator],
    *,
    through: str | None = None,
    device: str = "cpu",
) -> Contender:
    """A contender that takes and gives `layout`, and computes in the layout `through`."""
    inner = through or layout
    operator = make_operator(problem, inner, device)
    source, *others = (each.contiguous(memory_format=FORMATS[layout]) for each in _inputs(problem, device))
    inner_format, outer_format = FORMATS[inner], FORMATS[layout]

    def call() -> Any:
        result = operator(source.contiguous(memory_format=inner_format), *others)
        return result if isinstance(result, tuple) else (result.contiguous(memory_format=outer_format),)

    def read() -> Answer:
        stored = (each.int_repr() if each.is_quantized else each for each in call())
        return Answer(*(to_signed(each[problem.checked_items].cpu().numpy()) for each in stored))

    return Contender(call, read)


def eager(problem: Problem, layout: str, device: str) -> Operator:
    """The operator from `torch.nn.functional`."""
    layer = problem.layer
    window = {"stride": layer.stride, "padding": layer.padding}
    if layer.is_convolution:
        weights = torch.from_numpy(problem.weights).to(device, memory_format=FORMATS[layout])
        bias = torch.from_numpy(problem.bias).to(device)
        convolve = functional.conv_transpose2d if layer.kind == "deconv" else functional.conv2d
        return partial(convolve, weight=weights, bias=bias, dilation=layer.dilation, groups=layer.groups, **window)
    if problem.mode == "DCR":
        raise UnsupportedError("has CRD only")
    if layer.kind == "unpool" and problem.is_quantized:
        raise UnsupportedError("has no 8-bit unpooling")
    window["kernel_size"] = layer.kernel
    return {
        "maxpool": partial(functional.max_pool2d, return_indices=True, **window),
        "unpool": partial(functional.max_unpool2d, output_size=layer.image[1:], **window),
        "avgpool": partial(functional.avg_pool2d, count_include_pad=False, **window),
        "globalavg": partial(functional.adaptive_avg_pool2d, output_size=1),
        "depth2space": partial(functional.pixel_shuffle, upscale_factor=layer.kernel),
    }[layer.kind]


def _inputs(problem: Problem, device: str) -> tuple[torch.Tensor, ...]:
    layer = problem.layer
    if problem.is_quantized and layer.kind in ("deconv", "depthwise", "avgpool", "globalavg"):
        scale, offset = INPUT_QUANTIZATION.uniform()
        stored = torch.from_numpy(to_unsigned(problem.image))
        return (torch._make_per_tensor_quantized_tensor(stored, scale, offset + 128),)
    image = torch.from_numpy(problem.image).to(device).repeat(problem.copies, 1, 1, 1)
    if layer.kind == "unpool":
        return functional.max_pool2d(image, layer.kernel, layer.stride, layer.padding, return_indices=True)
    return (image,)


def _packed(problem: Problem, layout: str, device: str) -> Operator:
    layer, onednn = problem.layer, torch.ops.mkldnn
    steps = ([layer.stride] * 2, [layer.dilation] * 2, layer.groups)
    if layer.kind == "deconv":
        pack, convolve = onednn._reorder_convolution_transpose_weight, onednn._convolution_transpose_pointwise
        geometry = ([layer.padding] * 2, [0, 0], *steps)
    else:
        pack, convolve = onednn._reorder_convolution_weight, onednn._convolution_pointwise.default
        geometry = ([layer.padding] * 2, *steps)
    weights = pack(torch.from_numpy(problem.weights), *geometry, layer.input_shape)
    bias = torch.from_numpy(problem.bias)
    return lambda source: convolve(source, weights, bias, *geometry, "none", [], "")


def _quantized(problem: Problem, layout: str, device: str, engine: str) -> Operator:
    layer, operators = problem.layer, torch.ops.quantized
    if layer.kind == "deconv" and layer.groups > 1:
        raise UnsupportedError("has no per-channel weights for a grouped deconvolution")
    stride, padding, dilation = ([size] * 2 for size in (layer.stride, layer.padding, layer.dilation))
    if layer.kind == "deconv":
        pack, convolve = operators.conv_transpose2d_prepack, operators.conv_transpose2d
        axis, geometry = 1, (stride, padding, [0, 0], dilation, layer.groups)
    else:
        pack, convolve = operators.conv2d_prepack, operators.conv2d.new
        axis, geometry = 0, (stride, padding, dilation, layer.groups)
    scales, offsets = torch.from_numpy(problem.weight_scales).double(), torch.zeros(layer.filters).long()
    weights = torch._make_per_channel_quantized_tensor(torch.from_numpy(problem.weights), scales, offsets, axis)
    bias = torch.from_numpy(problem.bias * problem.bias_scales).float()

    default_engine, torch.backends.quantized.engine = torch.backends.quantized.engine, engine
    try:
        packed = pack(weights, bias, *geometry)
    finally:
        torch.backends.quantized.engine = default_engine
    scale, offset = problem.output_quantization.uniform()
    return lambda source: convolve(source, packed, scale, offset + 128)
