"""Reads ONNX models. It needs the `onnx` package."""

from aclpy.importers.onnx.reader import read

__all__ = ["read"]
