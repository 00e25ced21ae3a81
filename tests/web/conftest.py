import pytest

from support.signing_in import Host


@pytest.fixture
def host(stack):
    return Host(stack)
