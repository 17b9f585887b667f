"""A person's own edit, while a roster creates thousands of tenants in another course."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.report import Report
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


def _edits_during_import(site: Site, token: str, workspace: str) -> tuple[list[float], float]:
    """The seconds until each edit was answered, and those that the import took."""
    site.add_workspace(workspace)
    seconds: list[float] = []
    with ThreadPoolExecutor(1) as thread, tls.loopback_session() as session:
        session.headers["Authorization"] = f"Bearer {token}"
        importing = thread.submit(_import, site, workspace)
        while not importing.done():
            started, change = time.monotonic(), {"createSandbox": len(seconds) % 2 == 0}
            session.patch(f"{site.url}/api/v1/me/", json=change, timeout=300).raise_for_status()
            seconds.append(time.monotonic() - started)
            time.sleep(0.1)
        return seconds, importing.result()


def measure(report: Report) -> None:
    with fresh_site() as site:
        site.stack.application.processes["worker-1"].stop()  # or each run would compete with the sync of the last
        site.add(people("editor", 1))
        token = site.stack.application.manage("shell", "--no-imports", "-c", _TOKEN).stdout.strip()
        runs = [_edits_during_import(site, token, f"{COURSE}{run}") for run in range(report.runs)]
    edits = [one for seconds, _took in runs for one in seconds]
    detail = f"median {median(edits):.2f} s of {len(edits)}; imports took {', '.join(f'{s:.1f}' for _e, s in runs)} s"
    report.add(f"An own edit while a roster creates {TENANTS:,} tenants, slowest", max(edits), 0.5, "s", detail)


_TOKEN = """
from core.actor import SHELL
from portal.tokens.services import issue
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in
print(issue(actor=SHELL, account=sign_in(Identity("editor", "editor00000")), name="benchmark")[1])
"""
