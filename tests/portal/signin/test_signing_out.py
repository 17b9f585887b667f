"""Signing out on either side reaches the other: a real browser, the real Keycloak, and the worker's task run here."""

import copy

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone
from playwright.sync_api import expect

from core.keycloak import client as keycloak
from core.pause import Pause
from portal.signin import tasks
from portal.signin.models import KeycloakSession
from tests.accessibility import assert_accessible
from tests.browser import sign_in
from tests.factories import unique

IDLE_SECONDS = 20


class Site:
    def __init__(self, url, realm):
        self.url, self.realm = url, realm

    def arrive(self, page):
        person = self.realm.create_user(unique("leaver"))
        sign_in(page, self, person.username)
        return person

    def lets_in(self, page):
        return page.request.get(f"{self.url}/sign-in/", max_redirects=0).status == 302

    def keycloak_knows(self, person):
        return bool(self.realm.admin.get_sessions(person.sub))

    def idle_after(self, seconds):
        self.realm.call("PUT", "", {"ssoSessionIdleTimeout": seconds})

    def assert_signed_out(self, page, person):
        expect(page.get_by_text("You are signed out.")).to_be_visible()
        assert not self.keycloak_knows(person)
        assert_asks_for_a_password(page)


@pytest.fixture(scope="module")
def _realm(keycloak_server, live_server):
    # Keycloak keeps its back channel open, so that request's thread closes the database after the live server has gone.
    connection.inc_thread_sharing()
    return keycloak_server.make_realm(live_server.url)


@pytest.fixture
def site(_realm, live_server, transactional_db, settings, monkeypatch):
    monkeypatch.setattr(keycloak, "_pause", Pause())
    for name, value in (_realm.settings() | {"PORTAL_URL": live_server.url, "PASSWORD_SIGN_IN": False}).items():
        setattr(settings, name, value)
    policy = copy.deepcopy(settings.CONTENT_SECURITY_POLICY)
    policy["DIRECTIVES"]["form-action"].append(_realm.server.url)
    settings.CONTENT_SECURITY_POLICY = policy
    site = Site(live_server.url, _realm)
    site.idle_after(1800)
    return site


def work():
    """The worker's round, with every session due."""
    KeycloakSession.objects.update(due_at=timezone.now())
    tasks.renew_sessions()


def press_sign_out(page):
    page.locator(".menu summary").click()
    page.get_by_role("button", name="Sign out").click(no_wait_after=True)


def assert_asks_for_a_password(page):
    page.get_by_role("link", name="Sign in").click()
    expect(page.locator("input[name=password]")).to_be_visible()


def test_a_sign_out_at_keycloak_arrives_after_its_idle_time(site, new_page, wait_until):
    page = new_page()
    site.idle_after(IDLE_SECONDS)
    person = site.arrive(page)
    page.goto(f"{site.url}/tokens/")
    later = site.realm.create_user(unique("idler"))
    site.realm.k8s_token(later.username)
    wait_until(lambda: tasks.renew_sessions() or not site.keycloak_knows(later), timeout=300)
    assert site.lets_in(page) and site.keycloak_knows(person)

    page.goto(f"{site.realm.server.url}/realms/{site.realm.name}/protocol/openid-connect/logout")
    page.locator("#kc-logout").click()
    wait_until(lambda: not site.lets_in(page))


def test_an_outage_that_outlasts_the_idle_time_loses_no_form_and_an_admins_sign_out_still_arrives(
    site, new_page, wait_until
):
    page, other = new_page(), new_page()
    site.idle_after(IDLE_SECONDS)
    person, bystander = site.arrive(page), site.arrive(other)
    other.goto(f"{site.url}/tokens/")
    page.goto(f"{site.url}/tokens/")
    page.get_by_label("Name").fill("half typed")
    site.realm.server.process.freeze()
    try:
        work()
        assert site.lets_in(page) and site.lets_in(other)
    finally:
        site.realm.server.process.thaw()
    wait_until(lambda: not site.keycloak_knows(person) and not site.keycloak_knows(bystander), timeout=300)
    work()
    page.get_by_label("Name").press("Enter")
    expect(page.get_by_text("tpt_").first).to_be_visible()

    site.realm.admin.user_logout(person.sub)
    work()
    assert (site.lets_in(page), site.lets_in(other)) == (False, True)
    site.realm.call("POST", "/logout-all")
    work()
    assert not site.lets_in(other)


def test_a_sign_out_that_keycloak_could_not_deliver_arrives_with_the_next_renewal(site, page):
    person = site.arrive(page)
    address = f"/clients/{site.realm.admin.get_client_id('tenant-portal')}"
    client = site.realm.call("GET", address)
    site.realm.call("PUT", address, client | {"attributes": {"backchannel.logout.url": f"{site.url}/nowhere/"}})
    try:
        site.realm.call("DELETE", f"/sessions/{site.realm.admin.get_sessions(person.sub)[0]['id']}")
    finally:
        site.realm.call("PUT", address, client)
    assert site.lets_in(page)
    work()
    assert not site.lets_in(page)


def test_the_overviews_refresh_does_not_cancel_the_trip_to_a_slow_keycloak(site, page, wait_until):
    person = site.arrive(page)
    held, told_to_leave = [], []
    page.on("response", lambda response: "hx-redirect" in response.headers and told_to_leave.append(response))
    devtools = page.context.new_cdp_session(page)  # Playwright's own routes do not see the target of a redirect
    devtools.on("Fetch.requestPaused", lambda event: held.append(event["requestId"]))
    devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "*/openid-connect/logout*"}]})
    press_sign_out(page)
    wait_until(lambda: page.wait_for_timeout(50) or len(told_to_leave) > 1 or "/sign-in/" in page.url)
    assert held and page.url == f"{site.url}/"
    devtools.send("Fetch.continueRequest", {"requestId": held[0]})
    site.assert_signed_out(page, person)


def test_signing_out_after_the_portals_session_has_expired(site, page):
    person = site.arrive(page)
    page.goto(f"{site.url}/tokens/")
    Session.objects.all().delete()
    page.context.clear_cookies(name="sessionid")
    press_sign_out(page)
    site.assert_signed_out(page, person)


def test_someone_whose_session_has_expired_can_sign_out_on_the_sign_in_page(site, page):
    person = site.arrive(page)
    Session.objects.all().delete()
    page.wait_for_url("**/sign-in/")  # by the overview's refresh
    assert_accessible(page)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)
    site.assert_signed_out(page, person)


def test_signing_out_in_a_tab_from_before_the_last_sign_in(site, page):
    site.arrive(page)
    page.goto(f"{site.url}/tokens/")
    newer = page.context.new_page()
    newer.goto(f"{site.url}/tokens/")
    press_sign_out(newer)
    expect(newer.get_by_text("You are signed out.")).to_be_visible()
    person = site.arrive(newer)
    press_sign_out(page)
    site.assert_signed_out(page, person)

    newer.goto(f"{site.url}/sign-in/")
    assert not site.lets_in(newer)


def test_signing_out_twice_says_so_twice(site, page):
    person = site.arrive(page)
    tabs = [page, page.context.new_page()]
    for tab in tabs:
        tab.goto(f"{site.url}/tokens/")
    for tab in tabs:
        press_sign_out(tab)
        expect(tab.get_by_text("You are signed out.")).to_be_visible()
    site.assert_signed_out(page, person)


@pytest.mark.parametrize("first", ["the worker", "the next person"])
def test_a_trip_that_was_cut_short_is_finished(site, page, first):
    person = site.arrive(page)
    page.goto(f"{site.url}/tokens/")
    page.request.post(f"{site.url}/sign-out/", headers={"Origin": site.url}, max_redirects=0)
    assert site.keycloak_knows(person)
    if first == "the worker":
        work()
        assert not site.keycloak_knows(person)
    page.goto(f"{site.url}/sign-in/")
    assert_asks_for_a_password(page)
