"""Whatever ends someone's access says first which lab servers go with it."""

from datetime import timedelta

import pytest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from addons.pools.models import Claim
from core.admin.display import url_of
from core.sync import brake
from core.sync.models import Hold
from teaching.notices import reminders
from teaching.rosters import services as roster
from tenants.models import Tenant
from tests.addons.pools.factories import make_claim, make_pool
from tests.factories import make_person, make_workspace
from tests.pages import text_of
from tests.portal.admin.conftest import AdminSite
from workspaces.models import Workspace

GONE = "1 lab server in use is deleted for good, with its files (%s)."


@pytest.fixture
def ada(client, course):
    client.force_login(make_person("boss", is_admin=True))
    make_claim(make_pool(make_workspace("art")), make_person("bob", {"art": "user"}))
    return course.join("ada")


@pytest.fixture
def warning(ada, course):
    return GONE % make_claim(make_pool(course.workspace), ada).server_name


@pytest.mark.parametrize(
    ("action", "kind"),
    [
        ("suspend", "tenant"),
        ("delete", "tenant"),
        ("rebind", "tenant"),
        ("archive", "workspace"),
        ("delete", "workspace"),
        ("remove", "member"),
    ],
)
def test_an_admins_preview_names_what_then_goes(client, course, ada, warning, action, kind):
    row = {"tenant": ada.tenant, "workspace": course.workspace, "member": ada.tenant.memberships.get()}[kind]
    site = AdminSite(client)
    preview = site.preview(action, row)
    assert warning in text_of(preview)
    site.submit(preview)
    assert list(Claim.objects.filter(ended_at=None).values_list("tenant__name", flat=True)) == ["bob"]


def test_the_pages_name_it_too(client, course, ada, warning):
    assert f"If you remove them: {warning}" in text_of(client.get(url_of(ada.tenant)))
    client.force_login(course.teacher)
    assert "are deleted for good" in text_of(client.get("/workspaces/physics/term/"))
    for route in ("workspace-archive", "workspace-new-term"):
        assert warning in text_of(client.get(reverse(route, args=["physics"])))
    assert warning in text_of(client.post(reverse("change-members", args=["physics"]), {"action": "remove ada"}))
    client.force_login(ada)
    assert warning in text_of(client.get(reverse("leave-workspace", args=["physics"])))


def test_nothing_is_said_where_nothing_goes(client, course, ada):
    assert "for good" not in text_of(AdminSite(client).preview("suspend", ada.tenant))
    assert "for good" not in text_of(client.get(reverse("workspace-archive", args=["physics"])))


def test_a_server_claimed_after_the_preview_stops_the_action(client, course, ada):
    site = AdminSite(client)
    preview = site.preview("archive", course.workspace)
    claim = make_claim(make_pool(course.workspace), ada)
    again = text_of(site.submit(preview))
    assert "nothing was done" in again and GONE % claim.server_name in again


def test_the_reminder_of_an_end_date_warns_too(course, warning):
    Workspace.objects.update(ends_at=timezone.now() + timedelta(days=1))
    item = next(one.context for one in reminders.coming() if one.context["workspace"] == course.workspace)
    assert "are deleted for good" in render_to_string("mail/coming_up.txt", {"items": [item]})


def test_a_roster_sync_names_it_too(client, course, warning):
    draft = roster.keep_draft(course.teacher, course.workspace, roster.read("Username\nsomeone\n").table)
    client.force_login(course.teacher)
    assert warning in text_of(client.get(reverse("roster-preview", args=["physics", draft.pk]), {"mode": "sync"}))


def test_the_clean_up_names_it_too(client, course, ada, warning, settings):
    """A leaver is in no course, but may hold a server in a base workspace."""
    Tenant.objects.filter(name="ada").update(last_login="2001-01-01T00:00:00Z")
    settings.PORTAL_BASE_WORKSPACES = ["physics"]
    assert warning in text_of(client.get("/cleanup/"))


def test_releasing_held_suspensions_names_it_too(client, course, ada, warning):
    brake.hold(Hold.Action.SUSPEND, "Too many.", [f"ada {ada.sub}"])
    site = AdminSite(client)
    preview = site.preview("release", Hold.objects.get())
    assert warning in text_of(preview)
    site.submit(preview)
    assert not Claim.objects.filter(tenant=ada.tenant, ended_at=None).exists()


def test_the_admins_role_field_names_it_too(client, course, ada, warning):
    assert f"If you set them back to waiting: {warning}" in text_of(client.get(url_of(ada.tenant.memberships.get())))


def test_it_stands_out_from_what_can_be_undone(client, course, ada, warning):
    assert f"<strong>{warning}</strong>" in AdminSite(client).preview("archive", course.workspace).text
    client.force_login(ada)
    assert f"<strong>{warning}</strong>" in client.get(reverse("leave-workspace", args=["physics"])).text
