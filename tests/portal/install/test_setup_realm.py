"""`tenant-portal setup_realm` on a real realm that is in use. tests/deploy/test_chart.py signs in through one."""

import copy
from io import StringIO

import pytest
import yaml
from django.core.management import CommandError, call_command

from core.keycloak import client
from core.keycloak.client import VIEW_ROLES
from portal.install import doctor
from portal.install.realm import KUBELOGIN_REDIRECTS
from tests.servers.broker import ALIAS, broker

OLD_CLIENT = {
    "clientId": "old-cluster",
    "publicClient": True,
    "directAccessGrantsEnabled": True,
    "redirectUris": ["https://frontend.example.org/*"],
    "webOrigins": ["https://frontend.example.org"],
    "attributes": {"access.token.lifespan": "900"},
    "protocolMappers": [
        {
            "name": "audience",  # the name that ours would take
            "protocol": "openid-connect",
            "protocolMapper": "oidc-group-membership-mapper",
            "config": {"claim.name": "groups", "id.token.claim": "true"},
        }
    ],
}


@pytest.fixture(scope="module")
def used_realm(keycloak_server):
    realm = keycloak_server.make_realm()
    realm.call("POST", "/clients", OLD_CLIENT)
    realm.create_user("resident", admin=True)
    return realm


@pytest.fixture
def setup(used_realm, settings, monkeypatch):
    def run(*flags, password=used_realm.server.admin_password, **changed):
        for name, value in (used_realm.settings() | {"PORTAL_URL": "https://lab.example.org"} | changed).items():
            setattr(settings, name, value)
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("KEYCLOAK_ADMIN_PASSWORD", password)
        printed, said = StringIO(), StringIO()
        call_command("setup_realm", f"--admin={used_realm.server.admin_username}", *flags, stdout=printed, stderr=said)
        return yaml.safe_load(printed.getvalue())["jwt"][0], said.getvalue()

    return run


def export(realm):
    """All of the realm, with clients by name, and its people with their roles."""
    whole = realm.call("POST", "/partial-export?exportClients=true&exportGroupsAndRoles=true")
    clients = {one["clientId"]: one for one in realm.call("GET", "/clients")}
    people = [(user, realm.call("GET", f"/users/{user['id']}/role-mappings")) for user in realm.call("GET", "/users")]
    return whole | {"clients": clients, "users": people}


def test_it_adds_what_is_missing_harms_nothing_and_can_be_repeated(used_realm, setup):
    ours = {
        "PORTAL_OIDC_CLIENT_ID": "lab",
        "PORTAL_KEYCLOAK_SYNC_CLIENT_ID": "lab-sync",
        "PORTAL_KEYCLOAK_ROLES_CLIENT": "old-cluster",
        "PORTAL_USERNAME_PREFIX": "oidc:",
    }
    before = export(used_realm)
    assert "Would create client `lab`" in setup("--dry-run", **ours)[1]
    assert export(used_realm) == before

    trusted, said = setup(**ours)
    after = export(used_realm)
    assert doctor._sign_in() and doctor._keycloak_admin()
    assert trusted["issuer"]["audiences"] == ["old-cluster"]
    # The realm's own mapper adds no prefix to groups, so the API server must.
    assert [mapping["prefix"] for mapping in trusted["claimMappings"].values()] == ["oidc:", "kubernetes:"]
    assert "no mail server" in said and "only an https issuer" in said

    assert "has all that the portal needs" in setup(**ours)[1]
    assert export(used_realm) == after

    rest = copy.deepcopy(after)
    for name in ("lab", "lab-sync"):
        del rest["clients"][name], rest["roles"]["client"][name]
    added = rest["roles"]["client"]["old-cluster"]
    assert {added.pop()["name"], added.pop()["name"]} == {"admin", "portal-support"}
    old = rest["clients"]["old-cluster"]
    old["redirectUris"] = [address for address in old["redirectUris"] if address not in KUBELOGIN_REDIRECTS]
    old["protocolMappers"] = [mapper for mapper in old["protocolMappers"] if mapper["name"] != "portal audience"]
    assert rest == before


def test_a_secret_is_replaced_only_when_asked_and_a_new_address_joins_the_old(used_realm, setup):
    changed = {"PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET": "another"}
    before = export(used_realm)
    with pytest.raises(CommandError, match="another secret than PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET"):
        setup(**changed)
    assert export(used_realm) == before

    setup("--replace-secrets", **changed)
    assert doctor._sign_in() and doctor._keycloak_admin()
    assert set(export(used_realm)["clients"]["tenant-portal"]["redirectUris"]) == {
        "http://127.0.0.1:8000/oidc/callback/",
        "https://lab.example.org/oidc/callback/",
    }


def test_it_gives_a_sync_client_of_0_1_the_rights_that_doctor_asks_for(used_realm, setup):
    ours = {"PORTAL_KEYCLOAK_SYNC_CLIENT_ID": "upgraded"}
    setup(**ours)
    admin, management = used_realm.admin, used_realm.admin.get_client_id("realm-management")
    account = admin.get_client_service_account_user(admin.get_client_id("upgraded"))["id"]
    admin.delete_client_roles_of_user(
        account, management, [admin.get_client_role(management, one) for one in VIEW_ROLES]
    )
    assert doctor._keycloak_admin()
    [warning] = doctor._realm_warnings()
    assert "lacks view-realm and view-identity-providers" in warning.detail and "setup_realm" in warning.fix

    assert "the roles view-realm, view-identity-providers" in setup(**ours)[1]
    client._connection.cache_clear()  # as a new run of `doctor` has no token yet
    assert list(doctor._realm_warnings()) == []


def test_it_and_doctor_name_chosen_usernames_and_risky_directories(used_realm, setup, slapd):
    ours = {"PORTAL_KEYCLOAK_SYNC_CLIENT_ID": "warned"}
    switches = ("registrationAllowed", "editUsernameAllowed", "registrationEmailAsUsername")
    used_realm.call("PUT", "", dict.fromkeys(switches, True))
    broker(used_realm, used_realm)
    used_realm.call("POST", "/components", slapd.provider(importEnabled="false"))
    slapd.process.stop()
    try:
        said = setup(**ours)[1]
        warned = " ".join(f"{result.detail} {result.fix}" for result in doctor._realm_warnings())
    finally:
        used_realm.call("PUT", "", dict.fromkeys(switches, False))
        used_realm.call("DELETE", f"/identity-provider/instances/{ALIAS}")
        used_realm.call("DELETE", f"/components/{used_realm.call('GET', '/components?name=campus')[0]['id']}")
    for words in (
        *("`User registration`", "`Edit username`", "`Email as username`"),
        "`Review Profile` of the flow `first broker login`",
        *("`campus` does not answer", "`Import users`", "`Remove invalid users", "MAX_LIFESPAN", "CREATE_ACCOUNTS"),
    ):
        assert words in said and words in warned


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"password": "wrong"}, "does not let `.*` into realm `master`"),
        ({"PORTAL_KEYCLOAK_REALM": "nowhere"}, "has no realm `nowhere`"),
        ({"PORTAL_OIDC_CLIENT_ID": "old-cluster"}, "no confidential OIDC client"),
        ({"PORTAL_OIDC_CLIENT_ID": "k8s"}, "three different clients"),
        ({"PORTAL_OIDC_CLIENT_SECRET": ""}, "Set PORTAL_OIDC_CLIENT_SECRET"),
    ],
)
def test_a_mistake_is_named(setup, wrong, cause):
    with pytest.raises(CommandError, match=cause):
        setup(**wrong)
