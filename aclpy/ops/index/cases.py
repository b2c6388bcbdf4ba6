"""Cases of gathering."""

from __future__ import annotations

from aclpy.core.info import DataType, TensorInfo
from aclpy.ops.case import F32, NCHW, NHWC, QU8, Case, image
from aclpy.ops.index.gather import Gather

_FLOATS, _BYTES = image((2, 12, 5, 7), F32, NHWC), image((2, 3, 7, 11), QU8, NCHW)

CASES = (
    Case.of("rows", Gather(1), _FLOATS, TensorInfo((3, 4), DataType.S64)),
    Case.of("elements", Gather(3), _BYTES, TensorInfo((13,), DataType.S32)),
)
