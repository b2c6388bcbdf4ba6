"""Plans: plain data that says how to run an operator on a device.

Operators write plans and the runtime carries them out. Neither knows the other.
"""

from __future__ import annotations

import enum
import functools
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, HostTensor, TensorInfo
from aclpy.core.samples import random_tensor

Family = Literal["cpu", "gpu", "general"]
FAMILIES: tuple[Family, ...] = ("cpu", "gpu", "general")
GpuFamily = Literal["mali", "adreno", "powervr", "apple", "nvidia", "amd", "intel"]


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
    gpu_family: GpuFamily | None = None
    """The hardware's, under any driver. None for a CPU or an unknown GPU."""
    has_half: bool = False
    """Arithmetic on `half`. Every device can load and store it."""
    has_int8_dot: bool = False
    """The four-way dot product: Khronos's or Arm's extension, NVIDIA's `dp4a` or AMD's `v_dot4`."""
    has_quads: bool = False
    """A CPU's own four-way dot product: AVX-512's VNNI, or Arm's `sdot`."""
    has_mma: bool = False
    """NVIDIA's matrix units, through inline PTX."""
    has_subgroups: bool = False
    """Sub-groups whose work-items can shuffle values among them."""
    has_images: bool = False
    max_image_size: int = 2048
    """If it has images, the most pixels along either side of one."""
    has_int64: bool = True
    """A device of the embedded profile may lack 64-bit integers."""
    has_double: bool = True
    """Arithmetic on `double`, which most mobile GPUs lack. Every device can move and cast it."""
    fast_math: bool = False
    """The user allows half arithmetic on F16 data. A launch that does any has the define `HALF_MATH`."""
    read_streams: int = 1
    """Places to read from in turn. Eight give an Intel core a third more bandwidth than one, two give Zen 3 a tenth
    more, and Zen 5 is fastest with one."""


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
    """An input, or several, that the host rearranges for the kernel, again whenever one changes."""

    index: int | tuple[int, ...]
    pack: Callable[..., Array]
    image: bool = False
    """The kernel reads an RGBA `image2d_t`. `pack` gives (height, width, 4) floats, halves or 32-bit integers."""
    key: Hashable = None
    """All that `pack` depends on, but for the operator and the inputs' types. With one, a new size packs nothing."""

    @property
    def indices(self) -> tuple[int, ...]:
        """The inputs, in the order in which `pack` takes them."""
        return (self.index,) if isinstance(self.index, int) else self.index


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


def is_image(argument: Argument) -> bool:
    return isinstance(argument, Packed) and argument.image


@dataclass(frozen=True)
class Launch:
    """One kernel over a one-dimensional grid, which is rounded up to whole work-groups."""

    path: str
    """The kernel's family and name, such as `conv/gpu/convolution_tiles`. Its source is `kernels/PATH.cl`."""
    defines: Defines
    arguments: Mapping[str, Argument]
    """By the names of the kernel's parameters, in their order. A test holds names, order and types to the C."""
    items: int
    group: int
    cooperative: bool = False
    """The items of a group work together. Otherwise the group shrinks to the built kernel's limit."""
    source: str | None = None
    """The text of a user's kernel, which has no file. Its `group` may be 0, for the driver to choose."""

    @property
    def file(self) -> str:
        return f"{self.path}.cl"

    @property
    def kernel(self) -> str:
        return self.path.rpartition("/")[2]


class Effort(enum.IntEnum):
    """How hard a tuner must search before it tries a plan."""

    RAPID = 0
    NORMAL = 1
    EXHAUSTIVE = 2


@dataclass(frozen=True)
class Plan:
    """One way to run an operator. Its name reads `family.technique`, then `:sizes` and `/group` if it has them."""

    name: str
    launches: Sequence[Launch]
    effort: Effort = Effort.RAPID
    copied_input: int | None = None
    """The input that the first launch only copies to the output. If they are one memory, that launch is left out."""

    @property
    def technique(self) -> str:
        """The name without its tile and work-group sizes."""
        return self.name.partition(":")[0].partition("/")[0]

    @property
    def memories(self) -> list[Input | Output | Scratch | Table | Packed]:
        """The arguments that point to global memory, each once."""
        arguments = (argument for launch in self.launches for argument in launch.arguments.values())
        return list(dict.fromkeys(a for a in arguments if isinstance(a, Input | Output | Scratch | Table | Packed)))

    @property
    def rounds_to_half(self) -> bool:
        """Whether some of its sums are in half precision."""
        return any(launch.defines.get("HALF_MATH") for launch in self.launches)


Infos = Sequence[TensorInfo | None]
Operands = Sequence[HostTensor | None]
_Self = TypeVar("_Self")


class Operator:
    """A computation, defined once for all front doors: a frozen dataclass, whose `repr` identifies it to the tuner.

    A subclass writes `infer`, `reference` and `plans`. The rest are its traits, which a graph's passes ask for in place
    of its type. Their defaults are right for any operator, and stating one lets a pass do better.
    """

    has_8_bit_form = False
    """Between dequantizing and quantizing casts it can run on the stored inputs, given an `output_quantization`."""
    has_weights = False
    """It sums products of inputs 0 and 1, then adds its other inputs, of which the first is a bias."""
    takes_masks = False
    """Huge negative numbers in its input mask elements out, and F16 would lose the scores that they are added to."""
    reads_sparsely = False
    """It reads only the elements that it writes."""
    updated_input: ClassVar[int | None] = None
    """The input of which its output is a copy with some elements changed. The two may be one memory."""
    sample_spread = 1.0
    """The largest magnitude of the floats in a `sample`."""

    @property
    def has_reference(self) -> bool:
        """Only a user's kernel may lack one."""
        return True

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        """The outputs' infos. Raises `ArgumentError` for inputs that the operator does not take."""
        raise NotImplementedError

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        """The outputs, computed by NumPy in float64 or int64."""
        raise NotImplementedError

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        """Each way to run on `target`, best guess first. The last runs all that `infer` accepts."""
        raise NotImplementedError

    def sample(self, inputs: Infos, seed: int) -> Operands:
        """Random inputs on which a wrong plan shows."""
        rng = np.random.default_rng(seed)
        return [random_tensor(info, rng, self.sample_spread) if info else None for info in inputs]

    @property
    def image_inputs(self) -> tuple[int, ...]:
        """The inputs that are images, if it does the same in either layout. Its outputs are in their layout."""
        return ()

    def permuted(self, order: Sequence[int]) -> Operator | None:
        """The operator, if any, that does the same when all inputs and outputs are transposed by `order`.

        An axis that this one drops stays, with a size of 1.
        """
        return None

    @property
    def adjacent_axes(self) -> tuple[int, ...]:
        """The axes that a transposition must leave side by side, for the sake of its fast plans."""
        return ()

    @property
    def passes_quantization(self) -> bool:
        """Whether it only moves or compares the first input's elements, and so can come before their dequantizing."""
        return False

    def weight_scales(self, inputs: Infos) -> tuple[int, int] | None:
        """If 8-bit weights may have a scale for each output channel: the weights' axis for them, and their number."""
        return None

    @property
    def normalizes(self) -> bool:
        """Whether its results stay within F16's range however large the first input is."""
        return False

    @property
    def numbers(self) -> tuple[float, ...]:
        """Those of its fields that scale or enter the results, and so may take them beyond F16's range."""
        return ()

    def multiply_adds(self, inputs: Infos) -> int:
        """Those of the direct sums. With none, it counts as bound by memory."""
        return 0

    def traffic(self, inputs: Infos) -> int:
        """The bytes that it must read and write."""
        read, written = (sum(info.total_size for info in infos if info) for infos in (inputs, self.infer(inputs)))
        return written + (min(read, written) if self.reads_sparsely else read)

    def changed(self: _Self, **fields: Any) -> _Self:
        """The operator with other fields."""
        return replace(self, **fields)  # type: ignore[type-var]

    def source_and_output(self, inputs: Operands) -> tuple[HostTensor, TensorInfo]:
        """For `reference`: the first input, and the first output's info."""
        output = self.infer([tensor and tensor.info for tensor in inputs])[0]
        return checks.instance("input", inputs[0], HostTensor), output
