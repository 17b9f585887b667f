"""Running out of GPU hours, on a real API server and controller manager."""

import json

from django.utils import timezone

from addons.apps.models import AppEnding
from addons.apps.services import apps
from core import tasks
from core.actor import SHELL
from core.kube import kinds, metadata
from core.quota import GPU
from core.sync import pod_watch
from teaching.usage.recorder import UsageRecorder
from tests.addons.apps.classroom import Classroom
from tests.addons.apps.factories import DOMAIN
from tests.core.sync.test_over_quota import Space
from tests.factories import fresh, quota, unique
from tests.mail import queued
from tests.pages import text_of
from tests.portal.install.student import Student, limited, named, pod, workload
from tests.servers.waiting import wait_until
from tests.teaching.assignments.engine.project import Project, stored
from tests.teaching.gpu_hours.week import gpu_course, observe, review, set_hours
from tests.teaching.usage.test_watch import until_counted, watchers  # noqa: F401
from tests.tenants.test_recovery import forgotten
from workspaces import services as workspaces
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace

AMD = "amd.com/gpu"
GRANTED = quota("4", "16Gi", 3) | {"otherResources": {GPU: "2", AMD: "1"}}


def test_the_hours_are_in_the_cr_and_an_empty_database_finds_them(lab):
    name = unique("vision")
    with forgotten():
        gpu_course(0, name=name)
        lab.settle()
        assert (lab.get(WORKSPACE, name)["spec"]["gpuHoursPerWeek"], lab.plan()) == (0, [])
    wait_until(lambda: lab.sync() or lab.plan() == [])
    assert Workspace.objects.get(name=name).gpu_hours_per_week == 0
    for hours in (12, None):
        lab.patch(WORKSPACE, name, {"spec": {"gpuHoursPerWeek": hours}})
        lab.sync()
        assert Workspace.objects.get(name=name).gpu_hours_per_week == hours
    for hours in (7, None):
        set_hours(Workspace.objects.get(name=name), hours)
        lab.settle()
        cr = lab.get(WORKSPACE, name)
        assert cr["spec"].get("gpuHoursPerWeek") == hours and metadata.SPEC not in kinds.annotations_of(cr)


def test_gpu_pods_stop_at_zero_are_refused_with_the_reason_and_come_back_with_the_week(lab, clock, settings):
    student = Student(lab, quota=GRANTED, gpuHoursPerWeek=10)
    tenant, space = student.tenant, Space(lab, fresh(student.tenant).personal)
    is_kept = lab.leave_work(space.name)
    student.makes(named("website", pod()))
    student.makes(named("radeon", pod(limited(AMD))))
    student.makes(named("train", workload(kinds.DEPLOYMENT, pod(limited(GPU)))))
    wait_until(lambda: len(space.running()) == 3)
    space.schedule("radeon")

    settings.PORTAL_BRAKE = 0
    observe(tenant, used=0)
    observe(tenant, used=9, held=2)
    clock.wait(minutes=30)
    observe(tenant, used=10, held=2)
    space.observe()
    reason = f"used up, so there is no {GPU} until {clock.turn:%Y-%m-%d} 00:00 CE"
    wait_until(lambda: reason in student.tries(pod(limited(GPU))))
    assert reason in student.tries(workload(kinds.DEPLOYMENT, pod(limited(GPU))))
    arguments = ["create", "-f", "-", f"--as={student.name}", f"--namespace={student.home}"]
    assert reason in lab.cluster.kubectl(*arguments, input=json.dumps(pod(limited(GPU))), check=False).stderr
    assert student.tries(pod(tolerations=[{"key": GPU, "operator": "Exists"}])) == ""

    tasks.review_over_quota()
    assert space.running() == ["website"] and is_kept() and lab.plan() == []
    [told] = queued("pods_stopped", tenant.name)
    assert "GPU hours for this week are used up" in told.body and "radeon" in told.body and "allowed" not in told.body
    assert len(queued("gpu_hours")) == 1 and queued("over_quota") == []
    wait_until(lambda: any(reason in message for message in space.events("FailedCreate")))

    clock.wait(days=5)
    observe(tenant, used=0)
    lab.settle()
    wait_until(lambda: len(space.running()) == 2)
    assert space.running()[0].startswith("train-") and student.tries(pod(limited(GPU))) == ""
    assert space.quota["spec"]["hard"][f"requests.{AMD}"] == "1"


def test_lowered_hours_give_the_whole_notice_and_a_raise_saves_the_pod(lab, clock, client, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    room = Classroom(lab)
    tenant, course = room.ada.tenant, room.workspace
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": GRANTED, "gpuHoursPerWeek": 10})
    apps.update(actor=SHELL, app=room.app, changes={"otherResources": {GPU: "1"}})
    instance = room.start()
    space, running = Space(lab, fresh(tenant).personal), [kinds.name_of(room.pod(instance))]
    observe(tenant, used=5, held=1)

    def lower_and_wait(minutes):
        set_hours(course, 4)
        review(tenant)
        space.observe()
        tasks.review_over_quota()
        clock.wait(minutes=minutes)
        tasks.review_over_quota()

    lower_and_wait(14)
    client.force_login(room.ada)
    page = text_of(client.get("/"))
    assert "At about 12:15" in page and "over its quota" not in page and "Over quota" not in page
    set_hours(course, 20)
    review(tenant)
    clock.wait(minutes=2)
    tasks.review_over_quota()  # before the raise has reached the cluster
    assert space.running() == running

    lower_and_wait(14)
    assert space.running() == running and len(queued("gpu_hours")) == 2
    clock.wait(minutes=2)
    tasks.review_over_quota()
    assert space.running() == [] and queued("over_quota") == []
    instance = room.look(instance)
    assert (instance.ending, instance.has_home, room.replicas(instance)) == (AppEnding.GPU_HOURS, True, 0)


def test_the_watchers_own_count_uses_the_hours_up_whatever_the_labels(lab, clock, watchers, monkeypatch):  # noqa: F811
    monkeypatch.setattr(pod_watch, "listeners", [lambda: UsageRecorder(timezone.now)])
    many = "3600"  # an hour each second
    student = Student(lab, quota=quota() | {"otherResources": {AMD: many}}, gpuHoursPerWeek=1)
    space, watcher = Space(lab, fresh(student.tenant).personal), watchers()
    space.start("train", labels={metadata.COURSE: "another", metadata.APP: "another"}, **limited(AMD, many))
    space.schedule("train")
    wait_until(lambda: until_counted(watcher) or review(student.tenant).is_spent, 20)
    lab.settle()
    wait_until(lambda: until_counted(watcher) or space.row.is_over_quota, 20)
    tasks.review_over_quota()
    assert space.running() == ["train"] and len(queued("gpu_hours")) == 1
    clock.wait(minutes=15)
    tasks.review_over_quota()
    assert space.running() == [] and queued("over_quota") == []


def test_homework_takes_a_workload_but_its_pod_waits_for_the_hours(lab, clock):
    notes = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}}
    starter = "\n---\n".join(map(json.dumps, (named("bare", pod(limited(GPU))), notes)))
    project = Project(lab, individual=True, quota=GRANTED, starter=starter)
    set_hours(project.course.workspace, 1)
    ada = project.student()
    team = project.team("ada", ada, student_id=ada.pk)
    observe(ada, used=1)
    lab.settle()
    wait_until(lambda: "(rule: gpu-hours)" in project.create(ada, team, kinds.POD, pod(limited(GPU)), "?dryRun=All"))
    assert all(words in stored(team).starter_error for words in ("bare", "GPU hours for this week are used up"))
    assert project.send(ada, "GET", f"/api/v1/namespaces/{team.namespace.name}/configmaps/notes") == ""
    project.makes(ada, team, kinds.DEPLOYMENT, workload(kinds.DEPLOYMENT, pod(limited(GPU))))
    wait_until(lambda: Space(lab, team.namespace).events("FailedCreate"))
    assert project.pods(team) == []

    set_hours(project.course.workspace, 2)
    review(ada)
    lab.settle()
    wait_until(lambda: project.pods(team) == ["trial"])
    assert lab.plan() == []
