"""The main lists at two sizes of site and against an earlier revision, and a roster's preview."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from statistics import median
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from benchmarks import revisions, usage
from benchmarks.report import Report, p95
from benchmarks.site import COURSE, Person, Site, fresh_site, people, wait_quiet
from core.api.paging import DEFAULT_LIMIT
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
"""


def _key() -> str:
    return Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def _enrolled(number: int, person: Person) -> Person:
    """Everyone takes three courses, and every tenth the big one too. Those on the first page have an SSH key."""
    entries = [{"name": f"course-{(number // 100 * 3 + step) % (WORKSPACES - 1)}", "role": "user"} for step in range(3)]
    big = [{"name": COURSE, "role": "user" if number else "manager"}] * (number % 10 == 0)
    keys = {"publicKeys": [_key()]} if number < DEFAULT_LIMIT else {}
    return person | keys | {"workspaces": entries + big}


def fill(site: Site, tenants: int) -> None:
    site.add(people("w", 1))
    site.wait_synced()
    wait_quiet(site.processes)
    for name in ("beat", "watcher", "worker-1", "controller-manager", "apiserver"):
        site.processes[name].stop()
    for number in range(WORKSPACES - 1):
        site.add_workspace(f"course-{number}")
    site.add([_enrolled(number, person) for number, person in enumerate(people("s", tenants))])
    site.database.execute(_AS_SYNCED)
    site.database.execute("VACUUM ANALYZE")  # as the server would within a minute


def _seconds(call: Callable[[], object]) -> float:
    started = time.monotonic()
    call()
    return time.monotonic() - started


def _visitors(site: Site) -> dict[str, Any]:
    command, env = [sys.executable, "-m", "benchmarks.visitors"], site.stack.application.env
    return json.loads(subprocess.check_output(command, env=env | {"PORTAL_LOG_LEVEL": "WARNING"}))


def _p95s(page: str, visitors: dict[str, Any], runs: int) -> list[float]:
    """For each server's address, in ms. They are asked in turn, so that a slow spell of the machine meets them all."""
    with tls.loopback_session() as session:

        def get(url: str) -> None:
            headers = visitors[url][page]["headers"]
            answer = session.get(url + PAGES[page][0], headers=headers, allow_redirects=False, timeout=60)
            assert answer.status_code == 200, page

        def run(requests: int) -> list[float]:
            turns = [[_seconds(partial(get, url)) for url in visitors] for _ in range(requests)]
            return [1000 * p95(samples) for samples in zip(*turns, strict=True)]

        run(16)
        return [median(figures) for figures in zip(*(run(REQUESTS) for _ in range(runs)), strict=True)]


def _preview(site: Site, rows: int, runs: int) -> float:
    """Half of the rows are people whom the portal knows."""
    named = [*people("s", rows // 2), *people("n", rows // 2)]
    lines = [f"{one['name']},{one['email']},{one['firstName']},{one['lastName']}" for one in named]
    file = {"file": ("roster.csv", "\n".join(["username,email,first name,last name", *lines]))}
    preview = partial(site.api, "POST", f"workspaces/{COURSE}/roster/?dryRun=true", files=file)
    assert sum(row["action"] != "skip" for row in preview()["rows"]) == rows
    return median(_seconds(preview) for _ in range(runs))


def measure(report: Report) -> None:
    with fresh_site() as small, fresh_site() as large, ExitStack() as later:
        fill(small, SMALL)
        fill(large, LARGE)
        visitors = {site.url: _visitors(site) for site in (small, large)}
        earlier = later.enter_context(revisions.serving(large, report.against, own_indexes=True))
        visitors[earlier.url] = visitors[large.url]
        webs = {"today": large.processes["web"], report.against: earlier.process}
        wait_quiet(large.processes)
        for page in PAGES:
            with usage.timed(webs) as cost:
                before, after, then = _p95s(page, visitors, report.runs)
            report.add(f"{page}, p95 at {LARGE:,} tenants", after, 100, "ms")
            report.add(f"The same against {SMALL:,}", after / before, 1.5, "×", f"{before:.0f} ms there")
            share = cost.processor["today"] / cost.processor[report.against]
            detail = f"{then:.0f} ms there; {share:.2f} × its processor time"
            report.add(f"The same against {report.against}", after / then, 0.5, "×", detail)
            queries = [visitors[site.url][page]["queries"] for site in (large, small)]
            report.add("The same, queries", queries[0], queries[1], "")
        short, long = (_preview(large, rows, report.runs) for rows in (400, 4000))
        report.add(f"Peak memory at {LARGE:,} tenants: web", usage.peak_megabytes(large.processes)["web"], 250, "MB")
    report.add("Roster preview, 4,000 rows against 400", long / short, 12, "×", f"{long:.2f} s against {short:.2f} s")
