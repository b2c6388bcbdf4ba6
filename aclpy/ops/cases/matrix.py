"""Cases of the matrix operators."""

from aclpy.ops.cases.case import Case

CASES: tuple[Case, ...] = ()
