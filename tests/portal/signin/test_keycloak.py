"""Sign-in on the real Keycloak, with the portal's real periodic check."""

import pytest
from playwright.sync_api import expect

from core.actor import Door
from core.keycloak.client import Keycloak
from portal.api import authentication
from portal.local.tls import loopback_session
from portal.signin import provider
from tenants.accounts import keycloak_check
from tenants.models import Tenant
from tests.accessibility import assert_accessible
from tests.browser import sign_in, submit_credentials
from tests.servers.portal import Api


def drop_admin_role(realm, sub):
    role = realm.admin.get_client_role(realm.cluster_client_id, "admin")
    realm.admin.delete_client_roles_of_user(sub, realm.cluster_client_id, [role])


def signed_in(page, portal):
    return page.request.get(f"{portal.url}/sign-in/", max_redirects=0).status == 302


def leave_for_keycloak(page, url):
    page.goto(url)
    page.get_by_role("link", name="Sign in").click()
    page.locator("input[name=password]").wait_for()


def test_two_tabs_the_back_button_and_signing_out(portal, page):
    portal.realm.create_user("signin-tabs", admin=True)
    callbacks = []
    page.on("request", lambda request: "/oidc/callback/?" in request.url and callbacks.append(request.url))
    page.goto(f"{portal.url}/sign-in/")
    assert_accessible(page)
    second = page.context.new_page()
    second.goto(f"{portal.url}/admin/")
    leave_for_keycloak(page, f"{portal.url}/admin/tenants/tenant/")
    submit_credentials(page, "signin-tabs")
    expect(page).to_have_url(f"{portal.url}/admin/tenants/tenant/")
    second.get_by_role("link", name="Sign in").click()
    expect(second).to_have_url(f"{portal.url}/admin/")
    page.goto(callbacks[0])
    assert page.url == f"{portal.url}/" and signed_in(page, portal)

    second.get_by_role("button", name="Sign out").click()
    expect(second.get_by_text("You are signed out.")).to_be_visible()
    page.goto(callbacks[0])
    assert_accessible(page)
    page.get_by_role("link", name="Sign in again").click()
    expect(page.locator("input[name=password]")).to_be_visible()  # Keycloak's session is gone too


def test_the_language_that_someone_picks_at_keycloak_is_the_portals_until_they_choose_another(portal, page):
    portal.realm.create_user("signin-locale")
    leave_for_keycloak(page, portal.url)
    german = page.locator("option[value*='kc_locale=de']").get_attribute("value")
    with page.expect_navigation():
        page.locator("#login-select-toggle").select_option(german)
    expect(page.locator("html")).to_have_attribute("lang", "de")
    submit_credentials(page, "signin-locale")
    expect(page).to_have_url(f"{portal.url}/")
    expect(page.locator("html")).to_have_attribute("lang", "de")
    page.goto(f"{portal.url}/keys/")
    page.get_by_role("button", name="Italiano").click()
    expect(page.locator("html")).to_have_attribute("lang", "it")
    assert page.url == f"{portal.url}/keys/"
    assert_accessible(page)


def test_an_account_is_its_sub_whatever_becomes_of_its_address_or_username(portal, new_page):
    realm, address = portal.realm, "signin-recycled@example.org"
    first = realm.create_user("signin-first", email=address)
    sign_in(new_page(), portal, "signin-first")
    realm.admin.update_user(first.sub, realm.admin.get_user(first.sub) | {"email": "signin-moved@example.org"})
    realm.create_user("signin-second", email=address)
    for username in ("signin-second", "signin-first"):
        sign_in(new_page(), portal, username)
    addresses = [portal.api.get(f"tenants/signin-{name}/").json()["email"] for name in ("first", "second")]
    assert addresses == ["signin-moved@example.org", address]

    realm.admin.delete_user(first.sub)
    realm.create_user("signin-first")
    page = new_page()
    leave_for_keycloak(page, portal.url)
    submit_credentials(page, "signin-first")
    expect(page.get_by_role("heading")).to_have_text("Your username is already in use")
    page.get_by_role("button", name="try another account").click()
    page.get_by_role("link", name="Sign in").click()
    expect(page.locator("input[name=password]")).to_be_visible()


@pytest.mark.parametrize("loss", ["demoted", "disabled", "deleted"])
def test_what_an_admin_loses_in_keycloak_reaches_session_admin_and_token(portal, page, wait_until, loss):
    realm = portal.realm
    admin = realm.create_user(f"signin-{loss}", admin=True)
    sign_in(page, portal, admin.username)
    code = (
        "from core.actor import SHELL; from portal.tokens.services import issue; from tenants.models import Account;"
        f"print(issue(actor=SHELL, account=Account.objects.get(sub='{admin.sub}'), name='test', days=1)[1])"
    )
    api = Api(portal.url, portal.manage("shell", "-c", code).stdout.split()[-1])

    def answers():
        return page.request.get(f"{portal.url}/admin/", max_redirects=0).status, api.get("tenants/teacher/").status_code

    assert answers() == (200, 200)
    if loss == "demoted":
        drop_admin_role(realm, admin.sub)
    else:
        (realm.admin.disable_user if loss == "disabled" else realm.admin.delete_user)(admin.sub)
    wait_until(lambda: answers() == ((404, 404) if loss == "demoted" else (302, 401)), timeout=120)
    assert signed_in(page, portal) == (loss == "demoted")


def test_signing_out_at_keycloak_ends_the_portal_session(portal, page, wait_until):
    person = portal.realm.create_user("signin-elsewhere")
    sign_in(page, portal, person.username)
    assert signed_in(page, portal)
    portal.realm.admin.user_logout(person.sub)
    wait_until(lambda: not signed_in(page, portal))


def test_an_outage_shows_our_page_and_signs_nobody_out(portal, new_page):
    inside, outside = new_page(), new_page()
    sign_in(inside, portal, "student")
    portal.processes["keycloak"].freeze()
    try:
        outside.goto(f"{portal.url}/sign-in/")
        outside.get_by_role("link", name="Sign in").click()
        expect(outside.get_by_role("heading")).to_have_text("Signing in is unavailable")
        assert signed_in(inside, portal)
    finally:
        portal.processes["keycloak"].thaw()
    outside.get_by_role("link", name="Sign in again").click()
    expect(outside.locator("input[name=password]")).to_be_visible()


def test_a_service_account_is_an_admin_until_the_check_says_otherwise(keycloak_server, settings, db):
    realm = keycloak_server.make_realm()
    for name, value in (realm.settings() | {"PORTAL_API_CLIENTS": ["registrar"]}).items():
        setattr(settings, name, value)
    client = realm.admin.create_client({"clientId": "registrar", "secret": "s3", "serviceAccountsEnabled": True})
    sub = realm.admin.get_client_service_account_user(client)["id"]
    role = realm.admin.get_client_role(realm.cluster_client_id, "admin")
    realm.admin.assign_client_role(sub, realm.cluster_client_id, [role])
    form = {"grant_type": "client_credentials", "client_id": "registrar", "client_secret": "s3"}
    with loopback_session() as session:
        url = f"{keycloak_server.url}/realms/{realm.name}/protocol/openid-connect/token"
        token = session.post(url, form, timeout=60).json()["access_token"]

    authentication.authenticate_access_token(token)
    keycloak_check.run(Keycloak())
    account = authentication.authenticate_access_token(token)
    assert account.username == "service-account-registrar" and account.actor(Door.API).is_admin
    assert not Tenant.objects.exists()
    drop_admin_role(realm, sub)
    keycloak_check.run(Keycloak())
    assert not authentication.authenticate_access_token(token).is_admin
    realm.admin.delete_client(client)
    keycloak_check.run(Keycloak())
    with pytest.raises(provider.InvalidToken):
        authentication.authenticate_access_token(token)
