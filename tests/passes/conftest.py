import pytest

from tests.passes.net import Net


@pytest.fixture
def net():
    return Net()
