"""Random operands, on which the tuner and the tests try plans."""

from __future__ import annotations

import numpy as np

from aclpy.core.info import HostTensor, TensorInfo
from aclpy.core.plan import Infos, Operands


def random_tensor(info: TensorInfo, rng: np.random.Generator) -> HostTensor:
    """Floats in [-1, 1], or integers from the type's whole range."""
    dtype = info.data_type.dtype
    if info.data_type.is_float:
        return HostTensor(rng.uniform(-1, 1, info.shape).astype(dtype), info)
    limits = np.iinfo(dtype)
    return HostTensor(rng.integers(limits.min, limits.max, info.shape, dtype, endpoint=True), info)


class SampledUniformly:
    """For an operator whose inputs may hold any values."""

    def sample(self, inputs: Infos, seed: int) -> Operands:
        rng = np.random.default_rng(seed)
        return [random_tensor(info, rng) if info else None for info in inputs]
