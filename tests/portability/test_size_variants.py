"""The tile and group sizes that only a tuner picks, on the default device."""

import pytest

from aclpy.ops.cases import CASES
from tests.portability.selection import size_variants
from tests.support import assert_right


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_size_variants_match_the_reference(engine, case):
    if plans := size_variants(engine.target)[case.name]:
        assert_right(plans, case.operator, case.sample())
