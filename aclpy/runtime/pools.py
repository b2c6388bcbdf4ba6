"""Device memory that a model's plans for different sizes share."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from aclpy.info import Array
from aclpy.runtime.context import Context
from aclpy.runtime.memory import Memory

T = TypeVar("T")


class Constants:
    """Holds equal arrays once, for as long as someone uses them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._memories: weakref.WeakValueDictionary[bytes, Memory] = weakref.WeakValueDictionary()

    def holding(self, array: Array) -> Memory:
        contents = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        key = hashlib.sha256(contents.data).digest()
        memory = self._memories.get(key)
        if memory is None:
            self._memories[key] = memory = Memory.holding(self._context, contents)
        return memory


class Arena:
    """One range of bytes that its users take turns with. It is cut into banks that each fit in a buffer."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.alignment = max(context.device.handle.mem_base_addr_align // 8, 128)
        self.bank_bytes = context.device.max_allocation_bytes // self.alignment * self.alignment
        self._banks: list[Memory] = []
        self._parts: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def parts_of(self, user: object, nbytes: int, divide: Callable[[], T]) -> T:
        """What `divide` made of the first `nbytes`. It is called again after the arena has had to grow."""
        if user not in self._parts:
            if nbytes > sum(bank.nbytes for bank in self._banks):
                self._parts.clear()
                self._banks = []  # The old banks go before the new ones come.
                sizes = (min(self.bank_bytes, nbytes - start) for start in range(0, nbytes, self.bank_bytes))
                self._banks = [Memory.allocate(self._context, size) for size in sizes]
            self._parts[user] = divide()
        parts: T = self._parts[user]
        return parts

    def part(self, offset: int, nbytes: int) -> Memory:
        if not 0 < nbytes <= self.bank_bytes:  # One that is too large is then refused by its size.
            return Memory.allocate(self._context, nbytes)
        return self._banks[offset // self.bank_bytes].part(offset % self.bank_bytes, nbytes)
