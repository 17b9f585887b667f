"""The main lists at two sizes of site, and a roster's preview."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from benchmarks.report import Report, p95, say
from benchmarks.site import COURSE, Person, Site, fresh_site, people, wait_quiet
from portal.local import tls

SMALL, LARGE, WORKSPACES, REQUESTS = 1000, 10_000, 300, 100
PAGES = {
    "Dashboard": ("/", "s00010"),
    "Member list": (f"/workspaces/{COURSE}/members/", "s00000"),
    "API list": ("/api/v1/tenants/", "admin"),
    "Admin list": ("/admin/tenants/tenant/", "admin"),
}

# Pages read the database only, so the rows are given what a sync would leave there.
_AS_SYNCED = b"""
UPDATE tenants_tenant SET synced_generation = generation, pending_since = NULL, due_at = NULL, status = model.status
FROM (SELECT status FROM tenants_tenant WHERE name = 'w00000') AS model;
UPDATE core_managednamespace SET state = model.state, uid = model.uid, hard = model.hard, used = model.used
FROM (SELECT * FROM core_managednamespace WHERE name = 'tenant-w00000') AS model
WHERE core_managednamespace.prefix = 'tenant';
ANALYZE
"""


def _enrolled(number: int, person: Person) -> Person:
    """Everyone takes three courses, and every tenth the big one too."""
    entries = [{"name": f"course-{(number // 100 * 3 + step) % (WORKSPACES - 1)}", "role": "user"} for step in range(3)]
    big = [{"name": COURSE, "role": "user" if number else "manager"}] * (number % 10 == 0)
    return person | {"workspaces": entries + big}


def _fill(site: Site, tenants: int) -> None:
    site.add(people("w", 1))
    site.wait_synced()
    wait_quiet(site.processes)
    for name in ("beat", "watcher", "worker-1", "controller-manager", "apiserver"):
        site.processes[name].stop()
    for number in range(WORKSPACES - 1):
        site.add_workspace(f"course-{number}")
    site.add([_enrolled(number, person) for number, person in enumerate(people("s", tenants))])
    site.database.execute(_AS_SYNCED)


def _seconds(call: Callable[[], object]) -> float:
    started = time.monotonic()
    call()
    return time.monotonic() - started


def _visit(site: Site, runs: int) -> dict[str, Any]:
    command = [sys.executable, "-m", "benchmarks.visitors"]
    visits = json.loads(subprocess.check_output(command, env=site.stack.application.env).splitlines()[-1])
    wait_quiet(site.processes)
    for page, visit in visits.items():
        with tls.loopback_session() as session:
            session.headers.update(visit["headers"])
            get = partial(session.get, site.url + PAGES[page][0], allow_redirects=False, timeout=60)
            assert all(get().status_code == 200 for _ in range(16)), page
            visit["p95"] = 1000 * median(p95([_seconds(get) for _ in range(REQUESTS)]) for _ in range(runs))
        say(f"{page}: p95 {visit['p95']:.0f} ms, {visit['queries']} queries")
    return visits


def _preview(site: Site, rows: int, runs: int) -> float:
    """Half of the rows are people whom the portal knows."""
    named = [*people("s", rows // 2), *people("n", rows // 2)]
    lines = [f"{one['name']},{one['email']},{one['firstName']},{one['lastName']}" for one in named]
    file = {"file": ("roster.csv", "\n".join(["username,email,first name,last name", *lines]))}
    preview = partial(site.api, "POST", f"workspaces/{COURSE}/roster/?dryRun=true", files=file)
    assert sum(row["action"] != "skip" for row in preview()["rows"]) == rows
    return median(_seconds(preview) for _ in range(runs))


def measure(report: Report) -> None:
    with fresh_site() as site:
        _fill(site, SMALL)
        small = _visit(site, report.runs)
    with fresh_site() as site:
        _fill(site, LARGE)
        large = _visit(site, report.runs)
        short, long = (_preview(site, rows, report.runs) for rows in (400, 4000))
    for page in PAGES:
        before, after = small[page], large[page]
        report.add(f"{page}, p95 at {LARGE:,} tenants", after["p95"], 100, "ms")
        report.add(
            f"The same against {SMALL:,}", after["p95"] / before["p95"], 1.5, "×", f"{before['p95']:.0f} ms there"
        )
        report.add("The same, queries", after["queries"], before["queries"], "")
    report.add("Roster preview, 4,000 rows against 400", long / short, 12, "×", f"{long:.2f} s against {short:.2f} s")
