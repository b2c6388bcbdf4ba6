"""OpenVINO's CPU plugin in latency mode, on the request's own tensors."""

from __future__ import annotations

# ruff: noqa: E402
import sys
from collections.abc import Callable
from functools import partial

# Importing openvino would import its model converter, which sends telemetry.
sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None

import numpy as np
import openvino
from openvino import opset14 as ops

from aclpy.core.info import Array
from benchmarks.contenders import Contender, UnsupportedError, Variants
from benchmarks.problems import INPUT_QUANTIZATION, Answer, Problem, from_layout, to_layout, to_signed, to_unsigned

VERSION = openvino.__version__

CORE = openvino.Core()
_COMPUTING_NODES = ("Convolution", "Deconvolution", "Pooling", "Reduce", "DepthToSpace")

Graph = Callable[..., list[openvino.Output]]


def variants(problem: Problem, layout: str, threads: int) -> Variants:
    """NHWC is stated by transposes in the model, which the plugin folds into its choice of kernels."""
    if problem.layer.kind == "unpool" and (problem.is_quantized or layout == "NHWC"):
        raise UnsupportedError("has no unpooling, only a scatter in its place for F32 and NCHW")
    ways = {"": partial(_contender, problem, layout, threads, partial(_layer, problem))}
    if problem.layer.kind == "globalavg":
        ways["mean"] = partial(_contender, problem, layout, threads, partial(_mean, problem))
    return ways


def infer_request(model: openvino.Model, threads: int) -> openvino.InferRequest:
    """Compiles the model for the CPU."""
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    # Latency mode would use one thread a core, and so fewer threads than the others have.
    settings["ENABLE_HYPER_THREADING"] = True
    return CORE.compile_model(model, "CPU", settings).create_infer_request()


def _contender(problem: Problem, layout: str, threads: int, graph: Graph) -> Contender:
    inputs = [to_unsigned(problem.image) if problem.is_quantized else problem.image]
    if problem.layer.kind == "unpool":
        pool = _compile(problem, partial(_max_pool, problem), inputs, layout, threads)
        inputs = [array.copy() for array in pool.infer().to_tuple()]
    request = _compile(problem, graph, inputs, layout, threads)
    if problem.is_quantized:
        _require_8_bit_kernel(request.get_compiled_model())
    # The Python wrapper spends tens of microseconds on sorting out arguments.
    call = partial(super(openvino.InferRequest, request).infer, {}, True, False)

    def read() -> Answer:
        call()
        return Answer(*(to_signed(from_layout(each.data, layout)) for each in request.output_tensors))

    return Contender(call, read)


def _compile(problem: Problem, graph: Graph, inputs: list[Array], layout: str, threads: int) -> openvino.InferRequest:
    inputs = [to_layout(array, layout) for array in inputs]
    parameters = [ops.parameter(array.shape, array.dtype) for array in inputs]
    # Dequantizing after the transpose would hide the 8-bit kernels from the plugin.
    sources = [_to_real(problem, each) for each in parameters]
    if layout == "NHWC":
        planar = graph(*(ops.transpose(each, np.array([0, 3, 1, 2])) for each in sources))
        results = [ops.transpose(each, np.array([0, 2, 3, 1])).output(0) for each in planar]
    else:
        results = graph(*sources)
    request = infer_request(openvino.Model(results, parameters), threads)
    for tensor, array in zip(request.input_tensors, inputs, strict=True):
        tensor.data[...] = array
    return request


def _require_8_bit_kernel(model: openvino.CompiledModel) -> None:
    for node in model.get_runtime_model().get_ops():
        facts = node.get_rt_info()
        kind, precision = facts["layerType"].astype(str), facts["runtimePrecision"].astype(str)
        if kind in _COMPUTING_NODES and precision not in ("u8", "i8"):
            raise UnsupportedError(f"converts to {precision} for its {kind}")


def _layer(problem: Problem, source: openvino.Node, *indices: openvino.Node) -> list[openvino.Output]:
    layer = problem.layer
    match layer.kind:
        case "maxpool":
            return _max_pool(problem, source)
        case "unpool":
            return _scatter(problem, source, *indices)
        case "depth2space":
            order = "blocks_first" if problem.mode == "DCR" else "depth_first"
            return ops.depth_to_space(source, order, layer.kernel).outputs()
    strides, pads = [layer.stride] * 2, [layer.padding] * 2
    if layer.is_convolution:
        return _to_stored(problem, _convolution(problem, source))
    window = [layer.kernel] * 2 if layer.kind == "avgpool" else list(layer.image[1:])
    return _to_stored(problem, openvino.opset1.avg_pool(source, strides, pads, pads, window, exclude_pad=True))


def _mean(problem: Problem, source: openvino.Node) -> list[openvino.Output]:
    return _to_stored(problem, ops.reduce_mean(source, np.array([2, 3]), keep_dims=True))


def _max_pool(problem: Problem, source: openvino.Node) -> list[openvino.Output]:
    layer = problem.layer
    strides, pads, window = [layer.stride] * 2, [layer.padding] * 2, [layer.kernel] * 2
    return ops.max_pool(source, strides, [1, 1], pads, pads, window, index_element_type="i32", axis=2).outputs()


def _scatter(problem: Problem, values: openvino.Node, indices: openvino.Node) -> list[openvino.Output]:
    batch, channels, height, width = shape = problem.layer.output_shape
    rows = np.array([batch, channels, -1])
    zeros = ops.constant(np.zeros((batch, channels, height * width), np.float32))
    flat = (ops.reshape(each, rows, special_zero=False) for each in (indices, values))
    filled = ops.scatter_elements_update(zeros, *flat, np.array(2))
    return ops.reshape(filled, np.array(shape), special_zero=False).outputs()


def _convolution(problem: Problem, source: openvino.Node) -> openvino.Node:
    layer, weights, bias = problem.layer, ops.constant(problem.weights), problem.bias
    if problem.is_quantized:
        axes = (1, -1, 1, 1) if layer.kind == "deconv" and layer.groups == 1 else (-1, 1, 1, 1)
        weights = ops.multiply(ops.convert(weights, np.float32), problem.weight_scales.reshape(axes))
        bias = (bias * problem.bias_scales).astype(np.float32)
    if layer.groups > 1:
        grouped = np.array([layer.groups, layer.weight_shape[0] // layer.groups, *layer.weight_shape[1:]])
        weights = ops.reshape(weights, grouped, special_zero=False)
    if layer.kind == "depthwise":
        convolve = ops.group_convolution
    else:
        convolve = ops.group_convolution_backprop_data if layer.groups > 1 else ops.convolution_backprop_data
    strides, pads, dilations = [layer.stride] * 2, [layer.padding] * 2, [layer.dilation] * 2
    sums = convolve(source, weights, strides, pads_begin=pads, pads_end=pads, dilations=dilations)
    return ops.add(sums, bias.reshape(1, -1, 1, 1))


def _to_real(problem: Problem, source: openvino.Node) -> openvino.Node:
    if not problem.is_quantized or problem.layer.kind in ("maxpool", "depth2space"):
        return source
    return ops.multiply(ops.convert(source, np.float32), np.float32(INPUT_QUANTIZATION.uniform().scale))


def _to_stored(problem: Problem, real: openvino.Node) -> list[openvino.Output]:
    if not problem.is_quantized:
        return real.outputs()
    low, high = problem.output_quantization.dequantize([-128, 127])
    steps = ops.fake_quantize(real, low, high, np.float32(0), np.float32(255), levels=256)
    return ops.convert(steps, np.uint8).outputs()
