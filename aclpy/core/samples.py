"""Random operands, on which the tuner and the tests try plans."""

from __future__ import annotations

import numpy as np

from aclpy.core.info import HostTensor, TensorInfo


def random_tensor(info: TensorInfo, rng: np.random.Generator, spread: float = 1.0) -> HostTensor:
    """Floats in [-spread, spread], or integers from the type's whole range."""
    dtype = info.data_type.dtype
    if info.data_type.is_float:
        return HostTensor(rng.uniform(-spread, spread, info.shape).astype(dtype), info)
    limits = np.iinfo(dtype)
    return HostTensor(rng.integers(limits.min, limits.max, info.shape, dtype, endpoint=True), info)
