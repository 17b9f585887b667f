from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.actor import SHELL
from core.errors import Forbidden, NotFound, Refused
from core.mail.models import Mail
from core.sync.models import ManagedNamespace
from teaching.rosters import services as roster
from teaching.services import join_links, members, readiness
from tenants.enrolment import access, services
from tenants.enrolment.models import Block, Invitation, JoinLink, Membership
from tenants.models import SshKey, Tenant
from tests.api import api_as
from tests.factories import actor_of, make_key, make_person, make_workspace
from workspaces import services as workspaces


def test_an_action_passes_over_those_whose_role_it_is_not_for(course):
    course.join("asks", "candidate")
    course.join("member")
    outcome = members.change(**course.as_teacher, action="reject", names=["asks", "member", "nobody"])
    assert (course.roles, outcome.passed_over) == ({"member": "user"}, ["member", "nobody"])


@pytest.mark.parametrize("action", ["remove", "demote"])
def test_managers_cannot_all_go_at_once(course, action):
    course.join("tutor", "manager")
    course.join("s1")
    with pytest.raises(Refused, match="needs a manager"):
        members.change(**course.as_teacher, action=action, names=["s1", "tutor", "physics-teacher"])
    assert course.roles == {"tutor": "manager", "s1": "user"}


def test_a_preview_says_who_has_no_other_course(course):
    make_workspace("maths")
    make_person("both", {"physics": "user", "maths": "user"})
    make_person("only", {"physics": "user", "gone": "user"})
    outcome = members.preview(**course.as_teacher, action="remove", names=["both", "only"])
    assert [(one.name, one.last_course) for one in outcome.effects] == [("both", False), ("only", True)]
    assert len(course.roles) == 2


@pytest.mark.parametrize("mode", ["immediate", "withApproval"])
def test_a_block_holds_at_every_entry_point_until_it_is_lifted(course, mode):
    workspaces.update(actor=SHELL, workspace=course.workspace, changes={"autoEnroll": mode})
    eve, secret = course.join("eve"), join_links.issue(**course.as_teacher).secret
    members.change(**course.as_teacher, action="remove", names=["eve"], block=True)
    with pytest.raises(Forbidden):
        services.join(actor=actor_of(eve), tenant=eve.tenant, workspace=course.workspace)
    with pytest.raises(Forbidden):
        join_links.join(actor=actor_of(eve), secret=secret)
    with pytest.raises(Refused, match="Lift the block"):
        roster.add(**course.as_teacher, people="eve")
    entry = {"name": "physics", "role": access.OFFERED[mode]}
    assert api_as(eve).patch("tenants/eve/", json={"workspaces": [entry]}).status_code == 403
    assert api_as().put("workspaces/physics/members/eve/", json={"role": "user"}).status_code == 400
    assert course.load("eve").counts == {"skip": 1} and course.roles == {}

    members.unblock(**course.as_teacher, name="eve")
    join_links.join(actor=actor_of(eve), secret=secret)
    assert course.roles == {"eve": "user"}


def test_a_link_approves_a_candidate_and_demotes_no_manager(course):
    secret = join_links.issue(**course.as_teacher).secret
    for account in (course.join("asks", "candidate"), course.join("tutor", "manager")):
        join_links.join(actor=actor_of(account), secret=secret)
    assert course.roles == {"asks": "user", "tutor": "manager"}


@pytest.mark.parametrize(
    "end",
    [
        lambda course: join_links.revoke(**course.as_teacher),
        lambda course: join_links.issue(**course.as_teacher),
        lambda course: JoinLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1)),
        lambda course: workspaces.set_archived(actor=SHELL, workspace=course.workspace, archived=True),
    ],
    ids=["revoked", "replaced", "expired", "archived"],
)
def test_a_link_that_has_ended_lets_nobody_in(course, end):
    secret = join_links.issue(**course.as_teacher).secret
    end(course)
    with pytest.raises(NotFound):
        join_links.join(actor=actor_of(make_person("late")), secret=secret)


def test_invitations_blocks_and_links_go_with_their_workspace(course):
    course.join("eve")
    course.load("s1")
    members.change(**course.as_teacher, action="remove", names=["eve"], block=True)
    join_links.issue(**course.as_teacher)
    course.workspace.delete()
    assert [model.objects.count() for model in (Invitation, Block, JoinLink)] == [0, 0, 0]


def test_the_board_names_what_each_lacks_and_reminds_just_those(course, settings):
    settings.PORTAL_SSH_KEYS_REQUIRED = True
    for name in ("ready", "keyless", "idle", "failed"):
        tenant = course.join(name).tenant
        if name != "keyless":
            SshKey.objects.create(tenant=tenant, line=make_key(), fingerprint=name)
    course.load("new@example.org\nno-address", notify=False)
    course.fill(1)
    ManagedNamespace.objects.update(state="ready")
    Tenant.objects.update(synced_generation=1000, generation=1000)
    Tenant.objects.filter(name="idle").update(idle=True)
    Tenant.objects.filter(name="failed").update(last_error="No.")

    board = readiness.board(**course.as_teacher)
    assert board.ready == 1
    assert {one.profile.username or one.profile.email: one.lacks for one in board.people} == {
        "keyless": ["noKey"],
        "idle": ["idle"],
        "failed": ["failed"],
        "new@example.org": ["invited"],
        "no-address": ["invited"],
        "s00000": ["neverSignedIn", "noKey"],
    }
    assert readiness.remind(**course.as_teacher, lacks=["noKey"]) == readiness.Reminded(2, 0, 0)
    assert readiness.remind(**course.as_teacher, lacks=["noKey", "invited"]) == readiness.Reminded(1, 2, 1)
    assert "Add an SSH key" in Mail.objects.get(to="keyless@example.org").body

    assert readiness.prepare(**course.as_teacher) == 2
    assert {one.name for one in Tenant.objects.filter(idle=False) if one.pending} == {"idle", "failed"}


@pytest.mark.parametrize(("action", "words"), [("approve", "You are in"), ("reject", "was not accepted")])
def test_deciding_in_bulk_tells_each_candidate_without_a_query_for_each(course, action, words):
    counts = []
    for stem, number in (("a", 10), ("b", 60)):  # SQLite takes about 80 mails in one statement
        course.fill(number, stem)
        waiting = Membership.objects.filter(tenant__name__startswith=stem)
        waiting.update(role="candidate")
        names = list(waiting.values_list("tenant__name", flat=True))
        with CaptureQueriesContext(connection) as queries:
            members.change(**course.as_teacher, action=action, names=names)
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert Mail.objects.filter(subject__contains=words).values("to").distinct().count() == 70
