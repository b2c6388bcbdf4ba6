"""Formulas of integers that need more bits on the way than their tensors have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aclpy.errors import ArgumentError
from aclpy.info import Array, DataType, HostTensor, TensorInfo
from aclpy.ops import checks
from aclpy.ops.cast import Cast
from aclpy.ops.elementwise import Elementwise
from aclpy.ops.formula import Formula
from aclpy.plan import Argument, Infos, Input, Launch, Operands, Operator, Output, Plan, Scratch, Target

NARROW_TYPES = (DataType.U8, DataType.S8, DataType.S16, DataType.S32)


@dataclass(frozen=True)
class Widened:
    """A formula of two integer tensors, in a type that holds their product, and then cast to `data_type`."""

    formula: Formula
    data_type: DataType
    saturate: bool

    def infer(self, inputs: Infos) -> tuple[TensorInfo, ...]:
        return self._stages(inputs)[-1][2:]

    def reference(self, inputs: Operands) -> tuple[Array, ...]:
        values = [checks.instance("input", tensor, HostTensor) for tensor in inputs]
        for operator, places, info in self._stages([value.info for value in values]):
            values.append(HostTensor(operator.reference([values[place] for place in places])[0], info))
        return (values[-1].array,)

    def plans(self, inputs: Infos, target: Target) -> Iterator[Plan]:
        if target.family != "general":
            yield Plan(f"{target.family}.widened", list(self._launches(inputs, target)))
        yield Plan("general", list(self._launches(inputs, replace(target, family="general"))))

    def sample(self, inputs: Infos, seed: int) -> Operands:
        return Elementwise(self.formula).sample(inputs, seed)

    def _stages(self, inputs: Infos) -> list[tuple[Operator, Sequence[int], TensorInfo]]:
        """Each operator, the places of its inputs among the tensors so far, and its output."""
        infos = [checks.tensor(f"input{i}", info, NARROW_TYPES) for i, info in enumerate(inputs, 1)]
        kinds = [info.data_type for info in infos]
        if self.data_type not in NARROW_TYPES or not all(np.can_cast(k.dtype, self.data_type.dtype) for k in kinds):
            raise ArgumentError(f"output is {self.data_type}, but must be an integer type that holds both inputs'")
        widen = Cast(DataType.S64 if DataType.S32 in kinds else DataType.S32)
        narrow = Cast(self.data_type, saturate=self.saturate)
        steps: list[tuple[Operator, Sequence[int]]]
        steps = [(widen, [0]), (widen, [1]), (Elementwise(self.formula), [2, 3]), (narrow, [4])]
        for operator, places in steps:
            infos += operator.infer([infos[place] for place in places])
        return [(*step, info) for step, info in zip(steps, infos[2:], strict=True)]

    def _launches(self, inputs: Infos, target: Target) -> Iterator[Launch]:
        stages = self._stages(inputs)
        infos = [*inputs, *(info for *_, info in stages)]
        buffers: list[Argument] = [Input(0), Input(1), *(Scratch(s[2].total_size) for s in stages[:-1]), Output(0)]
        for output, (operator, places, _) in zip(buffers[2:], stages, strict=True):
            for launch in next(operator.plans([infos[place] for place in places], target)).launches:
                arguments = [
                    buffers[places[each.index]] if isinstance(each, Input) else output if each == Output(0) else each
                    for each in launch.arguments
                ]
                yield replace(launch, arguments=arguments)
