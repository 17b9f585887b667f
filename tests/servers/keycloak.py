from dataclasses import dataclass
from functools import cached_property
from itertools import count

import pytest
from keycloak import KeycloakAdmin

from portal.install.realm import ADMIN_ROLE, CLUSTER_CLIENT
from portal.local import keycloak
from portal.local.keycloak import Realm
from portal.local.people import DemoPerson
from portal.local.state import StackFolder
from portal.local.tls import loopback_session
from tests.servers.folders import skip_if_unavailable


@dataclass(frozen=True)
class Account(DemoPerson):
    """A person whose id Keycloak chose, so that the same username made twice has two `sub`s."""

    id: str = ""

    @property
    def sub(self):
        return self.id


class RealmClient(Realm):
    @cached_property
    def admin(self):
        """python-keycloak's client for this realm, with full rights."""
        login = {"username": self.server.admin_username, "password": self.server.admin_password}
        return KeycloakAdmin(self.server.url, realm_name=self.name, user_realm_name="master", **login)

    @cached_property
    def cluster_client_id(self):
        return self.call("GET", f"/clients?clientId={CLUSTER_CLIENT}")[0]["id"]

    def create_user(
        self, username, *, password=None, admin=False, email=None, verified=True, first_name="Test", last_name="Person"
    ):
        """The password is the username unless given."""
        person = DemoPerson(username, password or username, first_name, last_name, email or _email(username), admin)
        sub = self.admin.create_user(self.representation(person) | {"id": None, "emailVerified": verified})
        if admin:
            role = self.admin.get_client_role(self.cluster_client_id, ADMIN_ROLE)
            self.admin.assign_client_role(sub, self.cluster_client_id, [role])
        return Account(**vars(person), id=sub)

    def roles_of(self, sub):
        """The names of an account's roles in the cluster's client."""
        return {role["name"] for role in self.admin.get_client_roles_of_user(sub, self.cluster_client_id)}

    def k8s_token(self, username, password=None):
        """The ID token that kubelogin would hand to kubectl."""
        form = {"grant_type": "password", "client_id": CLUSTER_CLIENT, "scope": "openid"}
        form |= {"username": username, "password": password or username}
        with loopback_session(self.issuer.ca_file) as session:
            response = session.post(f"{self.issuer.url}/protocol/openid-connect/token", form, timeout=60)
        assert response.ok, response.text
        return response.json()["id_token"]


def _email(username):
    return username if "@" in username else f"{username}@example.org"


class KeycloakServer(keycloak.KeycloakServer):
    def __init__(self, state):
        super().__init__(state)
        self._state = state
        self._numbers = count(1)

    def name_realm(self, name=None):
        """A realm that is not installed yet."""
        return RealmClient(self, self._state, name or f"realm-{next(self._numbers)}")

    def make_realm(self, portal_url="http://127.0.0.1:8000", people=()):
        """A new realm with the portal's clients. Its `settings()` are the PORTAL_* variables that lead to it."""
        realm = self.name_realm()
        realm.install(portal_url, people)
        return realm


@pytest.fixture(scope="session")
def keycloak_server(server_folder):
    """One Keycloak for the whole run. A test that stops its `process` must start it again."""
    with skip_if_unavailable():
        server = KeycloakServer(StackFolder(server_folder("keycloak")))
    try:
        server.process.start()
        yield server
    finally:
        server.process.kill()
