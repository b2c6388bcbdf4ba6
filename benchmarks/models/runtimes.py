"""Each runtime's way from a model file to a function of NumPy arrays. None is imported before it is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from benchmarks import ACLPY

Run = Callable[[Any], Sequence[Any]]
"""From the input array, or a dict of them, to the caller's own output arrays, in the file's order."""


def _aclpy(path: str, shape: Sequence[int], threads: int) -> Run:
    """Its threads are the device's."""
    import aclpy as acl

    model = acl.load(path)
    return lambda image: list(model.run(image).values())


def _launched_apart(path: str, shape: Sequence[int], threads: int) -> Run:
    """aclpy with a launch for each layer."""
    from unittest import mock

    with mock.patch.dict(os.environ, ACLPY_MEGAKERNEL="0"):
        return _aclpy(path, shape, threads)


def _onnxruntime(path: str, shape: Sequence[int], threads: int, plain: bool = False, exact: bool = False) -> Run:
    """`plain` keeps QDQ layers in floats. Unless `exact`, its 8-bit sums saturate on an x86 CPU without VNNI."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    if plain:  # The exact sums are one of the extended optimizations.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda image: session.run(None, image if isinstance(image, dict) else {name: image})


def _litert(path: str, shape: Sequence[int], threads: int, plain: bool = False) -> Run:
    """The default kernels are XNNPACK's, and the `plain` ones its reference's."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.BUILTIN_REF if plain else OpResolverType.AUTO
    interpreter = Interpreter(path, num_threads=threads, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    results = [output["index"] for output in interpreter.get_output_details()]

    def run(image: Any) -> list[Any]:
        interpreter.set_tensor(source, image)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in results]

    return run


def _openvino(path: str, shape: Sequence[int], threads: int) -> Run:
    from benchmarks.contenders.openvino import CORE, infer_request

    model = CORE.read_model(path)
    if model.is_dynamic() and len(model.inputs) == 1:
        model.reshape(list(shape))
    request = infer_request(model, threads)
    return lambda image: request.infer(image if isinstance(image, dict) else [image], share_inputs=True).to_tuple()


def _tinygrad(path: str, shape: Sequence[int], threads: int) -> Run:
    """Its threads are the device's."""
    from benchmarks.contenders.tinygrad import onnx_model

    return onnx_model(path)


class Runtime(NamedTuple):
    """A library that runs model files."""

    title: str
    package: str
    module: str
    """Importing it loads the library."""
    load: Callable[..., Run]
    """From a path, the input's shape and a number of threads."""


EXACT = "onnxruntime_exact"
RUNTIMES = {
    ACLPY: Runtime("aclpy", "aclpy", "aclpy", _aclpy),
    "launched_apart": Runtime("aclpy, no megakernel", "aclpy", "aclpy", _launched_apart),
    "onnxruntime": Runtime("ONNX Runtime", "onnxruntime", "onnxruntime", _onnxruntime),
    EXACT: Runtime("ONNX Runtime, exact sums", "onnxruntime", "onnxruntime", partial(_onnxruntime, exact=True)),
    "litert": Runtime("LiteRT", "ai-edge-litert", "ai_edge_litert.interpreter", _litert),
    "openvino": Runtime("OpenVINO", "openvino", "benchmarks.contenders.openvino", _openvino),
    "tinygrad": Runtime("tinygrad", "tinygrad", "benchmarks.contenders.tinygrad", _tinygrad),
}
PEERS = ("launched_apart", "openvino", "tinygrad")
