"""ONNX's message classes, loaded by path: `import onnx` takes about a second, more than all else in a warm start."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any


def _messages() -> dict[str, Any]:
    """Protobuf makes one class for each message, so a later `import onnx` gets these same classes."""
    package = None if "onnx" in sys.modules else importlib.util.find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx.onnx_ml_pb2", package.submodule_search_locations or [])
    if spec is None or spec.loader is None:  # It is imported already, or missing, or keeps its messages elsewhere.
        return vars(importlib.import_module("onnx"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


if TYPE_CHECKING:
    from onnx import *  # noqa: F403
else:
    globals().update((name, message) for name, message in _messages().items() if name.endswith("Proto"))
