"""Slips in the admin that would take something away without a word."""

import pytest

from addons.pools.services import budgets
from core.actor import SHELL
from tenants.enrolment import access
from tests.api import api_as
from tests.factories import fresh, make_tenant, make_workspace, quota
from tests.pages import text_of
from tests.portal.admin.test_forms import new_row
from workspaces.models import Workspace

PAST = "2020-01-01T00:00"


def test_adding_a_member_again_does_not_change_their_role(admin_site, course):
    teacher = course.teacher.tenant
    in_list = admin_site.open("/admin/enrolment/membership/add/"), {"person": teacher.name, "workspace_name": "physics"}
    inline = admin_site.open(teacher), new_row("memberships", 1, workspace_name="physics", role="user")
    for page, typed in (in_list, inline):
        assert "as manager. Change the role" in text_of(admin_site.submit(page, typed))
        assert access.role_of(teacher, "physics") == "manager"


def test_adding_a_budget_does_not_replace_one(admin_site, course):
    budgets.change(actor=SHELL, workspace=course.workspace, quota=quota("64"))
    page = admin_site.submit(admin_site.open("/admin/pools/budget/add/"), {"workspace": course.workspace.pk, **quota()})
    assert "has a budget already" in text_of(page) and budgets.own(course.workspace)["cpu"] == "64"


def test_admins_cannot_delete_themselves(admin_site, boss):
    assert "You cannot delete yourself" in text_of(admin_site.preview("delete", boss.tenant))
    assert api_as(boss).delete("tenants/boss/").status_code == 403 and fresh(boss.tenant).active


def test_admins_cannot_hand_their_own_tenant_away(admin_site, boss):
    page = admin_site.submit(admin_site.preview("rebind", boss.tenant), {"username": "other"})
    assert "your own tenant" in text_of(page) and fresh(boss.tenant).sub == boss.sub


@pytest.mark.parametrize("target", ["new workspace", "workspace", "new tenant", "tenant"])
def test_an_end_in_the_past_is_refused(admin_site, target):
    person = {"username": "eve", "first_name": "E", "last_name": "V", "email": "eve@example.org"}
    page, field, typed = {
        "new workspace": ("/admin/workspaces/workspace/add/", "ends_at", {"name": "art", "pretty_name": "Art"}),
        "workspace": (make_workspace("physics"), "ends_at", {}),
        "new tenant": ("/admin/tenants/tenant/add/", "quota_expires_at", person),
        "tenant": (make_tenant("ada"), "quota_expires_at", {}),
    }[target]
    refused = admin_site.submit(admin_site.open(page), quota() | typed | {field: PAST})
    assert refused.context["adminform"].form.errors == {field: ["This date has passed. Choose a later one."]}


def test_the_api_may_set_an_end_in_the_past_and_the_admin_can_still_save(admin_site, course):
    assert api_as().patch("workspaces/physics/", json={"endsAt": f"{PAST}:00Z"}).status_code == 200
    admin_site.submit(admin_site.open(course.workspace), {"description": "Over"})
    assert Workspace.objects.values_list("description", "ends_at__year").get() == ("Over", 2020)
