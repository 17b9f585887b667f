"""A teacher's overview."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.actor import SHELL
from core.sync.models import ManagedNamespace
from teaching.services import readiness
from tenants.enrolment import services as enrolment
from tenants.models import SshKey, Tenant
from tests.addons.pools.factories import make_pool
from tests.course import Course
from tests.factories import actor_of, make_key, make_person, make_workspace
from tests.pages import text_of
from workspaces.models import Workspace


def settle():
    ManagedNamespace.objects.update(state="ready")
    Tenant.objects.update(synced_generation=1000, generation=1000)


def home_of(client, account):
    client.force_login(account)
    return text_of(client.get("/"))


def test_a_teacher_sees_what_waits_and_who_is_ready_in_place_of_first_steps(course, client, settings):
    settings.PORTAL_CLUSTER_URL = "https://cluster.example.org"
    make_workspace("art")
    enrolment.set_role(actor=SHELL, tenant=course.teacher.tenant, workspace_name="art", role="manager")
    ada, _bob, _cy = course.join("ada"), course.join("bob"), course.join("cy", "candidate")
    course.load("new@example.org", notify=False)
    settle()
    Tenant.objects.filter(name="bob").update(last_error="No.")
    Workspace.objects.filter(name="physics").update(ends_at=timezone.now() + timedelta(days=3))

    text = home_of(client, course.teacher)
    for words in ("1 of 3 students are ready", "1 person asks to join", "failed for 1 student", "The course ends on"):
        assert text.index("Physics") < text.index(words) < text.index("Art No students yet.")
    assert "Get started" not in text
    text = home_of(client, ada)
    assert "Get started" in text and "Courses you teach" not in text and "are ready" not in text


def test_a_student_who_also_teaches_keeps_their_first_steps(course, client, settings):
    settings.PORTAL_CLUSTER_URL = "https://cluster.example.org"
    make_workspace("art")
    text = home_of(client, make_person("ada", {"physics": "manager", "art": "user"}))
    assert text.index("Courses you teach") < text.index("Get started") < text.index("Your other workspaces Art")


def test_an_archived_course_is_listed_with_the_others(course, client):
    Workspace.objects.update(archived_at=timezone.now())
    text = home_of(client, course.teacher)
    assert "Courses you teach" not in text and "Physics Manage Physics Archived" in text


@pytest.mark.parametrize(("keys", "ready"), [(True, 1), (False, 3)])
def test_the_figures_are_the_boards_whatever_someone_lacks(course, settings, keys, ready):
    settings.PORTAL_SSH_KEYS_REQUIRED = keys
    now = timezone.now()
    states = {
        "ready": {},
        "keyless": {},
        "weak": {},
        "unbuilt": {},
        "new": {"last_login": None},
        "idle": {"idle": True},
        "failed": {"last_error": "No."},
        "pending": {"generation": 1001},
        "suspended": {"suspended_at": now, "last_error": "No."},
        "deleted": {"deleted_at": now},
    }
    for name in states:
        SshKey.objects.create(tenant=course.join(name).tenant, line=make_key(), fingerprint=name)
    course.join("asking", "candidate")
    course.load("invited@example.org", notify=False)
    settle()
    for name, fields in states.items():
        Tenant.objects.filter(name=name).update(**fields)
    SshKey.objects.filter(fingerprint="keyless").delete()
    SshKey.objects.filter(fingerprint="weak").update(problem="Too short.")
    ManagedNamespace.objects.filter(name="tenant-unbuilt").update(state="absent")

    board = readiness.board(**course.as_teacher)
    expected = readiness.ReadinessTally(board.total, board.ready, len(board.lacking(["failed"])))
    assert readiness.tallies(actor=actor_of(course.teacher)) == {"physics": expected}
    assert expected == readiness.ReadinessTally(10, ready, 1)


def test_more_courses_and_students_take_no_more_queries(course, client):
    def count():
        with CaptureQueriesContext(connection) as queries:
            assert "Courses you teach" in client.get("/").text
        return len(queries)

    client.force_login(course.teacher)
    few = count()
    for name in ("art", "maths", "music"):
        other = Course.make(name)
        enrolment.set_role(actor=SHELL, tenant=course.teacher.tenant, workspace_name=name, role="manager")
        other.fill(5, name)
        other.join(f"{name}-asking", "candidate")
        make_pool(other.workspace)
    assert count() == few


def test_figures_are_shown_only_for_what_one_manages_now(course, client):
    art = Course.make("art")
    course.join("ada"), course.join("bob", "candidate")
    enrolment.set_role(actor=SHELL, tenant=art.teacher.tenant, workspace_name="physics", role="manager")
    assert "1 person asks to join" in home_of(client, art.teacher)
    for role in ("user", "candidate"):
        enrolment.set_role(actor=SHELL, tenant=art.teacher.tenant, workspace_name="physics", role=role)
        taught = text_of(client.get("/")).partition("Courses you teach")[2].partition("Your own work")[0]
        assert "Art No students yet." in taught and "Physics" not in taught
