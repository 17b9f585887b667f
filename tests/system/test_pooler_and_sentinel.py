"""A whole portal that knows PostgreSQL only through PgBouncer, and Redis only through Sentinel."""

from contextlib import ExitStack
from datetime import UTC, datetime

import psycopg
import pytest

from portal.local.postgres import Postgres
from portal.local.state import StackFolder
from tests.factories import unique
from tests.servers.folders import skip_if_unavailable
from tests.servers.lab import granted
from tests.servers.pgbouncer import pgbouncer
from tests.servers.sentinel import MASTER, PASSWORD, SENTINEL_PASSWORD, sentinel_group
from tests.servers.thrift import thrifty
from tests.servers.waiting import wait_until
from tests.system.people import accepted, add_tenant, add_workspace, synced


@pytest.fixture(scope="module")
def site(start_portal, server_folder):
    """Its database is empty until `migrate` fills it through the pooler, and is not on UTC."""
    with ExitStack() as servers:
        with skip_if_unavailable():
            postgres = thrifty(Postgres(StackFolder(server_folder("database"))))
        servers.callback(postgres.stop)
        postgres.process.start()
        with psycopg.connect(postgres.url) as connection:
            connection.execute("ALTER DATABASE postgres SET timezone = 'Asia/Tokyo'")
        url = servers.enter_context(pgbouncer(server_folder("pgbouncer"), postgres.url))
        group = servers.enter_context(sentinel_group(server_folder("sentinel"), replicas=2))
        settings = {"PORTAL_DATABASE_URL": url, "PORTAL_REQUESTS_PER_SECOND": "1000", **group.settings()}
        portal = servers.enter_context(start_portal(settings, demo=False, keycloak=False))
        portal.group, portal.course = group, add_workspace(portal)
        yield portal


def enrol(site):
    name = unique("ada")
    add_tenant(site, name, workspaces=[{"name": site.course, "role": "user"}])
    return name


def assert_synced(site, name):
    assert synced(site, f"tenants/{name}/")["status"]["ready"]
    assert granted(site.cluster, f"tenant-{name}")[0] == "2"


def test_it_syncs_exports_and_tells_the_time(site):
    before = datetime.now(UTC).replace(microsecond=0)
    assert_synced(site, name := enrol(site))
    created = accepted(site.api.get(f"tenants/{name}/"))["createdAt"]
    assert before <= datetime.fromisoformat(created) <= datetime.now(UTC)
    assert f"name: {name}" in site.manage("export").stdout


@pytest.mark.parametrize("strike", ["kill", "freeze"])
def test_every_process_follows_a_failover_and_no_edit_is_lost(site, strike):
    group = site.group
    old, pids = group.master(), {name: process.pid for name, process in site.processes.items()}
    getattr(group.servers[old], strike)()
    meanwhile = enrol(site)
    wait_until(lambda: group.master() != old)
    assert_synced(site, meanwhile)

    master = group.client(group.master())
    master.delete("cluster-turn", *master.keys("portal:rate:*"))

    def both_limits_are_shared():
        assert_synced(site, enrol(site))
        return master.exists("cluster-turn") and master.keys("portal:rate:*")

    wait_until(both_limits_are_shared)
    site.stack.check()
    assert {name: process.pid for name, process in site.processes.items()} == pids


def test_a_silent_sentinel_stops_nothing_and_doctor_names_it(site):
    port, first = next(iter(site.group.sentinels.items()))
    first.freeze()
    try:
        assert_synced(site, enrol(site))
        report = site.manage("doctor").stdout
    finally:
        first.thaw()
    assert "Redis: the master answers" in report and f":{port} does not answer" in report


def test_no_password_is_shown_when_the_sentinels_refuse_theirs(site):
    done = site.manage("doctor", env={"PORTAL_REDIS_SENTINEL_PASSWORD": "a-wrong-password"}, check=False)
    assert done.returncode == 1 and "Correct PORTAL_REDIS_SENTINEL_PASSWORD" in done.stdout
    assert f"Redis: No master found for '{MASTER}'\n" in done.stdout
    said = done.stdout + done.stderr + "".join(one.output() for one in site.stack.application.processes.values())
    assert not [secret for secret in (PASSWORD, SENTINEL_PASSWORD, "a-wrong-password") if secret in said]
