"""`migrate` beside the previous version, which goes on using the tables in whatever order it likes."""

import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from core.postgresql.schema import WAITING
from core.transactions import EDIT_LOCK, IMPORT_LOCK
from tests.servers.waiting import wait_until
from tests.upgrades.database import DUMPS

TAKE_TURN = "SELECT pg_advisory_xact_lock({})".format
# How each begins, and how it locks a table: as an INSERT does, or as a SELECT.
USERS = {
    "change": (TAKE_TURN(IMPORT_LOCK), "ROW EXCLUSIVE"),  # all changes of release 0.1
    "edit": (TAKE_TURN(EDIT_LOCK), "ROW EXCLUSIVE"),
    "write-out-of-turn": ("SELECT", "ROW EXCLUSIVE"),  # a session, or metrics
    "read": ("SELECT", "ACCESS SHARE"),
}
TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
APPLIED = "SELECT count(*) FROM django_migrations"


def ask(database, statement):
    with psycopg.connect(database.url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return [value for (value,) in cursor] if cursor.description else None


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as pool:
        yield pool


@pytest.fixture
def migrate_beside(database, run, pool):
    """From the first release, while each of `users` is called over and over with a connection of its own."""
    database.load(DUMPS / "0.1.0.sql")
    over = threading.Event()

    def repeat(use):
        with psycopg.connect(database.url, autocommit=True) as connection:
            while not over.is_set():
                use(connection)

    def migrate_beside(users):
        running = [pool.submit(repeat, use) for use in users]
        try:
            run("migrate")
        finally:
            over.set()
        assert [user.exception() for user in running] == [None] * len(users)
        run("migrate", "--check")

    return migrate_beside


@pytest.mark.parametrize("user", USERS)
def test_a_migration_that_waits_for_a_transaction_does_not_deadlock_with_it(database, run, pool, user):
    """The assignments' tables refer to tenants and to namespaces. Adding them stops writes, and dropping them reads."""
    begin, mode = USERS[user]
    database.load(DUMPS / "0.2.0.sql")
    for target in ("zero", "0001"):
        with psycopg.connect(database.url) as connection:
            connection.execute(f"{begin}; LOCK core_managednamespace IN {mode} MODE")
            migrating = pool.submit(run, "migrate", "assignments", target)
            wait_until(lambda job=migrating: job.done() or ask(database, "SELECT pid FROM pg_locks WHERE NOT granted"))
            connection.execute(f"SET lock_timeout = '30s'; LOCK {', '.join(ask(database, TABLES))} IN {mode} MODE")
        migrating.result()
        assert ("assignments_team" in ask(database, TABLES)) == (target == "0001")


def test_no_transaction_fails_while_every_migration_since_the_first_release_runs(migrate_beside):
    busy = ["tenants_tenant", "workspaces_workspace", "core_managednamespace", "enrolment_membership", "django_session"]

    def user(name):
        (begin, mode), chance = USERS[name], random.Random(name)

        def use(connection):
            with connection.transaction():
                connection.execute(begin)
                for table in chance.sample(busy, 3):
                    connection.execute(f"LOCK {table} IN {mode} MODE; SELECT pg_sleep(0.005)")
            connection.execute(f"SELECT pg_sleep({chance.uniform(0, 0.1)})")

        return use

    migrate_beside([user(name) for name in USERS])


def test_a_migration_gets_its_turn_among_reads_that_always_overlap(migrate_beside):
    def reader(seconds):
        return lambda connection: connection.execute(f"SELECT count(*), pg_sleep({seconds}) FROM tenants_tenant")

    migrate_beside([reader(seconds) for seconds in (0.02, 0.03, 0.05, 0.07, 0.11, 0.13)])


def test_a_migration_does_not_wait_for_autovacuum_to_finish(database, migrate_beside):
    for_hours = "autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1"
    ask(database, f"CREATE TABLE large WITH ({for_hours}, fillfactor = 10) AS SELECT generate_series(1, 200000)")
    ask(database, "ALTER SYSTEM SET autovacuum_naptime = 1")
    ask(database, "SELECT pg_reload_conf()")
    wait_until(lambda: ask(database, "SELECT pid FROM pg_stat_progress_vacuum WHERE relid = 'large'::regclass"), 120)
    migrate_beside([])


@pytest.mark.parametrize(
    "holding", [TAKE_TURN(IMPORT_LOCK), "SELECT FROM without_model"], ids=["import", "read-of-a-table-without-model"]
)
def test_a_migration_says_that_it_waits_and_goes_on_afterwards(database, wheel, env, run, pool, holding):
    database.load(DUMPS / "0.1.0.sql")
    ask(database, "CREATE TABLE without_model ()")
    applied = ask(database, APPLIED)
    options = {"env": wheel.env | env, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with psycopg.connect(database.url) as holder:
        holder.execute(holding)
        with subprocess.Popen(["tenant-portal", "migrate"], **options) as migrating:
            try:
                assert pool.submit(any, (WAITING in line for line in migrating.stderr)).result(120)
                assert ask(database, APPLIED) == applied
            finally:
                holder.rollback()
                _, errors = migrating.communicate(timeout=300)
    assert migrating.returncode == 0, errors
    run("migrate", "--check")
