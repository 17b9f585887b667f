"""A reconcile that begins before the opening lets in nobody early, and nobody who has lost their place meanwhile."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.kube import kinds
from core.sync import engine, queue
from core.sync.leases import Lease
from teaching.assignments import manifests
from teaching.assignments.exams import exclusive
from teaching.assignments.models import Team
from teaching.assignments.reconciler import batches, opening
from tenants.enrolment import services as enrolment
from tests.teaching.assignments.engine.project import Project, in_minutes, stored


@pytest.fixture
def project(lab):
    project = Project(lab, opens_at=in_minutes(10))
    project.ada = project.student()
    project.red = project.team("red", project.ada)
    lab.settle()
    return project


@pytest.fixture
def open_ahead(project, monkeypatch):
    """Reconciles with a lead of minutes. While it waits, `meanwhile` happens and the clock jumps."""

    def bound():
        found = project.lab.cluster.get(kinds.ROLE_BINDING.path(namespace=project.red.namespace.name))["items"]
        return {manifests.MEMBERS, manifests.READERS} & set(map(kinds.name_of, found))

    def run(meanwhile=lambda: None):
        now, seen = timezone.now, []

        def sleep(seconds):
            seen.append(bound())
            meanwhile()
            monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(seconds=seconds))

        monkeypatch.setattr(opening, "LEAD", timedelta(minutes=10))
        monkeypatch.setattr(opening, "time", SimpleNamespace(sleep=sleep))
        Team.objects.filter(pk=project.red.pk).update(due_at=project.assignment.opens_at - opening.LEAD)
        lease = Lease(Team)
        assert lease.take(Team.objects.filter(pk=project.red.pk))
        engine._work(lease)
        assert seen == [set()]
        return bound()

    return run


def test_members_are_bound_when_the_time_has_come(project, open_ahead):
    assert stored(project.red).due_at == project.assignment.opens_at - opening.LEAD
    assert open_ahead() == {manifests.MEMBERS, manifests.READERS}
    assert stored(project.red).opened_at == project.assignment.opens_at and not stored(project.red).due_at


def test_an_opening_that_is_put_off_at_the_last_moment_does_not_happen(project, open_ahead):
    assert open_ahead(lambda: project.change(opens_at=in_minutes(600))) == set()
    project.expect(project.red, {project.ada: ""})
    assert not stored(project.red).opened_at


def test_someone_who_is_replaced_at_the_last_moment_never_gets_in(project, open_ahead):
    bob = project.student("bob")
    assert open_ahead(lambda: (project.put(project.ada, None), project.put(bob, project.red))) == set()
    project.expect(project.red, {project.ada: "", bob: "write"})


def exam_beside(project):
    times = {"opens_at": project.assignment.opens_at, "closes_at": in_minutes(90)}
    exam = Project(project.lab, exclusive=True, internet=False, **times)
    enrolment.set_role(actor=SHELL, tenant=project.ada, workspace_name=exam.course.workspace.name, role="user")
    desk = exam.team("desk", project.ada)
    project.lab.settle()
    return exam, desk


def test_an_exam_that_begins_in_the_same_second_keeps_its_candidate_out(project, open_ahead):
    exam, desk = exam_beside(project)
    Team.objects.filter(pk=desk.pk).update(due_at=in_minutes(30))  # as after failures
    assert open_ahead() == set()
    project.expect(project.red, {project.ada: ""})
    exam.expect(desk, {project.ada: "write"})


def test_an_exam_opens_only_with_the_review_that_closes_other_work(project, monkeypatch):
    exam, desk = exam_beside(project)
    now, review, opens_at = timezone.now, exclusive.review, exam.assignment.opens_at
    assert stored(desk).due_at == opens_at

    def review_just_too_early():
        review()
        monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(minutes=10))

    monkeypatch.setattr(exclusive, "review", review_just_too_early)
    assert batches.run([desk.pk], lambda: None)[desk.pk].again_at == opens_at
    assert not stored(desk).opened_at


@pytest.mark.parametrize("hindrance", ["a deadline", "an open team in the batch", "nothing remembered", "a staff run"])
def test_nothing_begins_early_that_could_delay_or_widen_anything(project, monkeypatch, hindrance):
    opens_at, pks = project.assignment.opens_at, [project.red.pk]
    other = Project(project.lab, closes_at=opens_at if hindrance == "a deadline" else None).team("blue")
    project.lab.settle()
    if hindrance == "an open team in the batch":
        pks.append(other.pk)
    elif hindrance == "nothing remembered":
        Team.objects.update(written={})
    elif hindrance == "a staff run":
        Team.objects.update(marking_until=in_minutes(60))
    monkeypatch.setattr(opening, "LEAD", timedelta(minutes=10))
    monkeypatch.setattr(opening, "time", SimpleNamespace(sleep=lambda _: pytest.fail("It began early.")))
    Team.objects.filter(pk__in=pks).update(due_at=opens_at - opening.LEAD)
    assert batches.run(pks, lambda: None)[project.red.pk].again_at == opens_at
    assert project.rights(project.ada, project.red) == ""


def test_the_worker_that_woke_early_stays_for_a_deadline_at_the_opening(project, monkeypatch):
    clock = [project.assignment.opens_at - opening.LEAD]
    other = Project(project.lab, closes_at=project.assignment.opens_at)
    bob = other.student("bob")
    blue = other.team("blue", bob)
    project.lab.settle()

    def sleep(seconds):
        clock[0] += timedelta(seconds=seconds)

    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    monkeypatch.setattr(engine, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    engine.reconcile(Team.kind, queue.WHICHEVER)
    assert stored(blue).closed_at == stored(project.red).opened_at == project.assignment.opens_at
