"""What a person was doing outlasts the replacement of part of the page. These need no cluster."""

import pytest
from django.conf import settings
from playwright.sync_api import expect

from core.sync.models import ManagedNamespace
from tenants.models import Tenant
from tenants.views.live import CALM_SECONDS, IDLE_SECONDS
from tests.accessibility import assert_accessible
from tests.addons.pools.factories import make_claim, make_pool, make_server
from tests.course import Course
from tests.factories import make_key
from workspaces.models import Workspace


@pytest.fixture
def physics(transactional_db):
    return Course.make()


@pytest.fixture
def visit(live_server, client, page):
    def go(account, path):
        client.force_login(account)
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        page.goto(live_server.url + path)

    return go


def test_a_refresh_keeps_the_focus_on_the_same_control_wherever_it_moves(physics, visit, page):
    make_server(make_pool(physics.workspace, "second", titleID="Second"))
    visit(physics.join("ada"), "/servers/")
    start = page.locator("form[action$='/second/'] button")
    start.focus()
    make_server(make_pool(physics.workspace, "first", titleID="First"))
    expect(page.locator("form[action$='/first/']")).to_be_visible()
    expect(start).to_be_focused()


def test_the_focus_on_a_control_that_is_gone_reaches_no_other_control(physics, visit, page):
    pools = [make_pool(physics.workspace, name) for name in ("first", "second")]
    ada = physics.join("ada")
    claim = make_claim(pools[0], ada)
    visit(ada, "/servers/")
    page.get_by_role("button", name="Copy").focus()
    make_server(pools[1])
    expect(page.locator("form[action$='/second/']")).to_be_visible()
    expect(page.get_by_role("button", name="Copy")).to_be_focused()
    claim.delete()
    expect(page.locator(".live")).to_be_focused()


def test_a_teachers_overview_follows_the_class_and_keeps_the_focus(physics, visit, page):
    physics.join("ada")
    physics.join("bob", "candidate")
    visit(physics.teacher, "/")
    page.get_by_role("link", name="1 person asks to join").focus()
    physics.join("cy", "candidate")
    ManagedNamespace.objects.update(state="ready")
    Tenant.objects.update(synced_generation=1000, generation=1000)
    expect(page.locator("#taught")).to_contain_text("1 of 1 student is ready")
    expect(page.get_by_role("link", name="2 people ask to join")).to_be_focused()
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect(page.locator(".people tbody tr")).to_have_count(2)
    assert_accessible(page)


def test_switching_the_system_keeps_a_pasted_key(physics, visit, page):
    visit(physics.join("ada"), "/keys/")
    page.get_by_label("Public key").fill(key := make_key())
    for system, words in (("Windows", "Open PowerShell"), ("macOS", "pbcopy")):
        page.get_by_role("link", name=system).press("Enter")
        expect(page.locator("#make-a-key")).to_contain_text(words)
        expect(page.get_by_role("link", name=system)).to_be_focused()
    expect(page.get_by_label("Public key")).to_have_value(key)
    assert_accessible(page)
    page.get_by_label("Public key").fill("no key")
    page.get_by_role("button", name="Add key").click()
    expect(page.locator(".field-error")).to_be_visible()
    expect(page.locator("#make-a-key")).to_contain_text("pbcopy")


def test_a_page_that_is_left_alone_asks_less_often_and_catches_up_when_its_reader_is_back(physics, visit, page):
    ada = physics.join("ada")
    ManagedNamespace.objects.update(state="ready")
    Tenant.objects.update(synced_generation=1000, generation=1000)
    page.clock.install(time=0)
    page.clock.pause_at(1)
    visit(ada, "/")
    page.evaluate("""() => {
        window.polls = {sent: 0, answered: 0};
        addEventListener("htmx:beforeSend", () => polls.sent++);
        addEventListener("htmx:afterOnLoad", () => polls.answered++);
    }""")

    def polls_in(turns):
        before = page.evaluate("polls.sent")
        for _ in range(turns):
            page.clock.run_for(CALM_SECONDS * 1000)
            page.evaluate("async () => { while (polls.answered < polls.sent) await fetch('/healthz') }")
        return page.evaluate("polls.sent") - before

    assert polls_in(5) == 5
    page.clock.fast_forward("10:00")
    assert polls_in(11) == 11 * CALM_SECONDS // IDLE_SECONDS
    Workspace.objects.update(pretty_name="Alchemy")
    page.mouse.move(50, 50)
    expect(page.locator("#my-workspaces")).to_contain_text("Alchemy")
