"""Cases of the movement operators."""

from aclpy.ops.cases.case import Case

CASES: tuple[Case, ...] = ()
