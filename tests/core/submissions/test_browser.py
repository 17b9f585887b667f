"""Double clicks in a real browser, on a slow connection, against a web process with several threads."""

import sqlite3
from contextlib import closing

import pytest
from django.test import Client
from playwright.sync_api import expect

from portal.local import tls
from portal.local.state import HOST
from tests.factories import make_key, make_person, make_workspace
from tests.portal.permissions.campus import with_sandboxes

LATENCY_MS = 250
# In the page itself: Playwright waits for the navigation that the first click starts.
DOUBLE_CLICK = "button => { button.click(); setTimeout(() => button.click(), 120); }"


@pytest.fixture
def lab_site(programs, settings):
    """The address, the cookies of an admin who also teaches, and a student."""
    make_workspace("physics")
    ada = make_person("ada").tenant
    client = Client()
    client.force_login(make_person("tom", {"physics": "manager"}, is_admin=True))
    with_sandboxes()
    site = f"http://{HOST}:{programs.state.port('web')}"
    flags = ("--config=python:portal.gunicorn", f"--bind={site.removeprefix('http://')}")
    env = {"PORTAL_SECRET_KEY": settings.SECRET_KEY, "PORTAL_ADDONS": ",".join(settings.PORTAL_ADDONS)}
    web = programs.launch("web", "gunicorn", *flags, "portal.wsgi", **env)
    web.is_ready = lambda: tls.loopback_session().get(f"{site}/healthz", timeout=60).ok
    web.wait_ready()
    return site, [{"name": name, "value": one.value, "url": site} for name, one in client.cookies.items()], ada


def test_a_double_click_does_what_one_click_does(lab_site, programs, page):
    site, cookies, ada = lab_site
    page.context.add_cookies(cookies)
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    slow = {"offline": False, "latency": LATENCY_MS, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.emulateNetworkConditions", slow)
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))

    def double_click(label, expected):
        sent.clear()
        with page.expect_event("load"):
            page.get_by_role("button", name=label, exact=True).evaluate(DOUBLE_CLICK)
        expect(page.get_by_text(expected).first).to_be_visible()
        assert len(sent) == 2 and not page.locator(".alert-danger:visible, .errornote, .field-error").count()

    def count(rows):
        with closing(sqlite3.connect(programs.database, timeout=30)) as database:
            return database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    page.goto(f"{site}/workspaces/physics/pools/new/form/")
    page.get_by_label("Title").fill("Week 1")
    page.get_by_label("Image").fill("example.org/shell:1")
    double_click("Create pool", "Week 1")
    assert count("pools_pool") == 1

    page.goto(f"{site}/tokens/")
    page.get_by_label("Name").fill("script")
    double_click("Make token", "Authorization: Bearer")
    assert count("tokens_apitoken") == 1

    page.goto(f"{site}/keys/")
    page.get_by_label("Public key").fill(make_key("laptop"))
    double_click("Add key", "Added the key")
    page.get_by_role("link", name="Remove").click()
    double_click("Remove key", "Removed the key")
    assert count("tenants_sshkey") == 0

    page.goto(f"{site}/sandbox/reset/")
    double_click("Delete and start afresh", "Your sandbox starts afresh.")

    page.goto(f"{site}/admin/tenants/tenant/do/suspend/?id={ada.pk}")
    double_click("Suspend", "Suspend: done.")
    assert count("tenants_tenant WHERE suspended_at IS NOT NULL") == 1
