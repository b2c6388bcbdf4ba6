"""Plans for all kinds of convolution."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from aclpy.info import Array, DataType
from aclpy.ops.elements import zero_of
from aclpy.ops.filtering import Filtering
from aclpy.ops.images import is_planar, sizes_of
from aclpy.ops.plans import common, packing, panels, phases, pointwise, winograd
from aclpy.ops.plans.stencil import Stencil, Tile
from aclpy.plan import Argument, Defines, Input, Output, Packed, Plan, Struct, Table, Target
from aclpy.sizes import ceil_div

_MULTIPLY_ADDS_IN_A_LAUNCH = 1 << 18


def filtering(work: Filtering, target: Target) -> Iterator[Plan]:
    if _has_tuned_plans(work, target):
        products = _products(work, target)
        if work.has_residual:
            yield from products
        elif work.group_in == 1:
            stencils = _depthwise_stencil(work, target)
            if work.group_out >= 8 and not work.transposed:  # Each input then fills a vector of outputs.
                yield from itertools.chain(products, stencils)
            else:
                yield from itertools.chain(stencils, products if work.transposed else ())
        else:
            # A matrix product fills its vectors with output channels, and wastes them if there are few.
            is_thin = work.group_out <= 4 if work.transposed else work.group_out <= 2 and work.window.taps > 1
            thin = _thin(work, target) if is_thin else ()
            # A stencil is built anew for each window, which work that is over within a launch's time cannot repay.
            is_tiny = work.source.size * work.group_out * work.window.taps < _MULTIPLY_ADDS_IN_A_LAUNCH
            yield from itertools.chain(products, thin) if is_tiny else itertools.chain(thin, products)
    yield _general(work, target)


def _products(work: Filtering, target: Target) -> Iterator[Plan]:
    if phases.Phases.suit(work):
        product = phases.Phases(work)
        if target.family == "gpu":
            yield from phases.gpu_plans(product, target)
            return
        if pointwise.suits(work):
            yield from pointwise.plans(product, target)
        direct, transformed = (
            panels.plans(product, target),
            winograd.plans(work, target) if winograd.suits(work, target) else (),
        )
        yield from itertools.chain(transformed, direct) if winograd.pays(work) else itertools.chain(direct, transformed)


def _has_tuned_plans(work: Filtering, target: Target) -> bool:
    """64-bit sums and activation tables are left to the general kernel."""
    kind = work.source.data_type
    is_simple = kind.is_float or (kind is not DataType.QSYMM16 and work.activation.bounds is not None)
    return is_simple and target.family != "general"


def _is_exact_in_floats(work: Filtering) -> bool:
    return work.source.data_type.is_float or phases.most_taps(work) <= common.EXACT_FLOAT_PRODUCTS


def _vector_starts(channels: int, lanes: int) -> Array:
    """The channel in each lane of each vector, the last of which moves back until it fits."""
    return np.minimum(np.arange(0, channels, lanes), channels - lanes)[:, None] + np.arange(lanes)


def _depthwise_tiles(work: Filtering, stencil: Stencil, target: Target) -> Sequence[Tile]:
    lanes, planar = stencil.lanes(target), is_planar(work.source)
    if work.transposed:
        shapes = [(2, 1), (1, 1), (4, 1)] if planar else [(1, 2), (1, 1), (2, 2)]
        return [Tile(*shape, lanes) for shape in shapes if shape == (1, 1) or work.window.y.stride <= 2]
    if target.family == "gpu":
        others = [(4, 1), (8, 1), (2, 1), (7, 1)] if planar else [(2, 4), (4, 2), (2, 2), (1, 8), (1, 4), (4, 4)]
        shapes = [_gpu_depthwise_shape(work, target), *others]
        return [Tile(*shape, width) for width in (lanes, stencil.lanes(target, 8)) for shape in shapes]
    if planar:
        return [Tile(height, 1, lanes) for height in ((4, 7, 8, 2) if work.window.y.kernel <= 3 else (7, 8, 4))]
    return [Tile(*shape, lanes) for shape in [(2, 4), (4, 2), (3, 3), (1, 8), (2, 2), (3, 4), (1, 4)]]


def _gpu_depthwise_shape(work: Filtering, target: Target) -> tuple[int, int]:
    """The largest tile that does not spill: a desktop GPU has about 250 registers an item, a mobile one 64."""
    is_desktop = target.has_fast_local_memory
    if is_planar(work.source):
        return (4 if is_desktop else 2), 1
    width = max((4 if is_desktop else 2) // work.window.x.stride, 1)
    # A tile of one row keeps only one row of a tall window's weights in registers.
    return (1, 2 * width) if work.window.y.kernel > 3 else (2, width)


def _depthwise_stencil(work: Filtering, target: Target) -> Iterator[Plan]:
    if not _is_exact_in_floats(work):
        return
    stencil = Stencil(
        work.source, work.output, work.window, work.transposed, not work.transposed, multiplier=work.group_out
    )
    channels = sizes_of(work.output).c

    def bind(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, Sequence[Argument]]:
        vectors = _vector_starts(channels, 1 if is_planar(work.source) else tile.lanes)

        def pack(weights: Array) -> Array:
            filters = work.centered_weights(weights).reshape(channels, -1)
            return filters[vectors].transpose(0, 2, 1).astype(np.float32)

        terms, epilogue = packing.terms(work, np.arange(work.group_out))
        return packing.tail_defines(work), [Input(0), Packed(1, pack), terms, Output(0), geometry, walk, epilogue]

    def bind_pixels(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, Sequence[Argument]]:
        defines, arguments = bind(tile, geometry, walk)
        padding = Table(lambda: np.full(channels, zero_of(work.source), work.source.data_type.dtype))
        return defines, [*arguments[:3], padding, *arguments[3:]]

    tiles = _depthwise_tiles(work, stencil, target)
    if _lists_pixels(work, target):
        yield from stencil.plans(target, "pixels", tiles, "depthwise_pixels.cl", "depthwise_pixels", bind_pixels)
    else:
        yield from stencil.plans(target, "stencil", tiles, "depthwise_stencil.cl", "depthwise_stencil", bind)


def _lists_pixels(work: Filtering, target: Target) -> bool:
    """Whether a tile's list of pixels is short, and each is used often enough to repay its place in it."""
    y, x = work.window
    is_plain = target.family == "cpu" and not is_planar(work.source) and not work.transposed and work.group_out == 1
    is_short = all(s.kernel <= 5 and (s.stride == 1 or s.dilation == 1) for s in work.window)
    return is_plain and is_short and work.window.taps >= 4 * y.stride * x.stride


def _thin(work: Filtering, target: Target) -> Iterator[Plan]:
    if not (_is_exact_in_floats(work) and phases.is_exact_in_integers(work)):
        return
    stencil = Stencil(work.source, work.output, work.window, work.transposed, summed_channels=work.group_in)
    planar = is_planar(work.source)

    def bind(tile: Tile, geometry: Struct, walk: Struct) -> tuple[Defines, Sequence[Argument]]:
        lanes = 1 if planar else tile.lanes
        vectors = _vector_starts(work.group_in, lanes)

        def pack(weights: Array) -> Array:
            filters = work.centered_weights(weights).reshape(-1, work.group_in, work.window.taps)
            return filters[:, vectors].transpose(0, 1, 3, 2).astype(np.float32)

        terms, epilogue = packing.terms(work, np.arange(work.group_out))
        defines = {
            **packing.tail_defines(work),
            "RAGGED": int(work.group_in % lanes > 0),
            "EXACT_FILTERS": max(common.EXACT_FLOAT_PRODUCTS // phases.most_taps(work), 1),
        }
        operands: list[Argument] = [Input(0), Packed(1, pack), terms, Output(0)]
        return defines, [*operands, geometry, walk, work.group_in, work.group_out, epilogue]

    # About eight sums keep the multiply-add units busy.
    cells = ceil_div(8, work.window.y.stride * work.window.x.stride) if work.transposed else 4
    counts = (cells, 2 * cells, 1) if target.family == "cpu" else (2 * cells, cells, 4 * cells)
    lanes = stencil.lanes(target)
    tiles = [Tile(count, 1, lanes) for count in counts]
    yield from stencil.plans(target, "thin", tiles, "deconvolution_thin.cl", "deconvolution_thin", bind)


def _general(work: Filtering, target: Target) -> Plan:
    quantized = work.source.data_type.is_quantized
    multipliers = work.multipliers if quantized else work.tail.slopes
    defines = {
        **common.SCALAR,
        **common.element_defines(work.source),
        **packing.tail_defines(work),
        "WEIGHT": common.c_type(work.filters.info.data_type),
        "TRANSPOSED": int(work.transposed),
    }
    arguments: list[Argument] = [
        Input(0),
        Input(1),
        Input(2),
        Table(lambda: np.asarray(multipliers, np.float32)) if len(multipliers) else None,
        *packing.stairs(work.activation, work.output),
        Input(3) if work.has_residual else None,
        Output(0),
        *work.window.frame(work.source, work.output),
        work.filters.strides(),
        work.filters.groups,
        packing.epilogue_of(work),
    ]
    name = "convolution_general"
    return Plan("general", [common.general_launch(f"{name}.cl", name, defines, arguments, work.output.size, target)])
