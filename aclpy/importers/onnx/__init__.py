"""Reads ONNX models. It needs the `onnx` package."""

from aclpy.importers.onnx import protos  # noqa: F401  (First, so that the error names `onnx` if that is missing.)
from aclpy.importers.onnx.reader import read

__all__ = ["read"]
