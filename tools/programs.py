"""Writes the program of each typical layer's best guess into FOLDER/desktop and FOLDER/mobile. It opens no device.

Usage: python -m tools.programs FOLDER
"""

from __future__ import annotations

import sys
from pathlib import Path

from aclpy.core.plan import Target
from aclpy.ops.typical import typical_layers
from aclpy.runtime.compilation.sources import program_text

TARGETS = {
    "desktop": Target("gpu", 40, max_group_size=256, local_bytes=48 << 10, has_fast_local_memory=True),
    "mobile": Target("gpu", 4, max_group_size=256, local_bytes=32 << 10),
}


def write_programs(folder: Path, target: Target) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for case in typical_layers():
        plan = next(case.operator.plans(case.inputs, target))
        launch = plan.launches[-1]  # Any before it only prepare its operands.
        text = f"// {plan.name} {launch.kernel}\n{program_text(launch.file, launch.defines)}"
        (folder / f"{case.name}.cl").write_text(text, "utf-8")


if __name__ == "__main__":
    for name, target in TARGETS.items():
        write_programs(Path(sys.argv[1], name), target)
