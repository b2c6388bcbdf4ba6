import pytest

from tests.graph.passes.net import Net


@pytest.fixture
def net():
    return Net()
