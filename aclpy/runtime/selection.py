"""Which device to use, and what to tell a user who has none."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from numbers import Integral

from aclpy.errors import ArgumentError, DeviceError
from aclpy.runtime.devices import Device, list_devices
from aclpy.runtime.drivers import pocl
from aclpy.runtime.drivers.driver import Kind

ADD_NVIDIA = (
    "NVIDIA's containers often have the driver but do not register it: run `mkdir -p /etc/OpenCL/vendors && "
    "echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd`."
)
_INSTALL_A_DRIVER = (
    f"For the CPU, install PoCL: {pocl.INSTALL_POCL}. For a GPU, install its vendor's OpenCL driver. {ADD_NVIDIA} "
    "`aclpy doctor` tells more."
)
_KINDS_WORST_FIRST: tuple[Kind, ...] = ("simulator", "other", "cpu", "gpu")


def choose_device(selector: int | str | None = None) -> Device:
    """The device that `selector`, or else `ACLPY_DEVICE`, names.

    A selector is an index, or a piece of the device's or platform's name in any letter case.
    The default is the best GPU, else the best CPU, and never a simulator.
    """
    if isinstance(selector, bool) or not isinstance(selector, Integral | str | None):
        raise ArgumentError(f"device={selector!r} must be an index, a piece of a name, or None")
    request = f"device={selector!r}"
    if selector is None:
        selector = os.environ.get("ACLPY_DEVICE", "")
        request = f"ACLPY_DEVICE={selector}"
    wanted = str(selector).strip().casefold()

    devices = list_devices()
    candidates = [device for device in devices if _matches(device, wanted)]
    if usable := [device for device in candidates if device.fault is None]:
        return max(usable, key=_merit)
    if not wanted or not devices:
        raise DeviceError(_report("No usable OpenCL device exists.", devices, _remedy(devices)))
    advice = "Give the index of a device that works, or a piece of its name or its platform's."
    raise DeviceError(_report(f"{request} matches no usable OpenCL device.", devices, advice))


def _matches(device: Device, wanted: str) -> bool:
    if not wanted:
        return device.kind != "simulator"
    if re.fullmatch(r"-?\d\d?", wanted):  # A longer number is a model's, such as 4090.
        return device.index == int(wanted)
    return wanted in device.name.casefold() or wanted in device.platform.casefold()


def _merit(device: Device) -> tuple[int, bool, bool, int]:
    # Vendors count compute units differently: an integrated GPU may have more than a faster card.
    return (
        _KINDS_WORST_FIRST.index(device.kind),
        not device.needs_repair,
        not device.shares_host_memory,
        device.target.compute_units,
    )


def _remedy(devices: Sequence[Device]) -> str:
    if not devices and (cache_fault := pocl.cache_fault()):
        return cache_fault
    if vendors := os.environ.get("OCL_ICD_VENDORS"):
        return f"OCL_ICD_VENDORS={vendors} hides all other drivers. {_INSTALL_A_DRIVER}"
    return _INSTALL_A_DRIVER


def _report(problem: str, devices: Sequence[Device], remedy: str) -> str:
    lines = [f"  {device}. {device.fault}" if device.fault else f"  {device}" for device in devices]
    return "\n".join([problem, *lines, remedy])
