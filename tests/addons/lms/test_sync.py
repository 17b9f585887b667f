"""What a sync adds and removes, and all that it must leave alone."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from addons.lms import tasks
from addons.lms.models import CourseLink, Platform
from addons.lms.services import links, platforms, sync
from core.actor import SHELL
from core.errors import Refused
from core.mail.models import Mail
from portal.privacy import exporter
from teaching.rosters import services as roster
from teaching.services import members
from teaching.terms import services as terms
from tenants.enrolment import services as enrolment
from tenants.models import Tenant
from tests.addons.lms.platform import ASSISTANT, INSTRUCTOR, member
from tests.api import api_as
from tests.factories import make_person
from tests.pages import text_of

API = "workspaces/physics/lms/"


def run_hourly():
    CourseLink.objects.exclude(due_at=None).update(due_at=timezone.now())
    tasks.sync_due()


def test_roles_follow_the_course_also_for_those_who_sign_in_later(linked):
    make_person("ada"), make_person("prof")
    listed = ["ada", "bob", member("tom", ASSISTANT, INSTRUCTOR), member("prof", INSTRUCTOR)]
    assert linked.sync(*listed).changes == {"enrol": 1, "invite": 2}
    make_person("tom")
    assert (linked.shown_roles, linked.invited) == ({"ada": "user", "tom": "assistant"}, ["bob"])

    links.update(**linked.as_teacher, choices={"instructorsManage": True})
    linked.sync(member("ada", ASSISTANT), "tom", member("prof", INSTRUCTOR), member("bob", ASSISTANT))
    assert linked.shown_roles == {"ada": "assistant", "tom": "user", "prof": "manager"}
    assert linked.workspace.invitations.get().role == "assistant"

    linked.sync(member("ada", status="Inactive"), member("tom", status="Deleted"), "bob")
    assert (linked.shown_roles, linked.workspace.invitations.get().role) == ({}, "user")
    linked.sync("ada")
    assert linked.invited == []


def test_it_takes_away_only_what_it_gave(linked):
    linked.join("own"), linked.join("raised"), linked.join("asks", "candidate")
    roster.add(**linked.as_teacher, people="guest")
    make_person("ada"), make_person("bob"), make_person("cy")
    linked.sync("own", member("raised", ASSISTANT), "guest", "ada", "bob", "cy")
    members.change(**linked.as_teacher, action="makeAssistant", names=["ada"])
    members.change(**linked.as_teacher, action="remove", names=["bob"])
    roster.add(**linked.as_teacher, people="bob")

    linked.sync("ada", "cy")
    assert linked.shown_roles["ada"] == "assistant"
    linked.sync("someone")
    assert linked.shown_roles == {
        "own": "user",
        "raised": "user",
        "asks": "candidate",
        "ada": "assistant",
        "bob": "user",
    }
    assert linked.invited == ["guest", "someone"]


def test_someone_whose_role_a_manager_has_lowered_still_leaves_with_the_course(linked):
    make_person("tom"), linked.join("own")
    linked.sync("ada", member("tom", ASSISTANT), member("own", ASSISTANT))
    members.change(**linked.as_teacher, action="endAssistant", names=["tom", "own"])
    linked.sync("ada")
    assert linked.shown_roles == {"own": "user"}


def test_a_corrected_invitation_stays_the_syncs(linked):
    linked.sync("ada", "bob")
    assert linked.sync("ada", member("bob", family_name="Renamed")).changes == {"update": 1}
    linked.sync("ada")
    assert linked.invited == ["ada"]


@pytest.mark.parametrize("later", [["ada"], ["ada", "prof"]])
def test_the_last_manager_stays(linked, later):
    prof = make_person("prof")
    linked.point_at(linked.platform.members_url, instructorsManage=True)
    linked.sync(member("prof", INSTRUCTOR), "ada")
    enrolment.remove(actor=SHELL, tenant=linked.teacher.tenant, workspace_name="physics")
    linked.platform.members = [*map(member, later), member("newcomer", INSTRUCTOR)]
    assert api_as(prof).post(API + "sync/").json()["error"] is None
    assert linked.shown_roles == {"prof": "manager"}


def test_a_block_holds(linked):
    linked.enrol("ada", "bob")
    members.change(**linked.as_teacher, action="remove", names=["ada", "bob"], block=True)
    link = linked.sync("ada", member("bob", ext_user_username=None))
    assert (linked.roles, linked.invited, link.gaps["blocked"]) == ({}, [], 2)


def test_many_removals_wait_for_a_manager_who_is_mailed_once(linked, settings, client):
    settings.PORTAL_LMS_MAX_REMOVALS = 2
    linked.enrol("a", "b", "c", "d", "e", "f")
    assert linked.sync("a", "b", "c", "d").held_removals == 0
    for _ in range(2):
        assert linked.sync("a", "new").held_removals == 3
    assert (sorted(linked.roles), linked.invited) == (["a", "b", "c", "d"], ["new"])
    mail = Mail.objects.get(template="lms_removals")
    assert (mail.to, mail.subject) == (linked.teacher.tenant.email, "3 removals from Physics wait for you")
    client.force_login(linked.teacher)
    assert "3 people are no longer in the course" in text_of(client.get("/workspaces/physics/members/"))

    api = api_as(linked.teacher)
    assert api.post(API + "sync/", json={"expectRemovals": 2}).status_code == 400
    assert api.get(API).json()["heldRemovals"] == 3
    assert api.post(API + "sync/", json={"expectRemovals": 3}).json()["heldRemovals"] == 0
    assert list(linked.roles) == ["a"]


def test_a_class_that_is_swapped_for_strangers_waits_too(linked):
    linked.enrol("a", "b", "c", "d")
    assert linked.sync("s1", "s2", "s3", "s4").held_removals == 4


def test_nobody_is_removed_while_the_platform_withholds_who_someone_is(linked, client):
    linked.enrol("ada", "bob")
    linked.sync("ada", {"user_id": "id-bob", "roles": ["Learner"]})
    assert sorted(linked.roles) == ["ada", "bob"]
    client.force_login(linked.teacher)
    shown = text_of(client.get("/workspaces/physics/members/"))
    assert "For 1 person the platform gives neither a username nor an e-mail address" in shown


def test_an_address_stands_for_a_person_only_once_it_is_verified(linked):
    make_person("ada"), make_person("bob", email_verified=False)
    listed = [member(name, ext_user_username=None) for name in ("ada", "bob")]
    linked.sync(*listed)
    assert (linked.roles, linked.invited) == ({"ada": "user"}, ["bob@example.org"])
    assert linked.sync(*listed).changed_at < linked.link.last_sync_at


def test_an_hourly_sync_with_nothing_changed_writes_only_its_own_times_and_one_change_wakes_one_tenant(linked):
    linked.enrol("ada", "bob", "cy")
    linked.sync("ada", "bob", "cy", "invited")
    generations = dict(Tenant.objects.values_list("name", "generation"))
    with CaptureQueriesContext(connection) as queries:
        run_hourly()
    written = {query["sql"].split(" SET ")[0] for query in queries if not query["sql"].startswith("SELECT")}
    assert written == {'UPDATE "lms_courselink"', 'UPDATE "lms_platform"'}
    assert timedelta(minutes=59) < linked.link.due_at - timezone.now() <= timedelta(hours=1)

    del linked.platform.members[0]
    run_hourly()
    assert [one.name for one in Tenant.objects.all() if one.generation != generations[one.name]] == ["ada"]


def test_the_clock_passes_over_an_archived_course_and_a_platform_that_another_worker_has(linked):
    linked.platform.members = [member("ada")]
    Platform.objects.update(leased_until=timezone.now() + timedelta(minutes=1))
    run_hourly()
    Platform.objects.update(leased_until=timezone.now())
    terms.archive(**linked.as_teacher)
    run_hourly()
    assert linked.platform.requests == []
    terms.restore(**linked.as_teacher)
    tasks.sync_due()
    assert linked.invited == ["ada"]


def test_an_older_list_undoes_no_later_sync(linked):
    linked.enrol("ada")
    older = sync.read(**linked.as_teacher)
    linked.sync("ada", "bob")
    with pytest.raises(Refused, match="Another sync"):
        sync.confirm(**linked.as_teacher, listing=older, word=sync.Confirmation(1), notify=True)
    assert linked.invited == ["bob"]


@pytest.mark.parametrize("how", ["unlink", "remove the platform"])
def test_after_unlinking_everyone_stays_and_is_the_managers_own(linked, how):
    linked.enrol("ada")
    if how == "unlink":
        assert api_as(linked.teacher).delete(API).status_code == 204
    else:
        platforms.delete(actor=SHELL, platform=linked.platform.row)
        platforms.create(actor=SHELL, fields=linked.platform.fields)
    linked.point_at(linked.platform.members_url)
    linked.sync("bob")
    assert linked.roles == {"ada": "user"}


def test_a_new_term_does_not_get_the_old_class_back(linked):
    linked.enrol("ada")
    terms.start_new_term(**linked.as_teacher, expect_removals=1)
    run_hourly()
    assert linked.roles == {} and not CourseLink.objects.exists()


def test_a_persons_export_says_that_a_sync_added_them_and_erasure_leaves_no_trace(linked):
    linked.enrol("ada")
    [place] = exporter.of_tenant(SHELL, Tenant.objects.get(name="ada"))["records"]["memberships"]
    assert (place["syncedRole"], place["syncedPlace"]) == ("user", True)

    CourseLink.objects.update(linked_by="stranger")
    linked.sync("ada", "stranger")
    assert api_as().post("erasures/", json={"person": "stranger", "confirm": True}).status_code < 300
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names(cursor)
        assert [one for one in tables if "stranger" in str(cursor.execute(f'SELECT * FROM "{one}"').fetchall())] == []
