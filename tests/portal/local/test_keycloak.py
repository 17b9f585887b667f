import jwt
import pytest
from keycloak import KeycloakAdmin, KeycloakError

from portal.install.realm import CLUSTER_CLIENT, PORTAL_CLIENT, SUPPORT_ROLE, SYNC_CLIENT
from portal.local.people import DEMO_PEOPLE
from portal.local.tls import loopback_session


@pytest.fixture(scope="module")
def realm(keycloak_server):
    """A realm after its second start: on another port, and now with all the demo people and the support role."""
    realm = keycloak_server.make_realm("http://127.0.0.1:8000", DEMO_PEOPLE[2:3])
    realm.call("DELETE", f"/clients/{realm.admin.get_client_id(CLUSTER_CLIENT)}/roles/{SUPPORT_ROLE}")
    realm.install("http://127.0.0.1:9000", DEMO_PEOPLE)
    return realm


def claims(token):
    return jwt.decode(token, options={"verify_signature": False})


@pytest.mark.parametrize("person", DEMO_PEOPLE, ids=lambda person: person.username)
def test_demo_people_have_the_ids_that_the_database_expects(realm, person):
    token = claims(realm.k8s_token(person.username, person.password))
    assert token["sub"] == person.sub_in(realm.name)
    roles = {"admin": ["kubernetes:admin"], "support": ["kubernetes:portal-support"]}
    assert token.get("groups", []) == roles.get(person.username, [])


def test_the_realm_follows_a_changed_port_and_demands_pkce(realm):
    def sign_in(port, **pkce):
        query = {"client_id": PORTAL_CLIENT, "response_type": "code", **pkce}
        query["redirect_uri"] = f"http://127.0.0.1:{port}/oidc/callback/"
        url = f"{realm.server.url}/realms/{realm.name}/protocol/openid-connect/auth"
        return loopback_session().get(url, params=query, allow_redirects=False, timeout=60)

    pkce = {"code_challenge": "a" * 43, "code_challenge_method": "S256"}
    assert sign_in(9000, **pkce).status_code == 200
    assert sign_in(8000, **pkce).status_code == 400
    assert "error=invalid_request" in sign_in(9000).headers["Location"]


@pytest.mark.parametrize("kind", ["id-token", "access-token"])
def test_the_portals_tokens_carry_the_admin_role(realm, kind):
    admin = realm.create_user(f"admin-of-{kind}", admin=True)
    client = realm.admin.get_client_id(PORTAL_CLIENT)
    token = realm.call("GET", f"/clients/{client}/evaluate-scopes/generate-example-{kind}?userId={admin.sub}")
    assert token["resource_access"]["k8s"]["roles"] == ["admin"]


def test_the_sync_account_manages_users_and_roles_but_not_the_realm(realm):
    sync = KeycloakAdmin(
        realm.server.url, realm_name=realm.name, client_id=SYNC_CLIENT, client_secret_key=realm.sync_secret
    )
    client, sub = sync.get_client_id("k8s"), sync.create_user({"username": "newcomer"})
    sync.create_client_role(client, {"name": "course:user"})
    sync.assign_client_role(sub, client, [sync.get_client_role(client, "course:user")])
    assert [user["id"] for user in sync.get_client_role_members(client, "course:user")] == [sub]
    assert realm.roles_of(sub) == {"course:user"}
    with pytest.raises(KeycloakError, match="403"):
        sync.update_realm(realm.name, {"displayName": "Changed"})
