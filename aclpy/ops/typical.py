"""Layers of real networks at their real sizes, on which plans are timed and their machine code is read."""

from __future__ import annotations

from collections.abc import Iterator

from aclpy.core.info import DataType, TensorInfo
from aclpy.ops.case import F16, F32, NCHW, NHWC, QS8, Case, image
from aclpy.ops.conv.cases import layer
from aclpy.ops.conv.convolution import Convolution
from aclpy.ops.conv.deconvolution import Deconvolution
from aclpy.ops.conv.depthwise import DepthwiseConvolution as Depthwise
from aclpy.ops.elementwise.elementwise import Elementwise
from aclpy.ops.elementwise.formula import X, Y
from aclpy.ops.matmul.matmul import MatMul
from aclpy.ops.movement.depth_space import DepthToSpace
from aclpy.ops.pool.indexing import IndexBase
from aclpy.ops.pool.pooling import MaxPooling, MeanPooling
from aclpy.ops.pool.unpooling import MaxUnpooling
from aclpy.ops.reduce.softmax import Softmax

_PAD_1, _PAD_2, _PAD_3 = (((size, size), (size, size)) for size in (1, 2, 3))


def typical_layers(batch: int = 1) -> Iterator[Case]:
    """Those that matter most come first. In each, the items of the batch do not affect each other."""

    def maps(channels: int, side: int, kind: DataType = F32) -> TensorInfo:
        return image((batch, channels, side, side), kind, NHWC)

    def core(kind: DataType) -> Iterator[Case]:
        yield layer("k4s2_256x32to128", Deconvolution((2, 2), _PAD_1), maps(256, 32, kind), 128, (4, 4))
        yield layer("k3_144x56", Depthwise((1, 1), _PAD_1), maps(144, 56, kind), 144, (3, 3))

    yield from core(F32)
    yield layer("k3_64x56to64", Convolution((1, 1), _PAD_1), maps(64, 56), 64, (3, 3))
    yield layer("k1_144x56to24", Convolution(), maps(144, 56), 24, (1, 1))
    yield Case.of("k2s2_64x112", MaxPooling((2, 2), (2, 2), index_base=IndexBase.ITEM), maps(64, 112))
    unpooling = MaxUnpooling((2, 2), (2, 2), indices_in_windows=True)
    yield Case.of("k2s2_64x56", unpooling, maps(64, 56), maps(64, 56, DataType.U32))
    yield layer("k3_256x14to256", Convolution((1, 1), _PAD_1), maps(256, 14), 256, (3, 3))
    yield layer("k1_1024x14to256", Convolution(), maps(1024, 14), 256, (1, 1))
    yield layer("k7s2_3x224to64", Convolution((2, 2), _PAD_3), maps(3, 224), 64, (7, 7))
    yield layer("k5_240x28", Depthwise((1, 1), _PAD_2), maps(240, 28), 240, (5, 5))
    yield layer("k3s2_96x112", Depthwise((2, 2), _PAD_1), maps(96, 112), 96, (3, 3))
    yield layer("k3_144x56", Depthwise((1, 1), _PAD_1), image((batch, 144, 56, 56), F32, NCHW), 144, (3, 3))
    yield layer("k4s2_32x96to3", Deconvolution((2, 2), _PAD_1), maps(32, 96), 3, (4, 4))
    yield from core(F16)
    yield from core(QS8)
    yield Case.of("k3s2_64x112", MaxPooling((3, 3), (2, 2), _PAD_1), maps(64, 112))
    yield Case.of("k3_192x56", MeanPooling((3, 3), (1, 1), _PAD_1), maps(192, 56))
    yield Case.of("global_1280x14", MeanPooling(None), maps(1280, 14))
    yield Case.of("b2_256x56", DepthToSpace(2, "DCR"), maps(256, 56))
    yield Case.of("add_256x56", Elementwise(X + Y), maps(256, 56), maps(256, 56))
    yield Case.of("197x768x768", MatMul(), TensorInfo((batch, 197, 768), F32), TensorInfo((768, 768), F32), None)
    yield Case.of("12x197x197", Softmax(3), TensorInfo((batch, 12, 197, 197), F32))
