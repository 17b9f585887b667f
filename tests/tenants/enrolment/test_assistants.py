"""The assistant's mark, through each entry point. What an assistant may do is a column of the permission matrix."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from core.actor import SHELL, SYSTEM
from core.errors import Forbidden
from core.kube import kinds, metadata
from portal.webhook import rules
from teaching.rosters import services as roster
from teaching.services import readiness
from tenants import manifests, services
from tenants.enrolment import access, memberships
from tenants.enrolment import services as enrolment
from tenants.enrolment.models import Membership
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.api import api_as
from tests.course import Course, actions, course
from tests.factories import actor_of, fresh, make_person, unique
from tests.pages import text_of
from tests.portal.admin.conftest import AdminSite
from tests.portal.permissions.campus import undone

__all__ = ["course"]
MEMBERS = "/workspaces/physics/members/"


def on_page(course, client, ada, wanted):
    client.force_login(course.teacher)
    action = {"action": "makeAssistant" if wanted else "endAssistant", "members": "ada"}
    assert "an assistant's rights" in text_of(client.post(MEMBERS + "change/", action))
    client.post(MEMBERS + "change/", action | {"confirm": "yes"})


def by_api(course, client, ada, wanted):
    body = {"role": "user", "assistant": wanted}
    assert api_as(course.teacher).put("workspaces/physics/members/ada/", json=body).json().items() >= body.items()


def in_admin(course, client, ada, wanted):
    client.force_login(make_person("boss", is_admin=True))
    site = AdminSite(client)
    site.submit(site.open(ada.tenant.memberships.get()), {"role": "assistant" if wanted else "user"})


def on_the_tenants_admin_page(course, client, ada, wanted):
    client.force_login(make_person("boss", is_admin=True))
    site = AdminSite(client)
    site.submit(site.open(ada.tenant), {"memberships-0-role": "assistant" if wanted else "user"})


@pytest.mark.parametrize("door", [on_page, by_api, in_admin, on_the_tenants_admin_page])
def test_every_door_gives_and_takes_the_mark_and_tells_the_layers_above(door, course, client):
    ada, heard = course.join("ada"), []

    def listen(tenant_ids, demoted, **_):
        heard.append((tenant_ids, len(demoted)))

    memberships.roles_changed.connect(listen)
    try:
        door(course, client, ada, True)
        assert (course.roles, course.shown_roles) == ({"ada": "user"}, {"ada": "assistant"})
        assert access.is_staff(actor_of(ada), "physics") and access.staff_of(course.workspace).count() == 2
        door(course, client, ada, False)
    finally:
        memberships.roles_changed.disconnect(listen)
    assert course.shown_roles == {"ada": "user"} and not access.is_staff(actor_of(ada), "physics")
    assert heard == [([ada.tenant.pk], 0), ([ada.tenant.pk], 1)]


def test_the_mark_outlasts_what_does_not_name_it_and_ends_with_another_role(course):
    ada, api = course.join("ada", "assistant"), api_as(course.teacher)
    address = "workspaces/physics/members/ada/"
    assert api.put(address, json={"role": "user"}).json()["assistant"]
    services.update(actor=SHELL, tenant=ada.tenant, changes={"workspaces": [{"name": "physics", "role": "user"}]})
    course.load("Username\nada")
    course.load("Username\nbob", sync=True, expect_removals=0)
    assert [one["name"] for one in api.get("workspaces/physics/members/?assistant=true").json()["results"]] == ["ada"]

    assert "role `user`" in api.put(address, json={"role": "manager", "assistant": True}).text
    api.put(address, json={"role": "manager"})
    assert not api.put(address, json={"role": "user"}).json()["assistant"]


def test_nobody_makes_themselves_an_assistant(db, settings):
    course, ada = Course.make(mode="immediate"), make_person("ada")
    wish = {"role": "user", "assistant": True}
    assert api_as(ada).put("workspaces/physics/members/ada/", json=wish).status_code == 403
    enrolment.join(actor=actor_of(ada), tenant=ada.tenant, workspace=course.workspace)
    assert api_as(ada).put("workspaces/physics/members/ada/", json=wish).status_code == 403

    settings.PORTAL_CROWNLABS = True  # only then may she write her own Tenant, and the webhook judges that
    old, new = (manifests.custom_resource(fresh(ada.tenant)) for _ in range(2))
    new["metadata"]["annotations"][metadata.ASSISTANT_IN] = '["physics"]'
    with pytest.raises(Forbidden, match="assistant-in"):
        rules.check(settings.PORTAL_USERNAME_PREFIX + "ada", old, new)
    assert course.shown_roles == {"ada": "user"}


def test_a_roster_makes_assistants_also_of_people_who_come_later(course):
    course.join("ada")
    plan = course.load("Username,Role\nada,TA\nbob,Tutor\ncy,Student", staff="assistant")
    assert actions(plan) == [("ada", "assist"), ("bob", "invite"), ("cy", "invite")]
    for name in ("bob", "cy"):
        make_person(name)
    assert course.shown_roles == {"ada": "assistant", "bob": "assistant", "cy": "user"}
    assert readiness.board(**course.as_teacher).total == 1


def test_an_export_keeps_assistants_apart_from_managers(course):
    course.join("ada", "assistant")
    roster.add(**course.as_teacher, people="bob", role="assistant")
    exported = roster.export(**course.as_teacher, extension="csv")[0]
    assert exported.count(b",assistant\r\n") == 2
    assert course.preview(exported, sync=True).changes == course.preview(exported, staff="manager").changes == 0

    other = Course.make("optics")
    other.load(exported, staff="manager")
    assert other.shown_roles == {"ada": "assistant", "physics-teacher": "manager"}
    assert other.workspace.invitations.get().role == "assistant"


def test_an_assistant_reads_the_lists_and_is_offered_no_change(course, client):
    course.join("bob", "candidate")
    roster.add(**course.as_teacher, people="cy")
    client.force_login(course.join("ada", "assistant"))
    assert "See the class" in text_of(client.get("/"))
    for address, person in ((MEMBERS, "bob"), (MEMBERS + "invited/", "cy"), ("/workspaces/physics/ready/", "cy")):
        page = client.get(address)
        assert person in text_of(page) and 'type="checkbox"' not in page.text
        for offer in ("Approve", "Remove", "Withdraw", "Add people", "Import", "Settings", "Prepare namespaces"):
            assert offer not in text_of(page)
    listed = client.get(MEMBERS + "?role=assistant").context
    assert [one.tenant.name for one in listed["page"]] == ["ada"]
    assert (listed["counts"]["assistant"], listed["counts"]["user"], listed["counts"]["all"]) == (1, 0, 3)


def test_a_sites_export_carries_the_mark(db, tmp_path):
    def load():
        call_command("import", str(file), stdout=io.StringIO())
        return Membership.objects.get(tenant__name="ada").shown_role

    file, exported = tmp_path / "lab.yaml", io.StringIO()
    with undone():
        Course.make().join("ada", "assistant")
        call_command("export", stdout=exported)
    file.write_text(exported.getvalue())
    assert load() == "assistant"
    enrolment.store(SYSTEM, Tenant.objects.get(name="ada"), "physics", "user")
    assert load() == "assistant"
    file.write_text(exported.getvalue().replace('["physics"]', "physics"))
    with pytest.raises(CommandError, match="JSON list of workspaces"):
        load()
    file.write_text(exported.getvalue().replace('["physics"]', "[]"))
    assert load() == "user"


def test_the_cr_carries_the_mark_for_an_empty_or_restored_database_and_an_edit_to_it_is_put_back(lab):
    name, ada, bob = unique("course"), unique("ada"), unique("bob")

    def marks():
        return dict(Membership.objects.filter(role="user").values_list("tenant__name", "assistant"))

    def mark(person, role):
        enrolment.store(SHELL, Tenant.objects.get(name=person), name, role)

    with undone():
        course = Course.make(name)
        course.join(ada, "assistant"), course.join(bob)
        lab.settle()
    assert lab.tenant(ada)["spec"]["workspaces"] == [{"name": name, "role": "user"}]
    lab.sync()
    assert marks() == {ada: True, bob: False}

    with undone():
        mark(ada, "user"), mark(bob, "assistant")
        lab.settle()
    lab.sync()
    assert marks() == {ada: False, bob: True}

    assert not lab.may(ada, "patch", "tenants", group="crownlabs.polito.it", name=ada)
    lab.patch(TENANT, ada, {"metadata": {"annotations": {metadata.ASSISTANT_IN: json.dumps([name])}}})
    lab.sync()
    assert marks() == {ada: False, bob: True} and metadata.ASSISTANT_IN not in kinds.annotations_of(lab.tenant(ada))
