"""`PORTAL_SUPPORT_CONTACT` and the references beside it."""

import ast
import json
import re
from pathlib import Path

import pytest
from django.test import Client

from core.mail import outbox
from core.mail.models import Mail
from portal import checks
from portal.api.views import document
from tenants.views import dashboard
from tests.api import api_as
from tests.core.compat.snapshot import PACKAGES
from tests.pages import text_of
from tests.tenants.workloads.people import signed_in

ROOT = Path(__file__).parents[3]
CONTACT = "help@example.org"
_WHO = r"(?:an?|the|another|your) (?:\S+ )?(?:admin|administrator|operator)s?\b"
ASKS = re.compile(rf"\b(?:ask|tell|give|send|contact|write to)\b[^.<>]{{0,40}}?\b{_WHO}|\b{_WHO} (?:can|must)\b", re.I)
# Their texts reach people without a page's frame, a mail's signature or the API's error.
UNFRAMED = ("portal/webhook/", "teaching/assignments/collection/", "addons/apps/gateway/proxy/")


@pytest.fixture(autouse=True)
def contact(settings):
    settings.PORTAL_SUPPORT_CONTACT = CONTACT


def lacks_contact(name, source):
    if not ASKS.search(source) or name.startswith("mail/"):
        return False
    while parent := re.match(r'{% extends "([^"]+)"', source):
        if "{% support_contact %}" in source:
            return False
        source = (ROOT / "templates" / parent[1]).read_text()
    is_part = name.endswith(".html") and "<html" not in source
    return not is_part and "{% support_contact %}" not in source


def test_no_template_or_script_asks_for_an_admin_without_the_contact():
    files = [*(ROOT / "templates").rglob("*.*"), *(ROOT / "static").glob("*.js")]
    sources = {str(file.relative_to(ROOT)).removeprefix("templates/"): file.read_text() for file in files}
    assert sum(bool(ASKS.search(source)) for source in sources.values()) > 20
    assert [name for name, source in sources.items() if lacks_contact(name, source)] == []
    assert lacks_contact("new.html", "<html>Please tell the lab’s administrators.")
    assert lacks_contact("readme.txt", "An operator can mend this.")


def test_no_text_outside_the_frames_asks_for_an_admin_without_the_contact():
    def asks(node):
        texts = (one.value for one in ast.walk(node) if isinstance(one, ast.Constant) and isinstance(one.value, str))
        return any(
            ASKS.search(text) and not text.startswith(("Only ", "The portal does not", "This Ten")) for text in texts
        )

    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    unframed = (file for file in files if str(file.relative_to(ROOT)).startswith(UNFRAMED))
    asking = [ast.unparse(node) for file in unframed for node in ast.parse(file.read_text()).body if asks(node)]
    assert asking and [source for source in asking if "support.details(" not in source] == []


@pytest.mark.parametrize(
    ("value", "link"),
    [
        ("o'neil+lab?cc=x@example.org", "mailto:o%27neil%2Blab%3Fcc%3Dx@example.org"),
        ('https://example.org/help?a=1&b="><b>', "https://example.org/help?a=1&amp;b=&quot;&gt;&lt;b&gt;"),
    ],
)
def test_a_contact_is_a_link_and_stays_text(client, db, settings, value, link):
    settings.PORTAL_SUPPORT_CONTACT = value
    page = client.get("/sign-in/")
    assert f'href="{link}"' in page.text and value in text_of(page) and not checks.check_options()


@pytest.mark.parametrize(
    "value", ["javascript:alert(1)", "Room 12", "a@b.org, c@d.org", "a@b.org\n", "https://" + "a" * 200]
)
def test_a_bad_contact_is_named_and_never_shown(client, db, settings, value):
    settings.PORTAL_SUPPORT_CONTACT = value
    assert [error.msg for error in checks.check_options()] == ["PORTAL_SUPPORT_CONTACT is not valid."]
    assert "support-contact" not in client.get("/sign-in/").text


def test_the_reference_of_a_page_and_of_an_api_error_leads_to_the_person(ada, desk):
    error = api_as(ada).delete("tenants/ada/").json()["support"]
    assert error["contact"] == CONTACT
    for address in ("/", "/cleanup/"):
        assert f"{CONTACT} Quote the reference {error['reference']}" in text_of(signed_in(ada).get(address))
    pasted = desk.get("/help-desk/", {"q": f"Quote the reference {error['reference'].lower()}."})
    assert pasted.url == f"/help-desk/people/{ada.tenant.reference}/"


def test_the_schema_lets_an_error_go_without_a_contact():
    error = json.loads(document())["components"]["schemas"]["Error"]
    assert "support" in error["properties"] and "support" not in error["required"]


def test_the_reference_of_a_failure_also_leads_to_the_log(ada, desk, monkeypatch):
    monkeypatch.setattr(dashboard.namespaces, "notices", lambda tenant: 1 / 0)
    browser = Client(raise_request_exception=False)
    browser.force_login(ada)
    failed = browser.get("/")
    assert failed.status_code == 500 and CONTACT in failed.text
    found = text_of(desk.get("/help-desk/", {"q": re.search("<code>(.*?)</code>", failed.text)[1]}))
    assert "Ada Müller" in found and f"starts with {failed['X-Request-ID'][:12]}" in found


def test_the_reference_of_a_mail_leads_to_its_reader_and_not_to_its_text(ada, desk):
    outbox.post(key="one", to="ada@example.org", template="new_key", context={"tenant": ada.tenant})
    mail = Mail.objects.get(template="new_key")
    assert CONTACT in mail.body
    Mail.objects.update(body="private words", subject="private words")
    found = text_of(desk.get("/help-desk/", {"q": re.search(r"M-\w+", mail.body)[0]}))
    assert "Ada Müller" in found and "the mail new_key" in found and "private words" not in found
