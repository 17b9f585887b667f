"""Lists with and without a search, and a teacher's overview, at 10,000 tenants: `python -m benchmarks.search`.

It needs no cluster. The pages are drawn in this process, on SQLite or, with `--postgres`, on a fresh PostgreSQL.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import django

from portal.local.postgres import Postgres
from portal.local.state import StackFolder

TENANTS, REQUESTS = 10_000, 20
FIRST_NAMES = ("Anna", "Otto", "Giulia", "Marco", "Léa")
LAST_NAMES = ("Rossi", "Bianchi", "Ferrari", "Schmidt", "Müller", "Esposito", "Romano")
LISTS = (
    "/api/v1/tenants/?search=",
    "/admin/tenants/tenant/?q=",
    "/workspaces/big/members/?q=",
    "/admin/core/auditentry/?q=",
)


def measure() -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client

    from core.actor import SHELL
    from portal.tokens import services as tokens
    from teaching.rosters import services as rosters
    from tenants.accounts.services import Identity
    from tenants.accounts.sign_in import sign_in
    from tenants.enrolment.services import set_role
    from workspaces import services as workspaces

    call_command("migrate", verbosity=0)
    fields = {"prettyName": "Course", "quota": {"cpu": "1", "memory": "1Gi", "instances": 1}}
    lines = [f"s{n},s{n}@example.org,{FIRST_NAMES[n % 5]},{LAST_NAMES[n % 7]}" for n in range(TENANTS)]
    for name, people in (("big", lines[: TENANTS // 10]), ("rest", lines[TENANTS // 10 :])):
        rows = rosters.read("\n".join(["Username,Email,First name,Last name", *people])).rows
        rosters.apply(actor=SHELL, workspace=workspaces.create(actor=SHELL, name=name, fields=fields), rows=rows)
    account = sign_in(Identity("admin", "admin", "admin@example.org", True, "Test", "Admin", True))
    assert account.tenant
    set_role(actor=SHELL, tenant=account.tenant, workspace_name="big", role="manager")
    connection.cursor().execute("ANALYZE")
    client = Client(SERVER_NAME="127.0.0.1")
    client.force_login(account)
    bearer = {"Authorization": f"Bearer {tokens.issue(actor=SHELL, account=account, name='search', days=1)[1]}"}

    def processor_seconds() -> float:
        """With PostgreSQL's share. Unlike the clock, this does not count what else the machine is doing."""
        if connection.vendor == "sqlite":
            return time.process_time()
        backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
        return time.process_time() + int(backend.read_text().split()[0]) / 1e9

    def cost(path: str) -> str:
        seconds = []
        for _ in range(REQUESTS):
            started = processor_seconds()
            assert client.get(path, headers=bearer if "/api/" in path else {}).status_code == 200, path
            seconds.append(processor_seconds() - started)
        return f"{1000 * median(seconds):.0f} ms"

    for path in LISTS:
        print(f"{path.partition('?')[0]}: {cost(path.partition('?')[0])}, searched {cost(path + 'muller, anna')}")
    print(f"A teacher's overview: {cost('/')}")


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{folder}/db.sqlite3"
        if "--postgres" in sys.argv:
            server = Postgres(StackFolder(folder))
            stack.callback(server.stop)
            server.process.start()
            url = server.url
        os.environ.update(
            DJANGO_SETTINGS_MODULE="portal.settings.local", PORTAL_DATABASE_URL=url, PORTAL_LOG_LEVEL="ERROR"
        )
        django.setup()
        measure()


if __name__ == "__main__":
    main()
