"""Arm Compute Library's CL functions in Python, on any OpenCL device."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aclpy import nn, reference
    from aclpy.acl.arithmetic import (
        CLArithmeticAddition,
        CLArithmeticDivision,
        CLArithmeticSubtraction,
        CLElementwiseMax,
        CLElementwiseMin,
        CLElementwisePower,
        CLElementwiseSquaredDiff,
        CLPixelWiseMultiplication,
        CLPReluLayer,
    )
    from aclpy.acl.conversion import CLCast, CLDequantizationLayer, CLQuantizationLayer
    from aclpy.acl.convolution import CLConvolutionLayer, CLDeconvolutionLayer, CLDepthwiseConvolutionLayer
    from aclpy.acl.depth_space import CLDepthToSpaceLayer, CLSpaceToDepthLayer
    from aclpy.acl.descriptors import (
        ActivationLayerInfo,
        BiStrides,
        Coordinates,
        FullyConnectedLayerInfo,
        GEMMInfo,
        GpuMatMulSettings,
        MatMulInfo,
        PadStrideInfo,
        PermutationVector,
        PixelValue,
        PoolingLayerInfo,
        ScaleKernelInfo,
        Size2D,
        WeightsInfo,
    )
    from aclpy.acl.enums import (
        BorderMode,
        ConvertPolicy,
        DimensionRoundingType,
        InterpolationPolicy,
        PaddingMode,
        PoolingType,
        ReductionOperation,
        RoundingPolicy,
        SamplingPolicy,
    )
    from aclpy.acl.function import CLFunction
    from aclpy.acl.matrix import CLGEMM, CLFullyConnectedLayer, CLMatMul
    from aclpy.acl.movement import (
        CLConcatenateLayer,
        CLPadLayer,
        CLPermute,
        CLReshapeLayer,
        CLSlice,
        CLSplit,
        CLStridedSlice,
    )
    from aclpy.acl.pooling import CLMaxUnpoolingLayer, CLPoolingLayer
    from aclpy.acl.reduction import CLArgMinMaxLayer, CLLogSoftmaxLayer, CLReduceMean, CLSoftmaxLayer
    from aclpy.acl.scale import CLScale
    from aclpy.acl.shape import TensorShape
    from aclpy.acl.unary import (
        CLAbsLayer,
        CLActivationLayer,
        CLBatchNormalizationLayer,
        CLExpLayer,
        CLFloor,
        CLLogLayer,
        CLNegLayer,
        CLRoundLayer,
        CLRsqrtLayer,
        CLSinLayer,
    )
    from aclpy.core.info import DataLayout, DataType, HostTensor, TensorInfo
    from aclpy.core.quantization import QuantizationInfo
    from aclpy.core.status import ErrorCode, Status
    from aclpy.errors import (
        AclError,
        AclWarning,
        AllocationError,
        ArgumentError,
        DeviceError,
        FileError,
        ModelError,
        PlanError,
        StateError,
    )
    from aclpy.graph.definition import Port
    from aclpy.graph.model import Model
    from aclpy.graph.network import Network
    from aclpy.importers import load
    from aclpy.importers.session import InferenceSession
    from aclpy.ops.common.activation import ActivationFunction
    from aclpy.runtime.scheduler import CLScheduler
    from aclpy.runtime.tensor import CLTensor
    from aclpy.runtime.tuning.tuner import CLTuner, CLTunerMode

__version__ = "0.1.0"

__all__ = [
    "CLGEMM",
    "AclError",
    "AclWarning",
    "ActivationFunction",
    "ActivationLayerInfo",
    "AllocationError",
    "ArgumentError",
    "BiStrides",
    "BorderMode",
    "CLAbsLayer",
    "CLActivationLayer",
    "CLArgMinMaxLayer",
    "CLArithmeticAddition",
    "CLArithmeticDivision",
    "CLArithmeticSubtraction",
    "CLBatchNormalizationLayer",
    "CLCast",
    "CLConcatenateLayer",
    "CLConvolutionLayer",
    "CLDeconvolutionLayer",
    "CLDepthToSpaceLayer",
    "CLDepthwiseConvolutionLayer",
    "CLDequantizationLayer",
    "CLElementwiseMax",
    "CLElementwiseMin",
    "CLElementwisePower",
    "CLElementwiseSquaredDiff",
    "CLExpLayer",
    "CLFloor",
    "CLFullyConnectedLayer",
    "CLFunction",
    "CLLogLayer",
    "CLLogSoftmaxLayer",
    "CLMatMul",
    "CLMaxUnpoolingLayer",
    "CLNegLayer",
    "CLPReluLayer",
    "CLPadLayer",
    "CLPermute",
    "CLPixelWiseMultiplication",
    "CLPoolingLayer",
    "CLQuantizationLayer",
    "CLReduceMean",
    "CLReshapeLayer",
    "CLRoundLayer",
    "CLRsqrtLayer",
    "CLScale",
    "CLScheduler",
    "CLSinLayer",
    "CLSlice",
    "CLSoftmaxLayer",
    "CLSpaceToDepthLayer",
    "CLSplit",
    "CLStridedSlice",
    "CLTensor",
    "CLTuner",
    "CLTunerMode",
    "ConvertPolicy",
    "Coordinates",
    "DataLayout",
    "DataType",
    "DeviceError",
    "DimensionRoundingType",
    "ErrorCode",
    "FileError",
    "FullyConnectedLayerInfo",
    "GEMMInfo",
    "GpuMatMulSettings",
    "HostTensor",
    "InferenceSession",
    "InterpolationPolicy",
    "MatMulInfo",
    "Model",
    "ModelError",
    "Network",
    "PadStrideInfo",
    "PaddingMode",
    "PermutationVector",
    "PixelValue",
    "PlanError",
    "PoolingLayerInfo",
    "PoolingType",
    "Port",
    "QuantizationInfo",
    "ReductionOperation",
    "RoundingPolicy",
    "SamplingPolicy",
    "ScaleKernelInfo",
    "Size2D",
    "StateError",
    "Status",
    "TensorInfo",
    "TensorShape",
    "WeightsInfo",
    "load",
    "nn",
    "reference",
]

_MODULES = (
    "aclpy.errors",
    "aclpy.core.quantization",
    "aclpy.core.info",
    "aclpy.runtime.tuning.tuner",
    "aclpy.runtime.scheduler",
    "aclpy.core.status",
    "aclpy.acl.shape",
    "aclpy.runtime.tensor",
    "aclpy.ops.common.activation",
    "aclpy.graph.definition",
    "aclpy.graph.model",
    "aclpy.importers",
    "aclpy.importers.session",
    "aclpy.acl.arithmetic",
    "aclpy.acl.conversion",
    "aclpy.acl.convolution",
    "aclpy.acl.depth_space",
    "aclpy.acl.descriptors",
    "aclpy.acl.enums",
    "aclpy.acl.function",
    "aclpy.acl.matrix",
    "aclpy.acl.movement",
    "aclpy.acl.pooling",
    "aclpy.acl.reduction",
    "aclpy.acl.scale",
    "aclpy.acl.unary",
    "aclpy.graph.network",
)
"""Where the names are defined. They are imported in turn until one is found, so those that a model needs lead."""
_PACKAGES = ("acl", "core", "graph", "importers", "ops", "runtime")


def _find(name: str) -> object:
    if name in _PACKAGES:  # Their modules are their attributes only once they are imported.
        for module in (*_MODULES, "aclpy.nn"):
            importlib.import_module(module)
    if name in (*_PACKAGES, "errors", "nn", "reference"):
        return importlib.import_module(f"aclpy.{name}")
    if name in ("info", "plan", "quantization"):
        return importlib.import_module(f"aclpy.core.{name}")
    for module in _MODULES if name in __all__ else ():
        member = getattr(importlib.import_module(module), name, None)
        if getattr(member, "__module__", None) == module:
            globals()[name] = member
            return member
    raise AttributeError(f"module 'aclpy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # A type checker would accept any name.
    __getattr__ = _find
