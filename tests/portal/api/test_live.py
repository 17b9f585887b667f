"""The API as its users meet it: curl, a browser and Keycloak against the whole system."""

import os
import re
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.accessibility import assert_accessible
from tests.browser import sign_in
from tests.factories import unique
from tests.servers.portal import Api

MANUAL = Path(__file__).parents[3] / "docs" / "operators" / "api.md"


def test_the_examples_of_the_manual_run(portal):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    env = {"PATH": os.environ["PATH"], "PORTAL_URL": portal.url, "PORTAL_API_TOKEN": portal.stack.api_token}
    done = subprocess.run(["sh", "-eu", "-c", script], env=env, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr
    for shown in ('"secret":"tpt_', '"fingerprint":"SHA256:', '"granted":{"cpu":"2"', '"cpu":"3"', '"dryRun":true'):
        assert shown in done.stdout
    assert portal.api.get("tenants/?username=bo_example").json()["count"] == 0


def test_a_token_from_the_page_works_in_the_reference_until_it_is_revoked(portal, page):
    username, complaints = unique("scripter"), []
    portal.realm.create_user(username)
    sign_in(page, portal, username)
    page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
    page.goto(f"{portal.url}/tokens/")
    page.get_by_label("Name").fill("grading script")
    page.get_by_role("button", name="Make token").click()
    secret = page.locator("#secret code").inner_text()
    assert_accessible(page)

    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(secret)
    page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    page.get_by_text("Read your own tenant").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(f"{username}@example.org")
    assert not complaints  # which is where the content security policy would object

    page.goto(f"{portal.url}/tokens/")
    page.get_by_role("link", name="Revoke grading script").click()
    page.get_by_role("button", name="Revoke token").click()
    expect(page.get_by_text("No tokens")).to_be_visible()
    assert Api(portal.url, secret).get("me/").status_code == 401
