"""Times the plans of each layer of a model, and keeps the fastest in the cache folder, where later loads find them."""

from __future__ import annotations

import argparse
import json

from aclpy import CLTunerMode
from aclpy.cli import options
from aclpy.cli.files.shapes import shapes_for
from aclpy.graph.profile import median_seconds, random_feeds
from aclpy.graph.text import printable, shortened, table

_RUNS, _NAME_WIDTH = 15, 36


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_sizes(parser, shapes=True)
    options.add_precision(parser)
    modes = [mode.name.lower() for mode in CLTunerMode]
    parser.add_argument("--mode", type=str.lower, choices=modes, default="normal", help="default: %(default)s")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    model = options.open_model(arguments)
    shapes = shapes_for(model.inputs, arguments)
    model.prepare(shapes)
    feeds = random_feeds(model.inputs, shapes)
    layers, before = model.layers, median_seconds(lambda: model.run(feeds), _RUNS)
    path = model.tune(feeds, CLTunerMode[arguments.mode.upper()])
    after = median_seconds(lambda: model.run(feeds), _RUNS)
    plans = [(old.name, old.plan, new.plan) for old, new in zip(layers, model.layers, strict=True)]
    if arguments.json:
        listed = [dict(zip(("name", "plan_before", "plan"), row, strict=True)) for row in plans]
        print(json.dumps({"file": str(path), "seconds_before": before, "seconds": after, "layers": listed}, indent=1))
        return 0
    changed = [(shortened(printable(name), _NAME_WIDTH), old, new) for name, old, new in plans if old != new]
    if changed:
        print(table(("layer", "before", "now"), changed), end="\n\n")
        print(f"{len(changed)} of {len(plans)} layers have another plan.")
        print(f"A run took {before * 1e3:.3f} ms, and now takes {after * 1e3:.3f} ms.")
    else:
        print(f"All {len(plans)} layers keep their plans. A run takes {after * 1e3:.3f} ms.")
    print(f"Wrote {printable(path)}")
    return 0
