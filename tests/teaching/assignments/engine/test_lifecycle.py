"""Archiving, deleting, restoring and purging, and what the drift check and the watcher repair."""

import pytest

from core import tasks
from core.actor import SHELL
from core.audit.models import AuditEntry
from core.errors import Refused
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.manifests import QUOTA_NAMES
from core.sync import brake, lifecycle
from core.sync.models import Hold, ManagedNamespace
from core.sync.watcher import Watcher
from core.transactions import writing
from portal.privacy import services as privacy
from teaching.assignments import changes, manifests
from teaching.assignments.models import Assignment, Team
from teaching.assignments.reconciler import recovery
from tenants.models import Tenant
from tests.factories import quota
from tests.mail import queued
from tests.portal.install import student as objects
from tests.servers.lab import deployment, pod
from tests.servers.waiting import wait_until
from tests.teaching.assignments.engine.project import Project, in_minutes, stored
from workspaces import services as workspaces
from workspaces.models import Workspace


def test_what_is_archived_or_deleted_is_stopped_kept_and_comes_back(lab):
    project = Project(lab)
    ada, course = project.student(), project.course.workspace
    red = project.team("red", ada)
    lab.settle()
    work = lab.leave_work(red.namespace.name)
    project.makes(ada, red, kinds.DEPLOYMENT, deployment("web"))

    def of_row(row):
        return lambda gone: (changes.delete if gone else changes.restore)(row)

    ways = [
        lambda gone: workspaces.set_archived(actor=SHELL, workspace=course, archived=gone),
        lambda gone: (lifecycle.delete if gone else lifecycle.restore)(actor=SHELL, row=course),
        of_row(project.assignment),
        of_row(red),
    ]
    for way in ways:
        wait_until(lambda: project.pods(red) == ["web"])
        with writing():
            way(True)
        project.expect(red, {ada: "", project.teacher: ""})
        wait_until(lambda: lab.sync() or project.pods(red) == [])
        assert work() and bool(stored(red).namespace.purge_after) == (way is not ways[0])
        with writing():
            way(False)
        project.expect(red, {ada: "write", project.teacher: "write"})
        assert not stored(red).namespace.purge_after


def test_a_deleted_assignment_is_purged_through_the_brake(lab, settings):
    settings.PORTAL_GRACE_SECONDS, settings.PORTAL_BRAKE = 0, 1
    project = Project(lab)
    homes = [project.team(name).namespace.name for name in ("red", "blue")]
    lab.settle()
    with writing():
        changes.delete(project.assignment)
    brake.review_purges()
    lab.sync()
    assert all(map(lab.is_alive, homes)) and len(brake.open_hold(Hold.Action.PURGE).subjects) == 2

    brake.release(actor=SHELL, action=Hold.Action.PURGE)
    with pytest.raises(Refused, match="being purged"):
        changes.restore(project.assignment)
    brake.review_purges()
    lab.settle()
    assert not any(map(lab.namespace, homes)) and not Assignment.objects.exists()
    assert not ManagedNamespace.objects.filter(name__in=homes).exists()
    assert not recovery.read_record(Client(), project.course.workspace.name, "lab")


def test_a_person_is_erased_with_their_own_team_and_a_course_purged_with_all(lab):
    project = Project(lab)
    ada, course = project.student(), project.course.workspace
    own, shared = project.team(ada.name, ada, student_id=ada.pk), project.team("red", project.student("bob"))
    lab.settle()
    project.change(closes_at=in_minutes(0))
    lab.settle()
    exported = privacy.export(actor=SHELL, who=ada.name)
    assert own.key in exported and shared.key not in exported and project.teacher.username not in exported

    lifecycle.delete(actor=SHELL, row=ada)
    lab.settle()
    assert lab.is_alive(own.namespace.name)
    privacy.erase(actor=SHELL, who=ada.name)
    lab.settle()
    assert not lab.namespace(own.namespace.name) and lab.is_alive(shared.namespace.name)
    assert not Tenant.objects.filter(pk=ada.pk).exists() and ada.name not in str(list(AuditEntry.objects.values()))

    lifecycle.delete(actor=SHELL, row=course)
    lifecycle.purge(actor=SHELL, row=course)
    lab.settle()
    assert not lab.namespace(shared.namespace.name) and not Workspace.objects.exists() and not Team.objects.exists()
    assert not recovery.read_record(Client(), course.name, "lab")


def test_drift_is_found_and_repaired_and_a_name_in_use_is_left_alone(lab):
    project = Project(lab)
    ada = project.student()
    red = project.team("red", ada)
    foreign = lab.cluster.post(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(red.namespace.name))
    lab.settle()
    red = stored(red)
    home = red.namespace.name
    assert home != kinds.name_of(foreign) and kinds.labels_of(lab.namespace(kinds.name_of(foreign))) == kinds.labels_of(
        foreign
    )

    lab.patch(kinds.RESOURCE_QUOTA, QUOTA_NAMES["team"], {"spec": {"hard": {"limits.cpu": "99"}}}, home)
    assert lab.plan() == [f"change ResourceQuota {home}/team-resource-quota (spec.hard.limits.cpu)"]
    lab.sync()
    assert lab.plan() == []

    watcher = Watcher()
    watcher.start()
    try:
        wait_until(lambda: watcher.cache.get(kinds.ROLE_BINDING, manifests.MEMBERS, home))
        lab.patch(kinds.ROLE_BINDING, manifests.MEMBERS, {"subjects": [{"kind": "User", "name": "eve"}]}, home)
        wait_until(lambda: watcher.check() or stored(red).pending)
    finally:
        watcher.stopping.set()
    project.expect(red, {ada: "write", "eve": ""})


def test_a_lowered_quota_warns_the_team_and_stops_what_exceeds_it(lab, settings):
    settings.PORTAL_OVER_QUOTA_SECONDS = 0
    project = Project(lab)
    ada = project.student()
    red = project.team("red", ada)
    lab.settle()
    Team.objects.update(opened_at=in_minutes(-5))
    wait_until(lambda: lab.look() or stored(red).namespace.used)
    for name in ("a", "b"):
        project.makes(ada, red, kinds.POD, pod(name, resources={"limits": {"cpu": "1"}}))
    lab.look()
    assert stored(red).last_activity_at

    project.change(quota=quota("1"))
    lab.settle()
    wait_until(lambda: lab.look() or stored(red).namespace.is_over_quota)
    tasks.review_over_quota()
    assert project.pods(red) == ["a"]
    assert "namespace of an assignment" in queued("over_quota", ada.username)[0].body


@pytest.mark.parametrize("crownlabs", [False, True])
def test_a_team_has_all_the_guards_on_any_site(lab, settings, crownlabs):
    project = Project(lab)
    ada = project.student()
    lab.settle()
    ManagedNamespace.objects.update(enforced=False)
    red = project.team("red", ada)
    with objects.installed(lab, settings, PORTAL_CROWNLABS=crownlabs):
        project.expect(red, {ada: "write"})
        project.makes(ada, red, kinds.POD, pod("plain"))
        assert "(rule: resources)" in project.create(ada, red, kinds.POD, objects.pod(objects.limited("a.org/b")))
        assert "PodSecurity" in project.create(ada, red, kinds.POD, pod("root", securityContext={"privileged": True}))
        controller = "system:serviceaccount:kube-system:replicaset-controller"
        assert "(rule: nodes)" in project.create(controller, red, kinds.POD, objects.pod(nodeName="any"))
    assert len(lab.cluster.get(kinds.NETWORK_POLICY.path(namespace=red.namespace.name))["items"]) == 2
    assert kinds.labels_of(lab.namespace(red.namespace.name))[metadata.ADMISSION] == "enforce"
