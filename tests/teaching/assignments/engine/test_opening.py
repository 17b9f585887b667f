"""A reconcile that begins before the opening lets in nobody early, and nobody who has lost their place meanwhile."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from core.kube import kinds
from core.sync import engine
from core.sync.leases import Lease
from teaching.assignments import manifests
from teaching.assignments.models import Team
from teaching.assignments.reconciler import opening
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
        Team.objects.filter(pk=project.red.pk).update(due_at=now())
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


def test_an_exam_that_begins_in_the_same_second_keeps_its_candidate_out(project, open_ahead):
    times = {"opens_at": project.assignment.opens_at, "closes_at": in_minutes(90)}
    exam = Project(project.lab, exclusive=True, internet=False, **times)
    exam.course.join(project.ada.name)
    desk = exam.team("desk", project.ada)
    project.lab.settle()
    assert open_ahead() == set()
    project.expect(project.red, {project.ada: ""})
    exam.expect(desk, {project.ada: "write"})
