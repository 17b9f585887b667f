"""Losing the database, the CRD or a worker."""

import json
from contextlib import contextmanager

import pytest
from django.db import transaction

from core.actor import SHELL
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.rest import KubeError
from core.sync import brake, engine, lifecycle
from core.sync.models import Hold
from tenants import sandbox, services, specs
from tenants.crd import definition
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.factories import actor_of, fresh, make_key, make_person, make_tenant, make_workspace, quota, unique
from tests.servers.lab import Lab
from tests.servers.waiting import wait_until
from workspaces import services as workspaces
from workspaces.models import Workspace


@contextmanager
def forgotten():
    """On leaving, the database is as it was on entering, like a restored backup. The cluster keeps everything."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def deletions(lab, since):
    return [write for write in lab.cluster.portal_writes()[since:] if write.startswith("delete")]


def test_an_empty_database_adopts_everything_and_deletes_nothing(lab, settings, monkeypatch):
    monkeypatch.setattr("core.querysets.CHUNK_SIZE", 2)  # some are adopted before others are looked at

    def everything():
        people = {
            tenant.name: (
                specs.of(fresh(tenant)),
                tenant.username,
                tenant.sub,
                tenant.suspended_for,
                [*map(str, tenant.namespaces)],
            )
            for tenant in Tenant.objects.filter(deleted_at=None)
        }
        return people, list(Workspace.objects.values_list("name", "description", "quota", "auto_enroll"))

    settings.PORTAL_GRACE_SECONDS = 0
    with forgotten():
        course = make_workspace(unique("course"), description="Two\nlines")
        archived = make_workspace(unique("old"))
        workspaces.set_archived(actor=SHELL, workspace=archived, archived=True)
        stem = unique("Z")
        # Adoption goes by the alphabet, so it meets these two in the other order.
        dotted, dashed, odd, gone = (
            make_person(f"{stem.lower()}{end}", {course.name: "manager"}).tenant for end in (".b", "-b", "_Odd", "gone")
        )
        services.update(
            actor=SHELL, tenant=odd, changes={"publicKeys": [make_key()], "quota": quota(), "createSandbox": True}
        )
        lab.settle()
        work = [lab.leave_work(name) for name in (odd.sandbox.name, gone.personal.name, dashed.personal.name)]
        services.update(actor=SHELL, tenant=odd, changes={"createSandbox": False})
        services.suspend(actor=SHELL, tenant=dotted, reason="On leave")
        lifecycle.delete(actor=SHELL, row=gone)
        lab.settle()
        before, writes = everything(), len(lab.cluster.portal_writes())

    assert len(lab.plan()) == 6 and all(line.startswith("adopt") for line in lab.plan())
    lab.sync()
    brake.review_purges()
    lab.sync()
    assert everything() == before
    assert Workspace.objects.get(name=archived.name, archived_by_admin=True).archived_at
    assert not lab.may(dotted.username, "get", "pods", dotted.personal.name)
    assert deletions(lab, writes) == [] and all(is_there() for is_there in work)
    assert Hold.objects.get(released_at=None).subjects == [f"namespace/{odd.sandbox.name}", f"tenant/{gone.name}"]

    lifecycle.restore(actor=SHELL, row=Tenant.objects.get(sub=gone.sub))
    lab.settle()
    wait_until(lambda: lab.may(gone.username, "get", "pods", gone.personal.name))
    assert work[1]()


def test_an_older_backup_deletes_nothing_and_revives_no_role_or_key(lab, settings):
    settings.PORTAL_GRACE_SECONDS = 0
    course = make_workspace(unique("course"))
    account = make_person(unique("ada"), {course.name: "manager"})
    ada, leaver, returner, banned = (
        account.tenant,
        *(make_tenant(unique(name)) for name in ("leaver", "returner", "banned")),
    )
    services.update(actor=SHELL, tenant=ada, changes={"publicKeys": [make_key()], "createSandbox": True})
    lab.settle()
    lifecycle.delete(actor=SHELL, row=returner)
    lab.settle()
    # Pending in the backup, and long since carried out or undone by the time it is restored.
    sandbox.reset(actor=actor_of(account), tenant=ada)
    keys.add(actor=SHELL, tenant=ada, key=make_key())

    with forgotten():
        lab.settle()
        services.update(actor=SHELL, tenant=ada, changes={"publicKeys": []})
        enrolment.remove(actor=SHELL, tenant=ada, workspace_name=course.name)
        lifecycle.delete(actor=SHELL, row=leaver)
        lifecycle.restore(actor=SHELL, row=returner)
        services.suspend(actor=SHELL, tenant=banned)
        newcomer = make_tenant(unique("newcomer"))
        lab.settle()
        work = [
            lab.leave_work(record.name)
            for record in (ada.sandbox, leaver.personal, returner.personal, newcomer.personal)
        ]
        writes = len(lab.cluster.portal_writes())

    brake.review_purges()  # the worst order: it approves the purge before anything has noticed the restore
    lab.sync()
    brake.review_purges()
    lab.sync()
    assert deletions(lab, writes) == [] and all(is_there() for is_there in work)
    assert not [write for write in lab.cluster.portal_writes()[writes:] if "rolebindings" in write]
    spec = lab.tenant(ada.name)["spec"]
    assert (spec["publicKeys"], spec["workspaces"], ada.keys.count(), ada.memberships.count()) == ([], [], 0, 0)
    assert {tenant.name for tenant in Tenant.objects.all() if tenant.active} == {ada.name, returner.name, newcomer.name}
    assert Hold.objects.get(released_at=None).subjects == [f"tenant/{leaver.name}"]


def test_an_older_backup_finds_a_namespace_that_has_got_another_name_since(lab):
    tenant = make_tenant(unique("ada"))
    lab.settle()
    with forgotten():
        lab.cluster.post("/api/v1/namespaces", {"metadata": {"name": f"sandbox-{tenant.name}"}})
        services.update(actor=SHELL, tenant=tenant, changes={"createSandbox": True})
        lab.settle()
        name = fresh(tenant).sandbox.name
    lab.look()
    engine.reconcile("tenant", tenant.pk)
    assert (fresh(tenant).sandbox.name, fresh(tenant).sandbox.usable) == (name, True)


def test_an_old_export_applied_again_does_not_revive_a_key(lab):
    tenant = make_tenant(unique("ada"), publicKeys=[make_key()])
    lab.settle()
    export = lab.tenant(tenant.name)
    keys.remove(actor=SHELL, key=tenant.keys.get())
    lab.settle()
    lab.patch(TENANT, tenant.name, {"metadata": {"annotations": kinds.annotations_of(export)}, "spec": export["spec"]})
    lab.sync()
    assert lab.tenant(tenant.name)["spec"]["publicKeys"] == []


class Killed(BaseException):
    pass


@pytest.mark.parametrize("source", ["portal", "kubectl"])
def test_a_worker_killed_mid_write_does_not_bring_a_removed_key_back(lab, monkeypatch, source):
    """The key came from the portal and was written, or came from kubectl and was merged; neither was recorded."""
    tenant, key, patch = make_tenant(unique("ada")), make_key(), Client.patch
    lab.settle()

    def dying(*arguments):
        if source == "portal":
            patch(*arguments)
        raise Killed

    if source == "portal":
        keys.add(actor=SHELL, tenant=tenant, key=key)
    else:
        lab.edit(tenant.name, publicKeys=[key])
        services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Rossi"})
    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(Client, "patch", dying)
        engine.reconcile("tenant", tenant.pk)
    assert lab.tenant(tenant.name)["spec"]["publicKeys"] == [key]

    keys.remove(actor=SHELL, key=tenant.keys.get())
    Tenant.objects.update(lease_until=None)
    lab.settle()
    assert (lab.tenant(tenant.name)["spec"]["publicKeys"], tenant.keys.count()) == ([], 0)


def test_removing_and_reinstalling_the_crd_costs_nobody_anything(db, start_cluster, settings):
    settings.PORTAL_GRACE_SECONDS = 0
    with start_cluster() as cluster:
        lab = Lab(cluster, settings)
        tenant, banned = make_tenant("ada", publicKeys=[make_key()]), make_tenant("bob")
        lab.settle()
        work_is_there, spec = lab.leave_work("tenant-ada"), lab.tenant("ada")["spec"]

        def time_passes():
            for row in (tenant, banned):
                lifecycle.resync(actor=SHELL, row=row)
            for _ in range(2):
                lab.attempt()
                brake.review_purges()
            assert work_is_there() and lab.may("ada", "get", "pods", "tenant-ada")

        lab.patch(TENANT, "ada", {"metadata": {"finalizers": ["example.org/hold"]}})
        cluster.delete(kinds.CRD.path(TENANT.definition))
        wait_until(lambda: lab.tenant("bob") is None)
        time_passes()  # while the CRD is terminating
        lab.patch(TENANT, "ada", {"metadata": {"finalizers": None}})
        wait_until(lambda: lab.get(kinds.CRD, TENANT.definition) is None)
        services.suspend(actor=SHELL, tenant=banned)
        time_passes()
        assert "tenant-portal manifests" in fresh(tenant).last_error
        wait_until(lambda: not lab.may("bob", "get", "pods", "tenant-bob"))

        # With a field that we do not know, as a newer CrownLabs would have.
        crd = definition()
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
        for part in (schema["spec"], schema["status"], schema["spec"]["properties"]["workspaces"]["items"]):
            part["properties"]["extra"] = {"type": "string"}
        cluster.kubectl("apply", "-f", "-", input=json.dumps(crd))
        lab.settle()
        time_passes()
        assert lab.tenant("ada")["spec"] == spec
        assert metadata.SUSPENDED_AT in kinds.annotations_of(lab.tenant("bob"))

        lab.edit("ada", extra="kept", workspaces=[{"name": "course", "role": "user", "extra": "kept"}])
        cluster.patch(TENANT.path("ada") + "/status", {"status": {"extra": "kept"}})
        lab.sync()
        enrolment.set_role(actor=SHELL, tenant=tenant, workspace_name=make_workspace("course").name, role="manager")
        lab.settle()
        cr = lab.tenant("ada")
        assert cr["spec"]["workspaces"] == [{"name": "course", "role": "manager", "extra": "kept"}]
        assert cr["spec"]["extra"] == cr["status"]["extra"] == "kept"


def test_a_new_cluster_is_filled_from_the_database(lab):
    tenant = make_tenant(unique("ada"))
    Tenant.objects.update(cr_uid="from-the-old-cluster", crd_uid="from-the-old-cluster", serial=7, base_serial=7)
    lab.settle()
    assert lab.tenant(tenant.name)["status"]["ready"] and not fresh(tenant).deleted_at


def test_a_namespace_left_behind_is_reported_and_not_inherited_by_a_namesake(lab):
    name = unique("ada")
    with forgotten():
        make_person(name)
        lab.settle()
    lab.cluster.delete(TENANT.path(name))
    assert lab.plan() == [f"report Namespace tenant-{name} (its tenant {name} is unknown; left as it is)"]

    namesake = make_person(name, sub="someone-else").tenant
    lab.settle()
    assert fresh(namesake).personal.name != f"tenant-{name}" and lab.is_alive(f"tenant-{name}")
    wait_until(lambda: not lab.may(name, "get", "pods", f"tenant-{name}"))


def test_an_older_backup_does_not_mistake_a_namesake_for_the_tenant_that_was_purged(lab):
    name = unique("ada")
    old = make_person(name).tenant
    lab.settle()
    keys.add(actor=SHELL, tenant=old, key=make_key())
    lab.settle()
    with forgotten():
        lifecycle.delete(actor=SHELL, row=old)
        lifecycle.purge(actor=SHELL, row=old)
        lab.settle()
        make_person(name, sub="someone-else")
        lab.settle()
        work_is_there = lab.leave_work(f"tenant-{name}")

    lab.sync()
    tenant = Tenant.objects.get()
    assert (tenant.sub, tenant.keys.count(), tenant.personal.name) == ("someone-else", 0, f"tenant-{name}")
    assert work_is_there()


def test_a_file_applied_along_with_a_new_crd_takes_nothing_that_it_does_not_mention(lab):
    name, course = unique("ada"), make_workspace(unique("course"))
    tenant = make_person(name, {course.name: "user"}).tenant
    services.update(actor=SHELL, tenant=tenant, changes={"publicKeys": [make_key()], "createSandbox": True})
    lab.settle()
    before = lab.tenant(name)["spec"]

    Tenant.objects.update(crd_uid="the-crd-that-was-removed")
    lab.cluster.delete(TENANT.path(name))
    lab.apply(lab.tenant_file(name, lastName="Rossi"))
    lab.sync()
    assert lab.tenant(name)["spec"] == before | {"lastName": "Rossi"}


def test_a_cr_that_cannot_be_taken_in_holds_up_no_suspension(lab):
    tenant, other = (make_person(unique(name)).tenant for name in ("ada", "bob"))
    lab.settle()
    lab.patch(TENANT, tenant.name, {"metadata": {"annotations": {metadata.SERIAL: "9" * 15, metadata.SUB: other.sub}}})
    services.suspend(actor=SHELL, tenant=tenant)
    lab.attempt()
    assert "already bound" in fresh(tenant).last_error
    assert lab.get(kinds.ROLE_BINDING, "tenant-editor", tenant.personal.name) is None


def test_a_cr_that_cannot_be_written_holds_up_no_demotion(lab, monkeypatch):
    """As when an admission webhook for Tenants is down."""
    course, patch = make_workspace(unique("course")), Client.patch
    tenant = make_person(unique("ada"), {course.name: "manager"}).tenant
    lab.settle()

    def failing(client, kind, *arguments):
        if kind is TENANT:
            raise KubeError("failed calling webhook", 500)
        return patch(client, kind, *arguments)

    monkeypatch.setattr(Client, "patch", failing)
    enrolment.remove(actor=SHELL, tenant=tenant, workspace_name=course.name)
    lab.attempt()
    assert fresh(tenant).pending and lab.granted(tenant) == ("0", "0", "0")
    assert lab.get(kinds.ROLE_BINDING, f"manager-{tenant.name}", course.namespace.name) is None
