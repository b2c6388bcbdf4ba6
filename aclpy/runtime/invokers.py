"""Kernel objects without the Python functions that pyopencl generates for calling them.

aclpy never calls those. Each would cost a query of pyopencl's database, which a full disk or a damaged file breaks.
"""

from __future__ import annotations

import functools
import importlib
import threading
from typing import Any

import pyopencl as cl

_thread = threading.local()


def bare_kernel(program: Any, name: str) -> cl.Kernel:
    """It serves `set_arg` and `enqueue_nd_range_kernel` only. Kernels that others make are not affected."""
    _intercept()
    _thread.is_bare = True
    try:
        return cl.Kernel(program, name)
    finally:
        _thread.is_bare = False


@functools.cache
def _intercept() -> None:
    invoker: Any
    try:
        invoker = importlib.import_module("pyopencl.invoker")
    except Exception:  # It opens the database, whose failures have many types.
        cl._PYOPENCL_NO_CACHE = True
        invoker = importlib.import_module("pyopencl.invoker")
    generate = invoker.generate_enqueue_and_set_args

    def generate_unless_bare(*arguments: Any, **keywords: Any) -> Any:
        return (None, None) if getattr(_thread, "is_bare", False) else generate(*arguments, **keywords)

    invoker.generate_enqueue_and_set_args = generate_unless_bare
