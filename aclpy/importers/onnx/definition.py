"""An ONNX model that has passed every check that needs no sizes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from aclpy.core.info import Array, TensorInfo
from aclpy.errors import ArgumentError, ModelError
from aclpy.graph.definition import Port, SignatureDef
from aclpy.graph.ir import Graph, Node, Storage, Value
from aclpy.importers.builder import plain
from aclpy.importers.onnx.node import OnnxNode
from aclpy.importers.onnx.operands import known
from aclpy.importers.onnx.steps import Step


@dataclass
class OnnxDefinition:
    """A `Definition`. Between nodes an integer is a plain one, as in ONNX: only its readers know a scale."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    metadata: Mapping[str, str]
    host_inputs: frozenset[str]
    header: Mapping[str, Any]
    """What the file says of itself, under the names of ONNX Runtime's `ModelMetadata`."""
    opset: int
    constants: dict[str, Value]
    steps: list[Step]
    signature_defs: tuple[SignatureDef, ...] = ()

    def trace(self, graph: Graph, inputs: Mapping[str, Value]) -> Mapping[str, Value]:
        """Adds the layers for inputs of these sizes, and returns the outputs."""
        values = self.constants | {name: plain(value) for name, value in inputs.items()}
        pools: dict[Storage, Node] = {}
        with np.errstate(all="ignore"):
            for step in self.steps:
                operands = [values[name] if name else None for name in step.inputs]
                try:
                    results = _convert(OnnxNode(graph, step, self.opset, pools), operands)
                except (ValueError, ArithmeticError) as error:  # NumPy's objections to shape arithmetic, too.
                    shapes = ", ".join(str(value.shape) for value in operands if value)
                    raise self._blamed(f"{step}, given {shapes}: {error}") from None
                values.update((name, value) for name, value in zip(step.outputs, results, strict=False) if value)
        return {port.name: _as_declared(values[port.name], port) for port in self.outputs}

    def _blamed(self, message: str) -> Exception:
        """The file is at fault if it leaves the caller no choice."""
        is_fixed = all(port.shape is not None and all(isinstance(n, int) for n in port.shape) for port in self.inputs)
        return ModelError(message) if is_fixed and not self.host_inputs else ArgumentError(message)


def _convert(node: OnnxNode, operands: list[Value | None]) -> list[Value | None]:
    arguments = [_taken_as(kind, value) for value, kind in zip(operands, node.step.kinds, strict=True)]
    result = node.step.converter.function(node, *arguments, **node.step.attributes)
    if isinstance(result, np.ndarray):
        return [Value.constant(result.astype(np.uint8) if result.dtype == bool else result)]
    return [result] if isinstance(result, Value) else list(result)


def _taken_as(kind: type, value: Value | None) -> Value | Array | TensorInfo | None:
    if value is None or kind is Value:
        return value
    return value.info if kind is TensorInfo else known(value)


def _as_declared(value: Value, port: Port) -> Value:
    if value.info.data_type.dtype != port.dtype:
        raise ModelError(f"output {port.name!r} is declared as {port.data_type}, but is {value.info.data_type}")
    return value.quantized(port.data_type, port.quantization_info)
