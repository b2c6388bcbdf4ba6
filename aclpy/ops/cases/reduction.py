"""Cases of the reduction operators."""

from aclpy.ops.cases.case import Case

CASES: tuple[Case, ...] = ()
