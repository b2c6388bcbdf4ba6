"""The `aclpy` command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from rich.console import Console

from aclpy import __version__
from aclpy.cli import demo, devices, selftest
from aclpy.errors import AclError

_COMMANDS = {
    "devices": (devices, "list the OpenCL devices and mark the default"),
    "demo": (demo, "run the five core functions on a photo and save the stages as a PNG"),
    "selftest": (selftest, "check every plan against the NumPy reference on a device"),
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit status."""
    arguments = _parser().parse_args(argv)
    # Build logs and file names may hold brackets and colons, and must come out as they are.
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    try:
        return int(arguments.run(arguments, console))
    except AclError as error:
        print(f"aclpy {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aclpy", description="Arm Compute Library's CL functions, on any OpenCL device."
    )
    parser.add_argument("--version", action="version", version=f"aclpy {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        command.add_argument(
            "--device",
            help="an index, or a piece of a device's or platform's name (default: ACLPY_DEVICE, or the best)",
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
