import pytest

from core.keycloak import client
from core.pause import Pause
from portal.install.realm import SYNC_CLIENT
from tests.factories import unique
from tests.servers.broker import review_profile


@pytest.fixture(scope="session")
def _changing_realm(keycloak_server):
    return keycloak_server.make_realm()


@pytest.fixture
def campus(_changing_realm, db, settings, monkeypatch):
    """A realm whose settings a test may change. It starts with no directory, provider or person, and all closed."""
    realm = _changing_realm
    for directory in realm.call("GET", "/components?type=org.keycloak.storage.UserStorageProvider"):
        realm.call("DELETE", f"/components/{directory['id']}")
    for provider in realm.call("GET", "/identity-provider/instances"):
        realm.call("DELETE", f"/identity-provider/instances/{provider['alias']}")
    for user in realm.call("GET", "/users"):
        realm.call("DELETE", f"/users/{user['id']}", missing_ok=True)
    switches = ("registrationAllowed", "editUsernameAllowed", "registrationEmailAsUsername", "bruteForceProtected")
    realm.call("PUT", "", dict.fromkeys(switches, False))
    review_profile(realm, "REQUIRED")
    realm.install(settings.PORTAL_URL)
    monkeypatch.setattr(client, "_pause", Pause())
    for name, value in realm.settings().items():
        setattr(settings, name, value)
    return realm


@pytest.fixture
def old_sync_client(campus, settings):
    """The portal signs in with just the roles that version 0.1 gave it."""
    name = settings.PORTAL_KEYCLOAK_SYNC_CLIENT_ID = unique(SYNC_CLIENT)
    admin = campus.admin
    made = admin.create_client({"clientId": name, "secret": campus.sync_secret, "serviceAccountsEnabled": True})
    management = admin.get_client_id("realm-management")
    roles = [admin.get_client_role(management, role) for role in ("manage-users", "manage-clients")]
    admin.assign_client_role(admin.get_client_service_account_user(made)["id"], management, roles)
