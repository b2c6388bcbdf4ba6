"""Kernel objects without the Python functions that pyopencl generates for calling them.

aclpy never calls those. Each would cost a query of pyopencl's database, which a full disk or a damaged file breaks.
This reaches into pyopencl. Where it lacks these names, kernels are whole, and a test says so.
"""

from __future__ import annotations

import functools
import importlib.util
import threading
from typing import Any

import pyopencl as cl

_thread = threading.local()


def bare_kernel(program: cl.Program, name: str) -> cl.Kernel:
    """It serves `set_arg` and `enqueue_nd_range_kernel` only. Kernels that others make are whole."""
    _thread.is_bare = True
    try:
        return cl.Kernel(program, name)
    finally:
        _thread.is_bare = False


class _NoDatabase:
    def __getitem__(self, key: object) -> None:
        raise KeyError(key)

    def store_if_not_present(self, key: object, value: object) -> None:
        pass


@functools.cache
def intercept() -> None:
    """Importing pyopencl's module would open the database. If the user has not done so, it gets none."""
    if not hasattr(cl, "_PYOPENCL_NO_CACHE") or not importlib.util.find_spec("pyopencl.invoker"):
        return
    before, cl._PYOPENCL_NO_CACHE = cl._PYOPENCL_NO_CACHE, True
    try:
        invoker: Any = importlib.import_module("pyopencl.invoker")
    finally:
        cl._PYOPENCL_NO_CACHE = before
    vars(invoker).setdefault("invoker_cache", _NoDatabase())
    generate: Any = getattr(invoker, "generate_enqueue_and_set_args", None)

    def generate_unless_bare(*arguments: Any, **keywords: Any) -> Any:
        return (None, None) if getattr(_thread, "is_bare", False) else generate(*arguments, **keywords)

    invoker.generate_enqueue_and_set_args = generate_unless_bare
