from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from core.actor import SHELL
from core.errors import Refused
from core.kube import kinds, metadata
from core.kube.manifests import NAMESPACE_LIMITS
from core.sync import brake, lifecycle, namespaces
from core.sync.models import Hold, ManagedNamespace
from tenants import sandbox, services, tasks
from tenants.accounts.sign_in import SignInRefused
from tenants.manifests import TENANT
from tenants.models import Tenant
from tenants.reconciler import TenantReconciler
from tests.factories import actor_of, fresh, make_key, make_person, make_tenant, make_workspace, unique
from tests.servers.lab import deployment, pod
from tests.servers.waiting import wait_until
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace


@pytest.fixture
def course(lab):
    return make_workspace(unique("course"))


@pytest.fixture
def account(lab, course):
    account = make_person(unique("ada"), {course.name: "manager"})
    services.update(actor=SHELL, tenant=account.tenant, changes={"createSandbox": True, "publicKeys": [make_key()]})
    lab.settle()
    return account


def let_grace_pass(lab):
    for model in (Tenant, Workspace, ManagedNamespace):
        model.objects.exclude(purge_after=None).update(purge_after=timezone.now() - timedelta(seconds=1))
    brake.review_purges()
    lab.settle()


def rights(lab, tenant, course):
    places = (tenant.personal.name, tenant.sandbox.name, course.namespace.name)
    own = lab.may(tenant.username, "get", "tenants", group="crownlabs.polito.it", name=tenant.name)
    return {own, *(lab.may(tenant.username, "get", "secrets", place) for place in places)}


def pods(lab, namespace):
    return lab.get(kinds.POD, "", namespace)["items"]


def test_suspension_ends_access_and_stops_workloads_but_keeps_volumes(lab, account, course):
    tenant, name = account.tenant, account.tenant.personal.name
    work_is_there = lab.leave_work(name)
    lab.cluster.post(f"/apis/apps/v1/namespaces/{name}/deployments", deployment("web"))
    wait_until(lambda: pods(lab, name))

    services.suspend(actor=SHELL, tenant=tenant, reason="On leave")
    lab.settle()
    wait_until(lambda: rights(lab, tenant, course) == {False})
    wait_until(lambda: lab.sync() or not pods(lab, name))
    cr = lab.tenant(tenant.name)
    assert not cr["status"]["ready"] and metadata.WORKSPACE_ROLE + course.name not in cr["metadata"]["labels"]
    assert work_is_there()
    with pytest.raises(SignInRefused, match="suspended"):
        make_person(tenant.username)

    services.resume(actor=SHELL, tenant=tenant)
    lab.settle()
    wait_until(lambda: rights(lab, tenant, course) == {True})
    wait_until(lambda: pods(lab, name))


@pytest.mark.parametrize("door", ["portal", "kubectl"])
def test_a_deleted_tenant_can_be_restored_whole(lab, account, course, door):
    tenant = account.tenant
    work_is_there, spec = lab.leave_work(tenant.sandbox.name), lab.tenant(tenant.name)["spec"]
    if door == "portal":
        lifecycle.delete(actor=SHELL, row=tenant)
    else:
        lab.cluster.delete(TENANT.path(tenant.name))
    lab.sync()
    brake.review_purges()
    lab.settle()
    assert lab.tenant(tenant.name) is None and fresh(tenant).deleted_at
    assert metadata.PURGE_AFTER in kinds.annotations_of(lab.namespace(tenant.personal.name))
    wait_until(lambda: rights(lab, tenant, course) == {False})
    with pytest.raises(Refused, match="Restore it, or purge it"):
        make_tenant(tenant.name)

    if door == "portal":
        lifecycle.restore(actor=SHELL, row=tenant)
    else:
        lab.apply(lab.tenant_file(tenant.name, **spec))
    lab.sync()
    let_grace_pass(lab)
    assert lab.tenant(tenant.name)["spec"] == spec and work_is_there()
    assert metadata.PURGE_AFTER not in kinds.annotations_of(lab.namespace(tenant.personal.name))
    wait_until(lambda: rights(lab, tenant, course) == {True})


def test_after_the_grace_period_everything_goes_and_the_name_is_free(lab, account):
    tenant = fresh(account.tenant)
    lifecycle.delete(actor=SHELL, row=account.tenant)
    let_grace_pass(lab)
    assert [lab.namespace(record.name) for record in tenant.namespaces] == [None, None]
    assert lab.get(kinds.CLUSTER_ROLE, f"crownlabs-manage-tenant-{tenant.name}") is None
    assert make_tenant(tenant.name).personal.name == tenant.personal.name


def test_a_deleted_workspace_grants_nothing_until_restored_and_its_purge_drops_the_entries(lab, account, course):
    tenant, work_is_there = account.tenant, lab.leave_work(course.namespace.name)
    lab.cluster.delete(WORKSPACE.path(course.name))
    lab.sync()
    assert lab.granted(tenant) == ("0", "0", "0") and lab.tenant(tenant.name)["status"]["ready"]
    wait_until(lambda: not lab.may(tenant.name, "get", "pods", course.namespace.name))

    lifecycle.restore(actor=SHELL, row=course)
    lab.settle()
    assert lab.granted(tenant) == ("2", "4Gi", "1") and work_is_there()
    wait_until(lambda: lab.may(tenant.name, "get", "pods", course.namespace.name))

    lifecycle.delete(actor=SHELL, row=course)
    lifecycle.purge(actor=SHELL, row=course)
    lab.settle()
    assert (lab.namespace(f"workspace-{course.name}"), lab.tenant(tenant.name)["spec"]["workspaces"]) == (None, [])


def test_a_sandbox_switched_off_by_someone_else_gets_the_grace_period(lab, account):
    tenant, name = account.tenant, account.tenant.sandbox.name
    work_is_there = lab.leave_work(name)
    lab.edit(tenant.name, createSandbox=False)
    lab.sync()
    wait_until(lambda: not lab.may(tenant.name, "get", "pods", name))
    sandbox.switch(actor=actor_of(account), tenant=tenant, on=True)
    let_grace_pass(lab)
    assert work_is_there()

    sandbox.switch(actor=SHELL, tenant=tenant, on=False, confirmed=True)
    lab.settle()
    assert work_is_there()
    let_grace_pass(lab)
    assert lab.namespace(name) is None and lab.is_alive(tenant.personal.name)
    assert fresh(tenant).sandbox.purge_after is None


def test_the_owners_confirmed_switch_off_deletes_the_sandbox_at_once(lab, account):
    sandbox.switch(actor=actor_of(account), tenant=account.tenant, on=False, confirmed=True)
    lab.settle()
    assert lab.namespace(account.tenant.sandbox.name) is None
    assert lab.tenant(account.tenant.name)["status"]["sandboxNamespace"] == {"created": False}


def test_a_blocked_reset_shows_the_blocker_and_recreates_only_once_the_old_one_is_gone(lab, account, monkeypatch):
    tenant, name = account.tenant, account.tenant.sandbox.name
    uid, maps = kinds.uid_of(lab.namespace(name)), f"/api/v1/namespaces/{name}/configmaps"
    wait_until(lambda: lab.cluster.post(maps, {"metadata": {"name": "stuck", "finalizers": ["example.org/hold"]}}))
    sandbox.reset(actor=actor_of(account), tenant=tenant)

    wait_until(lambda: lab.attempt() or "example.org/hold" in fresh(tenant).sandbox.blocker)
    assert (fresh(tenant).sandbox.state, fresh(tenant).pending) == ("deleting", True)
    assert lab.tenant(tenant.name)["status"]["sandboxNamespace"] == {"created": False, "name": name}
    assert any("example.org/hold" in event for event in lab.events(tenant.name))
    monkeypatch.setattr(namespaces, "OVERDUE", timedelta(0))
    lab.attempt()
    assert "overdue" in fresh(tenant).last_error

    lab.cluster.patch(f"{maps}/stuck", {"metadata": {"finalizers": None}})
    lab.settle()
    assert lab.is_alive(name) and kinds.uid_of(lab.namespace(name)) != uid


def test_a_purge_keeps_the_name_reserved_while_a_namespace_lingers(lab, account):
    tenant = account.tenant
    lab.patch(kinds.NAMESPACE, tenant.personal.name, {"metadata": {"finalizers": ["example.org/hold"]}})
    lifecycle.delete(actor=SHELL, row=tenant)
    lifecycle.purge(actor=SHELL, row=tenant)
    lab.attempt()
    assert fresh(tenant).personal.state == "deleting"
    with pytest.raises(Refused):
        make_tenant(tenant.name)
    with pytest.raises(Refused, match="being purged"):
        lifecycle.restore(actor=SHELL, row=tenant)


def test_keep_alive_removes_only_empty_namespaces_and_a_visit_brings_them_back(lab, settings):
    settings.PORTAL_KEEP_ALIVE_SECONDS = 3600
    away, hoarder, present = (make_tenant(unique(name)) for name in ("away", "hoarder", "present"))
    lab.settle()
    notes = f"/api/v1/namespaces/{hoarder.personal.name}/configmaps"
    wait_until(lambda: lab.cluster.post(notes, {"metadata": {"name": "notes"}}))
    Tenant.objects.exclude(pk=present.pk).update(active_at=timezone.now() - timedelta(hours=2))

    for tenant in (away, hoarder):  # the count of a young namespace can be off either way; here it misses the notes
        for built_in in ("configmaps/kube-root-ca.crt", "serviceaccounts/default"):
            wait_until(lambda path=f"/api/v1/namespaces/{tenant.personal.name}/{built_in}": lab.cluster.get(path))
        counted = kinds.RESOURCE_QUOTA.path("crownlabs-resource-quota", tenant.personal.name)
        wait_until(lambda path=counted: lab.cluster.get(path)["status"]["used"].keys() >= NAMESPACE_LIMITS.keys())
        lab.cluster.patch(f"{counted}/status", {"status": {"used": {"configmaps": "1", "count/serviceaccounts": "1"}}})

    tasks.mark_idle()
    wait_until(lambda: lab.sync() or lab.namespace(away.personal.name) is None)
    status = lab.tenant(away.name)["status"]
    assert (status["ready"], status["personalNamespace"]) == (True, {"created": False})
    assert lab.is_alive(present.personal.name) and lab.cluster.get(f"{notes}/notes")
    assert lab.may(hoarder.name, "get", "configmaps", hoarder.personal.name)

    services.keep_alive(fresh(away))
    tasks.mark_idle()
    lab.settle()
    assert lab.is_alive(away.personal.name)


def test_the_brake_holds_a_mass_purge_until_an_operator_releases_it(lab, settings, capsys):
    settings.PORTAL_BRAKE = 2
    tenants = [make_tenant(unique("gone")) for _ in range(4)]
    lab.settle()
    for tenant in tenants:
        lifecycle.delete(actor=SHELL, row=tenant)
    for minutes, tenant in enumerate(tenants):  # as a slow `kubectl delete --all` spreads them
        Tenant.objects.filter(pk=tenant.pk).update(purge_after=timezone.now() + timedelta(minutes=minutes))
    brake.review_purges()
    let_grace_pass(lab)
    assert all(lab.is_alive(tenant.personal.name) for tenant in tenants)
    call_command("brake")
    assert f"tenant/{tenants[3].name}" in capsys.readouterr().out

    lifecycle.restore(actor=SHELL, row=tenants[0])
    call_command("brake", "--release", "purge")
    let_grace_pass(lab)
    assert [lab.is_alive(tenant.personal.name) for tenant in tenants] == [True, False, False, False]
    assert not Hold.objects.filter(released_at=None).exists()


def test_a_suspended_tenants_pod_does_not_get_the_day_it_asked_for_to_stop(lab, account):
    pods, slow = f"/api/v1/namespaces/{account.tenant.personal.name}/pods", pod("slow")
    slow["spec"] |= {"terminationGracePeriodSeconds": 86400}
    wait_until(lambda: lab.cluster.post(pods, slow))
    lab.cluster.post(f"{pods}/slow/binding", {"metadata": {"name": "slow"}, "target": {"name": "some-node"}})
    services.suspend(actor=SHELL, tenant=account.tenant)
    lab.settle()
    assert lab.cluster.get(f"{pods}/slow")["metadata"]["deletionGracePeriodSeconds"] == 30


def test_a_purge_date_that_comes_in_the_middle_of_a_reconcile_leaves_no_namespace_behind(lab, account, monkeypatch):
    lifecycle.delete(actor=SHELL, row=account.tenant)
    Tenant.objects.update(purge_approved=True)  # releasing the brake approves ahead of the date
    monkeypatch.setattr(TenantReconciler, "settle", lambda _, row: setattr(row, "purge_after", timezone.now()))
    lab.settle()
    assert Tenant.objects.exists() and lab.is_alive(account.tenant.personal.name)


def test_a_restore_does_not_wait_for_someone_elses_finalizer_on_the_old_cr(lab, account):
    tenant = account.tenant
    lab.patch(TENANT, tenant.name, {"metadata": {"finalizers": ["example.org/hold"]}})
    lifecycle.delete(actor=SHELL, row=tenant)
    lab.settle()
    lifecycle.restore(actor=SHELL, row=tenant)
    lab.attempt()
    assert "finalizer" in fresh(tenant).last_error and fresh(tenant).personal.usable
    lab.patch(TENANT, tenant.name, {"metadata": {"finalizers": None}})
    lab.settle()
    assert lab.tenant(tenant.name)["status"]["ready"]
