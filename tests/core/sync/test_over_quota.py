"""Losing a grant, on a real API server and controller manager. With no kubelet, a pod on a node stays terminating."""

from datetime import datetime, timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from core import quantity, tasks
from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds, pods
from core.kube.client import Client
from core.kube.kinds import is_terminating, name_of
from core.kube.manifests import QUOTA_NAMES
from core.kube.rest import KubeError
from core.sync import brake, over_quota, queue
from core.sync.models import Hold, ManagedNamespace
from core.text import timestamp
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.models import Tenant
from tests.factories import fresh, make_person, make_workspace, quota, unique
from tests.mail import queued
from tests.servers.lab import deployment, pod
from tests.servers.waiting import wait_until
from workspaces import services as workspaces

GPU = "nvidia.com/gpu"
ONE_CORE = {"resources": {"limits": {"cpu": "1"}}}


class Space:
    """One namespace, as its owner and the watcher see it."""

    def __init__(self, lab, namespace):
        self.lab, self.name, self.prefix = lab, namespace.name, namespace.prefix
        self.path = kinds.POD.path(namespace=self.name)

    @property
    def row(self):
        return ManagedNamespace.objects.get(name=self.name)

    @property
    def quota(self):
        return self.lab.get(kinds.RESOURCE_QUOTA, QUOTA_NAMES[self.prefix], self.name)

    def start(self, name, *, labels=None, spec=None, **container):
        body = pod(name, **container or ONE_CORE)
        body["metadata"]["labels"] = labels
        body["spec"] |= spec or {}
        return wait_until(lambda: self.lab.cluster.post(self.path, body))

    def schedule(self, name):
        binding = {"metadata": {"name": name}, "target": {"kind": "Node", "name": "nowhere"}}
        self.lab.cluster.post(f"{self.path}/{name}/binding", binding)

    def pods(self):
        return self.lab.cluster.get(self.path)["items"]

    def running(self):
        return sorted(name_of(one) for one in self.pods() if not is_terminating(one))

    def events(self, reason):
        found = self.lab.cluster.get(kinds.EVENT.path(namespace=self.name))["items"]
        return [event["message"] for event in found if event["reason"] == reason]

    def observe(self, *, over=True):
        self.lab.settle()
        wait_until(lambda: self.quota["spec"]["hard"] == self.quota["status"]["hard"])
        wait_until(lambda: self.lab.look() or self.row.is_over_quota == over)


def student(lab, **granted):
    course = make_workspace(unique("course"), quota=quota("4", "16Gi") | granted)
    tenant = make_person(unique("ada"), {course.name: "user"}).tenant
    lab.settle()
    return tenant, course, Space(lab, fresh(tenant).personal)


def grant(course, cpu):
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": {"cpu": cpu, "memory": "16Gi", "instances": 1}})


def one_core_over(lab):
    tenant, course, space = student(lab)
    space.start("a", **ONE_CORE)
    space.start("b", **ONE_CORE)
    grant(course, "1")
    space.observe()
    return tenant, course, space


def event(lab, tenant, reason):
    [found] = [text for text in lab.events(tenant.name) if text.startswith(reason)]
    return found


def after(**time):
    """Run the periodic task as if this much time had passed since the warnings."""
    for namespace in ManagedNamespace.objects.all():
        for warning in namespace.quota_warnings.values():
            if warning["stop_at"]:
                warning["stop_at"] = timestamp(datetime.fromisoformat(warning["stop_at"]) - timedelta(**time))
        namespace.save(update_fields=["quota_warnings"])
    tasks.review_over_quota()


def test_a_dropped_student_loses_the_gpu_pod_first_the_rest_a_day_later_and_no_volume(lab):
    tenant, course, space = student(lab, otherResources={GPU: "8"})
    is_kept = lab.leave_work(space.name)
    claim = {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}
    volumes = [
        {"name": "work", "persistentVolumeClaim": {"claimName": "work"}},
        {"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim}},
    ]
    space.start("train", spec={"volumes": volumes}, resources={"limits": {"cpu": "2", GPU: "8"}})
    space.start("website")
    scratch = wait_until(lambda: lab.get(kinds.CLAIM, "train-scratch", space.name))
    enrolment.remove(actor=SHELL, tenant=tenant, workspace_name=course.name)
    space.observe()

    tasks.review_over_quota()
    after(minutes=14)
    [warning] = queued("over_quota", tenant.name)
    assert "GPUs: 8 in use and 0 allowed" in warning.body and "CPU: 3 cores in use and 0 cores allowed" in warning.body
    assert (
        f"{timezone.localtime(space.row.stop_times[f'requests.{GPU}'] + timedelta(minutes=14)):%H:%M}"
        in warning.subject
    )
    assert f"requests.{GPU} 8 / 0 (pods are stopped at" in event(lab, tenant, "OverQuota")
    assert space.running() == ["train", "website"]

    after(minutes=1)
    wait_until(lambda: list(map(name_of, space.pods())) == ["website"])
    left = lab.get(kinds.CLAIM, "train-scratch", space.name)
    assert left["metadata"]["uid"] == scratch["metadata"]["uid"] and not is_terminating(left)
    assert "ownerReferences" not in left["metadata"]
    [told] = queued("pods_stopped", tenant.name)
    assert told.subject == f"1 pod in {space.name} was stopped" and "delete pvc train-scratch" in told.body
    entry = AuditEntry.objects.get(action="over-quota pods stopped", name=tenant.name)
    assert entry.after == {"namespace": space.name, "pods": ["train"]} and "train" in event(lab, tenant, "PodsStopped")

    after(hours=23)
    assert space.running() == ["website"]
    after(hours=1)
    space.observe(over=False)
    tasks.review_over_quota()
    assert space.running() == [] and is_kept() and space.row.quota_warnings == {}
    assert len(queued("over_quota")) == 1 and len(queued("pods_stopped")) == 2


def test_a_deployment_loses_its_newest_pod_once_and_the_quota_refuses_the_replacement(lab):
    tenant, course, space = student(lab)
    path = f"/apis/apps/v1/namespaces/{space.name}/deployments"
    body = deployment("web", **ONE_CORE)
    lab.cluster.post(path, {**body, "spec": body["spec"] | {"replicas": 2}})
    old = wait_until(lambda: len(space.running()) == 2 and space.running())
    made = max(one["metadata"]["creationTimestamp"] for one in space.pods())
    wait_until(lambda: timestamp(timezone.now()) > made)
    lab.cluster.patch(f"{path}/web", {"spec": {"replicas": 3}})
    for name in wait_until(lambda: len(space.running()) == 3 and space.running()):
        space.schedule(name)
    grant(course, "2")
    space.observe()
    tasks.review_over_quota()

    after(days=1)
    wait_until(lambda: any("exceeded quota" in message for message in space.events("FailedCreate")))
    for _ in range(3):
        after(days=1)
    [leaving] = filter(is_terminating, space.pods())
    assert space.running() == old and space.quota["status"]["used"]["limits.cpu"] == "3"

    lab.cluster.delete(f"{space.path}/{name_of(leaving)}?gracePeriodSeconds=0")  # as its kubelet would
    space.observe(over=False)
    after(days=1)
    assert space.running() == old and len(queued("over_quota")) == len(queued("pods_stopped", tenant.name)) == 1


def test_a_pod_that_was_deleted_with_days_of_grace_is_hurried(lab):
    _tenant, _course, space = one_core_over(lab)
    space.schedule("a")
    lab.cluster.delete(f"{space.path}/a?gracePeriodSeconds=1000000")
    tasks.review_over_quota()
    after(days=1)
    assert space.running() == ["b"] and space.pods()[0]["metadata"]["deletionGracePeriodSeconds"] == 30


def test_pods_are_counted_as_the_quota_counts_them(lab):
    _tenant, _course, space = student(lab, cpu="20")

    def init(name, cpu, **more):
        return {"name": name, "image": "busybox", "resources": {"limits": {"cpu": cpu}}, **more}

    runtime = {"metadata": {"name": unique("heavy")}, "handler": "runc", "overhead": {"podFixed": {"cpu": "250m"}}}
    lab.cluster.post("/apis/node.k8s.io/v1/runtimeclasses", runtime)
    sidecar = init("sidecar", "500m", restartPolicy="Always")
    space.start("sidecar-first", spec={"initContainers": [sidecar, init("setup", "3")]})
    space.start("sidecar-last", spec={"initContainers": [init("setup", "1200m"), sidecar]})
    space.start("whole", spec={"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "3"}}})
    space.start("finished")
    lab.cluster.patch(f"{space.path}/finished/status", {"status": {"phase": "Succeeded"}})
    lab.patch(kinds.NAMESPACE, space.name, {"metadata": {"labels": {"tenant-portal/admission": "warn"}}})
    space.start("overhead", spec={"runtimeClassName": name_of(runtime)})

    def agrees():
        used = {
            key: quantity.parse(text) for key, text in space.quota["status"]["used"].items() if pods.is_compute(key)
        }
        assert used == {key: pods.total(filter(pods.is_staying, space.pods()), key) for key in used}
        return used

    assert wait_until(agrees)["limits.cpu"] >= 7.25


def test_freeing_enough_stops_the_clock_even_if_the_database_has_not_heard(lab):
    _tenant, course, space = one_core_over(lab)
    tasks.review_over_quota()
    lab.cluster.delete(f"{space.path}/a")
    after(days=1)
    assert space.running() == ["b"] and space.row.quota_warnings == {}

    grant(course, "500m")
    space.observe()
    after(days=1)
    after(hours=23)
    assert space.running() == ["b"] and len(queued("over_quota")) == 2


def test_a_sync_that_its_owner_keeps_pending_and_failing_does_not_put_off_the_stop(lab):
    tenant, _course, space = one_core_over(lab)
    queue.mark_due(Tenant.objects.filter(pk=tenant.pk))
    Tenant.objects.filter(pk=tenant.pk).update(last_error="A finalizer blocks the sandbox.")
    tasks.review_over_quota()
    after(days=1)
    assert fresh(tenant).pending and space.running() == ["a"]


def test_nothing_is_stopped_while_a_raise_is_on_its_way(lab):
    _tenant, course, space = one_core_over(lab)
    tasks.review_over_quota()
    grant(course, "2")
    after(days=1)
    assert space.running() == ["a", "b"] and space.row.due_to_stop
    space.observe(over=False)
    after(days=1)
    assert space.running() == ["a", "b"] and space.row.quota_warnings == {}


def test_a_grant_that_comes_during_the_live_read_saves_the_pods(lab, monkeypatch):
    _tenant, course, space = one_core_over(lab)
    tasks.review_over_quota()
    choose = pods.surplus
    monkeypatch.setattr(pods, "surplus", lambda *arguments: grant(course, "2") or choose(*arguments))
    after(days=1)
    assert space.running() == ["a", "b"] and space.row.due_to_stop


@pytest.mark.parametrize("switch", ["setting", "enforced"])
def test_without_stopping_a_warning_promises_none_and_switching_on_gives_the_full_time(lab, settings, switch):
    def turn(on):
        if switch == "setting":
            settings.PORTAL_STOP_OVER_QUOTA = on
        else:
            ManagedNamespace.objects.update(enforced=on)

    tenant, _course, space = one_core_over(lab)
    turn(False)
    tasks.review_over_quota()
    after(days=9)
    [mail] = queued("over_quota")
    assert mail.subject == f"{space.name} is over its quota" and "Nothing is stopped" in mail.body
    assert "stopped" not in event(lab, tenant, "OverQuota")
    for on in (True, False, True):
        turn(on)
        after(hours=23)
        after(hours=23)
        assert space.running() == ["a", "b"]
    assert ["will be stopped" in mail.subject for mail in queued("over_quota")] == [False, True, True]
    after(hours=1)
    assert space.running() == ["a"]


def test_too_much_storage_only_warns(lab):
    tenant, course, space = student(lab, disk="2Gi")
    is_kept = lab.leave_work(space.name)
    space.start("a")
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota() | {"disk": "512Mi"}})
    space.observe()
    tasks.review_over_quota()
    after(days=99)
    [mail] = queued("over_quota", tenant.name)
    assert "Storage: 1 GiB in use and 512 MiB allowed" in mail.body and "will be stopped" not in mail.subject
    assert space.running() == ["a"] and is_kept()


def test_a_workspaces_managers_are_told_and_its_pool_servers_neither_go_nor_cost_others_their_place(lab, settings):
    course = make_workspace(unique("course"))
    teacher, _student = (make_person(unique("ada"), {course.name: role}) for role in ("manager", "user"))
    lab.settle()
    space = Space(lab, course.namespace)
    space.start("a")
    space.start("b")
    lab.patch(kinds.NAMESPACE, space.name, {"metadata": {"labels": {"tenant-portal/admission": "warn"}}})
    space.start("server", labels={"tenant-portal/pool": "lab"})
    settings.PORTAL_WORKSPACE_QUOTA = settings.PORTAL_WORKSPACE_QUOTA | {"limits.cpu": "1"}
    lab.look()
    space.observe()
    tasks.review_over_quota()
    after(days=1)
    after(days=1)
    assert space.running() == ["a", "server"] and space.row.stop_times == {}
    assert [mail.to for mail in queued("over_quota") + queued("pods_stopped")] == [teacher.tenant.email] * 2


def test_a_pools_label_saves_no_pod_in_a_sandbox(lab, settings):
    tenant, _course, _personal = student(lab)
    tenants.update(actor=SHELL, tenant=tenant, changes={"createSandbox": True})
    lab.settle()
    space = Space(lab, fresh(tenant).sandbox)
    lab.patch(kinds.NAMESPACE, space.name, {"metadata": {"labels": {"tenant-portal/admission": "warn"}}})
    space.start("server", labels={"tenant-portal/pool": "lab"})
    settings.PORTAL_SANDBOX_QUOTA = settings.PORTAL_SANDBOX_QUOTA | {"limits.cpu": "500m"}
    lab.look()
    space.observe()
    tasks.review_over_quota()
    after(days=1)
    assert space.running() == [] and "Your sandbox" in queued("pods_stopped", tenant.name)[0].body


def test_a_suspension_ends_the_warning(lab):
    tenant, _course, space = one_core_over(lab)
    tasks.review_over_quota()
    tenants.suspend(actor=SHELL, tenant=tenant)
    lab.settle()
    after(days=1)
    assert space.row.quota_warnings == {} and len(queued("over_quota")) == 1 and not queued("pods_stopped")


def test_a_fault_in_one_namespace_holds_up_no_other_and_is_tried_again(lab, monkeypatch):
    broken, other = (one_core_over(lab)[2] for _ in range(2))
    tasks.review_over_quota()
    stop_pod = Client.stop_pod

    def refuse(client, item):
        if kinds.namespace_of(item) == broken.name:
            raise KubeError("A webhook said no.", 403)
        return stop_pod(client, item)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "stop_pod", refuse)
        after(days=1)
    assert (broken.running(), other.running(), len(queued("pods_stopped"))) == (["a", "b"], ["a"], 1)
    tasks.review_over_quota()
    assert broken.running() == ["a"]


def test_a_second_worker_in_the_middle_of_a_stop_does_nothing_twice(lab, monkeypatch):
    _tenant, _course, space = one_core_over(lab)
    space.schedule("b")
    tasks.review_over_quota()
    stop_pod = Client.stop_pod
    monkeypatch.setattr(Client, "stop_pod", lambda client, item: over_quota.review() or stop_pod(client, item))
    after(days=1)
    assert space.running() == ["a"] and len(queued("pods_stopped")) == 1


def test_a_new_pod_of_the_same_name_is_not_taken_for_the_chosen_one(lab):
    _tenant, _course, space = student(lab)
    chosen = space.start("a")
    lab.cluster.delete(f"{space.path}/a")
    assert not Client().stop_pod(chosen)
    space.start("a")
    assert not Client().stop_pod(chosen) and space.running() == ["a"]


def test_the_brake_holds_a_mass_stop_until_an_operator_releases_it(lab, settings, capsys):
    settings.PORTAL_BRAKE = 1
    spaces = [one_core_over(lab)[2] for _ in range(2)]
    tasks.review_over_quota()
    after(days=1)
    assert [space.running() for space in spaces] == [["a", "b"]] * 2
    call_command("brake")
    assert f"namespace/{spaces[0].name}" in capsys.readouterr().out
    call_command("brake", release="stop")
    tasks.review_over_quota()
    assert [space.running() for space in spaces] == [["a"]] * 2 and not brake.open_hold(Hold.Action.STOP)


def test_it_costs_one_query_while_nobody_is_over(db, django_assert_num_queries):
    make_person("ada")
    with django_assert_num_queries(1):
        tasks.review_over_quota()
