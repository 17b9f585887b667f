"""Starts and stops against a real API server, under the portal's own account."""

from datetime import timedelta

import pytest
from django.utils import timezone

from addons.apps.gateway.models import Target
from addons.apps.models import AppEnding, AppInstance, StartStep
from addons.apps.presets import PRESETS
from addons.apps.reconciler.instances import InstanceReconciler
from addons.apps.services import apps, instances
from core.actor import SHELL
from core.errors import Forbidden, NotFound
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.rest import KubeError
from core.quota import GPU
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.streams.signals import terminal_used
from tests.addons.apps.factories import make_app, start, stored
from tests.factories import actor_of, fresh, make_person, quota, unique
from tests.servers.lab import deployment, pod
from tests.teaching.assignments.engine.project import Project, in_minutes
from workspaces import services as workspaces


def test_a_start_is_written_as_the_student_and_the_portal_can_only_scale_to_zero(classroom):
    instance = classroom.start()  # before the namespace is there
    labels = kinds.labels_of(classroom.pod(instance))
    assert (labels[metadata.APP], labels[metadata.COURSE]) == (instance.name, classroom.workspace.name)
    assert classroom.get(kinds.SERVICE, instance)["spec"]["ports"][0]["port"] == 8888
    assert classroom.get(kinds.CLAIM, instance)["spec"]["resources"]["requests"]["storage"] == "5Gi"
    assert (instance.state, instance.step, instance.has_home) == ("starting", StartStep.PLACING, True)
    assert instance.home_size == 5 * 2**30
    assert classroom.lab.granted(instance.tenant)[2] == "2"
    assert [write for write in classroom.cluster.portal_writes() if instance.name in write] == []

    assert classroom.replicas(classroom.stop(instance)) == 0
    assert classroom.lab.granted(instance.tenant)[2] == "3"
    scale = kinds.DEPLOYMENT.path(instance.name, classroom.namespace) + "/scale"
    with pytest.raises(KubeError, match="only to zero"):
        Client().request("PATCH", scale, {"spec": {"replicas": 1}})
    with pytest.raises(KubeError, match="forbidden"):
        Client().request("PATCH", scale.removesuffix("/scale"), {"spec": {"replicas": 1}})


def test_the_home_folder_outlasts_a_stop_a_new_image_leaving_a_suspension_and_the_app(classroom):
    instance, tenant, course = classroom.start(), classroom.ada.tenant, classroom.workspace
    home = kinds.uid_of(classroom.get(kinds.CLAIM, instance))

    def is_stopped_with_its_home(ending):
        classroom.lab.settle()
        assert (stored(instance).ending, stored(instance).has_home, classroom.replicas(instance)) == (ending, True, 0)
        return kinds.uid_of(classroom.get(kinds.CLAIM, instance)) == home

    apps.update(actor=SHELL, app=classroom.app, changes={"image": "example.org/notebook:2"})
    assert classroom.pod(classroom.look(instance))["spec"]["containers"][0]["image"] == PRESETS["jupyterlab"].image
    classroom.stop(instance)
    assert is_stopped_with_its_home(AppEnding.STOPPED)
    assert classroom.pod(classroom.start())["spec"]["containers"][0]["image"] == "example.org/notebook:2"

    enrolment.leave(actor=actor_of(classroom.ada), tenant=tenant, workspace_name=course.name, role="user")
    assert is_stopped_with_its_home(AppEnding.REVOKED)
    enrolment.join(actor=actor_of(classroom.ada), tenant=tenant, workspace=course)
    assert classroom.replicas(classroom.start()) == 1

    tenants.suspend(actor=SHELL, tenant=tenant)
    assert is_stopped_with_its_home(AppEnding.REVOKED)
    tenants.resume(actor=SHELL, tenant=tenant)
    assert classroom.replicas(classroom.start()) == 1

    apps.delete(actor=SHELL, app=classroom.app)
    assert is_stopped_with_its_home(AppEnding.DELETED)
    again = classroom.pod(classroom.start(make_app(course)))
    assert {"name": "home", "persistentVolumeClaim": {"claimName": instance.name}} in again["spec"]["volumes"]
    assert kinds.uid_of(classroom.get(kinds.CLAIM, instance)) == home


def test_what_does_not_fit_names_what_to_stop(classroom, wait_until):
    classroom.pod(classroom.start())
    web = deployment("web", resources={"limits": {"cpu": "750m"}})
    classroom.cluster.post(kinds.DEPLOYMENT.path(namespace=classroom.namespace), web)
    wait_until(lambda: len(classroom.cluster.get(kinds.POD.path(namespace=classroom.namespace))["items"]) == 2)
    big = make_app(classroom.workspace, "big", title="Big", cpu="1500m")
    advice = "it needs 1.5 cores, with 0.25 cores free. Stop “JupyterLab” and `web` first."

    failed = classroom.start(big)  # no watcher has told the database of the usage, so it is the worker that finds out
    assert (failed.ending, classroom.get(kinds.DEPLOYMENT, failed)) == (AppEnding.FAILED, None)
    assert advice in failed.reason
    classroom.lab.sync()
    with pytest.raises(Forbidden, match=advice):
        start(classroom.ada, big)
    with pytest.raises(Forbidden, match="GPUs: it needs 1, and the limit is 0"):
        start(classroom.ada, make_app(classroom.workspace, "gpu", cpu="100m", otherResources={GPU: "1"}))


def test_every_preset_is_admitted_at_the_restricted_level_and_a_gpu_with_its_toleration(classroom, settings):
    settings.PORTAL_POD_SECURITY = "restricted"
    share = quota("8", "16Gi", 5) | {"otherResources": {GPU: "1"}}
    workspaces.update(actor=SHELL, workspace=classroom.workspace, changes={"quota": share})
    for name in PRESETS:
        gpus = {GPU: "1"} if name == "rstudio" else {}
        made = classroom.pod(classroom.start(make_app(classroom.workspace, name, name, otherResources=gpus)))
        assert (GPU in [one["key"] for one in made["spec"]["tolerations"]]) == bool(gpus)
    plain = classroom.cluster.request("POST", kinds.POD.path(namespace=classroom.namespace), pod("plain"))
    assert "restricted" in plain.json()["message"]


def test_an_idle_app_is_stopped_after_a_whole_warning_and_any_use_takes_that_back(classroom):
    instance, now = classroom.start(), timezone.now()
    classroom.pod(instance)
    row = AppInstance.objects.filter(pk=instance.pk)

    def warned():
        row.update(active_at=now - timedelta(days=1))  # as if the workers had been down
        Target.objects.update(last_traffic_at=now - timedelta(days=1))
        found = classroom.look(instance)
        assert not found.stopped_at and found.idle_stop_at > now + timedelta(minutes=14)
        return found

    warned()
    Target.objects.create(label="notebook", namespace=instance.namespace, service=instance.name, port=8888)
    assert classroom.look(instance).idle_stop_at is None
    terminal_used.send(None, namespace=classroom.namespace, pod=warned().pod)
    assert classroom.look(instance).idle_stop_at is None
    instances.keep_running(actor=actor_of(classroom.ada), instance=warned())
    assert classroom.look(instance).idle_stop_at is None

    warned()
    row.update(idle_stop_at=now)
    assert (classroom.look(instance).ending, classroom.replicas(instance)) == (AppEnding.IDLE, 0)


def test_the_longest_session_is_that_of_the_start_and_ends_even_an_app_in_use(classroom):
    apps.update(actor=SHELL, app=classroom.app, changes={"maxMinutes": 60})
    instance = classroom.start()
    apps.update(actor=SHELL, app=classroom.app, changes={"maxMinutes": 5})
    assert classroom.look(instance).expires_at == instance.started_at + timedelta(hours=1)
    soon = timezone.now() + timedelta(seconds=4)
    AppInstance.objects.update(expires_at=soon)
    assert classroom.look(instance).due_at <= soon
    AppInstance.objects.update(expires_at=timezone.now())
    assert (classroom.look(instance).ending, classroom.replicas(instance)) == (AppEnding.EXPIRED, 0)


def test_what_its_owner_does_by_hand_is_noted_and_counted(classroom):
    instance = classroom.start()

    def scaled(replicas):
        classroom.lab.patch(kinds.DEPLOYMENT, instance.name, {"spec": {"replicas": replicas}}, classroom.namespace)
        InstanceReconciler().resync(Client())
        classroom.lab.settle()
        return stored(instance).state, fresh(instance.tenant).servers_held, classroom.replicas(instance)

    assert scaled(0) == ("stopped", 0, 0)
    assert scaled(1) == ("starting", 1, 1)
    enrolment.set_role(actor=SHELL, tenant=instance.tenant, workspace_name=classroom.workspace.name, role="candidate")
    classroom.lab.settle()
    assert scaled(1) == ("stopped", 0, 0)


def test_a_team_shares_one_app_which_takes_nobodys_instances_and_stops_at_the_deadline(classroom):
    project = Project(classroom.lab)
    app = make_app(project.course.workspace)
    ada, bob, eve = (project.course.join(unique(name)) for name in ("ada", "bob", "eve"))
    home = project.team("red", ada.tenant, bob.tenant).namespace.name
    classroom.lab.settle()

    instance = classroom.start(app, ada, namespace=home)
    assert kinds.namespace_of(classroom.pod(instance)) == home
    assert classroom.start(app, bob, namespace=home).started_at == instance.started_at
    assert fresh(ada.tenant).servers_held == 0
    with pytest.raises(NotFound):
        start(eve, app, namespace=home)
    classroom.lab.sync()
    with pytest.raises(Forbidden, match=r"1 of 1 are in use\. Stop “JupyterLab” first"):
        start(bob, make_app(project.course.workspace, "second", memory="1Gi", cpu="100m"), namespace=home)

    project.change(closes_at=in_minutes(-1))
    assert (classroom.look(instance).ending, classroom.replicas(instance)) == (AppEnding.REVOKED, 0)
    with pytest.raises(Forbidden):
        start(ada, app, namespace=home)


def test_a_teacher_stops_it_without_any_right_in_the_namespace(classroom):
    teacher = make_person(unique("tom"), {classroom.workspace.name: "manager"})
    instance = classroom.stop(classroom.start(), teacher)
    assert (instance.ending, classroom.replicas(instance)) == (AppEnding.TEACHER, 0)
    assert not classroom.lab.may(teacher.username, "list", "pods", classroom.namespace)


def test_the_watcher_marks_an_instance_for_its_pods_and_its_namespaces_bindings(classroom):
    instance, reconciler = classroom.start(), InstanceReconciler()
    changes = [
        (kinds.POD, classroom.pod(instance), True),
        (kinds.POD, kinds.POD.new("copy", "elsewhere", labels={metadata.APP: instance.name}), False),
        (kinds.ROLE_BINDING, classroom.lab.get(kinds.ROLE_BINDING, "tenant-editor", classroom.namespace), True),
        (kinds.ROLE_BINDING, kinds.ROLE_BINDING.new("tenant-editor", "elsewhere"), False),
    ]
    for kind, item, matters in changes:
        reconciler.notice(kind, item, deleted=False)
        assert stored(instance).pending == matters
        classroom.lab.settle()
