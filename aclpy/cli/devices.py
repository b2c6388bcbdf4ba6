"""Lists the OpenCL devices, and marks the one that aclpy would use."""

from __future__ import annotations

import argparse
import json

from rich.console import Console

from aclpy.cli import options
from aclpy.report.setting import features, limits
from aclpy.runtime.devices import Device, list_devices
from aclpy.runtime.selection import choose_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)


def run(arguments: argparse.Namespace, console: Console) -> int:
    chosen = choose_device(arguments.device)  # If none works, its error lists them all.
    if arguments.json:
        print(json.dumps([_fields(device, device.index == chosen.index) for device in list_devices()], indent=1))
        return 0
    mark = "default" if arguments.device is None else "selected"
    for device in list_devices():
        if device.index == chosen.index:
            console.print(f"* {device} [{mark}]", style="bold green")
        else:
            console.print(f"  {device}", style="bold")
        console.print(
            f"     driver: {device.driver}\n     limits: {limits(device)}\n     features: {features(device.target)}"
        )
        if device.fault:
            console.print(f"     unusable: {device.fault}", style="red")
    return 0


def _fields(device: Device, is_chosen: bool) -> dict[str, object]:
    names = "index", "name", "kind", "platform", "driver", "fault", "memory_bytes", "max_allocation_bytes"
    return {**{name: getattr(device, name) for name in names}, "default": is_chosen, **vars(device.target)}
