"""The C library's heap."""

from __future__ import annotations

import ctypes
import sys


def trim() -> None:
    """Gives freed pages back to the system, which glibc does by itself only at the heap's end."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(ctypes.c_size_t(0))
