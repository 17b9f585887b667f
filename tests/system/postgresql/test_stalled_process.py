"""A process that stalls, and statements that take too long."""

from concurrent.futures import FIRST_COMPLETED, wait

import pytest

from tests.factories import make_key, unique
from tests.servers.waiting import wait_until
from tests.system.postgresql.courses import ok, person

pytestmark = pytest.mark.xdist_group("database")

STALLS = {
    "between statements": "stall()",
    "among many rows": """cursor.executemany("SELECT %s", ([stall() if n == 700 else n] for n in range(1000)))""",
    "in a long answer": """cursor.connection.pgconn.send_query(b"SELECT repeat('x', 20000000)"); stall()""",
}


@pytest.mark.parametrize(
    ("moment", "route"),
    [*((moment, "direct") for moment in STALLS), ("between statements", "pooled"), ("in a long answer", "pooled")],
    indirect=["route"],
)
def test_a_holder_that_stalls_loses_its_lock_and_its_change(site, moment, route):
    name = unique("victim")
    ok(site.api().post("tenants/", json=person(name)))
    script = f"""
        import os, signal
        from django.db import OperationalError, connection
        from core.transactions import writing
        from tenants.models import Tenant

        def stall():
            print("stalling")
            os.kill(os.getpid(), signal.SIGSTOP)

        try:
            with writing(), connection.cursor() as cursor:
                Tenant.objects.filter(name="{name}").update(first_name="Stalled")
                {STALLS[moment]}
        except OperationalError:
            print("refused", Tenant.objects.get(name="{name}").first_name)
    """
    with site.running(script, PORTAL_STALL_SECONDS="4", **route) as holder:
        wait_until(lambda: "stalling" in holder.output())
        assert site.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted") == [2]
        wait_until(lambda: site.api().post(f"tenants/{name}/suspend/", json={}).ok)
        holder.thaw()
        wait_until(lambda: "refused Test" in holder.output())


def test_a_waiter_that_stalls_is_not_handed_the_lock(site):
    script = "from core.transactions import writing\nwith writing(): pass"
    with site.holding(), site.running(script) as waiter:
        site.wait_for_waiters(1)
        waiter.freeze()
        wait_until(lambda: site.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == [0], timeout=8)


def test_while_a_change_holds_on_pages_answer_and_other_changes_give_up(site):
    site.sql("UPDATE tenants_tenant SET active_at = '2001-01-01', idle = true WHERE name = 'ada'")
    site.sql("UPDATE tokens_apitoken SET last_used_at = NULL")
    [pk] = site.sql("SELECT id FROM tenants_tenant WHERE name = 'ada'")
    rows = (f"SELECT 1 FROM {table} FOR UPDATE" for table in ("tenants_tenant", "tokens_apitoken"))
    with site.holding(), site.holding(*rows):
        add_key = lambda: site.api("bob").post("tenants/bob/keys/", json={"key": make_key()})  # noqa: E731
        changes = [site.threads.submit(add_key) for _ in range(12)]
        wait(changes, return_when=FIRST_COMPLETED)
        for path in ("/healthz", "/readyz", "/", "/keys/", "/workspaces/"):
            assert site.page("ada", path).status_code == 200
        assert site.page("admin", f"/admin/tenants/tenant/do/suspend/?id={pk}").status_code == 200
        ok(site.api("ada").get("me/"))
        assert not all(change.done() for change in changes)
        for answer in (change.result() for change in changes):
            assert (answer.status_code, answer.headers["Retry-After"], answer.json()["code"]) == (
                503,
                "5",
                "unavailable",
            )
    site.page("ada", "/")
    assert site.sql("SELECT idle FROM tenants_tenant WHERE name = 'ada'") == [False]


def test_a_statement_has_a_time_limit_but_not_in_a_migration(site, route):
    script = """
        from django.core.management import call_command
        from django.db import connection, transaction

        def limits(cursor):
            names = ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout")
            return [cursor.execute(f"SHOW {name}").fetchone()[0] for name in names]

        def show():
            with transaction.atomic():
                print(*limits(connection.cursor()), connection.connection.answer_seconds)
            print(*limits(connection.cursor()))

        show()
        call_command("migrate", verbosity=0)
        show()
        with connection.schema_editor():
            print(*limits(connection.cursor()))
    """
    outside = "0 0 0" if route else "30s 12s 10s"
    assert site.python(script, **route).splitlines() == ["30s 12s 10s 32", outside, "0 0 0 None", "0 0 0", "0 0 0"]


def test_export_and_import_work_through_a_pooler(site, pooled):
    name = unique("pooled")
    ok(site.api().post("tenants/", json=person(name)))
    exported = site.application.manage("export", env=pooled).stdout
    site.application.manage("import", "-", input=exported.replace(f"lastName: {name}", "lastName: Pooled"), env=pooled)
    assert ok(site.api().get(f"tenants/{name}/"))["lastName"] == "Pooled"
