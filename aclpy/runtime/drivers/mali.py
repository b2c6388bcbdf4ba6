"""Why a board's Mali GPU is not among the OpenCL devices. The usual board is an RK3588's."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

_LIBRARIES = (
    "usr/lib/libmali*.so*",
    "usr/lib/*/libmali*.so*",
    "usr/lib/*/*mali*/libmali*.so*",
    "usr/local/lib/*/libmali*",
)
_MESA = (
    "install Mesa's driver (`apt-get install mesa-opencl-icd`), set RUSTICL_ENABLE=panfrost and join the group render"
)


def is_present(root: Path = Path("/")) -> bool:
    """True on an RK3588, and wherever a kernel driver has found a Mali GPU."""
    return _is_rk3588(root) or (root / "dev/mali0").exists() or _open_kernel_driver(root) is not None


def obstacle(registered: Sequence[str], root: Path = Path("/")) -> tuple[str, str]:
    """The first thing that is wrong, from the kernel upwards, and the remedy. `registered` are the ICDs' libraries."""
    node = root / "dev/mali0"
    if not node.exists():
        if driver := _open_kernel_driver(root):
            return (
                f"the kernel runs the GPU with {driver}, which Arm's libmali cannot use",
                f"Boot the vendor's kernel with its Mali driver, or {_MESA}.",
            )
        return (
            "/dev/mali0 is missing, so libmali says 'Failed creating base context'",
            "In a container, pass `--device /dev/mali0`. Otherwise boot the vendor's kernel, which has the driver.",
        )
    if not os.access(node, os.R_OK | os.W_OK):
        return (
            "this user may not open /dev/mali0, so libmali says 'Failed creating base context'",
            "Run `sudo usermod -aG $(stat -c %G /dev/mali0) $USER`, and log in again.",
        )
    if not any("mali" in library.casefold() for library in registered):
        if found := next((path for pattern in _LIBRARIES for path in sorted(root.glob(pattern))), None):
            return (
                f"{found} is installed, but no .icd file names it",
                f"Run `sudo mkdir -p /etc/OpenCL/vendors && echo {found} | sudo tee /etc/OpenCL/vendors/mali.icd`.",
            )
        return (
            "Arm's driver, libmali, is not installed",
            "Install the board vendor's package: for an RK3588's Mali-G610, one named libmali-valhall-g610-*.",
        )
    if _is_rk3588(root) and not (root / "lib/firmware/mali_csffw.bin").exists():
        return (
            "libmali gives no device, and /lib/firmware/mali_csffw.bin is missing",
            "Install the GPU's firmware from the vendor's image, on the host if this is a container, and reboot.",
        )
    return (
        "libmali is registered, but gives no device",
        "Install the libmali release (such as g13p0) that matches the kernel's driver and firmware.",
    )


def _is_rk3588(root: Path) -> bool:
    with contextlib.suppress(OSError):
        return b"rk3588" in (root / "proc/device-tree/compatible").read_bytes()
    return False


def _open_kernel_driver(root: Path) -> str | None:
    drivers = root / "sys/bus/platform/drivers"
    return next((name for name in ("panthor", "panfrost") if any(drivers.glob(f"{name}/*.gpu*"))), None)
