"""Arm Compute Library's CL functions in Python, on any OpenCL device."""

from aclpy import nn, reference
from aclpy.acl.convolution import CLDeconvolutionLayer, CLDepthwiseConvolutionLayer
from aclpy.acl.depth_space import CLDepthToSpaceLayer, CLSpaceToDepthLayer
from aclpy.acl.descriptors import (
    ActivationLayerInfo,
    DimensionRoundingType,
    PadStrideInfo,
    PoolingLayerInfo,
    PoolingType,
    Size2D,
    WeightsInfo,
)
from aclpy.acl.function import CLFunction
from aclpy.acl.pooling import CLMaxUnpoolingLayer, CLPoolingLayer
from aclpy.acl.scheduler import CLScheduler
from aclpy.acl.shape import TensorShape
from aclpy.acl.status import ErrorCode, Status
from aclpy.acl.tensor import CLTensor
from aclpy.errors import (
    AclError,
    AclWarning,
    AllocationError,
    ArgumentError,
    DeviceError,
    FileError,
    PlanError,
    StateError,
)
from aclpy.info import DataLayout, DataType, HostTensor, TensorInfo
from aclpy.ops.activation import ActivationFunction
from aclpy.quantization import QuantizationInfo
from aclpy.runtime.tuner import CLTuner, CLTunerMode

__version__ = "0.1.0"

__all__ = [
    "AclError",
    "AclWarning",
    "ActivationFunction",
    "ActivationLayerInfo",
    "AllocationError",
    "ArgumentError",
    "CLDeconvolutionLayer",
    "CLDepthToSpaceLayer",
    "CLDepthwiseConvolutionLayer",
    "CLFunction",
    "CLMaxUnpoolingLayer",
    "CLPoolingLayer",
    "CLScheduler",
    "CLSpaceToDepthLayer",
    "CLTensor",
    "CLTuner",
    "CLTunerMode",
    "DataLayout",
    "DataType",
    "DeviceError",
    "DimensionRoundingType",
    "ErrorCode",
    "FileError",
    "HostTensor",
    "PadStrideInfo",
    "PlanError",
    "PoolingLayerInfo",
    "PoolingType",
    "QuantizationInfo",
    "Size2D",
    "StateError",
    "Status",
    "TensorInfo",
    "TensorShape",
    "WeightsInfo",
    "nn",
    "reference",
]
