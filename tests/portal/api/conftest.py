import pytest

from tests.api import api_as


@pytest.fixture
def admin(db):
    return api_as()
