"""The epilogue of a convolution, as kernel arguments."""

from __future__ import annotations

import numpy as np

from aclpy.info import Array
from aclpy.ops.filtering import Filtering
from aclpy.ops.images import zero_of
from aclpy.ops.plans.common import Epilogue
from aclpy.plan import Defines, Packed, Table


def curve_defines(work: Filtering) -> Defines:
    if work.activation.bounds or not work.output.data_type.is_float:
        return {}
    return {"CURVE": f"CURVE_{work.activation.function}"}


def epilogue_of(work: Filtering, pitch: int = 0) -> Epilogue:
    epilogue = Epilogue.of(work.source, work.output, work.activation)
    return epilogue._replace(weight_zero=zero_of(work.filters.info), pitch=pitch)


def terms(work: Filtering, padded_group: int) -> tuple[Packed | Table, Epilogue]:
    """The table of `Terms`, with each group's channels padded to `padded_group`, and its epilogue."""
    groups = work.filters.groups

    def pack(bias: Array) -> Array:
        rows = [bias] if work.output.data_type.is_float else [bias & 255, bias & ~255, work.multipliers]
        table = np.zeros((len(rows), groups, padded_group), np.float32)
        for padded, row in zip(table, rows, strict=True):
            padded[:, : work.group_out] = row.reshape(groups, -1)
        return table

    table = Packed(2, pack) if work.has_bias else Table(lambda: pack(np.zeros(groups * work.group_out, np.int32)))
    return table, epilogue_of(work, groups * padded_group)
