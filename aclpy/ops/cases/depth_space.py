"""Cases of depth-to-space and space-to-depth."""

from __future__ import annotations

from aclpy.info import DataType
from aclpy.ops.cases.case import F16, F32, NCHW, NHWC, QS8, QS16, QU8, Case, image, rescaled
from aclpy.ops.depth_space import DepthToSpace, SpaceToDepth

DEPTH_TO_SPACE = (
    Case.of("dcr", DepthToSpace(2, "DCR"), image((2, 44, 3, 5), F32, NHWC)),
    Case.of("crd", DepthToSpace(2, "CRD"), image((2, 12, 5, 24), F32, NCHW)),
    Case.of("crd", DepthToSpace(2, "CRD"), image((2, 64, 3, 5), QU8, NHWC)),
    Case.of("dcr", DepthToSpace(3, "DCR"), image((2, 45, 7, 19), F16, NCHW)),
    Case.of("dcr", DepthToSpace(4, "DCR"), image((2, 192, 3, 5), QS8, NHWC)),
    Case.of("large_block", DepthToSpace(5, "CRD"), image((2, 75, 3, 7), DataType.S64, NHWC)),
    Case.of("requantized", DepthToSpace(2, "DCR", rescaled(QU8, 1.3)), image((2, 12, 5, 7), QU8, NCHW)),
)

SPACE_TO_DEPTH = (
    Case.of("dcr", SpaceToDepth(3, "DCR"), image((2, 7, 9, 15), QU8, NHWC)),
    Case.of("crd", SpaceToDepth(3, "CRD"), image((2, 11, 6, 15), F32, NHWC)),
    Case.of("crd", SpaceToDepth(2, "CRD"), image((2, 3, 10, 64), QS8, NCHW)),
    Case.of("dcr", SpaceToDepth(2, "DCR"), image((2, 3, 10, 48), QS16, NCHW)),
    Case.of("requantized", SpaceToDepth(2, "CRD", rescaled(QS16, 1.3)), image((2, 3, 10, 14), QS16, NHWC)),
)
