"""From a file to a definition, with one error for all that is not supported."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

from aclpy.errors import ModelError
from aclpy.graph.definition import Port
from aclpy.graph.ir import Value
from aclpy.importers.onnx import flow, tensors
from aclpy.importers.onnx.converters import CONVERTERS
from aclpy.importers.onnx.definition import OnnxDefinition
from aclpy.importers.onnx.operators.quantized import with_quantization
from aclpy.importers.onnx.protos import AttributeProto, GraphProto, ModelProto, NodeProto, ValueInfoProto
from aclpy.importers.onnx.steps import Step, as_tensor
from aclpy.importers.onnx.tensors import text

_OWN_DOMAINS = ("", "ai.onnx")
_NEWEST_OPSET = 29
_CONSTANT_FORMS = ("value", "value_float", "value_floats", "value_int", "value_ints")


def read(source: bytes | ModelProto, path: Path | None = None) -> OnnxDefinition:
    """A model's definition. Its external data lies beside `path`. Raises `ModelError`."""
    model = _parsed(source)
    opset, reader = _opset(model), _Reader(path)
    graph = model.graph
    weights = {text(tensor.name) for tensor in graph.initializer}
    inputs = reader.ports("input", (declared for declared in graph.input if text(declared.name) not in weights))
    outputs = reader.ports("output", graph.output)
    reader.weights(graph)
    nodes = [reader.step(node) for node in graph.node]

    given = weights | {text(declared.name) for declared in graph.input} | reader.former_attributes
    results = [text(declared.name) for declared in graph.output]
    steps: list[Step] = []
    with reader.noting("the graph"):
        steps = [step for step in flow.in_order(nodes, given, results) if step.operator in CONVERTERS]
    host_inputs = flow.mark_host_steps(steps, inputs, reader.problems)
    if reader.problems:
        raise ModelError("\n  ".join(["this ONNX model cannot be loaded:", *dict.fromkeys(reader.problems)]))

    used = {*results, *(name for step in steps for name in step.inputs)}
    for step in steps:
        step.outputs = [name if name in used else "" for name in step.outputs]
    constants = {name: value for name, value in reader.constants.items() if name in used}
    header = {
        "producer_name": text(model.producer_name),
        "graph_name": text(graph.name),
        "graph_description": text(graph.doc_string),
        "domain": text(model.domain),
        "description": text(model.doc_string),
        "version": model.model_version,
    }
    return OnnxDefinition(
        tuple(with_quantization(port, steps, constants) for port in inputs),
        tuple(with_quantization(port, steps, constants) for port in outputs),
        {text(entry.key): text(entry.value) for entry in model.metadata_props},
        host_inputs,
        header,
        opset,
        constants,
        steps,
    )


def _parsed(source: bytes | ModelProto) -> ModelProto:
    try:
        model = source if isinstance(source, ModelProto) else ModelProto.FromString(source)
    except (DecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"this is not an ONNX model or a TFLite one, or it is cut short or damaged: {error}") from None
    if not model.graph.output:
        raise ModelError("this is not an ONNX model or a TFLite one, or it is cut short: it has no graph with outputs")
    return model


def _opset(model: ModelProto) -> int:
    if not model.opset_import:
        raise ModelError("this ONNX model names no opset: it is cut short or damaged")
    versions = [entry.version for entry in model.opset_import if entry.domain in _OWN_DOMAINS]
    if not versions and any(node.domain in _OWN_DOMAINS for node in model.graph.node):
        raise ModelError("this ONNX model names no opset for ONNX's own operators: it is cut short or damaged")
    opset = versions[-1] if versions else _NEWEST_OPSET
    if not 1 <= opset <= _NEWEST_OPSET:
        from onnx.defs import onnx_opset_version

        if not 1 <= opset <= (newest := max(_NEWEST_OPSET, onnx_opset_version())):
            raise ModelError(f"this ONNX model has opset {opset}, but the newest known is {newest}")
    return opset


class _Reader:
    """Decodes a graph's parts. It notes each problem and goes on."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.problems: list[str] = []
        self.constants: dict[str, Value] = {}
        self.former_attributes: set[str] = set()

    @contextlib.contextmanager
    def noting(self, subject: object) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            self.problems.append(f"{subject}: {error}")

    def ports(self, side: str, declarations: Iterable[ValueInfoProto]) -> list[Port]:
        ports: dict[str, Port] = {}
        for declared in declarations:
            with self.noting(f"{side} {text(declared.name)!r}"):
                port = tensors.port(declared)
                if not port.name or ports.setdefault(port.name, port) != port:
                    raise ModelError("its name must be neither empty nor another's")
        return list(ports.values())

    def weights(self, graph: GraphProto) -> None:
        for tensor in graph.initializer:
            with self.noting(f"initializer {text(tensor.name)!r}"):
                self.constants[text(tensor.name)] = Value.constant(tensors.decode(tensor, self.path))
        for sparse in graph.sparse_initializer:
            self.problems.append(f"initializer {text(sparse.values.name)!r}: sparse tensors are not supported")

    def step(self, node: NodeProto) -> Step:
        operator = text(node.op_type) if node.domain in _OWN_DOMAINS else f"{text(node.domain)}.{text(node.op_type)}"
        outputs = list(map(text, node.output))
        step = Step(text(node.name) or "".join(outputs[:1]), operator, list(map(text, node.input)), outputs)
        if operator not in CONVERTERS and operator != "Constant":
            self.problems.append(f"{step}: the operator is not supported")
            return step
        for attribute in node.attribute:
            with self.noting(f"{step}: attribute {text(attribute.name)}"):
                step.attributes[text(attribute.name)] = self._attribute(attribute)
        if operator != "Constant":
            made: dict[str, Value] = {}
            self.problems += [f"{step}: {problem}" for problem in step.bind(made)]
            self.constants.update(made)
            self.former_attributes.update(made)
        elif len(step.attributes) == len(node.attribute):
            with self.noting(step):
                self._constant(step)
        return step

    def _constant(self, step: Step) -> None:
        form, value = next(iter(step.attributes.items()), ("", None))
        if len(step.attributes) != 1 or form not in _CONSTANT_FORMS or isinstance(value, str):
            raise ModelError(f"its attributes are {list(step.attributes)}, but must be one of {_CONSTANT_FORMS}")
        if step.inputs or len(step.outputs) != 1:
            raise ModelError("it must have one output and no input")
        array = value if isinstance(value, np.ndarray) else as_tensor(step.attributes[form])
        self.constants[step.outputs[0]] = Value.constant(array.astype(np.float32) if "float" in form else array)

    def _attribute(self, attribute: AttributeProto) -> Any:
        match attribute.type:
            case AttributeProto.INT:
                return attribute.i
            case AttributeProto.FLOAT:
                return attribute.f
            case AttributeProto.STRING:
                return text(attribute.s)
            case AttributeProto.INTS:
                return tuple(attribute.ints)
            case AttributeProto.FLOATS:
                return tuple(attribute.floats)
            case AttributeProto.TENSOR:
                return tensors.decode(attribute.t, self.path)
        raise ModelError(f"type {AttributeProto.AttributeType.Name(attribute.type)} is not supported")
