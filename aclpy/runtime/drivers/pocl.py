"""Starting PoCL, the driver that runs OpenCL on CPUs, and catching the faults on which it would abort.

"The wheel" is `pocl-binary-distribution` 3.0, which pip installs with aclpy on x86-64 Linux.
"""

from __future__ import annotations

import contextlib
import ctypes
import glob
import importlib
import os
import re
import shutil
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyopencl as cl

from aclpy.errors import DeviceError, FileError
from aclpy.runtime.drivers import pocl_folder
from aclpy.runtime.drivers.quota import granted_cpus
from aclpy.runtime.folders import cache_folder, user_cache_folder, write_fault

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


def fault(device: cl.Device) -> str | None:
    """Why `device` cannot run kernels, and the remedy. PoCL itself would abort at the first launch."""
    if not is_pocl_cpu(device):
        return None
    if missing := missing_link_tools(device):
        return (
            f"PoCL links each kernel with the system's tools, and cannot find {', '.join(missing)}. "
            f"Install them ({INSTALL_TOOLCHAIN}), and keep `ld` on PATH."
        )
    if needs_repair(device) and _stand_in_cpu() is None:
        return _UNKNOWN_CPU
    return cache_fault()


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


def needs_repair(device: cl.Device) -> bool:
    """True if `device` is the wheel's, on a CPU that its LLVM cannot name. Every build would fail."""
    return is_wheel(device) and device.version.endswith("-generic")


def repair(device: cl.Device) -> None:
    """Writes a CPU name that the wheel's LLVM knows into the private struct: no setting reaches it."""
    name = _stand_in_cpu()
    if name is not None and needs_repair(device):
        fields = (ctypes.c_char_p * 2).from_address(device.int_ptr + _WHEEL_TRIPLE_OFFSET)
        if fields[0] == _WHEEL_TRIPLE and fields[1] in (b"generic", name.encode()):
            strdup = ctypes.CDLL(None).strdup  # PoCL owns the string, and may free it.
            strdup.restype = ctypes.c_void_p
            fields[1] = strdup(name.encode())
            return
    raise DeviceError(_UNKNOWN_CPU)


def lacks_avx512(device: cl.Device) -> bool:
    """True if PoCL compiles for `device` without AVX-512. On Zen 4, a built-in on `float16` then hangs it."""
    target = _stand_in_cpu() if needs_repair(device) else device.version
    return is_pocl_cpu(device) and not _AVX512_TARGET.search(target or "")


def is_pocl_cpu(device: cl.Device) -> bool:
    """True for the CPU device of any PoCL."""
    return device.platform.name == "Portable Computing Language" and bool(device.type & cl.device_type.CPU)


def is_wheel(device: cl.Device) -> bool:
    """True for the device of the one PoCL whose insides aclpy knows."""
    return device.platform.version == _WHEEL_VERSION and _WHEEL_TRIPLE.decode() in device.version


def _stand_in_cpu() -> str | None:
    """A known CPU with this one's vector instructions. LLVM aborts if they differ."""
    core = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
    # NumPy asks the CPU itself, as PoCL does. Under an emulator /proc/cpuinfo describes the host.
    features = importlib.import_module(f"{core}._multiarray_umath").__cpu_features__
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
    """Without a cache folder PoCL lists no device, and pyopencl fails to make a kernel."""
    if write_fault(user_cache_folder()):
        cl._PYOPENCL_NO_CACHE = True  # pyopencl read the variable of this name when it was imported.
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


def missing_link_tools(device: cl.Device) -> list[str]:
    """What PoCL needs to link a kernel, and lacks."""
    if sys.platform != "linux":
        return []
    found = {"the linker `ld`": shutil.which("ld") is not None}
    if is_wheel(device):  # A packaged PoCL depends on any libraries that it links with.
        found["libgcc's development files"] = _has_library("libgcc.a")
        found["libc's development files"] = _has_library("libc.so")
    return [tool for tool, present in found.items() if not present]


def _has_library(name: str) -> bool:
    folders = [*_LIBRARY_FOLDERS, *filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep))]
    return any(glob.glob(f"{folder}/{name}") for folder in folders)
