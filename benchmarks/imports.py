"""A person's own edit, while a roster creates thousands of tenants in another course."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from statistics import median

from benchmarks.report import Report, p95
from benchmarks.site import COURSE, Site, fresh_site, people
from portal.local import tls

TENANTS = 10_000


def _import(site: Site, workspace: str) -> float:
    lines = (f"{one['name']},{one['email']},Test,Person" for one in people(f"{workspace}-", TENANTS))
    roster = "\n".join(["Username,Email,First name,Last name", *lines])
    started = time.monotonic()
    answer = site.api("POST", f"workspaces/{workspace}/roster/", files={"file": ("roster.csv", roster)})
    assert answer["counts"]["create"] == TENANTS, answer["counts"]
    return time.monotonic() - started


def _edits(site: Site, token: str) -> Iterator[float]:
    """The seconds until each is answered."""
    with tls.loopback_session() as session:
        session.headers["Authorization"] = f"Bearer {token}"
        for on in cycle([True, False]):
            time.sleep(0.1)
            started = time.monotonic()
            session.patch(f"{site.url}/api/v1/me/", json={"createSandbox": on}, timeout=300).raise_for_status()
            yield time.monotonic() - started


def measure(report: Report) -> None:
    idle: list[float] = []
    during, imports = [], []
    with fresh_site() as site, ThreadPoolExecutor(1) as thread:
        site.processes["worker-1"].stop()  # or each run would compete with the sync of the last
        site.add(people("editor", 1))
        edits = _edits(site, site.stack.application.manage("shell", "--no-imports", "-c", _TOKEN).stdout.strip())
        for run in range(report.runs):
            site.add_workspace(f"{COURSE}{run}")
            idle += islice(edits, 20)
            importing = thread.submit(_import, site, f"{COURSE}{run}")
            while not importing.done():
                during.append(next(edits))
            imports.append(f"{importing.result():.1f}")
    detail = (
        f"median {median(during):.2f} s and slowest {max(during):.2f} s of {len(during)}; "
        f"without an import, median {median(idle):.2f} s and p95 {p95(idle):.2f} s; imports took {', '.join(imports)} s"
    )
    report.add(f"An own edit while a roster creates {TENANTS:,} tenants, p95", p95(during), 0.5, "s", detail)


_TOKEN = """
from core.actor import SHELL
from portal.tokens.services import issue
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in
print(issue(actor=SHELL, account=sign_in(Identity("editor", "editor00000")), name="benchmark")[1])
"""
