"""What an exclusive exam closes, and that all of it comes back."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from core.actor import SHELL
from core.errors import Forbidden
from core.kube import kinds
from core.sync import engine
from core.sync.models import ManagedNamespace
from core.transactions import writing
from teaching.assignments import changes, tasks
from teaching.assignments.exams import exclusive
from teaching.assignments.models import Assignment
from tenants import exams, sandbox
from tenants.enrolment import services as enrolment
from tenants.models import Account, Tenant
from tenants.workloads import access as workloads
from tests.factories import actor_of, fresh
from tests.mail import queued
from tests.pages import text_of
from tests.servers.lab import pod
from tests.servers.waiting import wait_until
from tests.teaching.assignments.engine.project import Project, in_minutes
from tests.tenants.test_recovery import deletions, forgotten
from tests.tenants.workloads.people import signed_in


def exam_at(lab=None, minutes=-1):
    return Project(
        lab, opens_at=in_minutes(minutes), closes_at=in_minutes(minutes + 90), exclusive=True, internet=False
    )


def account(tenant):
    return Account.objects.get(sub=tenant.sub)


def delete(row):
    with writing():
        changes.delete(row)


ENDINGS = {
    "deadline": lambda exam, team, ada: exam.change(closes_at=in_minutes(0)),
    "withdrawal": lambda exam, team, ada: exam.put(ada, None),
    "removal": lambda exam, team, ada: enrolment.remove(
        actor=SHELL, tenant=ada, workspace_name=exam.course.workspace.name
    ),
    "deletion": lambda exam, team, ada: delete(exam.assignment),
    "deletion of the team": lambda exam, team, ada: delete(team),
    "postponement": lambda exam, team, ada: exam.change(opens_at=in_minutes(30)),
    "switching it off": lambda exam, team, ada: exam.change(exclusive=False),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_whatever_ends_an_exam_for_someone_opens_the_rest(db, ending):
    exam = exam_at()
    ada, assistant = exam.student(), exam.student("assistant", "assistant")
    team = exam.team("ada", ada, assistant)
    exclusive.review()
    assert fresh(ada).exam_until == exam.assignment.closes_at and not fresh(assistant).in_exam
    ENDINGS[ending](exam, team, ada)
    generation = fresh(ada).generation
    exclusive.review()
    assert fresh(ada).exam_until is None and fresh(ada).generation > generation


def test_an_extension_counts_and_no_record_closes_anything_for_over_eight_hours(db):
    exam = exam_at()
    ada, bob = exam.student(), exam.student()
    exam.team("ada", ada, closes_at=(extended := in_minutes(120)))
    exam.team("bob", bob, closes_at=in_minutes(6000))
    exclusive.review()
    assert [fresh(one).exam_until for one in (ada, bob)] == [extended, exam.assignment.opens_at + exams.LONGEST]


def test_the_portal_opens_only_the_exam_and_nobody_escapes_by_leaving(db, monkeypatch):
    exam, other = exam_at(), Project()
    ada = exam.student()
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name=other.course.workspace.name, role="manager")
    own, shared, supervised = exam.team("ada", ada), other.team("red", ada), other.team("blue")
    ManagedNamespace.objects.update(state="ready", uid="1")
    actor, closed = actor_of(account(ada)), [ada.personal.name, shared.namespace.name, supervised.namespace.name]
    assert all(workloads.require(actor, name) for name in closed)

    exclusive.review()
    assert [one.namespace.name for one in workloads.reachable(actor)] == [own.namespace.name]
    for name in closed:
        with pytest.raises(Forbidden, match="while you sit an exam"):
            workloads.require(actor, name)
    with pytest.raises(Forbidden, match="while you sit an exam"):
        enrolment.remove(actor=actor, tenant=fresh(ada), workspace_name=exam.course.workspace.name)
    page = text_of(signed_in(account(ada)).get("/"))
    assert "You are sitting an exam until" in page and "Closed for your exam" in page

    afterwards = timezone.now() + timedelta(hours=2)
    monkeypatch.setattr(timezone, "now", lambda: afterwards)  # and no worker has run
    assert all(workloads.require(actor, name) for name in closed)


def test_other_assignments_are_shown_as_closed_during_an_exam(db):
    exam, other = exam_at(), Project()
    ada = exam.student()
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name=other.course.workspace.name, role="user")
    for project in (exam, other):
        project.team("red", ada, opened_at=in_minutes(-1))
    ManagedNamespace.objects.update(state="ready", uid="1")
    browser = signed_in(account(ada))
    pages = [f"/workspaces/{one.course.workspace.name}/assignments/lab/" for one in (exam, other)]

    def seen():
        closed = text_of(browser.get(reverse("my-assignments"))).count("Closed for your exam")
        return closed, ['id="to-workloads"' in browser.get(page).text for page in pages]

    assert seen() == (0, [True, True])
    exclusive.review()
    assert seen() == (1, [True, False]) and "when your exam ends" in text_of(browser.get(pages[1]))


def test_candidates_are_warned_a_week_and_two_hours_ahead_and_on_every_page(db, monkeypatch):
    exam, began = exam_at(minutes=10 * 24 * 60), timezone.now()
    ada, _ = exam.student(), exam.student("bob")
    exam.team("ada", ada)

    def warnings(hours_before):
        monkeypatch.setattr(timezone, "now", lambda: began + timedelta(days=10, hours=-hours_before))
        for _ in range(2):
            tasks.review_exams()
        page = text_of(signed_in(account(ada)).get("/keys/"))
        return len(queued("exam_ahead")), "Save your work before your exam" in page

    assert [warnings(hours) for hours in (200, 160, 20, 1, -0.1)] == [
        (0, False),
        (1, False),
        (1, True),
        (2, True),
        (2, False),
    ]
    mail = queued("exam_ahead", ada.username)[0]
    assert "Save your work" in mail.subject and "Lost: what a pod holds" in mail.body


def test_the_cluster_closes_all_else_and_gives_it_back_whole(lab):
    exam, other = exam_at(lab, 60), Project(lab)
    ada, bob = exam.student(), other.student("bob")
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name=other.course.workspace.name, role="user")
    sandbox.switch(actor=SHELL, tenant=ada, on=True)
    own, shared = exam.team("ada", ada), other.team("red", ada, bob)
    lab.settle()
    homes = [ada.personal.name, ada.sandbox.name, shared.namespace.name]
    work = [lab.leave_work(home) for home in homes]
    other.makes(bob, shared, kinds.POD, pod("bobs"))
    wait_until(lambda: lab.cluster.post(kinds.POD.path(namespace=ada.personal.name), pod("notes")))

    def open_to_ada():
        lab.settle()
        return [home for home in (own.namespace.name, *homes) if lab.may(ada.username, "list", "pods", home)]

    exam.change(opens_at=in_minutes(0))
    wait_until(lambda: open_to_ada() == [own.namespace.name], 15)
    assert lab.get(kinds.POD, "notes", ada.personal.name) is None and lab.plan() == []
    assert other.pods(shared) == ["bobs"] and other.rights(bob, shared) == "write"
    policies = lab.cluster.get(kinds.NETWORK_POLICY.path(namespace=own.namespace.name))["items"]
    assert [rule for one in policies for rule in one["spec"].get("egress", ())] == [{"to": [{"podSelector": {}}]}]
    drive = pod("drive")
    drive["spec"]["volumes"] = [{"name": "drive", "nfs": {"server": "drive.invalid", "path": "/ada"}}]
    wait_until(lambda: "not your drive" in exam.create(ada, own, kinds.POD, drive, "?dryRun=All"), 15)

    delete(exam.assignment)
    wait_until(lambda: open_to_ada() == homes, 15)
    assert all(is_there() for is_there in work) and not fresh(ada).sandbox.purge_after
    assert lab.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", ada.personal.name)["spec"]["hard"]["pods"] == "50"


def test_an_empty_database_keeps_it_closed_until_the_exam_ends(lab):
    with forgotten():
        exam = exam_at(lab, 60)
        ada = exam.student()
        exam.team("ada", ada)
        lab.settle()
        is_there = lab.leave_work(ada.personal.name)
        exam.change(opens_at=in_minutes(0))
        lab.settle()
        home, writes = ada.personal.name, len(lab.cluster.portal_writes())

    lab.sync()
    lab.sync()
    assert Tenant.objects.get(name=ada.name).in_exam and deletions(lab, writes) == []
    assert not [write for write in lab.cluster.portal_writes()[writes:] if f"{home}/rolebindings" in write]
    delete(Assignment.objects.get())
    engine.drain()
    lab.settle()
    wait_until(lambda: lab.may(ada.username, "create", "pods", home), 15)
    assert is_there()


def test_an_exam_that_is_yet_to_be_found_stays_until_its_time_is_up(db):
    ada = Project().student()
    exams.store({ada: ("team-unknown", in_minutes(30))})
    exclusive.review()
    assert fresh(ada).in_exam
    Tenant.objects.update(exam_until=in_minutes(0))
    exclusive.review()
    assert fresh(ada).exam_until is None
