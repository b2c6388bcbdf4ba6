"""Free sizes. A segment is traced and optimized once, on a tape, whose replay gives its graph at other sizes."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from aclpy.core.tape import Tape
from aclpy.errors import AclWarning
from aclpy.graph.execution.outline import Instance
from aclpy.graph.execution.workspace import Extremes
from aclpy.graph.flow.segment import Held, Live, Segment, contents_of, key_of
from aclpy.graph.ir import Graph, Value
from aclpy.runtime.cache import Cache

Traced = tuple[Segment, Instance]
_Template = tuple[Callable[[Sequence[Any]], Any], Callable[[Sequence[Any]], Any]]
"""It replays a segment with its instance, and apart from these the layers, which most sizes never ask for."""

_FAR = 64
"""Sizes beyond it get the kernels that all large ones do."""
_MOST_FORMS = 8
_MOST_PATHS = 6
"""Each template holds the weights that its passes made. Sizes that fit none of these are traced one by one."""


class Templates:
    """Those of one segment."""

    def __init__(self) -> None:
        self._forms: Cache[_Paths] = Cache(_MOST_FORMS)

    def graph(self, live: Live, optimized: Callable[[Live], Traced]) -> tuple[Segment, Instance, Hashable, Extremes]:
        """What `optimized(live)` gives, or its like; and if it has free sizes, its form and its extremes."""
        if not (inputs := [value for tensor in live.values() for value in _free_values(tensor)]):
            return *optimized(live), None, tuple
        paths = self._forms.get(form := (*live, *map(_form_of, live.values())), _Paths)
        return *(paths.replayed(inputs) or paths.traced(live, inputs, optimized)), form, paths.extremes


class _Paths:
    """A template for each path that tracing has taken, for inputs of one form."""

    def __init__(self) -> None:
        self._templates: list[_Template | None] = []
        self._latest: list[Any] = []

    def extremes(self) -> list[Graph]:
        """All free sizes move by the same amount, which keeps a decoder's mask one longer than its cache."""
        sizes = [value for value in self._latest if isinstance(value, int)]
        shifts = (_FAR, 2 - min(sizes)) if sizes else ()
        probes = ([value + by if isinstance(value, int) else value for value in self._latest] for by in shifts)
        return [traced[1].graph for inputs in probes if (traced := self.replayed(inputs))]

    def replayed(self, inputs: list[Any]) -> Traced | None:
        return next(filter(None, (_instance(template, inputs) for template in self._templates if template)), None)

    def traced(self, live: Live, inputs: list[Any], optimized: Callable[[Live], Traced]) -> Traced:
        if len(self._templates) >= _MOST_PATHS:
            return optimized(live)
        tape, self._latest = Tape(), inputs
        try:
            segment, whole = optimized({name: _symbolic(tensor, tape) for name, tensor in live.items()})
            template = tape.replay_of((segment, whole._replace(nodes=list))), tape.close(tuple(whole.nodes()))
            traced = _instance(template, inputs)
            assert traced
        except Exception as error:
            traced = optimized(live)  # If the fault is the file's or the caller's, this raises it.
            warnings.warn(f"Each new size of this model is traced anew, because of {error!r}", AclWarning, stacklevel=2)
            self._templates += [None] * _MOST_PATHS
            return traced
        self._templates.append(None if tape.is_rigid else template)
        return traced


def _instance(template: _Template, inputs: Sequence[Any]) -> Traced | None:
    outer, layers = template
    if (replayed := outer(inputs)) is None:
        return None
    segment, instance = replayed
    return segment, instance._replace(nodes=functools.cache(lambda: list(layers(inputs))))


def _free_axes(tensor: Held) -> list[int]:
    """Sizes of 0 and 1 take paths of their own."""
    return [axis for axis in tensor.free_axes if tensor.info.shape[axis] > 1]


def _free_values(tensor: Held | Value) -> list[Any]:
    """What may differ among the runs of one template: sizes, then what the host has read or a length."""
    if isinstance(tensor, Value):
        return []
    rest = [contents_of(tensor).copy()] if tensor.is_read else tensor.trim[1:] if tensor.trim else []
    return [*(tensor.info.shape[axis] for axis in _free_axes(tensor)), *rest]


def _symbolic(tensor: Held | Value, tape: Tape) -> Held | Value:
    if isinstance(tensor, Value):
        return tensor
    free, symbols = _free_axes(tensor), iter([tape.input(value) for value in _free_values(tensor)])
    shape = [next(symbols) if axis in free else size for axis, size in enumerate(tensor.info.shape)]
    held = tensor._replace(info=tensor.info.set_tensor_shape(shape))
    if held.is_read:
        return held._replace(feed=next(symbols))
    return held._replace(trim=held.trim and (held.trim[0], next(symbols)))


def _form_of(tensor: Held | Value) -> Hashable:
    """All the rest."""
    if isinstance(tensor, Value):
        return key_of(tensor)
    info, free = tensor.info, _free_axes(tensor)
    shape = tuple(None if axis in free else size for axis, size in enumerate(info.shape))
    trimmed_axis = tensor.trim and tensor.trim[0]
    return shape, info.data_type, info.quantization_info, info.data_layout, tensor.is_read, trimmed_axis
