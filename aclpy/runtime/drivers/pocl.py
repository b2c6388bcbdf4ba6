"""Starting PoCL, the driver that runs OpenCL on CPUs, and catching the faults on which it would abort.

"The wheel" is `pocl-binary-distribution` 3.0, which pip installs with aclpy on x86-64 Linux.
"""

from __future__ import annotations

import contextlib
import ctypes
import glob
import importlib
import mmap
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyopencl as cl

from aclpy.core.plan import Target
from aclpy.errors import AllocationError, DeviceError, FileError, PlanError
from aclpy.runtime.compilation.programs import Program
from aclpy.runtime.drivers import pocl_folder, pocl_header
from aclpy.runtime.drivers.driver import Driver
from aclpy.runtime.drivers.pocl_programs import BitcodeProgram, PoclProgram
from aclpy.runtime.drivers.quota import granted_cpus
from aclpy.runtime.folders import cache_folder, write_fault

INSTALL_POCL = "`apt-get install pocl-opencl-icd` on Debian and Ubuntu, or `conda install -c conda-forge pocl`"
INSTALL_TOOLCHAIN = "`apt-get install gcc libc6-dev` on Debian and Ubuntu, `dnf install gcc` on Fedora"
_UNKNOWN_CPU = f"This PoCL's compiler does not know the CPU. Install a newer one: {INSTALL_POCL}."

_WHEEL_VERSION = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
_WHEEL_TRIPLE = b"x86_64-unknown-linux-gnu"
_WHEEL_TRIPLE_OFFSET = 632  # Of `llvm_target_triplet` in the device's struct. `llvm_cpu` follows it.

_AVX512_TARGET = re.compile(r"avx512|(cascade|cooper|cannon|ice|tiger|rocket)lake|rapids|znver[4-9]")

# Where the wheel's clang tells the linker to look.
_LIBRARY_FOLDERS = (
    "/usr/lib*/gcc/x86_64-*/*",
    "/opt/rh/*/root/usr/lib/gcc/x86_64-*/*",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
)

_COMPILER_BYTES = 256 << 20
_QUICK_FRONT_END = f"{pocl_header.SKIP_OPTION}\t-O1"
"""The wheel runs -O3 twice later, so clang's -O2 adds nothing. PoCL knows no -O1, but ends a -D only at a space."""

_build_lock = threading.Lock()


class Pocl(Driver):
    """The CPU device of any PoCL."""

    workers_are_threads = True
    program_type = PoclProgram

    def target(self) -> Target:
        flags = _cpu_flags()
        return replace(super().target(), has_quads=bool(flags.get("AVX512VNNI") or flags.get("ASIMDDP")))

    def fault(self) -> str | None:
        """PoCL itself would abort at the first launch."""
        if missing := self.missing_link_tools():
            return (
                f"PoCL links each kernel with the system's tools, and cannot find {', '.join(missing)}. "
                f"Install them ({INSTALL_TOOLCHAIN}), and keep `ld` on PATH."
            )
        return _UNKNOWN_CPU if self._compiles_for() is None else cache_fault()

    def missing_link_tools(self) -> list[str]:
        return ["the linker `ld`"] if sys.platform == "linux" and not shutil.which("ld") else []

    def build(self, context: cl.Context, text: str, kernel: str) -> Program:
        with _build_lock:  # A program's folder is known by being new.
            try:
                if root := pocl_folder.ready():
                    return self.program_type(context, self, text, root, kernel)
                return Program(context, self, text, is_cached=False)
            except OSError as error:
                raise DeviceError(f"PoCL's files cannot be kept: {error}. Set ACLPY_CACHE_DIR elsewhere.") from error

    def compile(self, context: cl.Context, code: str | bytes, option: str = "") -> cl.Program:
        if isinstance(code, str):
            try:
                mmap.mmap(-1, _COMPILER_BYTES).close()  # LLVM aborts the process when an allocation fails.
            except OSError:
                raise AllocationError(
                    f"building a kernel needs {_COMPILER_BYTES >> 20} MiB, which the process cannot get; "
                    "free some tensors"
                ) from None
        return super().compile(context, code, option)

    def _options(self, code: str | bytes) -> str:
        """PoCL 7 declares the image functions only under OpenCL C 3.0's macro for them."""
        may_read_images = isinstance(code, str) and "read_image" in code and self.handle.image_support
        return super()._options(code) + " -D__opencl_c_images=1" * bool(may_read_images)

    def _float_lanes(self) -> int:
        """On Zen 4 it may compile without AVX-512, and a built-in on `float16` then hangs it."""
        return min(super()._float_lanes(), 16 if _AVX512_TARGET.search(self._compiles_for() or "") else 8)

    def _compiles_for(self) -> str | None:
        """A text that names the CPU, or None if there is none that it could compile for."""
        return _stand_in_cpu() if self.needs_repair() else self.handle.version


class Wheel(Pocl):
    """The one PoCL whose insides aclpy knows."""

    program_type = BitcodeProgram

    def missing_link_tools(self) -> list[str]:
        """A packaged PoCL depends on the libraries that it links with, but a wheel cannot."""
        libraries = {"libgcc.a": "libgcc's development files", "libc.so": "libc's development files"}
        return super().missing_link_tools() + [tool for name, tool in libraries.items() if not _has_library(name)]

    def needs_repair(self) -> bool:
        """True on a CPU that its LLVM cannot name. Every build would fail."""
        return self.handle.version.endswith("-generic")

    def repair(self) -> None:
        """Writes a CPU name that its LLVM knows into the private struct: no setting reaches it."""
        if self.needs_repair():
            name = _stand_in_cpu()
            fields = (ctypes.c_char_p * 2).from_address(self.handle.int_ptr + _WHEEL_TRIPLE_OFFSET)
            if name is None or fields[0] != _WHEEL_TRIPLE or fields[1] not in (b"generic", name.encode()):
                raise DeviceError(_UNKNOWN_CPU)
            strdup = ctypes.CDLL(None).strdup  # PoCL owns the string, and may free it.
            strdup.restype = ctypes.c_void_p
            fields[1] = strdup(name.encode())

    def compile(self, context: cl.Context, code: str | bytes, option: str = "") -> cl.Program:
        if isinstance(code, str) and (declarations := pocl_header.declarations_for(code)):
            with contextlib.suppress(PlanError):  # A name may be pasted in a way that was not foreseen.
                return super().compile(context, declarations + code, _QUICK_FRONT_END)
        return super().compile(context, code, option)


def driver_of(handle: cl.Device) -> Pocl | None:
    """None for another driver's device, and for PoCL's GPUs."""
    if handle.platform.version == _WHEEL_VERSION and _WHEEL_TRIPLE.decode() in handle.version:
        return Wheel(handle)
    is_pocl = handle.platform.name == "Portable Computing Language"
    return Pocl(handle) if is_pocl and handle.type & cl.device_type.CPU else None


@contextlib.contextmanager
def startup_environment() -> Iterator[None]:
    """Sets the variables that PoCL reads as it starts. The user's win, and child processes inherit none."""
    wanted = _thread_settings() | _cache_settings()
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        with _deaf_to_ctrl_c():
            yield
    finally:
        pocl_folder.confirm()
        for name in added:
            del os.environ[name]


def cache_fault() -> str | None:
    """Why PoCL lists no device or builds nothing, if a lack of room for its files is the reason."""
    folder = os.environ.get("POCL_CACHE_DIR")
    if folder and (problem := write_fault(Path(folder))):
        return f"PoCL cannot write to POCL_CACHE_DIR={folder}. It {problem}: unset it, or name another folder."
    try:
        cache_folder()
    except FileError as error:
        return None if folder else str(error)
    return None


def _cpu_flags() -> Mapping[str, bool]:
    """NumPy asks the CPU itself, as PoCL does. Under an emulator /proc/cpuinfo describes the host."""
    core = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
    flags: Mapping[str, bool] = importlib.import_module(f"{core}._multiarray_umath").__cpu_features__
    return flags


def _stand_in_cpu() -> str | None:
    """A known CPU with this one's vector instructions. LLVM aborts if they differ."""
    features = _cpu_flags()
    if features["AVX512F"]:
        return "skylake-avx512"
    return "haswell" if features["AVX2"] else None


def _thread_settings() -> dict[str, str]:
    if sys.platform != "linux" or {"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"} & os.environ.keys():
        return {}
    allowed = os.sched_getaffinity(0)
    # PoCL starts a worker for every CPU of the machine, even for those that the process may not use.
    workers = min(len(allowed), granted_cpus() or len(allowed))
    settings = {"POCL_MAX_PTHREAD_COUNT": str(workers)}
    # Unpinned workers often share one core on short kernels. But PoCL pins worker i to CPU i, allowed or not.
    if allowed == set(range(workers)):
        settings["POCL_AFFINITY"] = "1"
    return settings


def _cache_settings() -> dict[str, str]:
    """Without a cache folder PoCL lists no device."""
    folder = None if {"POCL_CACHE_DIR", "POCL_KERNEL_CACHE"} & os.environ.keys() else pocl_folder.make()
    return {"POCL_CACHE_DIR": str(folder)} if folder else {}


@contextlib.contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """PoCL's workers inherit this, and so does the linker that they run. If Ctrl-C killed that, PoCL would abort."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _has_library(name: str) -> bool:
    folders = [*_LIBRARY_FOLDERS, *filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep))]
    return any(glob.glob(f"{folder}/{name}") for folder in folders)
