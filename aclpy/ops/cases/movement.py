"""Cases of the movement operators and of resizing."""

from __future__ import annotations

from aclpy.info import DataType, TensorInfo
from aclpy.ops.cases.case import F16, F32, NCHW, NHWC, QS8, QU8, Case, image, rescaled
from aclpy.ops.gather import Gather
from aclpy.ops.movement import Concatenate, Pad, PadMode, Permute, Reshape, Slice, Split
from aclpy.ops.resize import Coordinates, Nearest, Resize

_TO_NHWC, _TO_NCHW = Permute((0, 2, 3, 1)), Permute((0, 3, 1, 2))
_FLOATS, _BYTES = image((2, 12, 5, 7), F32, NHWC), image((2, 3, 7, 11), QU8, NCHW)
_WIDE = ((0, 0), (1, 0), (9, 16), (2, 13))
_BACKWARDS = (slice(None), slice(None, None, -1), slice(1, None, 2), slice(9, 0, -3))

_MOVEMENT = (
    Case.of("squares", _TO_NHWC, image((2, 37, 5, 7), F32, NCHW)),
    Case.of("squares", _TO_NCHW, image((2, 19, 5, 7), QU8, NHWC)),
    Case.of("few_channels", _TO_NCHW, image((2, 3, 5, 7), F16, NHWC)),
    Case.of("pixel_shuffle", Permute((0, 1, 4, 2, 5, 3)), TensorInfo((2, 5, 3, 2, 7, 19), F32)),
    Case.of("channels", Slice((0, 0, 0, 4), (1, 1, 1, 1), (2, 5, 7, 8)), _FLOATS),
    Case.of("backwards", Slice.of(_BYTES.shape, _BACKWARDS), _BYTES),
    Case.of("broadcast", Slice.broadcast((5, 1, 7, 1), (5, 3, 7, 2)), TensorInfo((5, 1, 7, 1), DataType.S64)),
    Case.of("constant", Pad(((0, 0), (1, 2), (3, 0), (4, 8)), value=-1.5), _FLOATS),
    Case.of("constant", Pad(((1, 0), (0, 2), (1, 1), (2, 3)), value=0.7), _BYTES),
    Case.of("reflect", Pad(_WIDE, PadMode.REFLECT), _BYTES),
    Case.of("symmetric", Pad(((0, 0), (6, 1), (2, 3), (0, 0)), PadMode.SYMMETRIC), _FLOATS),
    Case.of("channels", Concatenate(3), _FLOATS, image((2, 3, 5, 7), F32, NHWC), image((2, 1, 5, 7), F32, NHWC)),
    Case.of("requantized", Concatenate(3), _BYTES, _BYTES.set_quantization_info(rescaled(QU8, 0.7))),
    Case.of("channels", Split(3, (4, 1, 7)), _FLOATS),
    Case.of("rows", Split(2, (5, 2)), _BYTES),
    Case.of("flat", Reshape((24, 35)), _FLOATS),
    Case.of("flat", Reshape((21, 22)), _BYTES),
    Case.of("rows", Gather(1), _FLOATS, TensorInfo((3, 4), DataType.S64)),
    Case.of("elements", Gather(3), _BYTES, TensorInfo((13,), DataType.S32)),
)

_RESIZE = (
    Case.of("linear", Resize((11, 13), True), _FLOATS),
    Case.of("corners", Resize((9, 13), True, Coordinates.ALIGN_CORNERS), image((2, 21, 3, 5), QU8, NHWC)),
    Case.of("border", Resize((13, 5), True, output_quantization=rescaled(QU8, 1.3), border=2.0), _BYTES),
    Case.of("shrinking", Resize((3, 17), True, Coordinates.ASYMMETRIC), image((2, 3, 7, 23), F16, NCHW)),
    Case.of("nearest", Resize((11, 17), False, nearest=Nearest.ROUND_PREFER_CEIL), _FLOATS),
    Case.of("nearest", Resize((13, 37), False, Coordinates.TF_HALF_PIXEL_FOR_NN), image((2, 3, 5, 7), QS8, NCHW)),
)

CASES: tuple[Case, ...] = (*_MOVEMENT, *_RESIZE)
