"""Building programs, by way of the cache on disk."""

from __future__ import annotations

import contextlib
import mmap
import os
import threading
from pathlib import Path
from typing import Any

import pyopencl as cl

from aclpy.errors import AllocationError, DeviceError, PlanError
from aclpy.runtime.compilation import binaries
from aclpy.runtime.compilation.binaries import Entry
from aclpy.runtime.compilation.invokers import bare_kernel
from aclpy.runtime.devices import Device
from aclpy.runtime.drivers import pocl, pocl_folder, pocl_header

_COMPILER_BYTES = 256 << 20
_QUICK_FRONT_END = f"{pocl_header.SKIP_OPTION}\t-O1"
"""The wheel runs -O3 twice later, so clang's -O2 adds nothing. PoCL knows no -O1, but ends a -D only at a space."""

_pocl_lock = threading.Lock()


def serves_one_kernel(device: Device) -> bool:
    """True if each kernel of a text needs a `build` of its own."""
    return pocl.is_wheel(device.handle) and pocl_folder.is_used()


def build(context: cl.Context, device: Device, text: str, kernel: str) -> Program:
    """A program that has `kernel`. Raises `PlanError` with the compiler's log."""
    if not pocl.is_pocl_cpu(device.handle):
        return Program(context, device, text)
    with _pocl_lock:  # A program's folder is known by being new.
        try:
            pocl_folder.check()
            if serves_one_kernel(device):
                return _BitcodeProgram(context, device, text, kernel)
            return _PoclProgram(context, device, text)
        except OSError as error:
            raise DeviceError(f"PoCL's files cannot be kept: {error}. Set ACLPY_CACHE_DIR elsewhere.") from error


class Program:
    """A built program. The cache holds the binary that the driver gives for it."""

    def __init__(self, context: cl.Context, device: Device, text: str) -> None:
        self._context, self._device = context, device
        self.key = binaries.key_of(text, _options(), device.name, device.driver)
        self._is_saved = device.kind == "simulator"
        self._handle = self._build(text, {} if self._is_saved else binaries.load(self.key))

    def kernel(self, name: str) -> cl.Kernel:
        """A kernel object of the caller's own."""
        return bare_kernel(self._handle, name)

    def unsaved_entry(self) -> Entry | None:
        """What the cache lacks. Some drivers finish a program only when it has run, so ask then."""
        if not self._is_saved:
            self._is_saved = True
            with contextlib.suppress(cl.Error):
                index = self._handle.get_info(cl.program_info.DEVICES).index(self._device.handle)
                return {"binary": self._handle.get_info(cl.program_info.BINARIES)[index]}
        return None

    def _build(self, text: str, entry: Entry) -> Any:
        if entry.get("binary"):
            with contextlib.suppress(cl.Error, PlanError):
                handle = self._built(entry["binary"])
                self._is_saved = True
                return handle
        return self._built(text)

    def _built(self, code: str | bytes, option: str = "") -> Any:
        # The class under `cl.Program`, which would add a cache, include paths and warnings of its own.
        make, device = getattr(cl._cl, "_Program"), self._device.handle  # noqa: B009
        handle = make(self._context, code) if isinstance(code, str) else make(self._context, [device], [code])
        try:
            handle._build(options=f"{_options()} {option}".strip().encode(), devices=[device])
        except cl.Error as error:
            raise PlanError(f"{error}\n{handle.get_build_info(device, cl.program_build_info.LOG)}") from error
        return handle


class _PoclProgram(Program):
    """The cache holds the files that PoCL made, and PoCL finds them again by its own hash of the source."""

    _parts: Entry
    _folders: set[Path]
    _saved_files: set[Path]

    def unsaved_entry(self) -> Entry | None:
        with contextlib.suppress(OSError):
            files = pocl_folder.built_files(self._folders)
            if files - self._saved_files:
                self._saved_files = files
                return self._parts | pocl_folder.pack(files)
        return None

    def _build(self, text: str, entry: Entry) -> Any:
        self._restore(entry, pocl_folder.programs_in(entry))
        handle, folders = self._compiled(text)
        self._folders = folders or self._folders
        return handle

    def _restore(self, entry: Entry, folders: set[Path]) -> None:
        pocl_folder.unpack(entry)
        self._parts = {}
        self._folders = folders
        self._saved_files = pocl_folder.files_in(entry)

    def _compiled(self, text: str) -> tuple[Any, set[Path]]:
        """The program, and the folder that PoCL made for it, unless it had one."""
        _check_room_to_compile()
        before, handle = pocl_folder.programs(), None
        if pocl.is_wheel(self._device.handle) and (declarations := pocl_header.declarations_for(text)):
            with contextlib.suppress(PlanError):  # A name may be pasted in a way that was not foreseen.
                handle = self._built(declarations + text, _QUICK_FRONT_END)
        return self._built(text) if handle is None else handle, pocl_folder.programs() - before


class _BitcodeProgram(_PoclProgram):
    """On the wheel. It is made from its bitcode, so a warm start neither runs clang nor loads the built-ins.

    PoCL knows the machine code of such a program by the kernel's name alone, so that gets a hash of the text.
    """

    def __init__(self, context: cl.Context, device: Device, text: str, kernel: str) -> None:
        self._suffix = f"_{binaries.key_of(text, _options(), _QUICK_FRONT_END)[:24]}"
        self._name = kernel + self._suffix
        super().__init__(context, device, f"#define {kernel} {self._name}\n{text}")

    def kernel(self, name: str) -> cl.Kernel:
        return super().kernel(name + self._suffix)

    def _build(self, text: str, entry: Entry) -> Any:
        self._restore(entry, {pocl_folder.of_kernel(self._name)})
        bitcode = entry.get("bitcode")
        if bitcode is None:
            handle, folders = self._compiled(text)
            bitcode = pocl_folder.take_bitcode(folders, self._name)
            if bitcode is None:
                return handle
        self._parts = {"bitcode": bitcode}
        return self._built(bitcode)


def _check_room_to_compile() -> None:
    """LLVM aborts the process when an allocation fails."""
    try:
        mmap.mmap(-1, _COMPILER_BYTES).close()
    except OSError:
        raise AllocationError(
            f"building a kernel needs {_COMPILER_BYTES >> 20} MiB, which the process cannot get; free some tensors"
        ) from None


def _options() -> str:
    return f"-cl-std=CL1.2 -w {os.environ.get('PYOPENCL_BUILD_OPTIONS', '')}".strip()
