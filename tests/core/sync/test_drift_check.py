from datetime import timedelta

import pytest
from django.utils import timezone

from core.kube.dry_run import PlannedChange
from core.sync import drift
from tenants.models import Tenant
from tenants.reconciler import TenantReconciler
from tests.factories import fresh, make_tenant, unique


def test_a_tenant_made_during_the_check_is_not_taken_for_drift(lab, monkeypatch):
    made, snapshot = [], drift.snapshot

    def overtaken(client):
        cache = snapshot(client)
        made.append(make_tenant(unique("late")))
        lab.settle()
        return cache

    monkeypatch.setattr(drift, "snapshot", overtaken)
    assert drift.check_all() == []
    assert fresh(made[0]).ready
    assert not fresh(made[0]).pending


@pytest.mark.parametrize("moment", ["due_at", "synced_at"])
@pytest.mark.parametrize(
    ("narrow", "kind", "is_left"),
    [(0, "RoleBinding", True), (2, "ResourceQuota", True), (2, "Tenant", True), (2, "RoleBinding", False)],
)
def test_a_change_of_quota_hides_no_other_drift(moment, narrow, kind, is_left):
    started = timezone.now()
    row = Tenant(name="ada", generation=2, narrow_generation=narrow, **{moment: started + timedelta(seconds=1)})
    found = drift.Drift(TenantReconciler(), "ada", row, [PlannedChange("delete", kind, "x", "")])
    assert drift.is_seen_to(found, started) == is_left
