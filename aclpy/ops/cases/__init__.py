"""The cases on which every plan is checked, by the tests and by `aclpy selftest`.

Sizes differ on every axis, since equal ones hide swapped axes. Most are primes, which leave every
tile a ragged edge; the multiples of 4, 8 and 16 reach wide vectors. Types and layouts are spread
over the cases and not multiplied with them, since each new set of defines costs a build.
"""

from aclpy.ops.cases import depth_space, elementwise, filtering, matrix, movement, pooling, reduction
from aclpy.ops.cases.case import Case

CASES: tuple[Case, ...] = (
    *filtering.CONVOLUTION,
    *filtering.DECONVOLUTION,
    *filtering.DEPTHWISE,
    *pooling.MAX_POOLING,
    *pooling.MEAN_POOLING,
    *pooling.UNPOOLING,
    *depth_space.DEPTH_TO_SPACE,
    *depth_space.SPACE_TO_DEPTH,
    *elementwise.CASES,
    *movement.CASES,
    *reduction.CASES,
    *matrix.CASES,
)

__all__ = ["CASES", "Case"]
