"""Device memory that a model's plans for different sizes share."""

from __future__ import annotations

import hashlib
import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from aclpy.core.info import Array
from aclpy.core.sizes import round_up
from aclpy.errors import AllocationError
from aclpy.runtime.context import CLEvent, Context
from aclpy.runtime.memory.buffer import Memory

T = TypeVar("T")

_ALIGNMENT = 128
_FIRST_SHELF_BYTES = 256 << 10
_MOST_INLINE_BYTES = 4 << 10
_MOST_SPARE_BYTES = 16 << 20


@dataclass(eq=False)
class Region:
    """Some of a buffer's bytes."""

    whole: Memory
    offset: int
    nbytes: int

    def as_memory(self, is_shared: bool = True) -> Memory:
        return self.whole if self.nbytes == 0 else self.whole.part(self.offset, self.nbytes, is_shared)


class Constants:
    """Holds equal arrays once, for as long as someone uses them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._held: weakref.WeakValueDictionary[tuple[bytes, object], Any] = weakref.WeakValueDictionary()
        self._shelf: Memory | None = None
        self._used = 0
        self._writes: list[CLEvent] = []

    def holding(self, array: Array, as_image: bool = False) -> Memory:
        """In a buffer or an image of its own."""
        if as_image:
            return self._once(array, (array.shape, array.dtype), lambda _: Memory.image_of(self._context, array))
        return self._once(array, Memory, lambda contents: Memory.holding(self._context, contents))

    def shelving(self, array: Array, as_image: bool = False) -> Region | bytes:
        """Beside others, for a megakernel, which can take only a few buffers. A small one goes into its table."""
        assert not as_image
        if array.nbytes <= _MOST_INLINE_BYTES:
            return array.tobytes()

        def shelve(contents: Array) -> Region:
            region = self._space(contents.nbytes)
            self._writes += region.whole.start_writing(contents, region.offset)
            if contents.nbytes > _FIRST_SHELF_BYTES:  # The host does not keep large arrays waiting.
                self._end_writes()
            return region

        return self._once(array, Region, shelve)

    def _space(self, nbytes: int) -> Region:
        """Bytes on the shelves, each of which is larger than the last."""
        if self._shelf is None or self._used + nbytes > self._shelf.nbytes:
            grown = min(4 * self._shelf.nbytes, self._context.device.max_allocation_bytes) if self._shelf else 0
            self._shelf, self._used = Memory.in_huge_pages(self._context, max(nbytes, grown, _FIRST_SHELF_BYTES)), 0
        region = Region(self._shelf, self._used, nbytes)
        self._used += round_up(nbytes, _ALIGNMENT)
        return region

    def close_shelf(self) -> None:
        """What follows starts a new shelf, so that this one can go when its users do."""
        self._shelf = None
        self._end_writes()

    def _end_writes(self) -> None:
        writes, self._writes = self._writes, []
        if writes:
            self._context.finish(writes)

    def _once(self, array: Array, kind: Hashable, make: Callable[[Array], T]) -> T:
        contents = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        key = hashlib.sha256(contents.data).digest(), kind
        held: T | None = self._held.get(key)
        if held is None:
            self._held[key] = held = make(contents)
        return held


class Arena:
    """One range of bytes that its users take turns with. It is cut into banks that each fit in a buffer."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.lock = threading.Lock()
        """For the user whose turn it is."""
        self.alignment = max(context.device.handle.mem_base_addr_align // 8, _ALIGNMENT)
        self.bank_bytes = context.device.max_allocation_bytes // self.alignment * self.alignment
        self._banks: list[Memory] = []
        self._settled: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    @property
    def nbytes(self) -> int:
        return sum(bank.nbytes for bank in self._banks)

    def reserve(self, nbytes: int) -> None:
        if nbytes > self.nbytes:
            if nbytes > (device := self.context.device).memory_bytes:
                raise AllocationError(
                    f"the tensors between layers need {nbytes} bytes, but {device.name} has {device.memory_bytes}. "
                    "Use a smaller batch or image."
                )
            # Sizes that creep up, as a decoder's do, would otherwise each allocate it again.
            nbytes = max(nbytes, min(self.nbytes * 5 // 4, self.bank_bytes, _MOST_SPARE_BYTES + self.nbytes))
            self.clear()  # The old banks go before the new ones come.
            sizes = (min(self.bank_bytes, nbytes - start) for start in range(0, nbytes, self.bank_bytes))
            self._banks = [Memory.in_huge_pages(self.context, size) for size in sizes]

    def clear(self) -> None:
        self._settled.clear()
        self._banks = []

    def settled(self, user: object, nbytes: int, settle: Callable[[], T]) -> T:
        """What `settle` made of the first `nbytes`. It is called again after the arena has had to grow."""
        if user not in self._settled:
            self.reserve(nbytes)
            self._settled[user] = settle()
        result: T = self._settled[user]
        return result

    def region(self, offset: int, nbytes: int) -> Region:
        if not 0 < nbytes <= self.bank_bytes:  # One that is too large is then refused by its size.
            return Region(Memory.allocate(self.context, nbytes), 0, nbytes)
        return Region(self._banks[offset // self.bank_bytes], offset % self.bank_bytes, nbytes)
