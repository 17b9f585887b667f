"""A poll that finds nothing changed is not drawn, and every change still reaches the page with the next one."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import record
from core.sync.models import ManagedNamespace
from tenants import services
from tenants.credentials.services import DOWNLOADED
from tenants.enrolment.models import Membership
from tenants.models import SshKey, Tenant
from tenants.views import polls
from tests.addons.pools.factories import make_claim, make_pool
from tests.factories import make_person
from workspaces.models import Workspace

HTMX = {"HX-Request": "true"}


@pytest.fixture
def open_page(ada, client, settings):
    """Gives a function that polls, after two polls that found nothing."""
    settings.PORTAL_SSH_KEYS_REQUIRED = True
    polls.versions.clear()

    def opened():
        address = re.search(r'hx-get="([^"]+)"', client.get("/").text)[1]
        assert [client.get(address, headers=HTMX).status_code for _ in range(2)] == [204, 204]
        return lambda: client.get(address, headers=HTMX)

    return opened


def test_an_unchanged_page_costs_one_query_beside_the_sign_in(open_page, django_assert_num_queries):
    poll = open_page()
    with django_assert_num_queries(4):
        answer = poll()
    assert answer.status_code == 204 and "no-store" in answer["Cache-Control"]
    assert {template.name.rpartition("/")[2] for template in answer.templates} == {"panels.html", "panel.html"}


CHANGES = {
    "own row": lambda ada: Tenant.objects.update(last_error="No."),
    "personal": lambda ada: ManagedNamespace.objects.filter(pk=ada.personal_id).update(state="ready"),
    "sandbox": lambda ada: ManagedNamespace.objects.filter(pk=ada.sandbox_id).update(state="frozen"),
    "role": lambda ada: Membership.objects.update(role="manager"),
    "removal": lambda ada: Membership.objects.all().delete(),
    "title": lambda ada: Workspace.objects.update(pretty_name="Alchemy"),
    "quota": lambda ada: Workspace.objects.update(quota={"cpu": "7", "memory": "7Gi", "instances": 7}),
    "archive": lambda ada: Workspace.objects.update(archived_at=timezone.now()),
    "key": lambda ada: SshKey.objects.create(tenant=ada),
    "bad key": lambda ada: SshKey.objects.create(tenant=ada, problem="Too short."),
    "kubeconfig": lambda ada: record(SHELL, DOWNLOADED, ada.kind, ada.name),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_shows_with_the_next_poll(ada, open_page, change):
    poll = open_page()
    CHANGES[change](ada)
    assert [poll().status_code for _ in range(2)] == [200, 200]


def test_a_wait_that_grows_long_shows(open_page, monkeypatch):
    poll, later = open_page(), timezone.now() + timedelta(minutes=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert "longer than usual" in poll().text


def test_an_add_ons_panel_is_followed(ada, client, open_page):
    bob = make_person("bob", {"physics": "user"})
    claim = make_claim(make_pool(Workspace.objects.get(), "lab"), bob)
    Tenant.objects.update(servers_held=1)
    client.force_login(bob)
    poll = open_page()
    type(claim).objects.update(expires_at=claim.expires_at + timedelta(hours=1))
    assert poll().status_code == 200


def test_a_teachers_page_follows_the_class(open_page):
    Membership.objects.update(role="manager")
    poll = open_page()
    make_person("bob", {"physics": "user"})
    assert poll().status_code == 200


def test_a_suspension_ends_the_polling_at_once(ada, open_page):
    poll = open_page()
    services.suspend(actor=SHELL, tenant=ada)
    assert poll()["HX-Redirect"].startswith("/sign-in/")
