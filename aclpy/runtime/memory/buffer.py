"""Device memory."""

from __future__ import annotations

import contextlib
import itertools
import mmap
import sys
import weakref
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, cast

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike

from aclpy.core.info import Array, TensorInfo, host_form
from aclpy.errors import AllocationError, ArgumentError, DeviceError
from aclpy.runtime.context import Context
from aclpy.runtime.devices import check_not_forked
from aclpy.runtime.event_status import EventStatus

_MAKE_ROOM = "Free other tensors, or use a smaller batch or image."
_CHANNEL_TYPES = {"float32": "FLOAT", "float16": "HALF_FLOAT", "uint32": "UNSIGNED_INT32", "int32": "SIGNED_INT32"}

_HUGE_PAGE = 2 << 20
_versions = itertools.count(1)


class Memory:
    """A buffer, and what aclpy knows about its contents."""

    _IS_HOST_VISIBLE = False

    def __init__(self, context: Context, handle: cl.Buffer, nbytes: int, is_shared: bool = False) -> None:
        self.context = context
        self.handle = handle
        self.nbytes = nbytes
        self.is_shared = is_shared
        """Others may write it, so nothing is known about its contents."""
        self.serial = next(_versions)
        """Identifies it without keeping it alive."""
        self.version = self.serial
        """No two contents of any buffers have the same."""
        self.author: object = None
        """What computed the contents, if a plan did."""
        self.statuses: dict[Hashable, EventStatus] = {}
        """How the launches ended that last wrote all of it (under None), and each box of it since."""
        self.address = 0
        """That of imported host memory, which may have any alignment. The driver aligns its own."""

    @classmethod
    def allocate(cls, context: Context, nbytes: int) -> Memory:
        # Without this flag a CPU driver allocates at the first use, and crashes if it cannot.
        on_host = cl.mem_flags.ALLOC_HOST_PTR if cls._IS_HOST_VISIBLE or context.device.kind == "cpu" else 0
        return cls(context, _buffer(context, nbytes, cl.mem_flags.READ_WRITE | on_host), nbytes)

    @classmethod
    def in_huge_pages(cls, context: Context, nbytes: int) -> Memory:
        """As `allocate`. A CPU that streams through a large one then misses its TLB less, and faults less."""
        is_large = 2 * _HUGE_PAGE <= nbytes <= context.device.max_allocation_bytes
        if not (is_large and context.device.quirks.workers_are_threads and sys.platform == "linux"):
            return cls.allocate(context, nbytes)
        try:  # Not from the heap, whose used pages are small and stay so.
            pages = mmap.mmap(-1, nbytes + _HUGE_PAGE, mmap.MAP_PRIVATE)
        except OSError as error:
            raise AllocationError(f"the host has no {nbytes} bytes for a model: {error}. {_MAKE_ROOM}") from None
        with contextlib.suppress(OSError):  # A kernel may be built without them.
            pages.madvise(mmap.MADV_HUGEPAGE)
        space = np.frombuffer(pages, np.uint8)
        start = -space.ctypes.data % _HUGE_PAGE
        memory = cls.over(context, space[start : start + nbytes], writing=True)
        memory.keep_alive(space)
        return memory

    @classmethod
    def holding(cls, context: Context, array: Array) -> Memory:
        """A copy of `array`."""
        if array.size == 0:
            return cls.allocate(context, 0)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cls(context, _buffer(context, array.nbytes, flags, np.ascontiguousarray(array)), array.nbytes)

    @classmethod
    def image_of(cls, context: Context, pixels: Array) -> Memory:
        """A copy of a (height, width, 4) array, as an RGBA image. It only serves as a kernel's argument."""
        check_not_forked()
        height, width, _ = pixels.shape
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        form = cl.ImageFormat(cl.channel_order.RGBA, getattr(cl.channel_type, _CHANNEL_TYPES[pixels.dtype.name]))
        try:
            image: Any = cl.create_image(
                context.handle, flags, form, (width, height), None, np.ascontiguousarray(pixels)
            )
        except cl.Error as error:
            raise context.refusal(f"an image of {width}x{height} pixels", error) from error
        return cls(context, image, pixels.nbytes)

    @classmethod
    def over(cls, context: Context, array: Array, writing: bool) -> Memory:
        """A contiguous array itself, on a device that shares the host's memory.

        It must be aligned for the plans that use it, and outlive their work.
        """
        if array.size == 0:
            return cls.allocate(context, 0)
        flags = cl.mem_flags.USE_HOST_PTR | (cl.mem_flags.READ_WRITE if writing else cl.mem_flags.READ_ONLY)
        return cls(context, _buffer(context, array.nbytes, flags, array), array.nbytes)

    @classmethod
    def imported(cls, context: Context, handle: object, nbytes: int) -> Memory:
        """The user's own buffer."""
        if not isinstance(handle, cl.MemoryObjectHolder) or handle.type != cl.mem_object_type.BUFFER:
            raise ArgumentError(f"buffer is a {type(handle).__name__}, but must be a pyopencl.Buffer")
        if not _belongs_to(handle, context):
            raise ArgumentError("buffer belongs to another OpenCL context than the tensor's")
        if handle.size < nbytes:
            raise ArgumentError(f"buffer has {handle.size} bytes, but the tensor needs {nbytes}")
        memory = cls(context, retained(handle), nbytes, is_shared=True)
        space, start = location(handle)
        if space is None:
            memory.address = start if nbytes else 0
            memory.keep_alive(handle, getattr(handle, "hostbuf", None))
        return memory

    @property
    def known_version(self) -> Hashable:
        """What stays equal while the contents do, or None if they may change unseen."""
        return None if self.is_shared else self.version

    @property
    def is_part(self) -> bool:
        """Whether it lies within another buffer."""
        return root_of(self.handle)[0] is not self.handle

    def is_aligned(self, alignment: int) -> bool:
        """Whether kernels that need this alignment can take `handle`. If not, they work on a `stand_in`."""
        return self.address % alignment == 0

    def stand_in(self) -> Memory:
        """Room for a dense and aligned copy."""
        return Memory.allocate(self.context, self.nbytes)

    def keep_alive(self, *owners: object) -> None:
        """Holds the objects that own its host memory, to which OpenCL counts no references."""
        weakref.finalize(self, _outlive_queue, self.context, *owners)

    def part(self, offset: int, nbytes: int, is_shared: bool = True) -> Memory:
        """Some of its bytes. If it `is_shared`, other parts may overwrite them."""
        try:
            return Memory(self.context, sub_buffer(self.handle, offset, nbytes), nbytes, is_shared)
        except cl.Error as error:
            raise AllocationError(f"{self.context.device.name} could not divide a buffer: {error}") from error

    def share(self) -> cl.Buffer:
        """The buffer, for others to read and write."""
        self.is_shared = True
        return retained(self.handle)

    def allows(self, writing: bool) -> bool:
        """Whether the buffer's flags let kernels write it, or else read it."""
        return not self.handle.flags & (cl.mem_flags.READ_ONLY if writing else cl.mem_flags.WRITE_ONLY)

    def mark_written(self, author: object = None) -> None:
        self.version, self.author = next(_versions), author

    def record(self, status: EventStatus) -> None:
        self.statuses.clear()
        self.statuses[None] = status

    def read(self, info: TensorInfo) -> Array:
        """Waits for the queue, and returns a copy."""
        array = host_array(*host_form(info))
        if array.size:
            self._copy(array, self.handle)
            self.context.after_waiting()
            self.check()
        return array

    def start_reading(self, array: Array) -> list[cl.Event]:
        """Enqueues a copy into `array`, which costs nothing if this memory lies `over` it."""
        return [self._copy(array, self.handle, is_blocking=False)] if array.size else []

    def start_writing(self, array: Array, offset: int) -> list[cl.Event]:
        """Enqueues a copy of a contiguous array to `offset`. The events keep the array until then."""
        return [self._copy(self.handle, array, is_blocking=False, dst_offset=offset)] if array.size else []

    def start_copying(self, source: Memory) -> list[cl.Event]:
        """Enqueues a copy of another buffer, which is dense and of the same size."""
        return [self._copy(self.handle, source.handle, byte_count=self.nbytes)]

    def start_copying_to(self, target: Memory) -> list[cl.Event]:
        """The reverse of `start_copying`."""
        return target.start_copying(self)

    def assign(self, source: Memory) -> None:
        """As `start_copying`, for a copy that nobody waits for."""
        submit(self.context, "a copy", self.start_copying(source), [source], [self])
        self.mark_written()

    def dense_copy(self) -> Memory:
        """A new and aligned memory, with a copy enqueued."""
        copy = Memory.allocate(self.context, self.nbytes)
        submit(self.context, "a copy", self.start_copying_to(copy), [self], [copy])
        return copy

    def check(self) -> None:
        """Raises if the work that computed the contents is known to have failed."""
        for status in list(self.statuses.values()):
            if status.fault:
                raise self.context.failure(status.fault)

    def write(self, array: Array) -> None:
        if array.size:
            self._copy(self.handle, np.ascontiguousarray(array))
        self.statuses.clear()
        self.mark_written()

    def overlaps(self, other: Memory) -> bool:
        (space, start, end), (other_space, other_start, other_end) = self._extent(), other._extent()
        return space == other_space and start < other_end and other_start < end

    def _extent(self) -> tuple[int | None, int, int]:
        space, start = location(self.handle)
        return space, start, start + self.nbytes

    def _copy(self, destination: Any, source: Any, **options: Any) -> cl.Event:
        check_not_forked()
        try:
            event: cl.Event = cl.enqueue_copy(self.context.queue, destination, source, **options)
            return event
        except cl.Error as error:
            raise DeviceError(f"{self.context.device.name} failed to copy a tensor: {error}") from error


def host_array(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Room for a result."""
    try:
        return np.empty(shape, dtype)
    except MemoryError as error:
        raise AllocationError(f"the host has no memory for a result: {error}. {_MAKE_ROOM}") from None


def alignment_for(family: str) -> int:
    """The multiple of bytes at which a tensor must start for a family's plans. A GPU's take whole vectors."""
    return 64 if family == "gpu" else 16


def submit(
    context: Context, work: str, events: Sequence[cl.Event], inputs: Iterable[Memory | None], outputs: Iterable[Memory]
) -> None:
    """For work that is not waited for. Flushes the queue, as a driver need not start before that.

    Reading an output then raises if one of `events` fails, or the work that computed an input.
    """
    earlier = [cause for memory in inputs if memory for cause in list(memory.statuses.values())]
    status = EventStatus(work, events, [cause for cause in earlier if cause.is_open or cause.fault])
    for memory in outputs:
        memory.record(status)
    context.pending.add(status)
    try:
        context.queue.flush()
    except cl.Error as error:
        raise context.refusal(work, error) from error


def root_of(handle: Any) -> tuple[Any, int]:
    """The buffer that a sub-buffer is cut from, or else the buffer itself, and the offset in it."""
    whole = handle.associated_memobject
    return (handle, 0) if whole is None else (whole, handle.offset)


def sub_buffer(handle: Any, offset: int, nbytes: int) -> cl.Buffer:
    root, start = root_of(handle)  # A sub-buffer cannot be divided again.
    return retained(root).get_sub_region(start + offset, nbytes)


def retained(handle: cl.MemoryObjectHolder) -> cl.Buffer:
    """A second reference, which stays valid if the first is released."""
    return cast(cl.Buffer, cl.Buffer.from_int_ptr(handle.int_ptr))


def _outlive_queue(context: Context, *owners: object) -> None:
    """Holds `owners` until no enqueued kernel can use their memory."""
    context.drain()


def _buffer(context: Context, nbytes: int, flags: int, contents: Array | None = None) -> cl.Buffer:
    check_not_forked()
    device = context.device
    if nbytes > device.max_allocation_bytes:
        raise AllocationError(
            f"a tensor needs {nbytes} bytes, but {device.name} allows {device.max_allocation_bytes} in one buffer. "
            "Use a smaller batch or image."
        )
    try:
        return cl.Buffer(context.handle, flags, max(nbytes, 1), contents)
    except cl.Error as error:
        raise AllocationError(f"{device.name} could not allocate {nbytes} bytes: {error}. {_MAKE_ROOM}") from error


def _belongs_to(handle: cl.MemoryObjectHolder, context: Context) -> bool:
    try:
        return bool(handle.context == context.handle)
    except cl.Error:  # Intel's runtime no longer names a context that its owner has dropped.
        return False


def location(handle: Any) -> tuple[int | None, int]:
    """The buffer that holds the memory (None for the host's own), and the offset in it."""
    parent = handle.associated_memobject
    if parent is not None:
        space, start = location(parent)
        return space, start + handle.offset
    if handle.flags & cl.mem_flags.USE_HOST_PTR:
        return None, handle.get_host_array((1,), np.uint8).ctypes.data
    return handle.int_ptr, 0
