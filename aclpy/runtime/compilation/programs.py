"""Built programs, by way of the cache on disk."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import pyopencl as cl

from aclpy.errors import PlanError
from aclpy.runtime.compilation import binaries
from aclpy.runtime.compilation.binaries import Entry
from aclpy.runtime.compilation.invokers import bare_kernel

if TYPE_CHECKING:
    from aclpy.runtime.drivers.driver import Driver


class Program:
    """A built program. The cache holds the binary that the driver gives for it."""

    def __init__(self, context: cl.Context, driver: Driver, text: str, is_cached: bool = True) -> None:
        self._context, self._driver, self._is_saved = context, driver, not is_cached
        self.key = driver.cache_key(text)
        self._handle = self._build(text, binaries.load(self.key) if is_cached else {})

    def kernel(self, name: str) -> cl.Kernel:
        """A kernel object of the caller's own."""
        return bare_kernel(self._handle, name)

    def unsaved_entry(self) -> Entry | None:
        """What the cache lacks. Some drivers finish a program only when it has run, so ask then."""
        if not self._is_saved:
            self._is_saved = True
            with contextlib.suppress(cl.Error):
                index = self._handle.devices.index(self._driver.handle)
                return {"binary": self._handle.binaries[index]}
        return None

    def _build(self, text: str, entry: Entry) -> cl.Program:
        if entry.get("binary"):
            with contextlib.suppress(cl.Error, PlanError):
                handle = self._driver.compile(self._context, entry["binary"])
                self._is_saved = True
                return handle
        return self._driver.compile(self._context, text)
