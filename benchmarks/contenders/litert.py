"""LiteRT with its default XNNPACK delegate, on one-layer models built in memory."""

from __future__ import annotations

import struct
from importlib import metadata
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from aclpy.core.info import Array
from aclpy.core.quantization import QuantizationInfo
from benchmarks.contenders import Contender, UnsupportedError, Variants
from benchmarks.layers import Layer
from benchmarks.problems import INPUT_QUANTIZATION, Answer, Problem, from_layout, shape_in, to_layout

VERSION = metadata.version("ai-edge-litert")

_MEDIAPIPE_VALID = 2


def variants(problem: Problem, layout: str, threads: int) -> Variants:
    """Its operators are NHWC, so a model for NCHW has transposes at both ends."""
    layer = problem.layer
    if layer.kind == "deconv" and layer.groups > 1:
        raise UnsupportedError("has no grouped deconvolution")
    if layer.kind in ("maxpool", "unpool") and (problem.is_quantized or layer.kernel != layer.stride):
        raise UnsupportedError("has indices only for F32 windows that do not overlap")
    if problem.mode == "CRD":
        raise UnsupportedError("has DCR only")
    return {"": lambda: _contender(problem, layout, threads)}


class _Model:
    """A TFLite model under construction. Tensors are known by their numbers."""

    def __init__(self, layout: str) -> None:
        self.layout = layout
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.file = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])
        self.feeds: list[Array] = []

    def tensor(self, shape: Any, dtype: np.dtype, quantization: Any = None, buffer: int = 0) -> int:
        kind = getattr(schema.TensorType, dtype.name.upper())
        self.graph.tensors.append(schema.TensorT(shape=shape, type=kind, buffer=buffer, quantization=quantization))
        return len(self.graph.tensors) - 1

    def constant(self, array: Array, quantization: Any = None) -> int:
        self.file.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return self.tensor(array.shape, array.dtype, quantization, len(self.file.buffers) - 1)

    def integers(self, *values: int) -> int:
        return self.constant(np.array(values, np.int32))

    def input(self, array: Array, quantization: Any = None) -> int:
        """Feeds an NCHW array to the model in its layout, and gives it as an NHWC tensor."""
        self.feeds.append(to_layout(array, self.layout))
        self.graph.inputs.append(self.tensor(self.feeds[-1].shape, array.dtype, quantization))
        return self._transposed(self.graph.inputs[-1], (0, 2, 3, 1))

    def output(self, tensor: int) -> None:
        self.graph.outputs.append(self._transposed(tensor, (0, 3, 1, 2)))

    def builtin(self, name: str, inputs: list[int], output: int, options: Any) -> None:
        number = getattr(schema.BuiltinOperator, name)
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        code = schema.OperatorCodeT(deprecatedBuiltinCode=number, builtinCode=number)
        self._add(code, inputs=inputs, outputs=[output], builtinOptionsType=kind, builtinOptions=options)

    def custom(self, name: str, inputs: list[int], outputs: list[int], options: bytes) -> None:
        number = schema.BuiltinOperator.CUSTOM
        code = schema.OperatorCodeT(deprecatedBuiltinCode=number, builtinCode=number, customCode=name)
        self._add(code, inputs=inputs, outputs=outputs, customOptions=np.frombuffer(options, np.uint8))

    def load(self, threads: int) -> Interpreter:
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), file_identifier=b"TFL3")
        interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=threads)
        interpreter.allocate_tensors()
        for tensor, array in zip(self.graph.inputs, self.feeds, strict=True):
            interpreter.set_tensor(tensor, array)
        return interpreter

    def run(self, interpreter: Interpreter) -> list[Array]:
        interpreter.invoke()
        return [from_layout(interpreter.get_tensor(tensor), self.layout) for tensor in self.graph.outputs]

    def _add(self, code: schema.OperatorCodeT, **fields: Any) -> None:
        self.graph.operators.append(schema.OperatorT(opcodeIndex=len(self.file.operatorCodes), **fields))
        self.file.operatorCodes.append(code)

    def _transposed(self, number: int, axes: tuple[int, ...]) -> int:
        if self.layout == "NHWC":
            return number
        source = self.graph.tensors[number]
        shape = [source.shape[axis] for axis in axes]
        self.graph.tensors.append(schema.TensorT(shape=shape, type=source.type, quantization=source.quantization))
        result = len(self.graph.tensors) - 1
        self.builtin("TRANSPOSE", [number, self.integers(*axes)], result, schema.TransposeOptionsT())
        return result


def _contender(problem: Problem, layout: str, threads: int) -> Contender:
    layer = problem.layer
    if layer.kind == "maxpool":
        model = _max_pool(problem, layout)
    elif layer.kind == "unpool":
        pool = _max_pool(problem, layout)
        model = _unpool(layer, layout, pool.run(pool.load(threads)))
    else:
        model = _builtin_layer(problem, layout)
    interpreter = model.load(threads)

    def read() -> Answer:
        values, *indices = model.run(interpreter)
        return Answer(_mirrored(layer, values), *(_within_plane(layer, each) for each in indices))

    return Contender(interpreter.invoke, read)


def _mirrored(layer: Layer, array: Array) -> Array:
    """SAME puts an odd cell of padding last, and the others put it first. A mirror image is the same work."""
    return array[:, :, ::-1, ::-1] if layer.kind == "depthwise" else array


def _builtin_layer(problem: Problem, layout: str) -> _Model:
    layer, model = problem.layer, _Model(layout)
    source = model.input(_mirrored(layer, problem.image), _quantization(problem, INPUT_QUANTIZATION))
    shape = shape_in(layer.output_shape, "NHWC")
    result = model.tensor(shape, problem.image.dtype, _quantization(problem, problem.output_quantization))
    padding = schema.Padding.SAME if layer.padding else schema.Padding.VALID
    steps = {"padding": padding, "strideW": layer.stride, "strideH": layer.stride}
    match layer.kind:
        case "deconv":
            weights, bias = _parameters(model, problem, problem.filters_first(), channel_axis=0)
            inputs = [model.integers(*shape), weights, source, bias]
            model.builtin("TRANSPOSE_CONV", inputs, result, schema.TransposeConvOptionsT(**steps))
        case "depthwise":
            parameters = _parameters(model, problem, problem.weights.swapaxes(0, 1), channel_axis=3)
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=layer.filters // layer.groups, **steps)
            options.dilationWFactor = options.dilationHFactor = layer.dilation
            model.builtin("DEPTHWISE_CONV_2D", [source, *parameters], result, options)
        case "avgpool":
            options = schema.Pool2DOptionsT(filterWidth=layer.kernel, filterHeight=layer.kernel, **steps)
            model.builtin("AVERAGE_POOL_2D", [source], result, options)
        case "globalavg":
            model.builtin("MEAN", [source, model.integers(1, 2)], result, schema.ReducerOptionsT(keepDims=True))
        case "depth2space":
            model.builtin("DEPTH_TO_SPACE", [source], result, schema.DepthToSpaceOptionsT(layer.kernel))
    model.output(result)
    return model


def _parameters(model: _Model, problem: Problem, weights: Array, channel_axis: int) -> tuple[int, int]:
    weights = to_layout(_mirrored(problem.layer, weights), "NHWC")
    if not problem.is_quantized:
        return model.constant(weights), model.constant(problem.bias)
    return (
        model.constant(weights, _quantization(problem, QuantizationInfo(problem.weight_scales), channel_axis)),
        model.constant(problem.bias, _quantization(problem, QuantizationInfo(problem.bias_scales))),
    )


def _quantization(problem: Problem, info: QuantizationInfo, axis: int = 0) -> Any:
    if not problem.is_quantized:
        return None
    offsets = info.offset or [0] * len(info.scale)
    return schema.QuantizationParametersT(scale=info.scale, zeroPoint=offsets, quantizedDimension=axis)


def _mediapipe_options(layer: Layer) -> bytes:
    return struct.pack("<10i", _MEDIAPIPE_VALID, *[layer.stride] * 2, *[layer.kernel] * 2, *[0] * 5)


def _max_pool(problem: Problem, layout: str) -> _Model:
    layer, model = problem.layer, _Model(layout)
    source = model.input(problem.image)
    shape = shape_in(layer.output_shape if layer.kind == "maxpool" else layer.input_shape, "NHWC")
    results = [model.tensor(shape, problem.image.dtype) for _ in ("values", "indices")]
    model.custom("MaxPoolingWithArgmax2D", [source], results, _mediapipe_options(layer))
    for result in results:
        model.output(result)
    return model


def _unpool(layer: Layer, layout: str, pooled: list[Array]) -> _Model:
    model = _Model(layout)
    sources = [model.input(array) for array in pooled]
    result = model.tensor(shape_in(layer.output_shape, "NHWC"), pooled[0].dtype)
    model.custom("MaxUnpooling2D", sources, [result], _mediapipe_options(layer))
    model.output(result)
    return model


def _within_plane(layer: Layer, indices: Array) -> Array:
    """XNNPACK keeps integers in the float tensor. They count within the window, down its columns."""
    across, down = np.divmod(indices.view(np.int32), layer.kernel)
    rows, columns = np.indices(indices.shape[2:]) * layer.stride
    return (rows + down) * layer.image[2] + columns + across
