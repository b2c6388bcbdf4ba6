"""ONNX's tensors and tensor types. No size in a file is believed until the bytes are known to be there."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from aclpy.errors import ModelError
from aclpy.graph.definition import Port, Size
from aclpy.info import Array, DataType

TYPES: dict[int, DataType] = {
    TensorProto.FLOAT: DataType.F32,
    TensorProto.FLOAT16: DataType.F16,
    TensorProto.DOUBLE: DataType.F64,
    TensorProto.UINT8: DataType.U8,
    TensorProto.INT8: DataType.S8,
    TensorProto.UINT16: DataType.U16,
    TensorProto.INT16: DataType.S16,
    TensorProto.UINT32: DataType.U32,
    TensorProto.INT32: DataType.S32,
    TensorProto.UINT64: DataType.U64,
    TensorProto.INT64: DataType.S64,
}
BOOL: int = TensorProto.BOOL
"""Truth values exist only inside a model, as U8."""


def text(field: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="backslashreplace")


def type_name(code: int) -> str:
    """ONNX's name for an element type."""
    return str(TensorProto.DataType.Name(code) if code in TensorProto.DataType.values() else code)


def decode(tensor: TensorProto, folder: Path | None) -> Array:
    """A tensor's elements, from the model or from a file in its folder."""
    if tensor.data_type not in TYPES and tensor.data_type != BOOL:
        raise ModelError(f"element type {type_name(tensor.data_type)} is not supported")
    dtype, shape = TYPES.get(tensor.data_type, DataType.U8).dtype, tuple(tensor.dims)
    if len(shape) > 32 or min(shape, default=0) < 0:
        raise ModelError(f"the shape is {shape[:33]}, but must hold at most 32 sizes, none negative")
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            stored = _external(tensor, math.prod(shape) * dtype.itemsize, folder)
            return np.frombuffer(stored, dtype.newbyteorder("<")).reshape(shape)
        return numpy_helper.to_array(tensor).astype(dtype, copy=False)
    except ModelError:
        raise
    except (ValueError, TypeError, OverflowError) as error:
        raise ModelError(f"the data does not fit {dtype} of shape {shape}: {error}") from None


def _external(tensor: TensorProto, nbytes: int, folder: Path | None) -> bytes:
    entries = {text(entry.key): text(entry.value) for entry in tensor.external_data}
    location = entries.get("location", "")
    if folder is None:
        raise ModelError(f"external data {location!r} cannot be found unless the model is loaded from its path")
    offset, length = int(entries.get("offset", 0)), int(entries.get("length", nbytes))
    try:
        path = (folder / location).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ModelError(f"external data {location!r} is outside the model's folder")
        if not path.is_file():
            raise ModelError(f"external data {location!r} is not a file in the model's folder")
        if length != nbytes or not 0 <= offset <= path.stat().st_size - length:
            raise ModelError(
                f"external data {location!r} has {path.stat().st_size} bytes, and the tensor claims {length} "
                f"from offset {offset}, but its shape needs {nbytes} inside the file"
            )
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)
    except (OSError, RuntimeError) as error:
        raise ModelError(f"external data {location!r} cannot be read: {error}") from None


def port(declared: onnx.ValueInfoProto) -> Port:
    """A graph's input or output."""
    kind, tensor = declared.type.WhichOneof("value"), declared.type.tensor_type
    if kind != "tensor_type":
        raise ModelError(f"its type is {kind or 'missing'}, but must be a tensor")
    if tensor.elem_type not in TYPES:
        raise ModelError(f"element type {type_name(tensor.elem_type)} is not supported")
    shape = tuple(map(_size, tensor.shape.dim)) if tensor.HasField("shape") else None
    return Port(text(declared.name), shape, TYPES[tensor.elem_type])


def _size(dimension: onnx.TensorShapeProto.Dimension) -> Size:
    """Some exporters write an unknown size as -1 or `?`."""
    if dimension.HasField("dim_value"):
        return dimension.dim_value if dimension.dim_value >= 0 else None
    return None if dimension.dim_param in ("", "?") else text(dimension.dim_param)
