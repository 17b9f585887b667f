"""Pages that a healthy stack does not show, served from the test's own database."""

import pytest
from django.conf import settings as django_settings

from core.actor import CLUSTER
from portal.tokens.services import operator_account
from tenants.keys import services as keys
from tests.accessibility import assert_accessible
from tests.factories import make_workspace


@pytest.fixture
def visit(live_server, client, page):
    def open_as_client(path):
        name = django_settings.SESSION_COOKIE_NAME
        page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        page.goto(live_server.url + path)
        assert "/sign-in/" not in page.url

    return open_as_client


def test_troubles_and_long_names_are_accessible(visit, ada, client, page, observe, settings):
    settings.PORTAL_KUBECONFIG, settings.PORTAL_SSH_BASTION = "/no/such/kubeconfig", "bastion@ssh.example.org"
    ada.memberships.create(workspace=make_workspace("w" * 100, prettyName="W" * 200), role="manager")
    ada.memberships.create(workspace_id="ghost", role="user")
    keys.replace_all(actor=CLUSTER, tenant=ada, lines=["not a key"])
    observe(ada, last_error="The cluster does not answer.", first_name="A" * 100, synced_generation=1000)
    observe(ada.personal, state="ready", hard={"limits.cpu": "1"}, used={"limits.cpu": "2"})
    observe(ada.sandbox, state="frozen")
    for path in ("/", "/keys/", "/workspaces/?q=nothing", f"/workspaces/{'w' * 100}/", "/activity/"):
        visit(path)
        assert_accessible(page)
    visit("/connect/")
    page.get_by_role("button", name="Download kubeconfig").click()
    page.get_by_text("We could not make your file").wait_for()
    assert_accessible(page)
    client.force_login(operator_account())
    visit("/")
    assert_accessible(page)
