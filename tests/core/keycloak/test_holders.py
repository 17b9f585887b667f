from types import SimpleNamespace

from core.keycloak import client
from core.pause import Pause


def test_only_the_list_of_a_roles_holders_may_take_long(monkeypatch):
    waits = {}

    def connection(url, login, timeout, pid):
        def get(path, **query):
            waits[path.rpartition("/")[2]] = timeout
            return SimpleNamespace(ok=True, status_code=200, json=lambda: [{"id": "one"}])

        return SimpleNamespace(raw_get=get)

    monkeypatch.setattr(client, "_connection", connection)
    monkeypatch.setattr(client, "_pause", Pause())
    keycloak = client.Keycloak()
    assert keycloak.holders("course") == {"one"}
    keycloak.read("roles")
    usual, long = client.TIMEOUT_SECONDS, client.HOLDERS_TIMEOUT_SECONDS
    assert waits == {"clients": usual, "users": long, "roles": usual}
