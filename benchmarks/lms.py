"""The hourly sync of 80 linked courses of 300: with nothing changed, and with one student gone."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from urllib.parse import parse_qs, urlsplit

from celery import Celery

from benchmarks.report import Report, p95
from benchmarks.site import PATIENCE_SECONDS, Site, fresh_site, people, wait_quiet
from portal.local import tls

COURSES, SIZE, PAGE = 80, 300, 50  # Canvas gives 50 people at a time
TABLES = ("tenants_tenant", "workspaces_workspace", "enrolment_membership", "enrolment_invitation", "core_auditentry")


@contextmanager
def _platform(courses: dict[str, list[str]]) -> Iterator[str]:
    """It does as little as a platform can, since it shares the processor with the portal."""

    class PlatformHandler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer({"access_token": "token"})

        def do_GET(self) -> None:
            address = urlsplit(self.path)
            names, start = courses[address.path[1:]], int(parse_qs(address.query).get("from", ["0"])[0])
            members = [
                {"user_id": name, "roles": ["Learner"], "ext_user_username": name, "email": f"{name}@example.org"}
                | {"given_name": "Test", "family_name": name}
                for name in names[start : start + PAGE]
            ]
            self.answer({"members": members}, f"?from={start + PAGE}" if start + PAGE < len(names) else "")

        def answer(self, body: object, following: str = "") -> None:
            self.send_response(200)
            if following:
                self.send_header("Link", f'<{following}>; rel="next"')
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), PlatformHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _link(site: Site, url: str, courses: dict[str, list[str]], students: int) -> None:
    """With the worker stopped, so that each tenant is reconciled once and not once for each course."""
    site.processes["worker-1"].stop()
    site.add([{**person, "workspaces": []} for person in people("s", students)])
    addresses = dict.fromkeys(("issuer", "authUrl", "tokenUrl", "keySetUrl"), url)
    site.api("POST", "lms/platforms/", {"name": "platform", "clientId": "portal", **addresses})
    for name, names in courses.items():
        site.add_workspace(name)
        link = {"platform": "platform", "membershipsUrl": f"{url}/{name}", "notify": False}
        site.api("PUT", f"workspaces/{name}/lms/", link)
        assert site.api("POST", f"workspaces/{name}/lms/sync/")["changes"] == {"enrol": len(names)}
    site.processes["worker-1"].start()


def _sync_all(site: Site, meanwhile: Callable[[], float]) -> tuple[float, list[float]]:
    """The seconds that it took, and what `meanwhile` measured."""
    started = time.monotonic()
    samples: list[float] = []
    since = site.one("UPDATE lms_courselink SET due_at = now() RETURNING due_at").isoformat()
    with Celery(broker=site.stack.redis.url, set_as_current=False) as celery:
        celery.send_task("addons.lms.tasks.sync_due", queue="bulk")
    while not samples or site.one(f"SELECT count(*) FROM lms_courselink WHERE last_sync_at < '{since}'"):
        assert not site.one("SELECT max(error) FROM lms_courselink") and time.monotonic() < started + PATIENCE_SECONDS
        samples.append(meanwhile())
    return time.monotonic() - started, samples


def _rows_written(site: Site, since: int) -> int:
    return sum(site.one(f"SELECT count(*) FROM {table} WHERE xmin::text::bigint > {since}") for table in TABLES)


def measure(report: Report) -> None:
    size = min(SIZE, report.class_size)
    names = [person["name"] for person in people("s", size + size // 10)]
    courses = {f"c{n}": (2 * names)[n % len(names) :][:size] for n in range(max(2, COURSES * size // SIZE))}
    with fresh_site() as site, _platform(courses) as url, tls.loopback_session() as browser:
        _link(site, url, courses, len(names))
        browser.cookies["sessionid"] = site.stack.application.manage(
            "shell", "--no-imports", "-c", _TEACHER
        ).stdout.strip()

        def page() -> float:
            time.sleep(0.05)
            answer = browser.get(f"{site.url}/workspaces/c0/members/", timeout=60, allow_redirects=False)
            assert answer.status_code == 200
            return 1000 * answer.elapsed.total_seconds()

        site.wait_ready()
        wait_quiet(site.processes)
        idle = [page() for _ in range(60)][10:]
        since, writes = site.one("SELECT txid_current()"), site.writes()
        seconds, during = _sync_all(site, page)
        what = f"Hourly sync of {len(courses)} courses of {size}"
        written = _rows_written(site, since) + site.writes() - writes
        report.add(
            f"{what}, nothing changed: writes to the cluster and of people", written, 0, "writes", f"{seconds:.1f} s"
        )
        detail = "; ".join(
            f"{title}: median {median(times):.0f} ms, p95 {p95(times):.0f} ms of {len(times)}"
            for title, times in (("without", idle), ("during", during))
        )
        report.add(f"{what}: added to the Members page, p95", max(0.0, p95(during) - p95(idle)), 25, "ms", detail)

        generations = "SELECT sum(generation) FROM tenants_tenant"
        before, writes = site.one(generations), site.writes()
        courses["c1"].pop()
        _sync_all(site, page)
        site.wait_ready()
        assert site.one("SELECT count(*) FROM enrolment_membership WHERE workspace_id = 'c1'") == size - 1
        detail = f"{site.writes() - writes} writes to the cluster"
        report.add(f"{what}, one student gone", int(site.one(generations) - before), 1, "reconciles", detail)


_TEACHER = """
from django.test import Client
from core.actor import SHELL
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in
from tenants.enrolment.services import set_role
account, client = sign_in(Identity("teacher", "teacher")), Client()
set_role(actor=SHELL, tenant=account.tenant, workspace_name="c0", role="manager")
client.force_login(account)
print(client.session.session_key)
"""
