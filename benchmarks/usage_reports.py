"""The part `usage`: reports on a year in which 10,000 tenants have hours every day, and the watcher's writes."""

import json
import time
from datetime import date, timedelta
from statistics import median

from benchmarks import pages, usage
from benchmarks.report import Report, p95, say
from benchmarks.site import COURSE, Site, fresh_site
from portal.local import tls

REQUESTS, RUNNING = 20, 2000
_COLUMNS = "cpu_hours, memory_gib_hours, disk_gib_hours, other_hours"
_SUMS = ", ".join(f"sum({column})" for column in _COLUMNS.split(", "))
_MONTH = "date_trunc('month', day)::date"

# A person's days go round their courses and their personal use. Every twentieth also has a GPU.
_DAYS = f"""
WITH places AS MATERIALIZED (
    SELECT tenant_id, array_agg(w.id) || 0::bigint AS ids
    FROM enrolment_membership JOIN workspaces_workspace w ON w.name = workspace_id GROUP BY 1 ORDER BY 1
), kinds AS MATERIALIZED (
    SELECT *, '' AS resource FROM places UNION ALL SELECT *, 'nvidia.com/gpu' FROM places WHERE mod(tenant_id, 20) = 0
)
INSERT INTO usage_tenantday (day, tenant_id, workspace_id, resource, is_own, {_COLUMNS})
SELECT current_date - ago, tenant_id, ids[1 + mod(ago + tenant_id, cardinality(ids))], resource, true, 2, 4, 24, 1
FROM generate_series(364, 0, -1) ago, LATERAL (SELECT * FROM kinds WHERE ago >= 0 OFFSET 0) one;
INSERT INTO usage_tenantmonth (day, tenant_id, workspace_id, resource, is_own, {_COLUMNS})
SELECT {_MONTH}, tenant_id, workspace_id, resource, true, {_SUMS} FROM usage_tenantday GROUP BY 1, 2, 3, 4 ORDER BY 1;
INSERT INTO usage_workspaceday (day, workspace_id, resource, {_COLUMNS})
SELECT day, workspace_id, resource, {_SUMS} FROM usage_tenantday GROUP BY 1, 2, 3 ORDER BY 1;
INSERT INTO usage_workspaceday (day, workspace_id, resource, {_COLUMNS})
SELECT day, -1, resource, {_SUMS} FROM usage_workspaceday GROUP BY 1, 3;
INSERT INTO usage_workspacemonth (day, workspace_id, resource, {_COLUMNS})
SELECT {_MONTH}, workspace_id, resource, {_SUMS} FROM usage_workspaceday GROUP BY 1, 2, 3;
DELETE FROM usage_usagecursor;
INSERT INTO usage_usagecursor VALUES (1, current_date - 364, now());
UPDATE core_managednamespace SET used = '{{"requests.storage": "1Gi"}}' WHERE prefix = 'tenant';
INSERT INTO usage_diskreservation (id, shares, since)
SELECT personal_id, jsonb_build_array(jsonb_build_array(0, id, true, 1)), now() FROM tenants_tenant
ON CONFLICT DO NOTHING;
"""
# For each index and constraint of people's rows: how to drop it, and how to make it again. Filling is quicker without.
_INDEXES = """
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint WHERE conrelid::regclass::text ^@ 'usage_tenant' AND contype IN ('p', 'u', 'f')
UNION ALL SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'tenant%_by_day'
"""
_INSIDE = f"""
import json, time
from datetime import timedelta
from django.test import Client
from core.actor import SHELL
from portal.tokens import services as tokens
from teaching.usage.models import UsageCursor
from teaching.usage.recorder import record
from teaching.usage.timeline import Observation, ReservedPod
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in

def headers(name):
    account = sign_in(Identity(name, name, name + "@example.org", True, "Test", name, name == "admin"))
    client = Client()
    client.force_login(account)
    token = tokens.issue(actor=SHELL, account=account, name="benchmark", days=1)[1]
    return dict(Cookie="sessionid=" + client.session.session_key, Authorization="Bearer " + token)

def write(count):
    amounts, since = (("cpu", 1.0), ("memory", 2.0)), UsageCursor.objects.get().until
    pods = [ReservedPod(str(n), "tenant-s%05d" % n, "pod", "", False, amounts, "") for n in range(count)]
    until, started = since + timedelta(seconds=1), time.monotonic()
    record(Observation([(since, until)], [(pod, since, until) for pod in pods], pods))
    return time.monotonic() - started

writes = [[write(count) for _ in range(3)] for count in (0, {RUNNING})]
print(json.dumps([{{name: headers(name) for name in ("s00010", "s00000", "admin")}}, writes]))
"""


def _fill(site: Site) -> None:
    pages.fill(site, pages.LARGE)
    site.database.execute("SET work_mem = '256MB'; SET maintenance_work_mem = '256MB'")
    indexes = site.database.execute(_INDEXES).fetchall()
    for statement in (*(drop for drop, _ in indexes), _DAYS, *(make for _, make in indexes), "VACUUM ANALYZE"):
        site.database.execute(statement.encode())


def measure(report: Report) -> None:
    # Both ends are inside a month, so that some days are read one by one whatever the date.
    last = (date.today().replace(day=1) - timedelta(days=1)).replace(day=15)
    year, cut = f"from={date.today() - timedelta(days=364)}", f"from={last - timedelta(days=304)}&to={last}"
    reports = {
        "a student's page": ("s00010", f"/usage/?{year}"),
        "a manager's page, 1,000 members": ("s00000", f"/workspaces/{COURSE}/usage/?{year}"),
        "the site's page, by workspace": ("admin", f"/site-usage/?{year}"),
        "the site's page, by person": ("admin", f"/site-usage/?by=tenant&{year}"),
        "API by workspace": ("admin", f"/api/v1/usage/?{year}"),
        "API by tenant, 100 rows": ("admin", f"/api/v1/usage/?by=tenant&cursor=s05000&{year}"),
        "the same, from and to the middle of a month": ("admin", f"/api/v1/usage/?by=tenant&{cut}"),
        "CSV by workspace": ("admin", f"/api/v1/usage/?format=csv&{year}"),
    }
    with fresh_site() as site, tls.loopback_session() as session:
        _fill(site)
        say(f"{site.one('SELECT count(*) FROM usage_tenantday'):,} daily rows")
        headers, writes = json.loads(site.stack.application.manage("shell", "--no-imports", "-c", _INSIDE).stdout)

        def seconds(who: str, path: str) -> float:
            started = time.monotonic()
            answer = session.get(site.url + path, headers=headers[who], allow_redirects=False, timeout=60)
            assert answer.status_code == 200, path
            return time.monotonic() - started

        for name, request in reports.items():
            seconds(*request)
            with usage.timed(site.processes) as cost:
                samples = [1000 * seconds(*request) for _ in range(REQUESTS * report.runs)]
            work = 1000 * sum(cost.processor.values()) / len(samples)
            detail = f"median {median(samples):.0f} ms; {work:.0f} ms of processor time"
            report.add(f"A year of usage, p95: {name}", p95(samples), 100, "ms", detail)
        whole = median(seconds("admin", f"/api/v1/usage/?by=tenant&format=csv&{year}") for _ in range(report.runs))
        idle, busy = (1000 * median(times) for times in writes)
        report.note(f"Usage: the CSV of all {pages.LARGE:,} tenants takes {whole:.1f} s.")
        report.note(f"With a volume for each, a write takes {idle:.0f} ms, and {busy:.0f} ms with {RUNNING:,} pods.")
