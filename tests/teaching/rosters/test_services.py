import io

import pytest
from django.core.management import CommandError, call_command
from django.forms import model_to_dict

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.errors import Refused
from teaching.rosters import services as roster
from teaching.services import members
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.models import Tenant
from tests.course import actions, class_list
from tests.factories import make_person, make_workspace

HEAD = "Username,Email,First name,Last name\n"


def test_each_row_gets_its_action_and_a_preview_changes_nothing(course):
    course.join("member")
    course.join("asks", "candidate")
    make_person("known")
    make_person("other")
    text = "member\nasks\nknown\nother@example.org\nnew\nnew\nbad@@address"
    expected = ["unchanged", "enrol", "enrol", "enrol", "invite", "skip", "error"]
    assert [step.action for step in course.preview(text).steps] == expected
    assert len(course.roles) == 2
    assert [step.action for step in course.load(text).steps] == expected
    assert course.roles == dict.fromkeys(["member", "asks", "known", "other"], "user") and course.invited == ["new"]
    assert not course.preview(text).additions


def test_only_an_admins_complete_rows_create_tenants(course):
    course.load(HEAD + "claimed,mine@example.org,A,B")
    plan = course.load(HEAD + "s1,s1@example.org,Nicolò,MÜLLER\ns2,,C,D\nclaimed,mine@example.org,A,B", actor=SHELL)
    assert actions(plan) == [("s1", "create"), ("s2", "invite"), ("claimed", "unchanged")]
    assert [tenant.display_name for tenant in Tenant.objects.filter(sub=None)] == ["Nicolò MÜLLER"]


def test_a_tenant_from_a_roster_is_like_one_made_alone(course, settings):
    settings.PORTAL_BASE_WORKSPACES = ["everyone"]
    profile = {"firstName": "A", "lastName": "B", "email": "same@example.org"}
    course.load(HEAD + "a.b,same@example.org,A,B\na-b,x@example.org,A,B\na_b,y@example.org,A,B", actor=SHELL)
    alone = tenants.create(actor=SHELL, name="alone", fields=profile)
    enrolment.set_role(actor=SHELL, tenant=alone, workspace_name="physics", role="user")

    def state(name):
        tenant = Tenant.objects.get(name=name)
        own = ["id", "name", "username", "username_key", "personal", "sandbox", "generation", "urgent"]
        times = ["created_at", "active_at", "due_at", "pending_since"]
        entries = AuditEntry.objects.filter(name=name).order_by("action", "workspace")
        return (
            model_to_dict(tenant, exclude=own + times),
            tenant.pending and bool(tenant.due_at),
            [(space.prefix, space.owner == tenant.owner, space.state) for space in tenant.namespaces],
            sorted(tenant.memberships.values_list("workspace", "role")),
            [(entry.action, entry.workspace, entry.after | {"username": ""}) for entry in entries],
        )

    assert state("a.b") == state("alone")
    assert len({tenant.personal.name for tenant in Tenant.objects.all()}) == 5


def test_an_import_demotes_no_manager_and_alters_no_person(course):
    make_workspace("maths")
    make_person("tutor", {"physics": "manager", "maths": "user"})
    make_person("known")
    course.load(HEAD + "tutor,new@example.org,X,Y\nknown,mine@example.org,X,Y", actor=SHELL)
    make_person("tutor")
    assert course.roles == {"tutor": "manager", "known": "user"}
    assert Tenant.objects.get(name="known").email == "known@example.org"


def test_a_short_file_removes_nobody_unless_sync_and_the_count_are_confirmed(course):
    course.fill(400)
    course.join("tutor", "manager")
    course.join("asks", "candidate")
    course.load("invited")
    course.load(class_list(5))
    for expected in (None, 0, 395):
        with pytest.raises(Refused, match="396"):
            course.load(class_list(5), sync=True, expect_removals=expected)
    assert len(course.roles) == 402
    course.load(class_list(5), sync=True, expect_removals=396)
    assert sorted(course.roles.values()) == ["candidate", "manager", *["user"] * 5] and not course.invited


def test_sync_removes_nobody_whom_a_faulty_row_might_be(course):
    course.fill(3)
    recognisable = course.preview(HEAD + "s00000,s00000@example.org,A,B\ns00001,not an address,A,B", sync=True)
    assert actions(recognisable)[1:] == [("s00001", "error"), ("s00002", "remove")]
    anyone = course.preview(HEAD + "s00000,s00000@example.org,A,B\n,,Ada,Rossi", sync=True)
    assert not anyone.removals and "line 3" in anyone.notes[0]


def test_sync_keeps_those_who_may_be_in_the_file_under_another_handle(course):
    course.join("unverified", email_verified=False)
    course.load("by-username\ngone@example.org")
    plan = course.preview("unverified@example.org", sync=True)
    assert actions(plan)[1:] == [("unverified", "skip"), ("by-username", "skip"), ("gone@example.org", "remove")]


def test_a_stale_preview_does_nothing_even_if_the_count_is_the_same(course):
    course.fill(2)
    shown = course.preview(class_list(1), sync=True)
    members.change(**course.as_teacher, action="remove", names=["s00001"])
    course.join("newcomer")
    with pytest.raises(Refused, match="changed since the preview"):
        course.load(class_list(1), sync=True, expect_removals=1, digest=shown.digest)
    assert "newcomer" in course.roles


def test_a_failure_half_way_leaves_nothing_behind(course, monkeypatch):
    monkeypatch.setattr("tenants.enrolment.invitations.MAX_WAITING", 1)
    make_person("known")
    with pytest.raises(Refused, match="waiting invitations"):
        course.load("known\ns1\ns2")
    assert (course.roles, course.invited) == ({}, [])


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
@pytest.mark.parametrize("who", [{}, {"actor": SHELL}], ids=["teacher", "admin"])
def test_importing_an_export_changes_nothing(course, extension, who):
    course.join("S007", first_name="=1+1")
    course.join("asks", "candidate")
    make_person("added")
    course.load(HEAD + "added,,,\n00246,,A,B\n,only@example.org,,\nwhole,whole@example.org,C,D")
    content, _kind = roster.export(**course.as_teacher | who, extension=extension)
    assert course.preview(content, sync=True, **who).counts == {"unchanged": 7, "skip": 1}  # the headings


def test_the_command_previews_imports_and_exports(course, tmp_path, settings):
    settings.PORTAL_MATRICOLA_PREFIX = "m"
    source, output = tmp_path / "class.csv", io.StringIO()
    source.write_text("MATRICOLA,COGNOME,NOME,EMAIL\n123456,Rossi,Ada,ada@example.org\n")
    call_command("roster", "physics", source, "--dry-run", stdout=output)
    assert "1 create" in output.getvalue() and not course.roles
    with pytest.raises(CommandError, match="--expect-removals"):
        call_command("roster", "physics", source, "--sync")
    call_command("roster", "physics", source, stdout=output)
    with pytest.raises(CommandError, match="exists"):
        call_command("roster", "physics", source, "--export")
    call_command("roster", "physics", tmp_path / "out.csv", "--export")
    assert "m123456,ada@example.org,Ada,Rossi,user" in (tmp_path / "out.csv").read_text()
