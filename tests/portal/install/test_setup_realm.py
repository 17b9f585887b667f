"""`tenant-portal setup_realm` on a real realm that is in use. tests/deploy/test_chart.py signs in through one."""

import copy
from io import StringIO

import pytest
import yaml
from django.core.management import CommandError, call_command

from portal.install import doctor
from portal.install.realm import KUBELOGIN_REDIRECTS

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
    clients = {client["clientId"]: client for client in realm.call("GET", "/clients")}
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
    assert rest["roles"]["client"]["old-cluster"].pop()["name"] == "admin"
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
