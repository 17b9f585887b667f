"""Writes of usage that run at the same moment, or are killed."""

import pytest

from tests.servers.waiting import wait_until

pytestmark = pytest.mark.xdist_group("database")

SCRIPT = """
from datetime import UTC, datetime
from concurrent.futures import ThreadPoolExecutor
from tenants.models import Tenant
from tests.teaching.usage.meter import Meter, as_if_reconciled, bound_pod

as_if_reconciled()
home = Tenant.objects.get(name="eve").personal
type(home).objects.filter(pk=home.pk).update(used=dict([("requests.storage", "2Gi")]))

def watch(hours):
    meter = Meter(datetime(2026, 1, 1, tzinfo=UTC))
    meter.see(bound_pod(home))
    for _ in range(hours):
        meter.watch(hours=1)
        meter.recorder.finish()

list(ThreadPoolExecutor().map(watch, {}))
"""
TABLES = ("tenantday", "tenantmonth", "workspaceday", "workspacemonth")


def test_watchers_that_write_at_once_or_are_killed_in_the_middle_count_each_hour_once(site):
    def counted():
        return [site.sql(f"SELECT sum(cpu_hours) FROM usage_{table} WHERE workspace_id = 0")[0] for table in TABLES]

    # It has added to every table of hours when it comes to this one.
    with site.holding("LOCK usage_gpupod"), site.running(SCRIPT.format([1])):
        site.wait_for_waiters(1)
    wait_until(lambda: not site.sql("SELECT 1 FROM pg_locks WHERE relation = 'usage_tenantday'::regclass"))
    assert counted() == [None] * 4

    site.python(SCRIPT.format([30, 30, 30]))
    assert site.sql("SELECT sum(disk_gib_hours) FROM usage_tenantday") == [60]
    assert counted() == [30] * 4 and not site.sql("SELECT 1 FROM usage_usagegap")
