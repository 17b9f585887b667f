from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from core.actor import SHELL
from core.errors import Refused
from core.sync import lifecycle
from core.sync.models import ManagedNamespace
from teaching.terms import cleanup, services
from tenants.enrolment import services as enrolment
from tenants.models import Tenant
from tests.api import api_as
from tests.factories import make_person, make_tenant, make_workspace

pytestmark = pytest.mark.django_db
LONG_AGO = timezone.now() - timedelta(days=400)


def age_everyone():
    Tenant.objects.update(created_at=LONG_AGO, active_at=LONG_AGO)
    Tenant.objects.exclude(last_login=None).update(last_login=LONG_AGO)


def leavers(days=365):
    return {tenant.name for tenant in cleanup.leavers(actor=SHELL, days=days)}


def test_leavers_have_no_course_and_no_recent_sign_in(settings):
    settings.PORTAL_BASE_WORKSPACES = ["base"]
    _, old, dropped = make_workspace("base"), make_workspace("old"), make_workspace("dropped")
    make_workspace("physics", "withApproval")
    going = {"idle": {}, "alumnus": {"old": "user"}, "orphan": {"dropped": "manager", "missing": "user"}}
    staying = {
        "student": {"physics": "user", "old": "user"},
        "candidate": {"physics": "candidate"},
        "lecturer": {"old": "manager"},
        "caretaker": {"base": "manager"},
        **{name: {} for name in ("signed-in", "visitor", "filed", "deleted")},
    }
    for name, roles in (going | staying).items():
        make_person(name, roles)
    make_person("root", is_admin=True), make_tenant("never")
    services.archive(actor=SHELL, workspace=old)
    lifecycle.delete(actor=SHELL, row=dropped)
    lifecycle.delete(actor=SHELL, row=Tenant.objects.get(name="deleted"))
    age_everyone()
    Tenant.objects.filter(name="signed-in").update(last_login=timezone.now())
    Tenant.objects.filter(name="visitor").update(active_at=timezone.now())
    Tenant.objects.filter(name="filed").update(gitops=[])
    make_tenant("new"), make_tenant("imported", lastLogin=LONG_AGO)
    assert leavers() == {*going, "never", "imported"}
    assert leavers(500) == set()


def test_only_those_previewed_and_still_eligible_are_deleted(client):
    make_workspace("physics")
    people = {name: make_person(name, is_admin=name == "root") for name in ("ada", "bob", "cy", "unseen", "root")}
    age_everyone()
    enrolment.set_role(actor=SHELL, tenant=people["bob"].tenant, workspace_name="physics", role="user")
    make_person("cy")  # signs in again
    client.force_login(people["root"])
    page = client.post(reverse("cleanup"), {"names": ["ada", "bob", "cy", "root", "\0"]}, follow=True).text
    assert "1 tenant was deleted" in page and "no longer qualified" in page
    [deleted] = Tenant.objects.exclude(deleted_at=None)
    assert deleted.name == "ada" and deleted.purge_after > timezone.now()


@pytest.mark.parametrize("days", [0, 29, 10**9, "365", None])
def test_the_absence_must_be_a_month_or_more(days):
    with pytest.raises(Refused, match="from 30"):
        cleanup.leavers(actor=SHELL, days=days)


def test_only_admins_clean_up(client):
    ada = make_person("ada")
    age_everyone()
    client.force_login(ada)
    api, url = api_as(ada), reverse("cleanup")
    answers = client.get(url), client.post(url, {"names": "ada"}), api.get("cleanup/")
    assert {answer.status_code for answer in (*answers, api.post("cleanup/", json={"names": ["ada"]}))} == {404}


def test_the_api_shows_what_is_lost_and_says_who_was_kept():
    make_person("ada")
    age_everyone()
    make_person("bob")
    ManagedNamespace.objects.update(used={"pods": "1", "persistentvolumeclaims": "2"})
    [row] = api_as().get("cleanup/?days=90").json()["results"]
    assert (row["name"], row["pods"], row["volumes"]) == ("ada", 2, 4)
    answer = api_as().post("cleanup/", json={"days": 90, "names": ["ada", "bob"]})
    assert answer.json() == {"deleted": ["ada"], "kept": ["bob"]}
