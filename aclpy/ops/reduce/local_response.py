"""Local response normalization."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aclpy.core import checks
from aclpy.core.info import Array, TensorInfo
from aclpy.core.plan import Infos, Operands, Operator, Plan, Target
from aclpy.errors import ArgumentError
from aclpy.ops.common.techniques import plans_of
from aclpy.ops.reduce.plans.local_response import TECHNIQUES, Response
from aclpy.ops.reduce.reduction import moved


@dataclass(frozen=True)
class LocalResponseNormalization(Operator):
    """`x / (bias + alpha * sum of squares) ** beta`, over a window along one or two axes.

    On each, the window runs from `before` positions before the element to `after` after it, within the tensor.
    """

    axes: tuple[int, ...]
    before: int
    after: int
    alpha: float
    beta: float
    bias: float

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        source = checks.tensor("input", inputs[0], checks.FLOAT_TYPES)
        checks.axes(source, self.axes)
        if len(self.axes) not in (1, 2):
            raise ArgumentError(f"axes is {self.axes}, but the window must span one axis or two")
        for name in "before", "after":
            checks.integer(name, getattr(self, name), 0)
        for name in "alpha", "beta", "bias":
            checks.multiplier(abs(checks.real(name, getattr(self, name))), name)
        return (checks.output(source, source.shape),)

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        source, output = self.source_and_output(inputs)
        x = source.array.astype(np.float64)
        with np.errstate(all="ignore"):
            sums = x * x
            for axis in self.axes:
                squares, sums = np.moveaxis(sums, axis, 0), np.empty_like(x)
                for i, result in enumerate(np.moveaxis(sums, axis, 0)[:, None]):
                    result[:] = squares[max(i - self.before, 0) : i + self.after + 1].sum(0)
            return (np.array(x / (self.bias + self.alpha * sums) ** self.beta, output.data_type.dtype),)

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        window = {"before": int(self.before), "after": int(self.after)}
        numbers = {"alpha": float(self.alpha), "beta": float(self.beta), "bias": float(self.bias)}
        return plans_of(TECHNIQUES, Response(self.infer(inputs)[0], sorted(self.axes), window | numbers), target)

    def permuted(self, order: Sequence[int]) -> LocalResponseNormalization:
        return replace(self, axes=moved(self.axes, order))
