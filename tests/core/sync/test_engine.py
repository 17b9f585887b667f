from datetime import timedelta

from django.utils import timezone

from core.actor import SHELL
from core.errors import Fault
from core.kube.client import Client
from core.sync import engine, queue
from tenants import services
from tenants.models import Tenant
from tests.factories import fresh, make_tenant, unique


def on_first_write(monkeypatch, action):
    """Let `action` happen right after the first write of a reconcile."""
    create = Client.create

    def create_then_act(self, kind, item):
        monkeypatch.setattr(Client, "create", create)
        created = create(self, kind, item)
        action()
        return created

    monkeypatch.setattr(Client, "create", create_then_act)


def test_an_edit_during_a_reconcile_is_not_taken_for_synced(lab, monkeypatch):
    tenant = make_tenant(unique("busy"))
    on_first_write(monkeypatch, lambda: services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Later"}))
    engine.reconcile("tenant", tenant.pk)
    assert fresh(tenant).pending
    lab.settle()
    assert lab.tenant(tenant.name)["spec"]["lastName"] == "Later"


def test_a_worker_that_lost_its_lease_stops_writing_and_marks_the_row_due(lab, monkeypatch, settings):
    settings.PORTAL_LEASE_SECONDS = 0.001
    tenant = make_tenant(unique("slow"))
    rows = Tenant.objects.filter(pk=tenant.pk)
    on_first_write(monkeypatch, lambda: rows.update(lease="", lease_until=None, due_at=None))
    engine.reconcile("tenant", tenant.pk)
    assert lab.namespace(tenant.personal.name) is None
    assert rows.filter(queue.is_due()).exists()


def test_a_leased_row_is_left_alone_until_the_lease_runs_out(lab):
    tenant = make_tenant(unique("leased"))
    rows = Tenant.objects.filter(pk=tenant.pk)
    rows.update(lease="another", lease_until=timezone.now() + timedelta(minutes=1))
    engine.reconcile("tenant", tenant.pk)
    assert lab.tenant(tenant.name) is None
    rows.update(lease_until=timezone.now() - timedelta(seconds=1))
    engine.reconcile("tenant", tenant.pk)
    assert lab.tenant(tenant.name)["status"]["ready"]


def test_without_a_cluster_the_edit_is_kept_and_the_cause_shown(db, settings, tmp_path):
    settings.PORTAL_KUBECONFIG = str(tmp_path / "missing")
    tenant = make_tenant("ada")
    engine.reconcile("tenant", tenant.pk)
    tenant = fresh(tenant)
    assert tenant.pending and tenant.due_at > tenant.pending_since
    assert "PORTAL_KUBECONFIG" in tenant.last_error


def test_bulk_work_waits_behind_a_persons_own_edit(db):
    profile = {"firstName": "Test", "lastName": "Person", "email": "test@example.org"}
    imported = services.create(actor=SHELL.in_bulk(), name="ada", fields=profile)
    assert not fresh(imported).urgent
    services.update(actor=SHELL, tenant=imported, changes={"createSandbox": True})
    assert fresh(imported).urgent


def test_back_off_grows_to_its_limit_and_honours_retry_after(settings):
    assert 0.5 <= queue.back_off(1, []) <= 1
    assert 30 <= queue.back_off(10_000, []) <= 60
    assert queue.back_off(1, [Fault("busy", retry_after=7)]) == 7
