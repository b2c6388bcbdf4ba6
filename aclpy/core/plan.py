"""Plans: plain data that says how to run an operator on a device.

Operators write plans and the runtime carries them out. Neither knows the other.
"""

from __future__ import annotations

import enum
import functools
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from aclpy.core.info import Array, HostTensor, TensorInfo

Family = Literal["cpu", "gpu", "general"]
FAMILIES: tuple[Family, ...] = ("cpu", "gpu", "general")


@dataclass(frozen=True)
class Target:
    """What a plan may know about a device. The defaults describe a modest one."""

    family: Family
    """The kind of kernels to prefer."""
    compute_units: int = 1
    vector_width: int = 4
    """Floats in one of a CPU's vector registers: 4, 8 or 16."""
    vector_registers: int = 16
    cache_bytes: int = 1 << 20
    """The last level of cache."""
    max_group_size: int = 64
    local_bytes: int = 16 << 10
    has_fast_local_memory: bool = False
    """True on desktop GPUs. On CPUs and mobile GPUs local memory is no faster than global."""
    may_stream: bool = True
    """Whether large outputs may bypass the cache. It takes another build, which a model's new size cannot wait for."""


@dataclass(frozen=True)
class Input:
    """The buffer of one of the operator's inputs; a null pointer if that input is absent."""

    index: int


@dataclass(frozen=True)
class Output:
    """The buffer of one of the operator's outputs."""

    index: int


@dataclass(frozen=True, eq=False)
class Scratch:
    """Global memory through which a plan's launches pass data to each other."""

    nbytes: int


@dataclass(frozen=True)
class Local:
    """Local memory for each work-group."""

    nbytes: int


@dataclass(frozen=True, eq=False)
class Table:
    """A constant that the host makes once."""

    make: Callable[[], Array]


@dataclass(frozen=True, eq=False)
class Packed:
    """An input that the host rearranges for the kernel, again whenever that input changes."""

    index: int
    pack: Callable[[Array], Array]


Struct = tuple[Any, ...]
"""A C struct, passed by value: a named tuple with the C type's name and fields, in their order.

A field is a 32-bit integer, a float, another struct, or a plain tuple for an array.
"""


def struct(name: str, /, **fields: int | float | Struct) -> Struct:
    """For one that is made in a single place, and so needs no class."""
    return _struct_type(name, tuple(fields))(**fields)


@functools.cache
def _struct_type(name: str, fields: tuple[str, ...]) -> Callable[..., Struct]:
    return namedtuple(name, fields)


Argument = Input | Output | Scratch | Local | Table | Packed | Struct | int | float | None
Defines = Mapping[str, int | str]


@dataclass(frozen=True)
class Launch:
    """One kernel over a one-dimensional grid, which is rounded up to whole work-groups."""

    path: str
    """The kernel's family and name, such as `conv/convolution_tiles`. Its source is `kernels/PATH.cl`."""
    defines: Defines
    arguments: Mapping[str, Argument]
    """By the names of the kernel's parameters, in their order. A test holds names, order and types to the C."""
    items: int
    group: int
    cooperative: bool = False
    """The items of a group work together. Otherwise the group shrinks to the built kernel's limit."""

    @property
    def file(self) -> str:
        return f"{self.path.partition(':')[0]}.cl"

    @property
    def kernel(self) -> str:
        return self.path.rpartition("/")[2].rpartition(":")[2]

    def __post_init__(self) -> None:  # TRANSITION
        if not isinstance(self.arguments, Mapping):
            object.__setattr__(self, "arguments", {f"_{i}": each for i, each in enumerate(self.arguments)})


class Effort(enum.IntEnum):
    """How hard a tuner must search before it tries a plan."""

    RAPID = 0
    NORMAL = 1
    EXHAUSTIVE = 2


@dataclass(frozen=True)
class Plan:
    """One way to run an operator. Its name reads `family.technique`, then `:sizes` if it has any."""

    name: str
    launches: Sequence[Launch]
    effort: Effort = Effort.RAPID

    @property
    def technique(self) -> str:
        """The name without its tile and work-group sizes."""
        return self.name.partition(":")[0]

    @property
    def memories(self) -> list[Input | Output | Scratch | Table | Packed]:
        """The arguments that point to global memory, each once."""
        arguments = (argument for launch in self.launches for argument in launch.arguments.values())
        return list(dict.fromkeys(a for a in arguments if isinstance(a, Input | Output | Scratch | Table | Packed)))

    def fixed_contents(self, constants: Mapping[int, Array]) -> Iterator[tuple[Argument, Array]]:
        """The tables, and what the kernels read of the inputs that are `constants`. Each is made when it is reached."""
        for argument in self.memories:
            if isinstance(argument, Table):
                yield argument, argument.make()
            elif isinstance(argument, Input | Packed) and argument.index in constants:
                array = constants[argument.index]
                yield argument, argument.pack(array) if isinstance(argument, Packed) else array


Infos = Sequence[TensorInfo | None]
Operands = Sequence[HostTensor | None]


class Operator(Hashable, Protocol):
    """A computation, defined once for all front doors. Its `repr` identifies it to the tuner."""

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        """The outputs' infos. Raises `ArgumentError` for inputs that the operator does not take."""

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        """The outputs, computed by NumPy in float64 or int64."""

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        """Each way to run on `target`, best guess first. The last runs all that `infer` accepts."""

    def sample(self, inputs: Infos, seed: int) -> Operands:
        """Random inputs on which a wrong plan shows."""
