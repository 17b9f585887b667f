import pytest

from tests.api import api_as
from tests.portal.api.lab import Lab


@pytest.fixture
def admin(db):
    return api_as()


@pytest.fixture
def lab(db, settings):
    settings.PORTAL_API_RATE = 0
    return Lab()
