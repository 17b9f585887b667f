"""`migrate` beside the previous version, which goes on using the tables in whatever order it likes."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from core.postgresql.schema import QUIET_SECONDS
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
# Whether `migrate` is held up: in a lock's queue, or between two tries.
HELD_UP = """
    SELECT count(*) FROM pg_stat_activity
    WHERE wait_event_type = 'Lock' OR state = 'idle in transaction' AND query LIKE 'RELEASE SAVEPOINT%'
"""


def ask(database, query):
    with psycopg.connect(database.url) as connection:
        return [value for (value,) in connection.execute(query)]


def tables(database):
    return ask(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")


@pytest.fixture
def pool():
    with ThreadPoolExecutor(len(USERS)) as pool:
        yield pool


@pytest.mark.parametrize("user", USERS)
def test_a_migration_that_waits_for_a_transaction_is_not_in_its_way(database, run, pool, user):
    """The assignments' tables refer to tenants, and then to namespaces. A new tenant is written the other way round."""
    begin, mode = USERS[user]
    database.load(DUMPS / "0.2.0.sql")
    run("migrate", "assignments", "zero")
    with psycopg.connect(database.url) as connection:
        connection.execute(f"{begin}; LOCK core_managednamespace IN {mode} MODE")
        migrating = pool.submit(run, "migrate")
        wait_until(lambda: migrating.done() or ask(database, HELD_UP) != [0])
        connection.execute(f"SET lock_timeout = '10s'; LOCK {', '.join(tables(database))} IN {mode} MODE")
    migrating.result()
    assert "assignments_team" in tables(database)


def test_a_migration_says_which_table_a_backup_keeps_it_from_and_goes_on_afterwards(database, run, pool):
    database.load(DUMPS / "0.1.0.sql")
    with psycopg.connect(database.url) as backup:
        backup.execute("SELECT FROM tenants_sshkey")
        migrating = pool.submit(run, "migrate")
        waiting = f"SELECT pid FROM pg_stat_activity WHERE query_start - xact_start > '{QUIET_SECONDS + 1}s'"
        wait_until(lambda: migrating.done() or ask(database, waiting))
    [warning] = [line for line in migrating.result().stderr.splitlines() if "waits for a backup" in line]
    assert "tenants_sshkey" in warning
    run("migrate", "--check")


def test_no_transaction_fails_while_every_migration_since_the_first_release_runs(database, run, pool):
    database.load(DUMPS / "0.1.0.sql")
    names, over = tables(database), threading.Event()
    busy = ["tenants_tenant", "workspaces_workspace", "core_managednamespace", "enrolment_membership"]

    def use(user):
        (begin, mode), chance, done = USERS[user], random.Random(user), 0
        with psycopg.connect(database.url, autocommit=True) as connection:
            while not over.wait(chance.uniform(0, 0.1)):
                with connection.transaction():
                    connection.execute(begin)
                    for name in [*chance.sample(busy, 3), chance.choice(names)]:
                        connection.execute(f"LOCK {name} IN {mode} MODE; SELECT pg_sleep(0.005)")
                done += 1
        return done

    users = [pool.submit(use, user) for user in USERS]
    try:
        run("migrate")
    finally:
        over.set()
    assert all(user.result() for user in users)
    run("migrate", "--check")
