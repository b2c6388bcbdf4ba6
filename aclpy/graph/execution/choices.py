"""What a model's layers share at all sizes: plans, and the constants that their kernels read."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from aclpy.core.info import Array
from aclpy.core.plan import Argument, Input, Packed, Plan, Scratch, Table, is_image
from aclpy.core.tape import abstracted, on_tape, pinned
from aclpy.graph.execution.outline import Work
from aclpy.graph.ir import Node, Storage
from aclpy.runtime.megakernel.launch import MegakernelProgram, pointers_of
from aclpy.runtime.megakernel.table import Call, Place

T = TypeVar("T")


class Choice:
    """A plan, for all layers that do one work."""

    def __init__(self, plan: Plan, work: Work) -> None:
        self.plan, self.name, self.memories, self._work = plan, plan.name, plan.memories, work
        self.tables = [argument for argument in self.memories if isinstance(argument, Table)]
        self.scratches = [argument for argument in self.memories if isinstance(argument, Scratch)]
        self.scratch_bytes = tuple(scratch.nbytes for scratch in self.scratches)
        self.own: dict[Any, int] = {each: number for number, each in enumerate([*self.scratches, *self.tables])}
        """The numbers of the memories that are no tensors. Scratch comes first, as in `scratch_bytes`."""
        self.held_tables: dict[Argument, Any] = {}
        """For launches of their own. Equal layers share them."""

    @functools.cached_property
    def packings(self) -> dict[Argument, Hashable]:
        """For each packed argument that has a key, all but the weights that decides its contents."""
        operator, infos, _ = self._work
        kinds = tuple(info and (info.data_type, info.quantization_info, info.data_layout) for info in infos)
        return {
            packed: _Key(operator, kinds, packed.key, *(infos[index] for index in packed.indices))
            for packed in self.memories
            if isinstance(packed, Packed) and packed.key is not None
        }

    def recipe(self, program: MegakernelProgram, shelve: Callable[[Array], Place]) -> Recipe:
        """It has no form if the program lacks one of the kernels."""
        calls = tuple(filter(None, map(program.call_of, self.plan.launches)))
        if len(calls) < len(self.plan.launches):
            return Recipe(self.name)
        if any(isinstance(each, Packed) and each.key is None for each in self.memories):
            for symbol in abstracted(self._work)[0]:  # Nothing says which of them the packing depends on.
                pinned(symbol)
        meanings = self.own | self.packings
        form = _Key(*(tuple(meanings.get(each, each) for each in pointers_of(launch)) for launch in self.plan.launches))
        tables = tuple((self.own[table], on_tape(shelve, table.make())) for table in self.tables)
        return Recipe(self.name, calls, form, tables, self.scratch_bytes)


@dataclass(frozen=True, eq=False)
class Recipe:
    """A choice as a megakernel takes it. All that a size changes in it, a tape can replay."""

    name: str
    calls: tuple[Call, ...] = ()
    form: Hashable = None
    """Where it is equal, the calls' pointers have the same meanings."""
    tables: tuple[tuple[int, Place], ...] = ()
    """Each with its number in `Choice.own`."""
    scratch_bytes: tuple[int, ...] = ()


class _Key:
    """A tuple that is hashed once."""

    def __init__(self, *items: Hashable) -> None:
        self._items, self._hash = items, hash(items)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        return type(other) is _Key and self._items == other._items


def constant_inputs(node: Node, argument: Argument) -> list[Any]:
    """The values that an argument is made of, if all are constants."""
    indices = argument.indices if type(argument) is Packed else [argument.index] if type(argument) is Input else []
    values = [node.inputs[index] for index in indices]
    return values if all(value and value.storage.contents is not None for value in values) else []


class Weights:
    """A constant is packed and copied to the device once, and stays there for as long as the host has it."""

    def __init__(self) -> None:
        self._held: weakref.WeakKeyDictionary[Storage, dict[Hashable, Any]] = weakref.WeakKeyDictionary()

    def of(self, node: Node, choice: Choice, hold: Callable[[Array, bool], T]) -> dict[Argument, T]:
        """What the kernels read of constant inputs. `hold` takes an array, and whether it is an image."""
        fixed: dict[Argument, T] = {}
        for argument in choice.memories:
            if not (values := constant_inputs(node, argument)):
                continue
            first, *others = (value.storage for value in values)
            how = choice.packings.get(argument) if isinstance(argument, Packed) else Input
            held, key = self._held.setdefault(first, {}) if how else {}, (how, hold, *others)
            if key not in held:
                arrays = [value.contents for value in values]
                array = argument.pack(*arrays) if isinstance(argument, Packed) else arrays[0]
                held[key] = hold(array, is_image(argument))
            fixed[argument] = held[key]
        return fixed
