import pytest

from addons import hooks
from tests.factories import make_person


@pytest.fixture
def bookings(monkeypatch):
    """The list that the pools add-on would fill."""
    found = []
    monkeypatch.setattr(hooks, "bookings", [lambda: found])
    return found


@pytest.fixture
def admin(db, client):
    client.force_login(make_person("root", is_admin=True))
    return client
