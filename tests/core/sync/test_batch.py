from collections import Counter
from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core import querysets
from core.actor import SHELL
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.rest import KubeError
from core.sync import drift, engine, lifecycle
from tenants import bulk, services
from tenants.enrolment import services as enrolment
from tenants.manifests import TENANT
from tenants.models import Tenant
from tenants.reconciler import TenantReconciler
from tests.factories import fresh, make_workspace, quota, unique
from tests.servers.waiting import wait_until
from workspaces import services as workspaces


def enrol(course, count):
    profile = {"firstName": "Test", "lastName": "Person", "email": "test@example.org"}
    entries = [{"name": unique("batched"), "workspaces": [{"name": course.name, "role": "user"}]} for _ in range(count)]
    bulk.put_all(actor=SHELL, entries=[profile | entry for entry in entries])
    return list(Tenant.objects.filter(name__in=[entry["name"] for entry in entries]))


def course_of(lab, count):
    course = make_workspace(unique("course"))
    members = enrol(course, count)
    lab.settle()
    return course, members


def raise_quota(course):
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota(cpu="3")})


def requests_of(monkeypatch):
    sent, request = [], Client.request

    def noted(self, method, path, *args, **options):
        sent.append((method, path))
        return request(self, method, path, *args, **options)

    monkeypatch.setattr(Client, "request", noted)
    return sent


def test_a_larger_import_takes_no_more_queries_and_one_reconcile(lab):
    course, _ = course_of(lab, 0)
    counts = []
    for count in (2, 6):
        with CaptureQueriesContext(connection) as queries:
            members = enrol(course, count)
            assert engine.reconcile_batch()
        counts.append(len(queries))
        assert all(fresh(member).ready and lab.granted(member) == ("2", "4Gi", "1") for member in members)
        assert not engine.reconcile_batch()
    assert counts[0] == counts[1]


def test_raising_a_quota_takes_two_writes_and_no_read_a_member(lab, monkeypatch):
    course, members = course_of(lab, 2)
    sent, whole_reconciles = requests_of(monkeypatch), []
    monkeypatch.setattr(TenantReconciler, "converge", lambda self, cluster, row, steps: whole_reconciles.append(row))
    raise_quota(course)
    lab.settle()
    for member in members:
        methods = [method for method, path in sent if f"{member.name}/" in f"{path}/"]
        assert methods == ["PATCH", "PATCH"]
        assert lab.granted(member)[0] == "3" and lab.tenant(member.name)["status"]["quota"]["cpu"] == 3
    assert not whole_reconciles


def test_a_drift_check_makes_the_same_reads_however_many_tenants_there_are(lab, monkeypatch):
    course, _ = course_of(lab, 0)
    sent, counts = requests_of(monkeypatch), []
    for newcomers in (1, 4):
        enrol(course, newcomers)
        lab.settle()
        sent.clear()
        lab.look()
        counts.append(Counter(method for method, _path in sent))
    assert counts[0] == counts[1] and set(counts[0]) == {"GET"}


def test_a_mass_repair_waits_behind_peoples_edits_to_its_last_row(lab, monkeypatch):
    _, members = course_of(lab, 3)
    monkeypatch.setattr(querysets, "CHUNK_SIZE", 2)
    monkeypatch.setattr(drift, "FEW", 1)
    Tenant.objects.update(status={"ready": False})
    lab.look()
    assert [(bool(row.due_at), row.urgent) for row in map(fresh, members)] == [(True, False)] * 3


def test_a_quota_change_hides_no_other_change(lab):
    course, (before, after, outside, damaged) = course_of(lab, 4)
    services.update(actor=SHELL, tenant=before, changes={"createSandbox": True})
    lab.edit(outside.name, createSandbox=True)
    lab.cluster.delete(kinds.RESOURCE_QUOTA.path("crownlabs-resource-quota", damaged.personal.name))
    raise_quota(course)
    services.update(actor=SHELL, tenant=after, changes={"createSandbox": True})
    lab.settle()
    assert all(lab.is_alive(member.sandbox.name) for member in (before, after, outside))
    assert {lab.granted(member)[0] for member in (before, after, outside, damaged)} == {"3"}


def test_a_row_that_breaks_its_reconcile_holds_up_nobody_in_its_batch(lab, monkeypatch):
    course, _ = course_of(lab, 0)
    broken, *others = enrol(course, 3)
    converge = TenantReconciler.converge

    def breaking(self, cluster, row, steps):
        return converge(self, cluster, row, steps) if row != broken else 1 / 0

    monkeypatch.setattr(TenantReconciler, "converge", breaking)
    assert engine.reconcile_batch()
    assert "ZeroDivisionError" in fresh(broken).last_error
    assert all(fresh(other).ready and not fresh(other).pending for other in others)


def test_one_unanswered_request_fails_nobody_else_in_its_batch(lab, monkeypatch):
    course, _ = course_of(lab, 0)
    unlucky, *others = enrol(course, 3)
    send = Client._open

    def dropping(self, method, path, *args):
        if path == TENANT.path(unlucky.name):
            raise KubeError("The cluster does not answer.")
        return send(self, method, path, *args)

    monkeypatch.setattr(Client, "_open", dropping)
    assert engine.reconcile_batch()
    assert "does not answer" in fresh(unlucky).last_error
    assert all(fresh(other).ready and not fresh(other).pending for other in others)


def test_a_restored_database_holds_the_purges_of_the_batch_that_finds_it_out(lab):
    _, (doomed, newer) = course_of(lab, 2)
    lifecycle.delete(actor=SHELL, row=doomed)
    lifecycle.purge(actor=SHELL, row=doomed)
    lab.patch(TENANT, newer.name, {"metadata": {"annotations": {metadata.SERIAL: str(fresh(newer).serial + 5)}}})
    lifecycle.resync(actor=SHELL, row=newer)
    lab.attempt()
    assert lab.is_alive(doomed.personal.name)


def test_a_quota_reconcile_that_failed_is_followed_by_a_whole_one(lab):
    course, (member,) = course_of(lab, 1)
    lab.cluster.delete(kinds.ROLE_BINDING.path("tenant-editor", member.personal.name))
    raise_quota(course)
    Tenant.objects.filter(pk=member.pk).update(attempts=1)  # the drift check leaves such a row to its retries
    lab.settle()
    assert lab.get(kinds.ROLE_BINDING, "tenant-editor", member.personal.name)


def test_only_so_many_batches_run_at_one_time(lab, settings):
    course, _ = course_of(lab, 0)
    running, waiting = enrol(course, 2)
    Tenant.objects.filter(pk=running.pk).update(lease="batch-1", lease_until=timezone.now() + timedelta(minutes=1))
    settings.PORTAL_BULK_BATCHES = 1
    assert not engine.reconcile_batch()
    settings.PORTAL_BULK_BATCHES = 2
    assert engine.reconcile_batch()
    assert fresh(waiting).ready and not fresh(running).ready


def test_a_batch_lists_bindings_once_and_still_takes_away_each_rows_own(lab, monkeypatch):
    course, members = course_of(lab, 3)
    for member in members:
        enrolment.set_role(actor=SHELL, tenant=member, workspace_name=course.name, role="manager")
    lab.settle()
    for member in members[:2]:
        enrolment.set_role(actor=SHELL, tenant=member, workspace_name=course.name, role="user")
    lifecycle.resync(actor=SHELL, row=members[2])

    def managers():
        path = kinds.ROLE_BINDING.path(namespace=course.namespace.name)
        names = map(kinds.name_of, lab.cluster.get(f"{path}?resourceVersion=0")["items"])
        return {name.removeprefix("manager-") for name in names if name.startswith("manager-")}

    wait_until(lambda: len(managers()) == 3)
    sent = requests_of(monkeypatch)
    lab.settle()
    assert sent.count(("GET", kinds.ROLE_BINDING.path())) == 1
    wait_until(lambda: managers() == {members[2].name})


def test_a_new_tenant_takes_one_read_and_eleven_writes(lab, monkeypatch):
    course, _ = course_of(lab, 0)
    enrol(course, 3)
    sent = requests_of(monkeypatch)
    assert engine.reconcile_batch()
    assert Counter(method for method, _path in sent) == {"GET": 3 + 1, "POST": 30, "PATCH": 3}  # and their CRD
