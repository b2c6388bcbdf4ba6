"""Proves a device, and appends to report.md and results.jsonl in a folder. Exits with 1 if anything failed."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from aclpy.cli import report as command
from aclpy.report import stages
from aclpy.report.document import Stage
from aclpy.runtime.isolation import Result
from benchmarks.command import run
from benchmarks.gpu import layers, resnets, trained


def _stages(models: Path) -> dict[str, Stage]:
    """In order of worth. A share is about the seconds that the stage gets of the usual limit."""
    return {
        "build": stages.STAGES["build"]._replace(share=75),
        "selftest": stages.STAGES["selftest"]._replace(share=50),
        "models": Stage("Trained models against their own runtimes' answers", 60, partial(trained.stage, models)),
        "roofline": Stage("Copy rate and multiply-add peak", 15, stages.limits),
        "layers": Stage("Single layers beside cuDNN", 70, layers.stage),
        "resnets": Stage("ResNets beside PyTorch", 100, resnets.stage),
        "sweep": stages.STAGES["sweep"]._replace(share=80),
    }


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("ci/gpu.sh run", description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="for the results")
    parser.add_argument("--models", type=Path, required=True, help="the pack's models, with their answers")
    parser.add_argument("--device", help="an index, or a piece of the device's or platform's name")
    offered = _stages(Path())
    command.add_stages(parser, offered, ",".join(offered), seconds=450, patience=30)
    arguments = parser.parse_args(words)

    arguments.folder.mkdir(parents=True, exist_ok=True)
    with (arguments.folder / "results.jsonl").open("a", buffering=1, encoding="utf-8") as file:

        def record(stage: str, result: Result) -> None:
            print(json.dumps({"stage": stage, **result._asdict()}, default=vars), file=file)

        return command.write(arguments, _stages(arguments.models), arguments.folder / "report.md", "a", record)


if __name__ == "__main__":
    run(main)
