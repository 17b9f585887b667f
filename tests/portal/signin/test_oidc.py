from urllib.parse import parse_qsl, urlsplit

import pytest

from core.actor import SHELL
from core.sync import lifecycle
from portal.api import authentication
from portal.signin import provider
from portal.signin.sessions import LOGOUT_EVENT
from tenants import services as tenants
from tenants.models import Account
from tests.factories import make_person


def begin(client, target="/keys/"):
    return dict(parse_qsl(urlsplit(client.get("/oidc/authenticate/", {"next": target}).url).query))


def finish(client, issuer, sent, **claims):
    issuer.exchange = 200, {"id_token": issuer.token(**{"typ": "ID", "nonce": sent["nonce"], **claims})}
    return come_back(client, sent)


def come_back(client, sent):
    return client.get("/oidc/callback/", {"state": sent["state"], "code": "code"})


def signed_in(client):
    return client.get("/sign-in/").status_code == 302


def log_out(client, issuer, **claims):
    token = issuer.token(**{"typ": "Logout", "events": {LOGOUT_EVENT: {}}, **claims})
    return type(client)(enforce_csrf_checks=True).post("/oidc/backchannel-logout/", {"logout_token": token})


def test_signing_in_uses_pkce_and_makes_the_tenant(client, issuer):
    sent = begin(client)
    assert sent["code_challenge_method"] == "S256"
    assert finish(client, issuer, sent, admin=True).url == "/keys/"
    assert Account.objects.get(is_admin=True).tenant.name == "ada"


@pytest.mark.parametrize(
    "target",
    ["https://example.org/", "//example.org", "/\\example.org", "javascript:x", "/\r\nX: y", "/\t/example.org", "keys"],
)
def test_only_a_path_on_this_site_is_followed(client, issuer, target):
    assert finish(client, issuer, begin(client, target)).url == "/"
    assert client.get("/sign-in/", {"next": target}).url == "/"


@pytest.mark.parametrize(
    "flaw",
    [
        {"nonce": "other"},
        {"nonce": None},
        {"aud": "k8s"},
        {"azp": "k8s"},
        {"iss": "x"},
        {"exp": None},
        {"typ": "Bearer"},
    ],
)
def test_a_flawed_id_token_signs_nobody_in(client, issuer, flaw):
    assert "Signing in did not work" in finish(client, issuer, begin(client), **flaw).text
    assert not signed_in(client) and not Account.objects.exists()


def test_each_of_two_tabs_ends_where_it_wanted(client, issuer):
    first, second = begin(client, "/one/"), begin(client, "/two/")
    assert [finish(client, issuer, sent).url for sent in (first, second)] == ["/one/", "/two/"]


@pytest.mark.parametrize("query", ["", "?error=access_denied", "?state=old&code=old", "?state=%00&error=%00"])
def test_a_stray_callback_offers_a_new_start_and_signs_nobody_out(client, issuer, query):
    assert "Sign in again" in client.get(f"/oidc/callback/{query}").text
    finish(client, issuer, begin(client))
    assert client.get(f"/oidc/callback/{query}").url == "/" and signed_in(client)


@pytest.mark.parametrize(
    ("exchange", "heading"),
    [
        ((400, {"error": "invalid_grant"}), "has expired"),
        ((401, {"error": "unauthorized_client"}), "client id or secret"),
        ((500, {}), "unavailable"),
        ((200, {}), "did not work"),
    ],
)
def test_a_failed_exchange_is_explained_and_keeps_the_target(client, issuer, exchange, heading):
    issuer.exchange = exchange
    page = come_back(client, begin(client)).text
    assert heading in page and "/oidc/authenticate/?next=/keys/" in page


def test_a_declined_sign_in_says_so(client, issuer):
    assert (
        "cancelled" in client.get("/oidc/callback/", {"state": begin(client)["state"], "error": "access_denied"}).text
    )


def test_sign_in_moves_to_the_address_that_keycloak_knows(client, issuer):
    response = client.get("/oidc/authenticate/", headers={"Host": "localhost"})
    assert response.url.startswith("http://testserver/oidc/authenticate/")


@pytest.mark.parametrize(
    "heading", ["is suspended", "was deleted", "already in use", "cannot be used", "no account here"]
)
def test_someone_refused_is_told_why_and_can_sign_out_at_keycloak(client, issuer, settings, heading):
    tenant = make_person("ada").tenant
    settings.PORTAL_OPEN_SIGN_UP = False
    if heading == "is suspended":
        tenants.suspend(actor=SHELL, tenant=tenant)
    if heading == "was deleted":
        lifecycle.delete(actor=SHELL, row=tenant)
    claims = {
        "already in use": {"sub": "new"},
        "cannot be used": {"preferred_username": "system:admin"},
        "no account here": {"sub": "new", "preferred_username": "bob"},
    }
    response = finish(client, issuer, begin(client), **claims.get(heading, {}))
    assert response.status_code == 403 and heading in response.text and not signed_in(client)
    assert "/logout?id_token_hint=ey" in client.post("/sign-out/").url


def test_in_an_outage_the_session_goes_on_and_signing_out_still_works(client, issuer):
    finish(client, issuer, begin(client))
    issuer.down = True
    assert client.get("/sign-out/").status_code == 200 and signed_in(client)
    assert "Close the browser" in client.post("/sign-out/", follow=True).text and not signed_in(client)
    assert client.get("/oidc/authenticate/").status_code == 503


def test_a_back_channel_logout_ends_that_session_and_its_tokens_only(client, issuer):
    other = type(client)()
    finish(client, issuer, begin(client))
    finish(other, issuer, begin(other), sid="two")
    token = issuer.token()
    assert log_out(client, issuer).status_code == 200
    assert (signed_in(client), signed_in(other)) == (False, True)
    with pytest.raises(provider.InvalidToken):
        authentication.authenticate_access_token(token)


def test_a_logout_without_a_session_id_ends_every_earlier_session(client, issuer):
    finish(client, issuer, begin(client), age=20)
    log_out(client, issuer, sid=None, age=10)
    assert not signed_in(client)
    finish(client, issuer, begin(client))
    log_out(client, issuer, sid=None, age=10)
    assert signed_in(client)


@pytest.mark.parametrize(
    "flaw", [{"events": None}, {"typ": "ID"}, {"nonce": "x"}, {"aud": "k8s"}, {"sid": None, "sub": None}]
)
def test_a_flawed_logout_token_ends_nothing(client, issuer, flaw):
    finish(client, issuer, begin(client))
    assert log_out(client, issuer, **flaw).status_code == 400 and signed_in(client)
