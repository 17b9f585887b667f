from core.sync import drift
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
