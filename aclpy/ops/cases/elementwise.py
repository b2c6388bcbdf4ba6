"""Cases of the elementwise operators."""

from aclpy.ops.cases.case import Case

CASES: tuple[Case, ...] = ()
