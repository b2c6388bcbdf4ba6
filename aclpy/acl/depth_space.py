"""`CLDepthToSpaceLayer` and `CLSpaceToDepthLayer`."""

from __future__ import annotations

from typing import Any, ClassVar

from aclpy.acl.function import CLFunction, Work, stated_quantization
from aclpy.acl.shape import operand
from aclpy.core import checks
from aclpy.core.info import TensorInfo
from aclpy.core.status import Status
from aclpy.ops.movement.depth_space import DepthToSpace, SpaceToDepth
from aclpy.runtime.tensor import CLTensor


class _Rearranging(CLFunction):
    _KEEPS_LAYOUT = True
    _OPERATOR: ClassVar[type[DepthToSpace | SpaceToDepth]]

    def configure(self, input: CLTensor, output: CLTensor, block_shape: int, *, mode: str = "DCR") -> None:
        """Checks the arguments, fills in an empty output's info and builds the kernels."""
        self._configure((input,), (output,), block_shape, mode)

    @classmethod
    def validate(cls, input: TensorInfo, output: TensorInfo, block_shape: int, *, mode: str = "DCR") -> Status:
        """Whether `configure` accepts tensors with these infos. It needs no device."""
        return cls._validate((input,), (output,), block_shape, mode)

    @classmethod
    def _translate(cls, *given: Any) -> Work:
        input, output, block_shape, mode = given
        source, block = operand("input", input), checks.integer("block_shape", block_shape, 1)
        return Work(cls._OPERATOR(block, mode, stated_quantization(source, output)), (source,))


class CLDepthToSpaceLayer(_Rearranging):
    """Spreads each pixel's channels over a block of pixels, in ACL's order ("DCR") or PyTorch's ("CRD")."""

    _OPERATOR = DepthToSpace


class CLSpaceToDepthLayer(_Rearranging):
    """Gathers each block of pixels into one pixel's channels: the inverse of `CLDepthToSpaceLayer`."""

    _OPERATOR = SpaceToDepth
