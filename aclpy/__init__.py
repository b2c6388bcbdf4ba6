"""Arm Compute Library's CL functions in Python, on any OpenCL device."""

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
from aclpy.acl.scheduler import CLScheduler
from aclpy.acl.shape import TensorShape
from aclpy.acl.status import ErrorCode, Status
from aclpy.acl.tensor import CLTensor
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
from aclpy.info import DataLayout, DataType, HostTensor, TensorInfo
from aclpy.ops.activation import ActivationFunction
from aclpy.quantization import QuantizationInfo
from aclpy.runtime.tuner import CLTuner, CLTunerMode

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
