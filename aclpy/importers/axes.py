"""Axes as both formats write them: a negative one counts from the end."""

from aclpy.errors import ArgumentError


def axis_of(axis: int, rank: int) -> int:
    """An axis counted from the front. Unlike in PyTorch, a scalar has none."""
    if not -rank <= axis < rank:
        raise ArgumentError(f"axis is {axis}, but the tensor has rank {rank}")
    return axis % rank
