"""Plans for pooling."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aclpy.core.info import Array, DataType, TensorInfo
from aclpy.core.plan import Argument, Defines, Input, Launch, Output, Plan, Struct, Table, Target
from aclpy.core.sizes import ceil_div, round_up
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar, sizes_of
from aclpy.ops.common.planning import Epilogue
from aclpy.ops.common.stencil import Binder, Stencil, Tile
from aclpy.ops.common.window import Window, WindowAxis
from aclpy.ops.pool.indexing import IndexBase, index_steps

_LOWEST = {"float": "-INFINITY", "ushort": "0xfc00", "uchar": "0", "char": "CHAR_MIN", "short": "SHRT_MIN"}


def real_taps(slide: WindowAxis, steps: int, size: int) -> tuple[Array, Array]:
    """For each window, the range of its taps that fall on the input; empty if none does."""
    origins = np.arange(steps, dtype=np.int64) * slide.stride - slide.before
    first = np.maximum(-(origins // slide.dilation), 0)
    return first, np.minimum(-((origins - size) // slide.dilation), slide.kernel)


class Pool(NamedTuple):
    """A pool whose operands have passed all checks."""

    source: TensorInfo
    output: TensorInfo
    window: Window

    @property
    def is_global(self) -> bool:
        source, output = sizes_of(self.source), sizes_of(self.output)
        whole = zip(self.window, (source.h, source.w), strict=True)
        return output[2:] == (1, 1) and all(s.kernel == s.span == size and not s.before for s, size in whole)

    @property
    def overlaps(self) -> bool:
        return any(slide.span > slide.stride for slide in self.window)

    @property
    def has_empty_window(self) -> bool:
        axes = zip(self.window, sizes_of(self.output)[2:], sizes_of(self.source)[2:], strict=True)
        return any(np.any(np.greater_equal(*real_taps(*axis))) for axis in axes)

    @property
    def sums_exactly_in_floats(self) -> bool:
        return self.source.data_type.is_float or self.window.taps << 8 * planning.width_of(self.source) <= 1 << 24


def maximum(
    pool: Pool, base: IndexBase | None, index_type: DataType, lowest: float, magnitudes: bool, target: Target
) -> Iterator[Plan]:
    epilogue = Epilogue.of(pool.source, pool.output)
    epilogue = epilogue._replace(low=max(epilogue.low, lowest))
    steps = index_steps(base or IndexBase.WINDOW, pool.source, pool.window)
    operands: list[Argument] = [Input(0), Output(0), Output(1) if base else None]
    index = {"INDEX": planning.c_type(index_type)}
    stream = not pool.overlaps and planning.should_stream(
        target, pool[:2], planning.width_of(pool.output), pool.output.shape[-1]
    )

    def bind(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, Sequence[Argument]]:
        defines = {**_stencil_defines(pool, index_type, base is not None), "STREAM": int(stream)}
        return defines, [*operands, geometry, walk, steps, epilogue]

    if target.family != "general" and not magnitudes:
        if pool.is_global and base is None:
            yield from _global(pool, True, 1.0, epilogue, target)
        elif not pool.has_empty_window:
            yield from _stencil(
                pool, "max_pooling_stencil", bind, target, registers_each=2 if base else 1, stream=stream
            )
    arguments: list[Argument] = [
        *operands,
        *pool.window.frame(pool.source, pool.output).values(),
        steps,
        int(magnitudes),
        epilogue,
    ]
    yield _general(pool, "max_pooling_general", index, arguments, target)


def mean(pool: Pool, rows: Array, factors: Array, power: float, target: Target) -> Iterator[Plan]:
    """`factors[rows]` is what each window's sum is multiplied by."""
    epilogue = Epilogue.of(pool.source, pool.output)

    def table() -> Array:
        """As `factors_of_row` reads it. Each row of factors starts on a vector's boundary."""
        start = round_up(len(rows), 16)
        offsets = np.resize(start + rows * factors.shape[1], start).astype(np.int32)
        return np.concatenate([offsets, factors.astype(np.float32).ravel().view(np.int32)])

    operands: list[Argument] = [Input(0), Table(table), Output(0)]

    def bind(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, Sequence[Argument]]:
        return _stencil_defines(pool, DataType.U32, False), [*operands, geometry, walk, epilogue]

    if target.family != "general" and power == 1 and pool.sums_exactly_in_floats:
        if pool.is_global:
            yield from _global(pool, False, float(factors[0, 0]), epilogue, target)
        else:
            yield from _stencil(pool, "average_pooling_stencil", bind, target, registers_each=1)
    arguments: list[Argument] = [*operands, *pool.window.frame(pool.source, pool.output).values(), power, epilogue]
    yield _general(pool, "mean_pooling_general", {"INDEX": "uint"}, arguments, target)


def _stencil_defines(pool: Pool, index_type: DataType, with_indices: bool) -> Defines:
    lowest = _LOWEST[planning.c_type(pool.source.data_type)]
    return {"INDEX": planning.c_type(index_type), "INDICES": int(with_indices), "LOWEST": lowest}


def _stencil(
    pool: Pool, kernel: str, bind: Binder, target: Target, registers_each: int, stream: bool = False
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
    return stencil.plans(target, "stencil", tiles, f"pool/pooling_stencil:{kernel}", bind)


def _global(pool: Pool, is_maximum: bool, factor: float, epilogue: Epilogue, target: Target) -> Iterator[Plan]:
    n, channels, h, w = sizes_of(pool.source)
    planar, pixels = is_planar(pool.source), h * w
    along = pixels if planar else channels
    if target.family == "cpu":
        lanes = planning.lanes_within(along, target.vector_width)
    else:
        lanes = planning.lanes_dividing([along], 16 // planning.width_of(pool.source))
    vectors, steps = (channels, pixels // lanes) if planar else (ceil_div(channels, lanes), pixels)

    if target.family == "cpu":
        options = [(planning.lanes_within(vectors, tile), 1, 1) for tile in (8, 4)]
    else:
        group = planning.group_size(target, min(256, target.local_bytes // (4 * lanes)))
        # A team is large enough to read whole cache lines and to fill the device, but keeps its members busy.
        filling = ceil_div(2048 * target.compute_units, n * vectors)
        team = planning.lanes_within(
            max(min(max(filling, 8 if lanes * planning.width_of(pool.source) == 16 else 4), steps // 2), 1), group
        )
        options = [(1, size, group) for size in (team, min(2 * team, group), max(team // 2, 1), min(4 * team, group))]

    for (tile, team, group), effort in planning.by_effort(options):
        tiles = ceil_div(vectors, tile)
        defines = {
            **planning.element_defines(pool.source),
            "VEC": lanes,
            "SERIAL": int(target.family == "cpu"),
            "MAXIMUM": int(is_maximum),
            "PLANAR": int(planar),
            "TILE": tile,
            "TEAM": team,
            "GROUP": group,
        }
        arguments: list[Argument] = [
            Input(0),
            Output(0),
            n,
            channels,
            pixels,
            planning.fast_div(tiles),
            factor,
            epilogue,
        ]
        launch = Launch("pool/pooling_global", defines, arguments, n * tiles * team, group, True)
        yield Plan(planning.plan_name(target, "global", team, tile, lanes, group=group), [launch], effort)


def _general(pool: Pool, kernel: str, index: Defines, arguments: Sequence[Argument], target: Target) -> Plan:
    defines = {**planning.SCALAR, **planning.element_defines(pool.source), **index}
    launch = planning.general_launch(f"pool/pooling_general:{kernel}", defines, arguments, pool.output.size, target)
    return Plan("general", [launch])
