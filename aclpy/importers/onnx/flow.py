"""How tensors flow between nodes: the order to trace them in, and what must be known on the host."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np

from aclpy.errors import ModelError
from aclpy.graph.definition import Port
from aclpy.graph.ir import Value
from aclpy.importers.builder import FEW
from aclpy.importers.onnx.converters import Role
from aclpy.importers.onnx.steps import Step


def in_order(steps: Sequence[Step], given: Collection[str], outputs: Collection[str]) -> list[Step]:
    """Each step after those that it reads, and otherwise in the file's order."""
    writers: dict[str, Step] = {}
    for step in steps:
        for name in filter(None, step.outputs):
            if name in writers or name in given:
                raise ModelError(f"{step} writes {name!r}, which already has a value")
            writers[name] = step
    for name in outputs:
        if name not in writers and name not in given:
            raise ModelError(f"no node writes the output {name!r}")

    awaited = [{name for name in step.inputs if name and name not in given} for step in steps]
    readers = defaultdict(list)
    for place, names in enumerate(awaited):
        for name in sorted(names):
            if name not in writers:
                raise ModelError(f"{steps[place]} reads {name!r}, which nothing writes")
            readers[name].append(place)
    ordered, ready = [], [place for place, names in enumerate(awaited) if not names]
    while ready:
        ordered.append(step := steps[heapq.heappop(ready)])
        for name in step.outputs:
            for place in readers[name]:
                awaited[place].remove(name)
                if not awaited[place]:
                    heapq.heappush(ready, place)
    if stuck := {step: writers[min(names)] for step, names in zip(steps, awaited, strict=True) if names}:
        raise ModelError(f"the graph has a cycle through {_cycle(stuck)}")
    return ordered


def _cycle(waits_for: dict[Step, Step]) -> str:
    path: dict[Step, int] = {}
    step = next(iter(waits_for))
    while step not in path:
        path[step] = len(path)
        step = waits_for[step]
    return ", ".join(map(str, list(path)[path[step] :][:20]))


def mark_host_steps(steps: Sequence[Step], inputs: Sequence[Port], problems: list[str]) -> frozenset[str]:
    """Sets `on_host` and `is_constant` of ordered steps, and returns the inputs that must be read on the host."""
    deciding = _needed(steps, lambda step: step.converter.role is not Role.ARITHMETIC, (Role.LAYER, Role.STATISTIC))
    host_inputs = frozenset(port.name for port in inputs if port.name in deciding and _is_small(port))
    needed = _needed(steps, lambda step: True, (Role.LAYER,))

    def refuse(asker: Step, source: str) -> None:
        if asker.converter.role is Role.ARITHMETIC:
            problems.append(f"{asker}: it is supported only on shapes and constants, but reads data from {source}")
        else:
            problems.append(f"{asker}: an operand that must be known before the model runs comes from {source}")

    data = {port.name for port in inputs} - host_inputs
    for name in sorted(data & needed.keys()):
        refuse(needed[name], f"input {name!r}")
    for step in steps:
        askers = [needed[name] for name in step.outputs if name in needed]
        step.on_host = bool(askers)
        step.is_constant = data.isdisjoint(step.operands(Value))
        if askers and step.converter.role is Role.LAYER:
            refuse(askers[0], str(step))
        if not step.is_constant:
            data.update(step.outputs)
    return host_inputs


def _needed(steps: Sequence[Step], asks: Callable[[Step], bool], ends: Collection[Role]) -> dict[str, Step]:
    """The tensors whose elements some of the steps need while tracing, each with one such step.

    The need passes from a step's outputs to its inputs, unless its role is among `ends`.
    """
    needed: dict[str, Step] = {}
    for step in reversed(steps):
        asker = next((needed[name] for name in step.outputs if name in needed), None)
        if asker and step.converter.role not in ends:
            needed.update(dict.fromkeys(step.operands(Value, np.ndarray), asker))
        elif asks(step):
            needed.update(dict.fromkeys(step.operands(np.ndarray), step))
    return needed


def _is_small(port: Port) -> bool:
    """Whether an input can be a list of sizes or scales. Anything more is data, which the host never computes on."""
    shape = port.shape or ()
    return len(shape) < 2 or math.prod(size if isinstance(size, int) else FEW + 1 for size in shape) <= FEW
