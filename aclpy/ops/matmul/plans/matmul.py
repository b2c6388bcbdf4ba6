"""Plans for matrix products: a grouped 1x1 convolution, whose weights a first launch packs on the device."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, DataLayout, DataType, TensorInfo
from aclpy.core.plan import Argument, Input, Launch, Output, Packed, Plan, Scratch, Struct, Table, Target
from aclpy.ops.common import planning
from aclpy.ops.common.activation import Activation
from aclpy.ops.common.elements import scale_of, zero_of
from aclpy.ops.common.window import NO_PADDING, Window
from aclpy.ops.conv.plans import phases_gpu, pointwise, tail
from aclpy.ops.conv.plans.packing import Packing
from aclpy.ops.conv.plans.phases import Phases, Reads
from aclpy.ops.conv.problem import ConvProblem, Filters, Tail


class Products(NamedTuple):
    """A batch of products whose operands have passed all checks."""

    a: TensorInfo
    b: TensorInfo
    c: TensorInfo | None
    output: TensorInfo
    transpose_a: bool
    transpose_b: bool
    alpha: float
    beta: float
    activation: Activation

    @property
    def depth(self) -> int:
        return self.a.shape[-2 if self.transpose_a else -1]

    @property
    def batch(self) -> int:
        return math.prod(self.output.shape[:-2])

    @property
    def multiplier(self) -> float:
        """From a quantized sum to steps of the output's scale, as a convolution has it."""
        with np.errstate(over="ignore"):
            return float(
                np.float32(scale_of(self.a)) * np.float32(scale_of(self.b)) / np.float32(scale_of(self.output))
            )

    def matrix(self, index: int) -> Struct:
        """The `Matrix` of matrices.h for a, b or c."""
        rows, columns = self._shape(index)[-2:]
        strides = columns * (rows > 1), int(columns > 1)
        return index * self.batch, *(strides[::-1] if (self.transpose_a, self.transpose_b, False)[index] else strides)

    def starts(self) -> Array:
        """The offset of each product's matrix in a, then in b, then in c."""
        shapes = [self._shape(index) for index in range(3)]
        offsets = [np.arange(math.prod(s[:-2]), dtype=np.int32).reshape(s[:-2]) * s[-2] * s[-1] for s in shapes]
        return np.stack([np.broadcast_to(each, self.output.shape[:-2]) for each in offsets]).astype(np.int32)

    def _shape(self, index: int) -> tuple[int, ...]:
        info = (self.a, self.b, self.c)[index]
        shape = info.shape if info else ()
        return (1,) * (2 - len(shape)) + shape


def matmul(work: Products, target: Target) -> Iterator[Plan]:
    kind = work.output.data_type
    is_simple = kind.is_float or (kind is not DataType.QSYMM16 and work.activation.bounds is not None)
    # Spread or packed, an operand must still be addressable.
    fits = work.batch * (work.depth + 16) * (max(work.output.shape[-2:]) + 128) < checks.LIMIT
    if target.family != "general" and work.depth and work.output.size and is_simple and fits:
        phases = _Matrices(work, target)
        if Phases.suit(phases.work):
            for plan in (pointwise.plans if target.family == "cpu" else phases_gpu.plans)(phases, target):
                arguments = plan.launches[0].arguments.values()
                fillers = [phases.fillers[a] for a in arguments if isinstance(a, Scratch)]
                yield replace(plan, launches=[*fillers, *plan.launches])
    yield _general(work, target)


class _Matrices(Phases):
    """Each product is a group, whose rows are the pixels."""

    def __init__(self, products: Products, target: Target) -> None:
        self._products, self._target = products, target
        a, b, c, output = products[:4]
        # Products that share their right operand are one taller product.
        groups = 1 if math.prod(b.shape[:-2]) == 1 else products.batch
        depth, columns = products.depth, output.shape[-1]
        rows = output.size // (groups * columns)

        def image(info: TensorInfo, channels: int) -> TensorInfo:
            return TensorInfo((1, 1, rows, groups * channels), info.data_type, info.quantization_info, DataLayout.NHWC)

        filters = Filters(b.set_tensor_shape((groups * columns, depth, 1, 1)), "OIHW", groups)
        window, tail = Window.of((1, 1), (1, 1), (1, 1), NO_PADDING), Tail((), products.activation, 1.0, 0.0)
        has_residual = c is not None and c.data_type.is_float
        super().__init__(
            ConvProblem(image(a, depth), filters, False, image(output, columns), window, tail, False, has_residual)
        )
        self.strides = (0, 1, 0, depth), (0, 1, 0, columns)
        self.group_strides = rows * depth, rows * columns
        self.fillers: dict[Scratch, Launch] = {}
        """The launch that fills each piece of scratch memory."""
        self._starts = Table(products.starts)

    def operands(self, panels: Packing, depth: int, merged: int) -> Reads:
        products, groups = self._products, self.work.filters.groups
        rows, columns = products.output.shape[-2:]
        is_dense = not products.transpose_a and products.a.size == products.batch * rows * products.depth
        source = Input(0) if is_dense else self._spread(0, rows, products.depth, panels)
        terms, epilogue = panels.terms()
        residual: Argument = None
        if products.c and self.work.has_residual:
            residual = Input(2) if products.c.size == products.output.size else self._spread(2, rows, columns, panels)
        elif products.c:
            terms = Packed(2, lambda bias: tail.table_of(self.work, np.tile(bias, groups), panels.channels.ravel()))
        weights = self._packed(panels, depth)
        return Reads(source, weights, terms, residual, epilogue._replace(residual_gain=products.beta))

    def _spread(self, index: int, rows: int, columns: int, panels: Packing) -> Scratch:
        count = self._products.batch * rows * columns
        scratch = Scratch(count * planning.width_of(self.work.source))
        sizes = count, planning.fast_div(columns), planning.fast_div(rows), self._products.matrix(index)
        return self._filled(scratch, "matmul_spread", [Input(index), self._starts, scratch, *sizes], count, panels)

    def _packed(self, panels: Packing, depth: int) -> Scratch:
        products, lanes = self._products, panels.channels.shape[1]
        run = lanes if self._target.family == "cpu" else 1
        count = self.work.filters.groups * panels.count * depth * lanes // run
        scratch, columns = Scratch(4 * count * run), Table(lambda: panels.channels.astype(np.int32))
        sizes = count, run, *map(planning.fast_div, (lanes // run, depth, panels.count)), products.depth
        values = products.matrix(1), products.alpha, zero_of(products.b)
        arguments = [Input(1), self._starts, columns, scratch, *sizes, *values]
        return self._filled(scratch, "matmul_pack", arguments, count, panels)

    def _filled(self, scratch: Scratch, kernel: str, arguments: list[Argument], items: int, panels: Packing) -> Scratch:
        defines = {**planning.SCALAR, **planning.element_defines(self.work.source), "PAIRS": int(panels.pairs)}
        self.fillers[scratch] = planning.general_launch(
            f"matmul/matmul_operands:{kernel}", defines, arguments, items, self._target
        )
        return scratch


def _general(work: Products, target: Target) -> Plan:
    output, quantized = work.output, work.output.data_type.is_quantized
    epilogue = planning.Epilogue.of(work.a, output, work.activation)
    arguments: list[Argument] = [
        Input(0),
        Input(1),
        Input(2) if work.c else None,
        Table(work.starts),
        *tail.stairs(work.activation, output),
        Output(0),
        output.size,
        *(planning.fast_div(max(size, 1)) for size in output.shape[:-3:-1]),
        work.depth,
        *map(work.matrix, range(3)),
        work.multiplier if quantized else work.alpha,
        epilogue._replace(weight_zero=zero_of(work.b), residual_gain=work.beta),
    ]
    defines = {**planning.SCALAR, **planning.element_defines(output), **tail.curve_defines(work.activation, output)}
    launch = planning.general_launch("matmul/matmul_general", defines, arguments, output.size, target)
    return Plan("general", [launch])
