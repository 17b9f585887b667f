"""Real class lists put the right people in and out."""

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.errors import Refused
from core.mail.models import Mail
from core.sync import lifecycle
from teaching.rosters import planner
from teaching.rosters import services as roster
from teaching.services import members
from tenants.enrolment import invitation_worker
from tenants.enrolment import services as enrolment
from tenants.enrolment.models import Invitation
from tests.course import actions, class_list
from tests.factories import actor_of, make_person

HEAD = "Username,Email\n"
STAFF = "Username,Email,Role\nprof,,Teacher\ntutor,,TA\nboss,,Student\ns1,,Student"


def canvas(*logins):
    return "Student,ID,SIS Login ID\n" + "".join(f'"Bo, Al",7{n},{login}\n' for n, login in enumerate(logins))


def invitations(course):
    return sorted(course.workspace.invitations.values_list("username", "email", "role"))


def test_a_login_that_is_an_address_finds_its_owner(course):
    course.join("member")
    course.join("unverified", email_verified=False)
    course.join("eppn", email="long.name@example.org")
    make_person("known")
    make_person("named@example.org", email="other@example.org")
    course.load("waiting@example.org")
    logins = [f"{name}@example.org" for name in ("member", "known", "named", "waiting", "unverified", "eppn", "new")]
    plan = course.load(canvas(*logins), sync=True, expect_removals=0, actor=SHELL)
    expected = ["unchanged", "enrol", "enrol", "update", "invite", "invite", "invite", "skip", "skip"]
    assert [action for _who, action in actions(plan)] == expected
    make_person("new")
    assert course.roles.keys() == {"member", "unverified", "eppn", "known", "named@example.org", "new"}
    assert not course.preview(canvas(*logins), sync=True).changes


def test_a_sync_that_swaps_the_class_for_strangers_says_why_that_looks_wrong(course):
    course.fill(4)
    numbers = "Username\n7001\n7002\n7003\n7004"
    warning = course.preview(numbers, sync=True).notes[0]
    assert "removes 4 of 4" in warning and "“7001” where this workspace has “s00000”" in warning
    with pytest.raises(Refused, match="looks wrong"):
        course.load(numbers, sync=True)
    assert not course.preview(class_list(1), sync=True).notes
    assert not course.preview("s00000\ns00001\nnew1\nnew2", sync=True).notes


def test_a_corrected_address_gets_the_place_and_the_mail(course):
    course.load(HEAD + "7001,wrong@example.org\n7002,same@example.org")
    invitation_worker.run()
    plan = course.load("Username,Email,Last name\n7001,right@example.org,\n7002,,Bo\n,wrong@example.com,")
    assert [step.action for step in plan.steps[1:]] == ["update", "update", "invite"]
    assert "wrong@example.org" in plan.steps[1].note
    invitation_worker.run()
    assert (
        Mail.objects.filter(to="right@example.org").count() == Mail.objects.filter(to="same@example.org").count() == 1
    )
    Invitation.objects.update(no_such_account=True)
    make_person("wrong")
    make_person("right")
    assert course.roles == {"right": "user"}
    assert Invitation.objects.get(username="7002").profile() == ("7002", "same@example.org", "", "Bo")


def test_an_address_that_one_line_gives_up_can_be_another_lines(course):
    course.load(HEAD + "s1,a@example.org")
    course.load(HEAD + ",a@example.org\ns1,b@example.org")
    assert invitations(course) == [("", "a@example.org", "user"), ("s1", "b@example.org", "user")]


@pytest.mark.parametrize("earlier", ["ada\nada@example.org", "ada@example.org", HEAD + "aad,ada@example.org"])
def test_a_line_with_username_and_address_leaves_one_invitation(course, earlier):
    course.load(earlier)
    course.load(HEAD + "ada,ada@example.org")
    assert invitations(course) == [("ada", "ada@example.org", "user")]


def test_a_member_loses_the_spare_invitation_that_a_line_shows_to_be_theirs(course):
    course.join("ada", email_verified=False)
    course.load("ada@example.org")
    course.load(HEAD + "ada,ada@example.org")
    assert (course.roles, course.invited) == ({"ada": "user"}, [])


def test_one_person_on_two_lines_counts_once(course):
    make_person("ada")
    course.load(HEAD + "bo,bo@example.org")
    plan = roster.add(**course.as_teacher, people="ada\nada@example.org\nbo\nbo@example.org", role="manager")
    assert planner.summary(plan) == "1 enrolled, 1 promoted to manager."


@pytest.mark.parametrize(
    ("role", "action", "after"),
    [("user", "remove", {}), ("manager", "remove", {}), ("manager", "demote", {"ada": "user"})],
)
def test_a_leftover_invitation_brings_nobody_back(course, role, action, after):
    roster.add(**course.as_teacher, people="ada\nada@example.org\nbo@example.org", role=role)
    make_person("ada", email_verified=False)
    members.change(**course.as_teacher, action=action, names=["ada"])
    make_person("ada")
    invitation_worker.run()
    assert (course.roles, course.invited) == (after, ["bo@example.org"])


def test_typing_a_classmates_address_and_withdrawing_cancels_no_invitation(course):
    course.load("ada@example.org")
    eve, mal = (
        course.join(name, "candidate", email="ada@example.org", email_verified=False) for name in ("eve", "mal")
    )
    enrolment.remove(actor=actor_of(eve), tenant=eve.tenant, workspace_name="physics")
    members.change(**course.as_teacher, action="reject", names=[mal.tenant.name])
    assert course.invited == ["ada@example.org"]


@pytest.mark.parametrize(
    ("verified", "text"),
    [(True, "eve"), (True, "eve@example.org"), (True, HEAD + "7001,eve@example.org"), (False, "eve@example.org")],
)
def test_a_blocked_person_is_reported_as_blocked(course, verified, text):
    course.join("eve", email_verified=verified)
    members.change(**course.as_teacher, action="remove", names=["eve"], block=True)
    assert planner.summary(course.load(text)) == "1 blocked and left out."
    with pytest.raises(Refused, match="Lift the block"):
        roster.add(**course.as_teacher, people=text)
    assert (course.roles, course.invited) == ({}, [])


def test_those_who_dropped_are_not_added_and_a_sync_removes_them(course):
    course.join("gone")
    course.join("moved")
    course.load("waiting")
    text = "Username,Status\ngone,Dropped\nwaiting,Withdrawn\nnever,Waitlisted\nmoved,Dropped\nmoved,Enrolled"
    plan = course.load(text)
    assert not plan.changes and plan.notes[0].startswith("2 people who have left")
    course.load(text, sync=True, expect_removals=2)
    assert (course.roles, course.invited) == ({"moved": "user"}, [])


@pytest.mark.parametrize(
    ("choice", "tutor", "professor"),
    [({}, "user", None), ({"staff": "user"}, "user", "user"), ({"staff": "manager"}, "manager", "manager")],
)
def test_staff_get_only_the_role_that_was_chosen_and_nobody_is_demoted(course, choice, tutor, professor):
    course.join("tutor")
    course.join("boss", "manager")
    course.load(STAFF, sync=True, expect_removals=0, **choice)
    make_person("prof")
    make_person("s1")
    assert [course.roles.get(name) for name in ("tutor", "prof", "boss", "s1")] == [tutor, professor, "manager", "user"]


def test_a_preview_of_members_confirms_no_managers(course):
    with pytest.raises(Refused, match="changed since the preview"):
        course.load(STAFF, staff="manager", digest=course.preview(STAFF, staff="user").digest)


def test_adding_as_managers_promotes_members_and_invited_people(course):
    course.join("ada")
    course.join("bo")
    course.load("cy")
    roster.add(**course.as_teacher, people="ada\nbo@example.org\ncy", role="manager")
    roster.add(**course.as_teacher, people="ada\ncy")
    assert course.roles == {"ada": "manager", "bo": "manager"} and invitations(course) == [("cy", "", "manager")]


def test_an_address_that_only_a_roster_gave_makes_no_manager(course):
    make_person("ada")
    course.load(HEAD + "ada,prof@example.org")
    with pytest.raises(Refused, match="give the username"):
        roster.add(**course.as_teacher, people="prof@example.org", role="manager")


def test_a_sync_keeps_the_student_on_the_first_line(course):
    course.join("student")
    assert actions(course.preview("student\ns1", sync=True)) == [("student", "unchanged"), ("s1", "invite")]


def test_a_sync_removes_deleted_tenants_so_that_a_restore_does_not_bring_them_back(course):
    tenants = [course.join(name).tenant for name in ("gone", "listed")]
    for tenant in tenants:
        lifecycle.delete(actor=SHELL, row=tenant)
    course.load("listed", sync=True, expect_removals=1)
    for tenant in tenants:
        lifecycle.restore(actor=SHELL, row=tenant)
    assert course.roles == {"listed": "user"}


def test_an_export_spares_the_deleted_unless_it_was_edited(course):
    course.join("ada")
    lifecycle.delete(actor=SHELL, row=course.join("gone").tenant)
    exported = roster.export(**course.as_teacher, extension="csv")[0]
    assert not course.load(exported, sync=True, expect_removals=0).changes
    course.load(exported + b"new,,,,user", sync=True, expect_removals=1)
    assert (course.roles, course.invited) == ({"ada": "user"}, ["new"])


@pytest.mark.parametrize("username", ["ada", "7001"])
def test_an_address_makes_its_owner_a_manager_and_not_the_username_invited_with_it(course, username):
    course.load(f"{HEAD}{username},prof@example.org")
    for _ in range(2):
        roster.add(**course.as_teacher, people="prof@example.org", role="manager")
    Invitation.objects.filter(username="7001").update(no_such_account=True)
    make_person("ada")
    make_person("prof")
    assert [name for name, role in course.roles.items() if role == "manager"] == ["prof"]


def test_an_invitation_that_awaits_its_look_up_brings_nobody_back(course):
    course.load(HEAD + "7001,ada@example.org\n7002,bo@example.org\n7003,")
    Invitation.objects.update(lookup_due=timezone.now())
    course.join("ada")
    members.change(**course.as_teacher, action="remove", names=["ada"])
    assert course.invited == ["7002", "7003"]


def test_a_sync_keeps_a_member_whose_address_is_a_login_beside_another_address(course):
    course.join("s1", email="iv@example.org")
    assert not course.preview(HEAD + "iv@example.org,ilka.varga@example.org", sync=True).removals


def test_a_sync_keeps_a_member_whose_address_is_on_a_listed_invitation(course):
    course.load(HEAD + "7001,ada@example.org")
    Invitation.objects.update(no_such_account=True)
    course.join("ada", email_verified=False)
    course.load("7001", sync=True, expect_removals=0)
    assert (course.roles, course.invited) == ({"ada": "user"}, ["7001"])


def test_the_heading_user_neither_adds_nor_removes_someone_of_that_name(course):
    make_person("user")
    course.load("user\ns1")
    with pytest.raises(Refused, match="move it further down"):
        roster.add(**course.as_teacher, people="user\ns1")
    assert (course.roles, course.invited) == ({}, ["s1"])
    roster.add(**course.as_teacher, people="user, s1")
    course.load("user\ns1", sync=True, expect_removals=0)
    assert course.roles == {"user": "user"}
