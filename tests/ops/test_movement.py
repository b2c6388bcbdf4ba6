"""Operators that only move elements: known answers, random shapes through every plan, and refusals."""

import numpy as np
import pytest

from aclpy import ArgumentError, DataType, HostTensor, QuantizationInfo, TensorInfo
from aclpy.core.plan import Target
from aclpy.ops.index.gather import Gather
from aclpy.ops.movement.movement import Concatenate, Pad, PadMode, Permute, Reshape, Slice, Split
from tests.support import assert_same, check_sample, checked, scaled

F32, U8 = DataType.F32, DataType.U8


def random_movements(rng, info):
    """Each operator that copies runs, with its inputs."""
    shape, rank = info.shape, len(info.shape)

    def numbers(low, high, *count):
        return rng.integers(low, high, count or None).tolist()

    yield Reshape((info.size,)), info
    yield Slice.of(shape, [slice(numbers(-3, 3), None, int(rng.choice([1, 1, 2, -1]))) for _ in shape]), info
    widths = tuple(tuple(numbers(0, 6, 2)) if numbers(0, rank) < 2 else (0, 0) for _ in shape)
    for mode in PadMode if info.size else [PadMode.CONSTANT]:
        yield Pad(widths, mode, 77), info
    if rank:
        axis = numbers(0, rank)
        cut = numbers(0, shape[axis] + 1)
        split = Split(axis, (cut, shape[axis] - cut))
        yield split, info
        yield Concatenate(axis), info, *split.infer([info])
        yield Gather(axis), info, TensorInfo(numbers(1, 4, numbers(0, 3)), DataType.S64 if cut % 2 else DataType.S32)


@pytest.mark.parametrize("kind", [U8, F32, DataType.S64])
def test_random_movements(kind):
    rng = np.random.default_rng(3)
    for shape in [(), (0, 3), (3, 20011), (5003, 4), *(rng.integers(1, 6, n % 6 + 1) for n in range(scaled(12)))]:
        for operator, *infos in random_movements(rng, TensorInfo(shape, kind)):
            if any(output.size for output in operator.infer(infos)):
                check_sample(operator, *infos, wanted=lambda plan: kind is F32 or not plan.name.startswith("gpu"))


@pytest.mark.parametrize(
    ("shape", "order", "kind", "technique"),
    [
        ((2, 131, 139), (0, 2, 1), F32, "cpu.transpose"),
        ((67, 3, 9), (2, 1, 0), F32, "cpu.transpose"),
        ((9, 277), (1, 0), DataType.F16, "cpu.transpose"),
        ((1, 33, 35, 3), (0, 3, 1, 2), DataType.F16, "cpu.weave"),
        ((2, 3, 5, 19, 2, 2), (0, 1, 4, 2, 5, 3), F32, "cpu.weave"),
        ((2, 3, 2, 3, 2, 3, 2, 3), (7, 6, 5, 4, 3, 2, 1, 0), F32, "cpu.runs"),
        ((5, 7, 3), (1, 0, 2), U8, "cpu.runs"),
    ],
)
def test_transpositions(shape, order, kind, technique):
    info = TensorInfo(shape, kind)
    assert next(Permute(order).plans([info], Target("cpu", vector_width=8))).technique == technique
    check_sample(Permute(order), info)


def test_slices_have_pythons_meaning():
    values = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
    for slices in [(slice(-2, 99), slice(None, None, -3)), (slice(2, None, -(2**62)),)]:
        assert_same(checked(Slice.of(values.shape, slices), values), values[slices])


def test_padding_and_missing_rows_are_real_values():
    source = HostTensor.from_numpy(np.uint8([1, 2, 3]), None, QuantizationInfo(0.5, 100))
    assert_same(checked(Pad(((1, 0),), value=2.0), source), [104, 1, 2, 3])
    assert_same(checked(Gather(0), source, np.int64([-1, 0, 3, -4, 2**32, -(2**63)])), [3, 1, 100, 100, 100, 100])


@pytest.mark.parametrize(
    ("operator", "others", "message"),
    [
        (Permute((0, 1, 1, 2)), [], "each axis"),
        (Slice((0, 0, 0, 3), (1, 1, 1, 2), (1, 1, 1, 3)), [], "axis 3 runs from 3 to 7"),
        (Pad(((1, 1),)), [], "an entry for each axis"),
        (Pad(((0, -1),) * 4), [], "width is -1"),
        (Pad(((0, 1),) * 4, value=256), [], "value is 256"),
        (Concatenate(1), [TensorInfo((2, 3, 5, 6), U8)], "only along axis 1"),
        (Concatenate(1), [TensorInfo((2, 3, 5, 7), F32)], "input 1 has data type F32"),
        (Split(1, (1, 1)), [], "add up"),
        (Split(4, (1,)), [], "axis is 4"),
        (Reshape((209,)), [], "210 elements"),
        (Gather(0), [TensorInfo((2,), F32)], "S32 or S64"),
    ],
)
def test_refusals(operator, others, message):
    with pytest.raises(ArgumentError, match=message):
        operator.infer([TensorInfo((2, 3, 5, 7), U8), *others])
