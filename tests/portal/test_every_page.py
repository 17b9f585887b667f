"""What holds for each page in the permission matrix, with long names and with trouble everywhere."""

import mimetypes
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.contrib.staticfiles import finders
from django.db import models
from django.utils import timezone

from addons.pools.models import Pool
from core.audit.models import AuditEntry
from core.sync.models import Heartbeat, ManagedNamespace
from tenants.models import Tenant
from tests.accessibility import sideways_scrolling
from tests.factories import quota
from tests.portal.helpdesk.test_contact import ASKS, CONTACT
from tests.portal.permissions.campus import undone
from tests.portal.test_permissions import ROWS, campus  # noqa: F401
from workspaces.models import Workspace

TROUBLE = "The value `a-rather-long-literal-value-without-any-space-in-it-at-all` is wrong. " * 5
MESSAGES = ("last_error", "error", "blocker", "refusal", "failure", "obstacle", "password_link_error", "problem")
# Width, and the browser's text size: a small phone, the same with large text, and a tablet with large text.
SCREENS = [(320, 16), (320, 32), (800, 32)]
LOCALISED = re.compile(  # a decimal comma, or a German date
    r" (style|value|min|max|step|datetime|id|href|width|height|[xy][12]?|aria-value\w+|data-[\w-]+|hx-[\w-]+)"
    r'="[^"]*?(\d,\d|\d\d\.\d\d\.\d{4}|\d\. \w+ \d{4})[^"]*"'
)
ORIGIN = "http://portal.invalid"  # every request is answered by the test


def make_life_hard():
    share = quota("12", "100Gi", 10) | {"disk": "500Gi", "otherResources": {"nvidia.com/gpu": "1"}}
    Workspace.objects.update(pretty_name="Donaudampfschifffahrtselektrizitäten und Netze II", quota=share)
    Tenant.objects.update(first_name="Maximiliane", last_name="Wolfeschlegelsteinhausenbergerdorff")
    Tenant.objects.update(email="maximiliane.wolfeschlegelsteinhausen@studierende.example.org")
    Heartbeat.beat("watcher")
    hard, used = {"limits.cpu": "12", "limits.memory": "100Gi"}, {"limits.cpu": "13", "limits.memory": "1Gi"}
    ManagedNamespace.objects.update(hard=hard, used=used, refusal_object="Job/x", refusal_at=timezone.now())
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if field.name in MESSAGES and isinstance(field, models.TextField):
                model._default_manager.update(**{field.name: TROUBLE})
    Tenant.objects.update(problems=[TROUBLE])
    Pool.objects.update(obstacles=[TROUBLE])
    AuditEntry.objects.update(note=TROUBLE)


def visits(campus, row):  # noqa: F811
    """Who asks, and with what. A form is sent unconfirmed, and again with nonsense in each field."""
    allowed = [who for who in ("member", "manager", "admin") if row.expected(who) in ("yes", "done")]
    if row.method == "GET":
        everyone = row.address in ("/", "/requests/", "/sign-in/")
        return [(who, None) for who in (["anonymous", *allowed] if everyone else allowed[:1])]
    body = row.body(campus, row.address.format(**campus.ids)) if callable(row.body) else row.body or {}
    unconfirmed = {name: value for name, value in body.items() if name != "confirm"}
    nonsense = {name: "No such!" if re.search("cpu|name|people|spec|yaml", name) else body[name] for name in body}
    return [(who, sent) for who in allowed[:1] for sent in (unconfirmed, nonsense)]


@pytest.fixture
def pages(campus, settings, request):  # noqa: F811
    """The HTML, by a description of the request."""
    settings.PORTAL_SUPPORT_CONTACT = CONTACT
    found, campus.client.defaults["HTTP_ACCEPT_LANGUAGE"] = {}, getattr(request, "param", "en")
    for row in (row for row in ROWS if not row.takes_token):
        with undone():
            row.given()
            make_life_hard()
            for number, (who, body) in enumerate(visits(campus, row)):
                with undone():
                    response = campus.send(who, row.method, row.address.format(**campus.ids), body)
                    if response.status_code == 302 and response.url.startswith("/") and body is not None:
                        response = campus.client.get(response.url)
                if "text/html" in response.get("Content-Type", "") and response.content:
                    found[f"{row.request} as {who} ({number})"] = response
    found["GET /nowhere/"] = campus.send("member", "GET", "/nowhere/")
    assert len(found) > 200
    return found


def test_no_page_shows_a_raw_backtick_or_asks_for_an_admin_without_the_contact(pages):
    def raw(response):
        shown = re.sub(r"<(textarea|pre)\b.*?</\1>|<input[^>]*>", "", response.text, flags=re.DOTALL)
        return re.search(".{0,80}`.{0,20}", shown)

    assert {name: found[0] for name, response in pages.items() if (found := raw(response))} == {}
    asking = {name: response.text for name, response in pages.items() if ASKS.search(response.text)}
    assert asking and [name for name, text in asking.items() if CONTACT not in text] == []


@pytest.mark.parametrize("pages", ["de"], indirect=True)  # the longest words, and a decimal comma
def test_no_page_fails_localises_an_attribute_or_scrolls_sideways_on_a_phone_or_with_large_text(pages, page):
    assert [name for name, response in pages.items() if response.status_code == 500] == []
    assert [name for name, response in pages.items() if '<html lang="en"' in response.text] == []
    assert {name: found[0] for name, response in pages.items() if (found := LOCALISED.search(response.text))} == {}

    def answer(route):
        path = urlsplit(route.request.url).path
        if path.startswith("/static/"):
            content = Path(finders.find(path.removeprefix("/static/"))).read_bytes()
            route.fulfill(body=content, content_type=mimetypes.guess_type(path)[0])
        elif route.request.is_navigation_request():
            route.fulfill(body=response.content, content_type="text/html; charset=utf-8")
        else:
            route.fulfill(status=204)

    page.route("**/*", answer)
    page.route_web_socket(re.compile(""), lambda socket: None)
    browser = page.context.new_cdp_session(page)
    problems, seen = {}, set()
    for name, response in pages.items():
        screen = re.sub(r"^/admin/.*/do/.*|\d+", "", response.wsgi_request.path)
        templates = {one.name for one in response.templates} - {"parts/alert.html"}
        if (look := (screen, "errornote" in response.text, frozenset(templates))) in seen:
            continue
        seen.add(look)
        page.goto(ORIGIN + response.wsgi_request.path)
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        for width, text_size in SCREENS:
            browser.send("Page.setFontSizes", {"fontSizes": {"standard": text_size}})
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate("getComputedStyle(document.documentElement).fontSize") == f"{text_size}px"
            if found := sideways_scrolling(page):
                problems[f"{name} at {width} px, text {text_size} px"] = found
    assert not problems, "\n".join(f"{name}: {found}" for name, found in problems.items())
