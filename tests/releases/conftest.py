import pytest

from support.files import skill


@pytest.fixture
def acme(api):
    """A client of the shared server skill `coach`, whose first revision says FIRST."""
    api.publish(skill("coach", "FIRST", server=True), shared=True, into="sales")
    return api.new_org("acme")
