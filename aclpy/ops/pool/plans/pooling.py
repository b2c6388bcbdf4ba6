"""Plans for pooling."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Struct, Table, Target
from aclpy.core.sizes import ceil_div, round_up
from aclpy.core.tape import on_tape
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar, sides_of, sizes_of
from aclpy.ops.common.planning import Epilogue
from aclpy.ops.common.stencil import Binder, Stencil, Tile, tile_registers
from aclpy.ops.common.techniques import ANY, CPU_OR_GPU, Technique
from aclpy.ops.common.volume import Slices
from aclpy.ops.common.window import Window, WindowAxis
from aclpy.ops.pool.indexing import IndexBase, index_steps

_LOWEST = {"float": "-INFINITY", "ushort": "0xfc00", "uchar": "0", "char": "CHAR_MIN", "short": "SHRT_MIN"}


def real_taps(axis: WindowAxis, steps: int, size: int) -> tuple[Array, Array]:
    """For each window, the range of its taps that fall on the input; empty if none does."""
    origins = np.arange(steps, dtype=np.int64) * axis.stride - axis.before
    first = np.maximum(-(origins // axis.dilation), 0)
    return first, np.minimum(-((origins - size) // axis.dilation), axis.kernel)


def _misses_input(axis: WindowAxis, steps: int, size: int) -> bool:
    return bool(np.any(np.greater_equal(*real_taps(axis, steps, size))))


class Pool(NamedTuple):
    """A pool whose operands have passed all checks."""

    source: TensorInfo
    output: TensorInfo
    window: Window

    @property
    def is_global(self) -> bool:
        whole = zip(self.window, sides_of(self.source), strict=True)
        return max(sides_of(self.output)) == 1 and all(s.kernel == s.span == size and not s.before for s, size in whole)

    @property
    def is_image(self) -> bool:
        return not self.window.is_volume

    @property
    def overlaps(self) -> bool:
        return any(axis.span > axis.stride for axis in self.window)

    @property
    def has_empty_window(self) -> bool:
        axes = zip(self.window, sides_of(self.output), sides_of(self.source), strict=True)
        return any(on_tape(_misses_input, *axis) for axis in axes)

    @property
    def sums_exactly_in_floats(self) -> bool:
        return self.source.data_type.is_float or self.window.taps << 8 * planning.width_of(self.source) <= 1 << 24


class Maximum(NamedTuple):
    """A max pool, with indices if it has a `base`."""

    pool: Pool
    base: IndexBase | None
    index_type: DataType
    lowest: float
    magnitudes: bool

    @property
    def epilogue(self) -> Epilogue:
        epilogue = Epilogue.of(self.pool.source, self.pool.output)
        return epilogue._replace(low=max(epilogue.low, self.lowest))

    @property
    def operands(self) -> dict[str, Argument]:
        return {"src": Input(0), "dst": Output(0), "indices": Output(1) if self.base else None}

    @property
    def is_global(self) -> bool:
        """And needs no indices."""
        return self.pool.is_global and self.base is None

    @property
    def suits_stencil(self) -> bool:
        return not (self.is_global or self.magnitudes or self.pool.has_empty_window)

    @property
    def steps(self) -> Struct:
        return index_steps(self.base or IndexBase.WINDOW, self.pool.source, self.pool.window)


class Mean(NamedTuple):
    """An average, L2 or Lp pool."""

    pool: Pool
    factors: Table
    """What each window's sum is multiplied by."""
    full_factor: float
    """That of a window that lies wholly on the input."""
    power: float

    @property
    def epilogue(self) -> Epilogue:
        return Epilogue.of(self.pool.source, self.pool.output)

    @property
    def operands(self) -> dict[str, Argument]:
        return {"src": Input(0), "factors": self.factors, "dst": Output(0)}

    @property
    def is_plain_sum(self) -> bool:
        return self.power == 1 and self.pool.sums_exactly_in_floats

    @property
    def suits_volume(self) -> bool:
        """That kernel alone takes the root of a float, so it has the L2 pools of images too."""
        is_float_l2 = self.power == 2 and self.pool.source.data_type.is_float
        return (is_float_l2 or (self.is_plain_sum and not self.pool.is_image)) and not self.pool.is_global


def factors_table(rows: Array, factors: Array) -> Array:
    """`factors[rows]` as `factors_of_row` reads it. Each row of factors starts on a vector's boundary."""
    start = round_up(len(rows), 16)
    offsets = np.resize(start + rows * factors.shape[1], start).astype(np.int32)
    return np.concatenate([offsets, factors.astype(np.float32).ravel().view(np.int32)])


def _max_stencil(work: Maximum, target: Target) -> Iterator[Plan]:
    pool, width = work.pool, planning.width_of(work.pool.output)
    stream = not pool.overlaps and planning.should_stream(target, pool[:2], width, pool.output.shape[-1])
    defines: Defines = {
        "INDEX": planning.c_type(work.index_type),
        "INDICES": int(work.base is not None),
        "LOWEST": _LOWEST[planning.c_type(pool.source.data_type)],
        "STREAM": int(stream),
    }

    def bind(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, dict[str, Argument]]:
        return defines, {**work.operands, "g": geometry, "walk": walk, "steps": work.steps, "e": work.epilogue}

    return _stencil(pool, "pool/max_pooling_stencil", bind, target, 2 if work.base else 1, stream)


def _average_stencil(work: Mean, target: Target) -> Iterator[Plan]:
    def bind(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, dict[str, Argument]]:
        return {}, {**work.operands, "g": geometry, "walk": walk, "e": work.epilogue}

    return _stencil(work.pool, "pool/average_pooling_stencil", bind, target, registers_each=1)


def _volume(work: Maximum | Mean, target: Target) -> Iterator[Plan]:
    pool, slices = work.pool, Slices(*work.pool)
    if not slices.are_few:
        return
    maximum = work if isinstance(work, Maximum) else None
    has_indices = bool(maximum and maximum.base)
    defines: Defines = {
        **slices.defines,
        "POWER": int(work.power) if isinstance(work, Mean) else 0,
        "INDEX": planning.c_type(maximum.index_type) if maximum else "uint",
        "INDICES": int(has_indices),
        "LOWEST": _LOWEST[planning.c_type(pool.source.data_type)],
    }
    operands = {name: work.operands.get(name) for name in ("src", "factors", "dst", "indices")}
    steps = maximum.steps if maximum else index_steps(IndexBase.WINDOW, pool.source, pool.window)

    def bind(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, dict[str, Argument]]:
        return defines, {**operands, **slices.arguments(geometry, walk), "steps": steps, "e": work.epilogue}

    yield from _stencil(Pool(*slices.as_images), "pool/pooling_volume", bind, target, 2 if has_indices else 1)


def _stencil(
    pool: Pool, path: str, bind: Binder, target: Target, registers_each: int, stream: bool = False
) -> Iterator[Plan]:
    stencil = Stencil(pool.source, pool.output, pool.window)
    if not pool.overlaps:
        shapes = [(1, 1), (2, 1), (1, 2), (4, 1)]
    elif is_planar(pool.source):
        shapes = [(8 // registers_each, 1), (4 // registers_each, 1), (7, 1)]
    else:
        shapes = [(4 // registers_each, 2), (2, 2), (2, 4), (1, 4), (4, 4), (1, 2)]
    # On a GPU a 16-byte access is best, unless its lanes would spill or make the indices' access wider still.
    widths = [stencil.lanes(target), stencil.lanes(target, 16 // planning.width_of(pool.source))]
    if not pool.overlaps and registers_each == 1:
        widths.reverse()
    tiles = [Tile(*shape, lanes) for lanes in ([planning.LINE_LANES] if stream else widths) for shape in shapes]

    def overflows(tile: Tile) -> bool:
        """A row of partial results lies beside the tile's own and a row of inputs."""
        results = (tile.height * registers_each + 1) * tile.width * tile.lanes
        if is_planar(pool.source):  # Each lane picks its inputs, and for indices has its own column and first tap.
            results += tile.lanes * (5 if registers_each > 1 else 2)
        return results + stencil.row_elements(tile) > tile_registers(target)

    if target.family == "gpu":
        tiles = sorted([*tiles, Tile(2, 1, widths[0]), Tile(1, 1, stencil.lanes(target))], key=overflows)
    return stencil.plans(target, "stencil", tiles, path, bind)


def _global(work: Maximum | Mean, target: Target) -> Iterator[Plan]:
    pool, factor = work.pool, work.full_factor if isinstance(work, Mean) else 1.0
    n, channels, _, _ = sizes_of(pool.source)
    planar, pixels = is_planar(pool.source), pool.window.taps
    along = pixels if planar else channels
    if target.family == "cpu":
        lanes = planning.lanes_within(along, target.vector_width)
    else:
        lanes = planning.lanes_dividing([along], 16 // planning.width_of(pool.source))
    vectors, steps = (channels, pixels // lanes) if planar else (ceil_div(channels, lanes), pixels)

    if target.family == "cpu":
        options = [(planning.lanes_within(vectors, tile), 1, 1) for tile in (8, 4)]
    else:
        group, *smaller = planning.team_groups(target, min(256, target.local_bytes // (4 * lanes)))
        # A team is large enough to read whole cache lines and to fill the device, but keeps its members busy.
        filling = ceil_div(2048 * target.compute_units, n * vectors)
        team = planning.lanes_within(
            max(min(max(filling, 8 if lanes * planning.width_of(pool.source) == 16 else 4), steps // 2), 1), group
        )
        options = [(1, size, group) for size in (team, min(2 * team, group), max(team // 2, 1), min(4 * team, group))]
        options += [(1, min(team, each), each) for each in smaller]

    for (tile, team, group), effort in planning.by_effort(options):
        tiles = ceil_div(vectors, tile)
        defines = {
            **planning.element_defines(pool.source),
            "VEC": lanes,
            "SERIAL": int(target.family == "cpu"),
            "MAXIMUM": int(isinstance(work, Maximum)),
            "PLANAR": int(planar),
            "TILE": tile,
            "TEAM": team,
            "GROUP": group,
            **planning.subgroup_defines(target),
        }
        sizes = {"batch": n, "channels": channels, "pixels": pixels, "tiles": planning.fast_div(tiles)}
        arguments: dict[str, Any] = {"src": Input(0), "dst": Output(0), **sizes, "factor": factor, "e": work.epilogue}
        launch = Launch("pool/pooling_global", defines, arguments, n * tiles * team, group, True)
        yield Plan(planning.plan_name(target, "global", team, tile, lanes, group=group), [launch], effort)


def _general(work: Maximum | Mean, target: Target) -> Iterator[Plan]:
    source, output, window = work.pool
    defines, own = {**planning.SCALAR, **planning.element_defines(source)}, dict[str, Argument]()
    if isinstance(work, Maximum):
        path, own = "pool/max_pooling_general", {"steps": work.steps, "magnitudes": int(work.magnitudes)}
        defines["INDEX"] = planning.c_type(work.index_type)
    else:
        path, own = "pool/mean_pooling_general", {"power": work.power}
    arguments = {**work.operands, **window.frame(source, output), **own, "e": work.epilogue}
    yield Plan("general", [planning.general_launch(path, defines, arguments, output.size, target)])


MAX_TECHNIQUES: Sequence[Technique[Maximum]] = (
    Technique(CPU_OR_GPU, _global, when=lambda w, _: w.is_global and not w.magnitudes),
    Technique(CPU_OR_GPU, _max_stencil, when=lambda w, _: w.pool.is_image and w.suits_stencil),
    Technique(CPU_OR_GPU, _volume, when=lambda w, _: not w.pool.is_image and w.suits_stencil),
    Technique(ANY, _general),
)
MEAN_TECHNIQUES: Sequence[Technique[Mean]] = (
    Technique(CPU_OR_GPU, _global, when=lambda w, _: w.is_plain_sum and w.pool.is_global),
    Technique(
        CPU_OR_GPU, _average_stencil, when=lambda w, _: w.pool.is_image and w.is_plain_sum and not w.pool.is_global
    ),
    Technique(CPU_OR_GPU, _volume, when=lambda w, _: w.suits_volume),
    Technique(ANY, _general),
)
