"""`CLDepthToSpaceLayer` and `CLSpaceToDepthLayer`."""

from __future__ import annotations

from typing import Any

from aclpy.acl.function import CLFunction, Work, stated_quantization
from aclpy.acl.shape import operand
from aclpy.acl.status import Status
from aclpy.acl.tensor import CLTensor
from aclpy.info import TensorInfo
from aclpy.ops import checks
from aclpy.ops.depth_space import DepthToSpace, SpaceToDepth


def _work(kind: type[DepthToSpace | SpaceToDepth], input: object, output: object, block: object, mode: str) -> Work:
    source = operand("input", input)
    return Work(kind(checks.integer("block_shape", block, 1), mode, stated_quantization(source, output)), (source,))


class CLDepthToSpaceLayer(CLFunction):
    """Spreads each pixel's channels over a block of pixels, in ACL's order ("DCR") or PyTorch's ("CRD")."""

    _KEEPS_LAYOUT = True

    def configure(self, input: CLTensor, output: CLTensor, block_shape: int, *, mode: str = "DCR") -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), block_shape, mode)

    @staticmethod
    def validate(input: TensorInfo, output: TensorInfo, block_shape: int, *, mode: str = "DCR") -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return CLDepthToSpaceLayer._validate((input,), (output,), block_shape, mode)

    @staticmethod
    def _translate(*given: Any) -> Work:
        return _work(DepthToSpace, *given)


class CLSpaceToDepthLayer(CLFunction):
    """Gathers each block of pixels into one pixel's channels: the inverse of `CLDepthToSpaceLayer`."""

    _KEEPS_LAYOUT = True

    def configure(self, input: CLTensor, output: CLTensor, block_shape: int, *, mode: str = "DCR") -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), block_shape, mode)

    @staticmethod
    def validate(input: TensorInfo, output: TensorInfo, block_shape: int, *, mode: str = "DCR") -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return CLSpaceToDepthLayer._validate((input,), (output,), block_shape, mode)

    @staticmethod
    def _translate(*given: Any) -> Work:
        return _work(SpaceToDepth, *given)
