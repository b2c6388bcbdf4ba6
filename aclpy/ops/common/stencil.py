"""The host's side of stencil.h: which tiles suit a window, and the defines and grid for each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.core.plan import Argument, Defines, Launch, Plan, Struct, Target, struct
from aclpy.core.replays import smaller
from aclpy.core.sizes import ceil_div
from aclpy.ops.common import planning
from aclpy.ops.common.images import is_planar, sizes_of, strides_of
from aclpy.ops.common.window import Window, WindowAxis

_UNROLLED_INPUTS = 16


def tile_registers(target: Target) -> int:
    """For a GPU tile's sums, a row of inputs and their weights.

    Addresses take the rest of Mali's 64, or of the 80 with which a desktop GPU hides its memory's latency.
    """
    return 60 if target.gpu_family in ("nvidia", "adreno", "apple") else 48


class Tile(NamedTuple):
    """Rows and columns of vectors; for a deconvolution, in periods of the stride."""

    height: int
    width: int
    lanes: int


class _Axis(NamedTuple):
    """A tile along one axis, as the macros of stencil.h see it."""

    slide: WindowAxis
    outputs: int
    spacing: int
    transposed: bool

    @property
    def shift(self) -> int:
        return self.slide.before % self.slide.stride if self.transposed else 0

    @property
    def reach(self) -> int:
        return ceil_div(self.slide.span - 1 - self.shift, self.slide.stride)

    @property
    def origin(self) -> int:
        return self.slide.before // self.slide.stride - self.reach if self.transposed else -self.slide.before

    @property
    def span(self) -> int:
        if self.transposed:
            return (self.outputs - 1 + self.shift) // self.slide.stride + self.reach + 1
        return (self.outputs - 1) * self.slide.stride + (self.slide.span - 1) // self.spacing + 1

    def tiles(self, size: int) -> int:
        whole, rest = divmod(size, self.outputs * self.spacing)
        return whole * self.spacing + smaller(rest, self.spacing)

    def defines(self, letter: str) -> Defines:
        values = {
            "KERNEL": self.slide.kernel,
            "STRIDE": self.slide.stride,
            "DILATION": self.slide.dilation // self.spacing,
            "SPACING": self.spacing,
            "SHIFT": self.shift,
            "TILE": self.outputs,
        }
        return {f"{name}_{letter}": value for name, value in values.items()}


@dataclass(frozen=True)
class Stencil:
    """A sliding window between two images."""

    source: TensorInfo
    output: TensorInfo
    window: Window
    transposed: bool = False
    spaced: bool = False
    """Whether a tile's outputs may be spaced by the dilation."""
    multiplier: int = 1
    summed_channels: int | None = None
    """If given, NHWC lanes run over this many input channels, and a tile has one output channel."""
    free_tiles: bool = False
    """Whether an NCHW tile may be several vectors wide, and a deconvolution's tile of height 1 is one row."""

    @property
    def spacings(self) -> tuple[int, int]:
        """Pixels between a tile's rows, and between its columns."""
        y, x = (axis.dilation if self.spaced and axis.stride == 1 else 1 for axis in self.window)
        return y, 1 if is_planar(self.source) else x

    def lanes(self, target: Target, gpu_lanes: int = 4) -> int:
        """The widest vector that the tensors allow."""
        source, output = sizes_of(self.source), sizes_of(self.output)
        if not is_planar(self.source):
            rows = [self.summed_channels or output.c]
        elif target.family == "cpu":
            rows = [ceil_div(output.w, self.window.x.stride if self.transposed else 1)]
        else:
            rows = [source.w, output.w]
        if target.family == "cpu":
            return planning.lanes_within(rows[0], target.vector_width)
        return planning.lanes_dividing(rows, gpu_lanes)

    def outputs(self, tile: Tile) -> tuple[int, int]:
        """A tile's rows and columns of vectors."""
        y, x = self._axes(tile)
        return y.outputs, x.outputs

    def input_rows(self, tile: Tile) -> int:
        return self._axes(tile)[0].span

    def items(self, tile: Tile, target: Target) -> int:
        return self._walk(tile, target)[1]

    def row_elements(self, tile: Tile) -> int:
        """The inputs in one row under a tile."""
        x, planar = self._axes(tile)[1], is_planar(self.source)
        if self.transposed:
            return x.span + (tile.lanes - 1) * tile.width if planar else x.span * tile.lanes
        count, dilation = x.outputs * (tile.lanes if planar else 1), x.slide.dilation // x.spacing
        columns = min((count - 1) * x.slide.stride + (x.slide.kernel - 1) * dilation + 1, count * x.slide.kernel)
        return columns * (1 if planar else tile.lanes)

    def plans(self, target: Target, technique: str, tiles: Sequence[Tile], path: str, bind: Binder) -> Iterator[Plan]:
        """A plan for each of `tiles` that is small enough to unroll, and each work-group size."""
        planar = is_planar(self.source)
        tiles = [*tiles, Tile(1, 1, tiles[0].lanes)]
        tiles = [tile._replace(width=1) if planar and not self.free_tiles else tile for tile in tiles]
        if sizes_of(self.output).h == 1:  # The usual tile stays on offer, since a model may have built it.
            tiles = [*(tile._replace(height=1) for tile in tiles), tiles[0]]
        usable = (tile for tile in tiles if self._builds_quickly(tile, target) and self._is_addressable(tile))
        for tile, group, effort in planning.with_groups(usable, target):
            y, x = self._axes(tile)
            defines = {
                **planning.element_defines(self.source),
                **y.defines("H"),
                **x.defines("W"),
                **planning.fixed_group_defines(target, group),
                "VEC": tile.lanes,
                "SERIAL": int(target.family == "cpu"),
                "PLANAR": int(planar),
                "TRANSPOSED": int(self.transposed),
                "MULTIPLIER": self.multiplier,
                "TILE_C": 1 if self.summed_channels else tile.lanes,
                "ROLLED_ROWS": int(self._is_rolled(tile, target)),
            }
            if target.family == "gpu":
                chunk = self.lanes(target, tile.lanes)
                defines |= {"CHUNK": chunk, "LEAD": x.origin % chunk if planar else 0}
                defines["REDIRECTED"] = int(target.gpu_family not in (None, "nvidia"))
            walk, items = self._walk(tile, target)
            geometry = self.window.geometry(self.source, self.output)
            more_defines, arguments = bind(tile, geometry, walk)
            launch = Launch(path, {**defines, **more_defines}, arguments, items, group)
            yield Plan(planning.plan_name(target, technique, *tile, group=group), [launch], effort)

    def _axes(self, tile: Tile) -> tuple[_Axis, _Axis]:
        (y, x), spacings = self.window, self.spacings
        rows, columns = (tile.height * y.stride, tile.width * x.stride) if self.transposed else tile[:2]
        if self.free_tiles and tile.height == 1:
            rows = 1
        return _Axis(y, rows, spacings[0], self.transposed), _Axis(x, columns, spacings[1], self.transposed)

    def _is_rolled(self, tile: Tile, target: Target) -> bool:
        """A GPU's compiler loads all inputs of an unrolled tile at once. A CPU's only takes long over a tall window."""
        y, _ = self._axes(tile)
        if target.family == "cpu":
            return y.outputs == 1 and not self.transposed and y.slide.kernel > 3
        return y.span * self.row_elements(tile) > _UNROLLED_INPUTS

    def _builds_quickly(self, tile: Tile, target: Target) -> bool:
        """A tile is unrolled whole, and past these sizes the compiler takes many seconds."""
        y, x = self._axes(tile)
        is_rolled = self._is_rolled(tile, target)
        if is_rolled and (y.outputs > 1 or self.transposed) and y.span > 200:  # It visits the rows in every gap.
            return False
        rows, taps = (1, x.slide.kernel) if is_rolled else (y.span, self.window.taps)
        outputs = y.outputs * x.outputs
        picks_lanes = is_planar(self.source) and target.family == "cpu" and not self.transposed
        loads = rows * x.span * (x.slide.stride if picks_lanes else 1)
        products = tile.height * tile.width * taps
        return outputs <= 64 and x.span <= 64 and loads <= 200 and products <= 600 and loads * outputs <= 4096

    def _is_addressable(self, tile: Tile) -> bool:
        """Offsets are formed before they are checked, so those in the padding must fit in 32 bits too."""
        margin = max(
            abs(axis.origin)
            + abs(axis.slide.after)
            + (axis.span + axis.outputs + 16) * axis.spacing * axis.slide.stride
            for axis in self._axes(tile)
        )
        return self.window.x.stride <= 16 and all(
            info.size + 2 * margin * (strides_of(info).y + strides_of(info).x) < checks.LIMIT
            for info in (self.source, self.output)
        )

    def _walk(self, tile: Tile, target: Target) -> tuple[Struct, int]:
        """The `Walk` struct and the number of work-items."""
        (y, x), output = self._axes(tile), sizes_of(self.output)
        if is_planar(self.source):
            inner, middle, outer = ceil_div(output.w, x.outputs * tile.lanes), y.tiles(output.h), output.c
        else:
            channels = output.c if self.summed_channels else ceil_div(output.c, tile.lanes)
            inner, middle, outer = channels, x.tiles(output.w), y.tiles(output.h)
        band = 1
        if target.family == "cpu":
            band = ceil_div(middle, ceil_div(planning.enough_items(target), output.n * outer))
        bands = ceil_div(middle, band)
        walk = struct(
            "Walk",
            inner=planning.fast_div(inner),
            middle=planning.fast_div(bands),
            outer=planning.fast_div(outer),
            band=band,
            middle_tiles=middle,
            origin_y=y.origin,
            origin_x=x.origin,
        )
        return walk, output.n * outer * bands * (1 if target.family == "cpu" else inner)


Binder = Callable[[Tile, Struct, Struct], tuple[Defines, Mapping[str, Argument]]]
"""From a tile, the `Geometry` and the `Walk` to a kernel's own defines and all its arguments."""
