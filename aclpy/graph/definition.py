"""What a model is before its sizes are known: its inputs, its outputs and a way to trace its graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from aclpy.core.info import DataType
from aclpy.core.quantization import QuantizationInfo
from aclpy.graph.ir import Graph, Value

Size = int | str | None
"""A fixed size, or the name of one that may vary, or None for one that may vary and has no name."""


@dataclass(frozen=True)
class Port:
    """An input or output of a model. `shape` is None if not even the rank is known."""

    name: str
    shape: tuple[Size, ...] | None
    data_type: DataType
    quantization_info: QuantizationInfo = field(default_factory=QuantizationInfo)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its arrays."""
        return self.data_type.dtype

    @property
    def scale(self) -> float | None:
        """The real value of one step, if it is quantized."""
        return self.quantization_info.uniform().scale if self.data_type.is_quantized else None

    @property
    def offset(self) -> int | None:
        """The stored value of real zero, if it is quantized."""
        return self.quantization_info.uniform().offset if self.data_type.is_quantized else None


class SignatureDef(NamedTuple):
    """Other names for a model's inputs and outputs, each with the name of its port."""

    inputs: Mapping[str, str]
    outputs: Mapping[str, str]


class Definition(Protocol):
    """A network, or the contents of a model file. It must pickle."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    metadata: Mapping[str, str]
    host_inputs: frozenset[str]
    """The inputs whose values decide a shape. `trace` gets them as constants."""
    signature_defs: tuple[SignatureDef, ...]

    def trace(self, graph: Graph, inputs: Mapping[str, Value]) -> Mapping[str, Value]:
        """Adds the layers for inputs of these sizes, and returns the outputs. An error names its node."""
