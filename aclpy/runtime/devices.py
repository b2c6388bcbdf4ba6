"""The machine's OpenCL devices: what each is like, and whether it works."""

from __future__ import annotations

import functools
import os
import platform
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyopencl as cl

from aclpy.core.plan import Target
from aclpy.errors import DeviceError, StateError
from aclpy.runtime.drivers import pocl

Kind = Literal["gpu", "cpu", "simulator", "other"]

_MOBILE_GPU = re.compile(r"mali|immortalis|adreno|powervr", re.IGNORECASE)

_enumeration_lock = threading.Lock()
_owner_pid: int | None = None


@dataclass(frozen=True)
class Device:
    """An OpenCL device, and all that aclpy needs to know about it."""

    handle: cl.Device
    index: int
    """Its place in `list_devices()`, or -1 for a sub-device."""
    name: str
    platform: str
    driver: str
    """Identifies the driver's build, for tuner keys and bug reports."""
    kind: Kind
    memory_bytes: int
    max_allocation_bytes: int
    target: Target
    fault: str | None = None
    """Why it cannot run kernels, and the remedy."""
    shares_host_memory: bool = False
    has_int64: bool = True
    """A device of the embedded profile may lack 64-bit integers."""
    needs_repair: bool = False
    """It works only once `make_usable` has patched its driver, so any other driver is preferred."""

    def __str__(self) -> str:
        return f"{self.index}: {self.name} ({self.kind}, {self.platform})"


def list_devices() -> tuple[Device, ...]:
    """Every device of every driver, those with a fault too. The first call loads the drivers."""
    return tuple(describe_device(handle) for handle in _handles())


def describe_device(handle: cl.Device) -> Device:
    """The description of a pyopencl device."""
    handles = _handles()
    kind = _kind(handle)
    return Device(
        handle=handle,
        index=handles.index(handle) if handle in handles else -1,
        name=handle.name.strip(),
        platform=handle.platform.name.strip(),
        driver=" ".join(f"{handle.driver_version}; {handle.version}; {handle.platform.version}".split()),
        kind=kind,
        memory_bytes=handle.global_mem_size,
        max_allocation_bytes=handle.max_mem_alloc_size,
        target=_target(handle, kind),
        fault=pocl.fault(handle) if handle.available else "Its driver reports it as unavailable.",
        shares_host_memory=kind == "cpu" or _is_integrated(handle),
        has_int64=handle.profile == "FULL_PROFILE" or "cles_khr_int64" in handle.extensions.split(),
        needs_repair=pocl.needs_repair(handle),
    )


def make_usable(device: Device) -> None:
    """Readies `device` for its first context, or raises `DeviceError` with the remedy."""
    check_not_forked()
    if device.fault is not None:
        raise DeviceError(f"{device.name} cannot run kernels. {device.fault}")
    if device.needs_repair:
        pocl.repair(device.handle)


def check_not_forked() -> None:
    """Raises `StateError` in a forked child, where a call into the parent's drivers would hang."""
    if _owner_pid is not None and _owner_pid != os.getpid():
        raise StateError(
            "This process was forked after its parent started OpenCL, and drivers do not survive a fork. "
            "Use multiprocessing's 'spawn' or 'forkserver' method, or fork before the first use of a device."
        )


def _handles() -> tuple[cl.Device, ...]:
    global _owner_pid
    check_not_forked()
    _owner_pid = os.getpid()
    with _enumeration_lock:
        return _load_drivers()


@functools.cache
def _load_drivers() -> tuple[cl.Device, ...]:
    with pocl.startup_environment():
        try:
            platforms = cl.get_platforms()
        except cl.Error:  # The loader's way to say that it found no driver.
            return ()
        return tuple(handle for each in platforms for handle in _devices_of(each))


def _devices_of(driver: cl.Platform) -> Sequence[cl.Device]:
    try:
        return driver.get_devices()
    except cl.Error:  # One broken driver must not hide the others.
        return ()


def _kind(handle: cl.Device) -> Kind:
    if "oclgrind" in handle.platform.name.casefold():  # It claims to be both a CPU and a GPU.
        return "simulator"
    if handle.type & cl.device_type.GPU:
        return "gpu"
    return "cpu" if handle.type & cl.device_type.CPU else "other"


def _is_integrated(handle: cl.Device) -> bool:
    try:
        return bool(handle.host_unified_memory)
    except cl.Error:  # The query is deprecated since OpenCL 2.0.
        return False


def _target(handle: cl.Device, kind: Kind) -> Target:
    widest = 8 if pocl.lacks_avx512(handle) else 16
    lanes = min(handle.native_vector_width_float, widest)
    vector_width = 16 if lanes >= 16 else 8 if lanes >= 8 else 4
    is_arm64 = platform.machine().lower() in ("aarch64", "arm64")
    has_local_memory = handle.local_mem_type == cl.device_local_mem_type.LOCAL
    return Target(
        family="cpu" if kind == "cpu" else "gpu",
        compute_units=handle.max_compute_units,
        vector_width=vector_width,
        vector_registers=32 if kind == "cpu" and (vector_width == 16 or is_arm64) else 16,
        cache_bytes=handle.global_mem_cache_size or Target.cache_bytes,
        max_group_size=min(handle.max_work_group_size, handle.max_work_item_sizes[0]),
        local_bytes=handle.local_mem_size,
        has_fast_local_memory=kind == "gpu" and has_local_memory and not _MOBILE_GPU.search(handle.name),
    )
