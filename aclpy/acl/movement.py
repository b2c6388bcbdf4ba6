"""The functions that move elements. Axes, coordinates and paddings count from the fastest dimension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from aclpy.acl import arguments
from aclpy.acl.descriptors import PixelValue
from aclpy.acl.enums import PaddingMode
from aclpy.acl.function import CLFunction, OneToOne, Translation, Work, stated_quantization
from aclpy.acl.shape import MOST_DIMENSIONS, along, dimension, tensor_operand, with_rank
from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.core.status import Status
from aclpy.errors import ArgumentError
from aclpy.ops.movement.movement import Concatenate, Pad, PadMode, Permute, Reshape, Slice, Split
from aclpy.runtime.tensor import CLTensor


class CLConcatenateLayer(CLFunction):
    """Joins tensors along an axis, and requantizes those whose quantization is not the output's."""

    _INPUTS = ("inputs_vector[]",)

    def configure(self, inputs_vector: Sequence[CLTensor], output: CLTensor, axis: int) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure(inputs_vector, (output,), axis)

    @classmethod
    def validate(cls, inputs_vector: Sequence[TensorInfo], output: TensorInfo, axis: int) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate(inputs_vector, (output,), axis)

    @staticmethod
    def _translate(*given: Any) -> Translation:
        *inputs, output, axis = given
        parts = [tensor_operand(f"inputs_vector[{i}]", info) for i, info in enumerate(inputs)]
        index = dimension("axis", checks.integer("axis", axis, 0), parts[0])
        rank = max(index + 1, *(len(part.shape) for part in parts))
        operator = Concatenate(rank - 1 - index, stated_quantization(parts[0], output))
        return Translation(Work(operator, tuple(with_rank(part, rank) for part in parts)))


class CLSplit(CLFunction):
    """Cuts a tensor along an axis: to the outputs' sizes if all are stated, and otherwise into equal parts."""

    _OUTPUTS = ("outputs[]",)

    def configure(self, input: CLTensor, outputs: Sequence[CLTensor], axis: int) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), outputs, axis)

    @classmethod
    def validate(cls, input: TensorInfo, outputs: Sequence[TensorInfo], axis: int) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), outputs, axis)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, *outputs, axis = given
        source, axis = along(input, axis)
        parts = [checks.instance(f"outputs[{i}]", info, TensorInfo) for i, info in enumerate(outputs)]
        if all(part.size for part in parts):
            sizes = [((1,) * MOST_DIMENSIONS + part.shape)[axis - len(source.shape)] for part in parts]
        elif source.shape[axis] % len(parts):
            raise ArgumentError(f"input has {source.shape[axis]} along the axis, which is no {len(parts)} equal parts")
        else:
            sizes = [source.shape[axis] // len(parts)] * len(parts)
        return Work(Split(axis, tuple(sizes)), (source,))


def _sliced(input: object, slices: Sequence[slice]) -> Work:
    """`slices` are in ACL's order, and may stop short of the slowest dimension."""
    source = tensor_operand("input", input, len(slices))
    whole = [slice(None)] * (len(source.shape) - len(slices))
    return Work(Slice.of(source.shape, [*whole, *reversed(slices)]), (source,))


def _entry(values: Sequence[int], index: int) -> int | None:
    return values[index] if index < len(values) else None


class CLSlice(CLFunction):
    """The block from `starts` up to `ends`. Unlike in Python, any negative end means the dimension's end."""

    def configure(self, input: CLTensor, output: CLTensor, starts: Sequence[int], ends: Sequence[int]) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), starts, ends)

    @classmethod
    def validate(cls, input: TensorInfo, output: TensorInfo, starts: Sequence[int], ends: Sequence[int]) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), starts, ends)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, _, starts, ends = given
        starts = arguments.coordinates("starts", starts, 0)
        ends = [checks.LIMIT - 1 if end < 0 else end for end in arguments.coordinates("ends", ends)]
        return _sliced(input, [slice(_entry(starts, i), _entry(ends, i)) for i in range(max(len(starts), len(ends)))])


class CLStridedSlice(CLFunction):
    """`start:end:stride` in each dimension, with Python's meaning. Bit i of a mask is for dimension i.

    `begin_mask` and `end_mask` leave that bound out. `shrink_axis_mask` takes the start alone, and drops the dimension.
    """

    def configure(
        self,
        input: CLTensor,
        output: CLTensor,
        starts: Sequence[int],
        ends: Sequence[int],
        strides: Sequence[int],
        begin_mask: int = 0,
        end_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), starts, ends, strides, begin_mask, end_mask, shrink_axis_mask)

    @classmethod
    def validate(
        cls,
        input: TensorInfo,
        output: TensorInfo,
        starts: Sequence[int],
        ends: Sequence[int],
        strides: Sequence[int],
        begin_mask: int = 0,
        end_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), starts, ends, strides, begin_mask, end_mask, shrink_axis_mask)

    @staticmethod
    def _translate(*given: Any) -> Translation:
        starts, ends, strides = map(arguments.coordinates, ("starts", "ends", "strides"), given[2:5])
        no_start, no_end, shrunk = map(checks.integer, ("begin_mask", "end_mask", "shrink_axis_mask"), given[5:])
        if 0 in strides:
            raise ArgumentError(f"strides is {tuple(strides)}, but must hold no 0")
        source = tensor_operand("input", given[0], max(len(starts), len(ends), len(strides)))
        slices, shape = [], []
        for i, size in enumerate(reversed(source.shape)):
            start = None if no_start >> i & 1 else _entry(starts, i)
            part = slice(start, None if no_end >> i & 1 else _entry(ends, i), _entry(strides, i))
            if shrunk >> i & 1:
                if start is not None and not -size <= start < size:
                    raise ArgumentError(f"starts[{i}] is {start}, but that dimension shrinks and has size {size}")
                first = part.indices(size)[0]
                part = slice(first, first + 1)
            elif i < len(given[0].shape) or not range(size)[part]:
                shape.append(len(range(size)[part]))
            slices.append(part)
        return Translation.shaped(_sliced(source, slices), shape[::-1])


class CLPadLayer(CLFunction):
    """Adds (before, after) elements in each dimension."""

    def configure(
        self,
        input: CLTensor,
        output: CLTensor,
        padding: Sequence[tuple[int, int]],
        constant_value: PixelValue | float | None = None,
        mode: PaddingMode = PaddingMode.CONSTANT,
    ) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), padding, constant_value, mode)

    @classmethod
    def validate(
        cls,
        input: TensorInfo,
        output: TensorInfo,
        padding: Sequence[tuple[int, int]],
        constant_value: PixelValue | float | None = None,
        mode: PaddingMode = PaddingMode.CONSTANT,
    ) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), padding, constant_value, mode)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, _, padding, constant, mode = given
        widths = []
        for i, pair in enumerate(arguments.per_dimension("padding", padding)):
            sides = arguments.coordinates(f"padding[{i}]", pair, 0)
            if len(sides) != 2:
                raise ArgumentError(f"padding[{i}] is {pair!r}, but must be (before, after)")
            widths.append((sides[0], sides[1]))
        source = tensor_operand("input", input, len(widths))
        widths += [(0, 0)] * (len(source.shape) - len(widths))
        mode = PadMode[checks.instance("mode", mode, PaddingMode).name]
        value = arguments.real_value("constant_value", constant, source) if mode is PadMode.CONSTANT else 0.0
        return Work(Pad(tuple(reversed(widths)), mode, value), (source,))


class CLPermute(CLFunction):
    """The output's dimension i is the input's `perm[i]`: (2, 0, 1) takes NCHW to NHWC, and (1, 2, 0) back.

    As in ACL, an inferred output is tagged with the input's layout.
    """

    def configure(self, input: CLTensor, output: CLTensor, perm: Sequence[int]) -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), perm)

    @classmethod
    def validate(cls, input: TensorInfo, output: TensorInfo, perm: Sequence[int]) -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), perm)

    @staticmethod
    def _translate(*given: Any) -> Work:
        input, _, perm = given
        order = arguments.coordinates("perm", perm)
        if sorted(order) != list(range(len(order))):
            raise ArgumentError(f"perm is {tuple(order)}, but must hold each of 0..{len(order) - 1} once")
        source = tensor_operand("input", input, len(order))
        rank = len(source.shape)
        order += range(len(order), rank)
        return Work(Permute(tuple(rank - 1 - i for i in reversed(order))), (source,))


class CLReshapeLayer(OneToOne):
    """Copies the elements into the output's shape, which must be stated."""

    @staticmethod
    def _translate(*given: Any) -> Translation:
        source, stated = map(tensor_operand, ("input", "output"), given)
        return Translation(Work(Reshape(stated.shape), (source,)))
