"""Reads a file's main subgraph into plain data, checking each index, size and option."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from aclpy.core.info import DataType
from aclpy.errors import AclError, ModelError
from aclpy.importers.tflite.flat import FlatFile, Options, Table, name_in, options_of
from aclpy.importers.tflite.tensors import Tensor, read_tensor

ABSENT = -1
"""The index of an optional input that is left out."""

_VERSION = 3
_CONTROL_FLOW = {"IF", "WHILE", "CALL", "CALL_ONCE", "STABLEHLO_WHILE", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE"}
_POSITIVE = range(1, 2**31)
_RANGES = {
    "Padding": range(2),
    "MediaPipePadding": range(1, 3),
    "FusedActivationFunction": range(5),
    "WeightsFormat": range(1),
    "Mode": range(2),
    **dict.fromkeys(["StrideH", "StrideW", "DilationHFactor", "DilationWFactor"], _POSITIVE),
    **dict.fromkeys(["FilterHeight", "FilterWidth", "BlockSize"], _POSITIVE),
}


@dataclass(frozen=True)
class Signature:
    """What reading must know of an operator."""

    inputs: int | None = 1
    """The number that it needs; None for one or more."""
    optional: int = 0
    outputs: int | None = 1
    options: str | None = None
    """The name of its options table."""
    custom: tuple[str, ...] = ()
    """For a custom operator, the names of the 32-bit integers that its options hold."""
    known: tuple[int, ...] = ()
    """The inputs whose values decide a shape."""
    weighted: int | None = None
    """The input that input 1 weights. If that is F32, quantized weights are decoded."""


@dataclass(frozen=True)
class Operation:
    """One use of an operator. Tensors are known by their indices."""

    kind: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: Options


class ModelFile:
    """The operations in order, less those that only decode a constant, and the tensors that they use."""

    def __init__(self, data: bytes, signatures: Mapping[str, Signature]) -> None:
        file = FlatFile(data)
        model = Table(file, file.follow(0))
        if (version := model.number(0, "uint32")) != _VERSION:
            raise ModelError(f"the file's schema version is {version}, but must be {_VERSION}")
        if not (subgraphs := model.tables(2)):
            raise ModelError("the file has no subgraph")
        main, buffers = subgraphs[0], [_buffer(table) for table in model.tables(4)]
        operators = main.tables(3)
        kinds = _kinds(operators, model.tables(1), signatures)

        reader = _Reader(file, main.tables(0), buffers)
        self.inputs, self.outputs = main.integers(1), main.integers(2)
        for index in self.inputs:
            tensor = reader.write(index)
            reader.tensors[index] = replace(tensor, sizes=tensor.sizes or ())  # Old files give a scalar no rank.
        for number, (kind, table) in enumerate(zip(kinds, operators, strict=True)):
            try:
                reader.add(_operation(kind, table, signatures[kind]), signatures[kind])
            except ModelError as error:
                raise ModelError(f"operator {number} ({kind}): {error}") from None
        if not self.outputs:
            raise ModelError("the model has no output")
        for index in self.outputs:
            reader.read(index)

        used = {*self.inputs, *self.outputs}.union(*(each.inputs + each.outputs for each in reader.operations))
        self.tensors = {index: reader.tensors[index] for index in used - {ABSENT}}
        self.operations = reader.operations
        self.metadata = _metadata(model, buffers)
        self.signature_defs = [
            (_tensor_map(table, 0), _tensor_map(table, 1)) for table in model.tables(7) if not table.number(4, "uint32")
        ]
        """For each signature of the main subgraph, its inputs and its outputs by name."""


class _Reader:
    """Follows the operations in order, and reads each tensor when it is first met."""

    def __init__(self, file: FlatFile, tables: list[Table], buffers: list[memoryview]) -> None:
        self._file, self._tables, self._buffers = file, tables, buffers
        self.tensors: dict[int, Tensor] = {}
        self.operations: list[Operation] = []

    def _declared(self, index: int) -> Tensor:
        if not 0 <= index < len(self._tables):
            raise ModelError(f"tensor index {index} is out of range for {len(self._tables)} tensors")
        name = self._tables[index].text(3) or f"tensor{index}"
        try:
            return read_tensor(self._tables[index], name, self._buffers)
        except AclError as error:
            raise ModelError(f"tensor {name!r}: {error}") from None

    def read(self, index: int) -> Tensor:
        if index not in self.tensors:
            tensor = self._declared(index)
            if not tensor.info.size:
                tensor = replace(tensor, contents=np.empty(tensor.info.shape, tensor.info.data_type.dtype))
            if tensor.contents is None:
                raise ModelError(
                    f"tensor {tensor.name!r} is read, but has no data in its buffer and is not yet written"
                )
            self.tensors[index] = tensor
        return self.tensors[index]

    def write(self, index: int) -> Tensor:
        tensor = self._declared(index)
        if index in self.tensors or tensor.contents is not None:
            raise ModelError(f"tensor {tensor.name!r} is written, but already has a value")
        if tensor.info.data_type is DataType.QSYMM8_PER_CHANNEL:
            raise ModelError(f"tensor {tensor.name!r} has a scale for each channel, which only a constant may have")
        self.tensors[index] = tensor
        return tensor

    def add(self, operation: Operation, signature: Signature) -> None:
        needed = signature.inputs or len(operation.inputs)
        for place, index in enumerate(operation.inputs):
            if place < needed or index != ABSENT:
                self.read(index)
        result, *_ = map(self.write, operation.outputs)
        source = self.tensors[operation.inputs[0]]
        if operation.kind in ("DENSIFY", "DEQUANTIZE") and source.contents is not None:
            decoded = source if operation.kind == "DENSIFY" else self._dequantized(source)
            found, stated = ((each.info.data_type.dtype.name, each.info.shape) for each in (decoded, result))
            if found != stated:
                raise ModelError(f"it gives {found}, but tensor {result.name!r} is declared as {stated}")
            self.tensors[operation.outputs[0]] = replace(decoded, name=result.name)
        else:
            self.operations.append(operation if signature.weighted is None else self._hybrid(operation, signature))

    def _dequantized(self, tensor: Tensor) -> Tensor:
        if not (tensor.info.data_type.is_quantized or tensor.info.data_type is DataType.F16):
            raise ModelError(f"tensor {tensor.name!r} is {tensor.info.data_type}, but must be F16 or have a scale")
        return tensor.dequantized(self._file.decoding)

    def _hybrid(self, operation: Operation, signature: Signature) -> Operation:
        """Gives an F32 operation F32 weights in place of 8-bit ones, under an index past the file's own."""
        first, index, *rest = operation.inputs
        source, weights = self.tensors[operation.inputs[signature.weighted or 0]], self.tensors[index]
        is_8_bit = weights.info.data_type.is_quantized and weights.info.data_type.dtype.itemsize == 1
        if source.info.data_type is not DataType.F32 or not is_8_bit or weights.contents is None:
            return operation
        if (twin := index + 2**31) not in self.tensors:
            self.tensors[twin] = self._dequantized(_signed(weights))
        return replace(operation, inputs=(first, twin, *rest))


def _signed(weights: Tensor) -> Tensor:
    """Early converters typed a float operation's signed weights as UINT8."""
    info = weights.info
    if info.data_type is not DataType.QASYMM8 or weights.contents is None:
        return weights
    if offset := info.quantization_info.uniform().offset:
        raise ModelError(f"weights {weights.name!r} have zero point {offset}, but for a float input must have 0")
    return replace(weights, info=info.set_data_type(DataType.QASYMM8_SIGNED), contents=weights.contents.view(np.int8))


def _buffer(table: Table) -> memoryview:
    """Large models keep their data behind the flatbuffer, and give its offset."""
    offset = table.number(1, "uint64")
    return table.file.view(offset, table.number(2, "uint64")) if offset > 1 else table.raw(0)


def _kinds(operators: list[Table], codes: list[Table], signatures: Mapping[str, Signature]) -> list[str]:
    """Each operator's name. Refuses all the unsupported ones at once."""
    names = []
    for code in codes:
        name = name_in("BuiltinOperator", max(code.number(0, "int8"), code.number(3, "int32")))
        names.append((code.text(1), True) if name == "CUSTOM" else (name, False))
    indices = [table.number(0, "uint32") for table in operators]
    if max(indices, default=-1) >= len(names):
        raise ModelError(f"operator code index {max(indices)} is out of range for {len(names)} codes")
    refused = [
        f"{name} (custom)" if is_custom else f"{name} (control flow)" if name in _CONTROL_FLOW else name
        for name, is_custom in dict.fromkeys(names[index] for index in indices)
        if name not in signatures or bool(signatures[name].custom) != is_custom
    ]
    if refused:
        raise ModelError(f"the model uses operators that are not supported: {', '.join(refused)}")
    return [names[index][0] for index in indices]


def _operation(kind: str, table: Table, signature: Signature) -> Operation:
    inputs, outputs = table.integers(1), table.integers(2)
    for role, given, least, more in (
        ("inputs", len(inputs), signature.inputs, signature.optional),
        ("outputs", len(outputs), signature.outputs, 0),
    ):
        if not given or (least and not least <= given <= least + more):
            rule = f"{least} to {least + more}" if least and more else least or "at least 1"
            raise ModelError(f"it has {given} {role}, but must have {rule}")
    options = _options(table, signature)
    for name, value in options.items():
        if (allowed := _RANGES.get(name)) and value not in allowed:
            raise ModelError(f"its option {name} is {value}, but must be in {allowed[0]}..{allowed[-1]}")
    return Operation(kind, inputs, outputs, options)


def _options(table: Table, signature: Signature) -> Options:
    if signature.custom:
        raw, layout = table.raw(5), struct.Struct(f"<{len(signature.custom)}i")
        if len(raw) < layout.size:
            raise ModelError(f"its custom options have {len(raw)} bytes, but must have at least {layout.size}")
        return dict(zip(signature.custom, layout.unpack_from(raw), strict=True))
    if not signature.options:
        return {}
    kind = name_in("BuiltinOptions", table.number(3, "uint8"))
    if kind not in (signature.options, "NONE"):
        raise ModelError(f"its options are {kind}, but must be {signature.options}")
    return options_of(signature.options, None if kind == "NONE" else table.table(4))


def _tensor_map(signature_def: Table, field: int) -> dict[str, int]:
    return {entry.text(0): entry.number(1, "uint32") for entry in signature_def.tables(field)}


def _metadata(model: Table, buffers: list[memoryview]) -> dict[str, str]:
    """The description, and the entries that are text."""
    entries = {"description": model.text(3)}
    for table in model.tables(6):
        if (index := table.number(1, "uint32")) >= len(buffers):
            raise ModelError(f"metadata buffer index {index} is out of range for {len(buffers)} buffers")
        model.file.reading.spend(len(buffers[index]))
        entries[table.text(0)] = str(buffers[index], "utf-8", "replace").rstrip("\0")
    return {name: text for name, text in entries.items() if text and text.isprintable() and "\ufffd" not in text}
