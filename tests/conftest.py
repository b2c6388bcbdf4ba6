import pytest
from hypothesis import HealthCheck, settings

import aclpy as acl

pytest.register_assert_rewrite("tests.support")

# A first run builds kernels, so no example has a deadline.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def general_plans():
    """Prefers the general kernels, which one build for each type serves."""
    scheduler = acl.CLScheduler.get()
    scheduler.default_init(plans="general")
    yield
    scheduler.default_init()
