"""A fresh portal on PostgreSQL, as `tenant-portal local --postgres` runs it, and ways to see what it has done."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from benchmarks import usage
from portal.local import tls
from portal.local.control_plane import ControlPlane
from portal.local.process import Process
from portal.local.stack import Options, Stack
from tenants.bulk import MAX_TENANTS

COURSE = "course"
QUOTA = {"cpu": "2", "memory": "4Gi", "instances": 1}
WARM_UP = 16  # tenants that each side makes before the clock starts
PATIENCE_SECONDS = 1200
SETTINGS = {"PORTAL_FULL_PASS_SECONDS": "86400"}  # the drift check is measured by itself, and must not start unasked

Person = dict[str, Any]


def people(prefix: str, count: int) -> list[Person]:
    """Made-up students of the course."""
    names = (f"{prefix}{number:05}" for number in range(count))
    entries = [{"name": COURSE, "role": "user"}]
    return [
        {"name": name, "firstName": "Test", "lastName": name, "email": f"{name}@example.org", "workspaces": entries}
        for name in names
    ]


def wait_until(condition: Callable[[], object], pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Not done after {PATIENCE_SECONDS} s.")
        time.sleep(pause)


def wait_quiet(processes: Mapping[str, Process]) -> None:
    """Until the servers together use less than a quarter of a core, or half a minute has passed."""
    for _ in range(30):
        with usage.timed(processes) as cost:
            time.sleep(1)
        if sum(cost.processor.values()) < 0.25:
            return


class Site:
    def __init__(self, stack: Stack) -> None:
        assert isinstance(stack.cluster, ControlPlane)
        self.stack, self.cluster, self.processes = stack, stack.cluster, stack.processes
        self.url = stack.application.url
        self.database = psycopg.connect(stack.application.settings["PORTAL_DATABASE_URL"], autocommit=True)
        self.session = tls.loopback_session()
        self.session.headers["Authorization"] = f"Bearer {stack.api_token}"

    def api(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        response = self.session.request(method, f"{self.url}/api/v1/{path}", json=body, timeout=300, **options)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response.json()

    def one(self, query: str) -> Any:
        return (self.database.execute(query.encode()).fetchone() or [None])[0]

    def add_workspace(self, name: str) -> None:
        self.api("POST", "workspaces/", {"name": name, "prettyName": name, "quota": QUOTA})

    def add(self, tenants: Sequence[Person]) -> None:
        for start in range(0, len(tenants), MAX_TENANTS):
            self.api("POST", "bulk/tenants/", {"tenants": tenants[start : start + MAX_TENANTS]})

    def wait_synced(self, prefix: str = "") -> None:
        """Until every tenant whose name starts so is ready, with nothing pending."""
        unready = "generation > synced_generation OR status->>'ready' IS DISTINCT FROM 'true'"
        wait_until(
            lambda: not self.one(f"SELECT 1 FROM tenants_tenant WHERE ({unready}) AND name ^@ '{prefix}' LIMIT 1")
        )

    def wait_ready(self) -> None:
        """`wait_synced` for a large site: it polls an index, and reads every row only when little is left."""

        def is_drained() -> bool:
            self.stack.check()
            return not self.one("SELECT min(due_at) FROM tenants_tenant")

        wait_until(is_drained, 0.25)
        self.wait_synced()

    def listed(self, path: str) -> list[Any]:
        return self.cluster.session.get(self.cluster.url + path, timeout=300).json()["items"]

    def writes(self) -> int:
        """How many writes the portal's account has made so far, by the API server's audit log."""
        with self.cluster.audit_log.open() as log:
            return sum(json.loads(line)["stage"] == "ResponseComplete" for line in log)


@contextmanager
def fresh_site(
    *,
    keycloak: bool = False,
    workers: int = 1,
    settings: Mapping[str, str] | None = None,
    node: bool = False,
    app_images: bool = False,
) -> Iterator[Site]:
    options = Options(
        demo=False,
        keycloak=keycloak,
        postgres=True,
        node=node,
        app_images=app_images,
        workers=workers,
        settings={**SETTINGS, **(settings or {})},
    )
    with tempfile.TemporaryDirectory(prefix="portal-bench-") as folder:
        stack = Stack(Path(folder), options)
        try:
            stack.start()
            assert stack.realm or not keycloak, "Keycloak could not be fetched."
            site = Site(stack)
            with site.database, site.session:
                site.add_workspace(COURSE)
                wait_until(lambda: site.api("GET", f"workspaces/{COURSE}/")["status"].get("ready"))
                yield site
        finally:
            stack.stop()
