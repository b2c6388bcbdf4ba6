"""Times a model on random inputs: the whole run, and each layer with its plan and its share of the roofline."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from aclpy.cli import options
from aclpy.cli.files.shapes import shapes_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_sizes(parser, shapes=True)
    options.add_precision(parser)
    parser.add_argument("--runs", type=options.count, default=20, help="to take medians of (default: %(default)s)")
    parser.add_argument("--trace", metavar="FILE", type=Path, help="write a Chrome trace too")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    model = options.open_model(arguments)
    model.prepare(shapes_for(model.inputs, arguments))
    profile = model.profile(runs=arguments.runs)
    print(json.dumps(profile.as_dict(), indent=1) if arguments.json else profile)
    if arguments.trace:
        profile.save_trace(arguments.trace)
    return 0
