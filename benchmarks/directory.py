"""The account check, with few of a large LDAP directory's people as tenants."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from celery import Celery

from benchmarks import usage
from benchmarks.report import Report, say
from benchmarks.site import Site, fresh_site, people, wait_quiet, wait_until
from portal.local.keycloak import Realm
from tests.servers.directory import Slapd

TENANTS, ENTRIES = 2000, 50_000
PERIOD = 120  # seconds from one check to the next

# The check reads only the database and Keycloak, so the rows are given what a sign-in and a sync would leave there.
_AS_BOUND = b"""
UPDATE tenants_tenant SET sub = %s, origin = 'found', last_name = 'Person', synced_generation = generation,
pending_since = NULL, due_at = NULL WHERE name = %s
"""


def _fill(site: Site, realm: Realm) -> None:
    def imported(name: str) -> tuple[str, str]:
        return realm.call("GET", f"/users?username={name}&exact=true&briefRepresentation=true")[0]["id"], name

    site.wait_synced()
    for name in ("beat", "watcher", "worker-1", "controller-manager", "apiserver"):
        site.processes[name].stop()
    tenants = people("s", ENTRIES)[:: ENTRIES // TENANTS]
    site.add(tenants)
    with ThreadPoolExecutor(2) as threads:
        site.database.cursor().executemany(_AS_BOUND, list(threads.map(imported, (one["name"] for one in tenants))))
    site.database.execute("UPDATE workspaces_workspace SET due_at = NULL")
    site.processes["worker-1"].start()


def _check(site: Site, slapd: Slapd, what: str) -> tuple[float, int, str]:
    """Its seconds, the entries that the directory gave out for it, and its error."""

    def finished() -> object:
        return site.one("SELECT at FROM core_heartbeat WHERE name = 'account check'")

    processes = site.processes | {"slapd": slapd.process}
    wait_quiet(processes)
    entries, earlier = slapd.entries_read(), finished()
    with usage.timed(processes) as cost, Celery(broker=site.stack.redis.url, set_as_current=False) as celery:
        celery.send_task("tenants.tasks.check_accounts", queue="now")
        wait_until(lambda: finished() != earlier)
    say(f"account check, {what}: {cost}")
    assert not site.one("SELECT count(*) FROM tenants_tenant WHERE suspended_at IS NOT NULL")
    assert not site.one("SELECT count(*) FROM core_hold")
    error = site.one("SELECT error FROM core_heartbeat WHERE name = 'account check'")
    return cost.seconds, slapd.entries_read() - entries, error


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory(prefix="portal-bench-") as folder, fresh_site(keycloak=True) as site:
        realm, slapd = site.stack.realm, Slapd(Path(folder), [one["name"] for one in people("s", ENTRIES)])
        assert realm
        try:
            slapd.process.start()
            realm.call("POST", "/components", slapd.provider())
            _fill(site, realm)
            accounts, cold, warm = realm.call("GET", "/users/count"), [], []
            for _ in range(report.runs):
                realm.call("POST", "/clear-user-cache")
                cold.append(_check(site, slapd, "nobody cached"))
                warm.append(_check(site, slapd, "all cached"))
            imported = realm.call("GET", "/users/count") - accounts
            slapd.process.stop()
            realm.call("POST", "/clear-user-cache")
            seconds, _, error = _check(site, slapd, "directory down")
        finally:
            slapd.process.kill()
    assert "does not answer" in error and not any(failure for _, _, failure in cold + warm)
    what = f"Account check, {TENANTS} tenants in {ENTRIES} entries"
    for state, runs in (("nobody cached", cold), ("all cached", warm)):
        each = ", ".join(f"{run[0]:.1f}" for run in runs)
        report.add(f"{what}, {state}", median(run[0] for run in runs), PERIOD, "s", each)
    report.add("The same, directory down", seconds, PERIOD, "s", "one run; nobody is suspended")
    report.add("Entries that it reads", max(run[1] for run in cold), TENANTS, "", f"{warm[-1][1]} with all cached")
    report.add("Accounts that it makes Keycloak import", imported, 0, "")
