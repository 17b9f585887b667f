"""A database server that stalls or stops."""

import os
import re
import signal
from contextlib import contextmanager, suppress

import pytest

from tests.factories import make_key
from tests.servers.waiting import wait_until
from tests.system.postgresql.courses import ok

pytestmark = pytest.mark.xdist_group("database")


@contextmanager
def frozen(site):
    """Each of PostgreSQL's processes is the leader of a group of its own."""
    backends = site.sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
    site.postgres.process.freeze()
    try:
        signal_each(backends, signal.SIGSTOP)
        yield
    finally:
        signal_each(backends, signal.SIGCONT)
        site.postgres.process.thaw()
        wait_until(lambda: site.page("ada", "/readyz").ok)


def signal_each(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def test_with_the_server_frozen_the_portal_lives_and_every_request_gets_a_503(site):
    with frozen(site):
        reloads = [site.threads.submit(site.page, "ada", "/") for _ in range(32)]
        assert site.page("ada", "/healthz").status_code == 200
        assert site.page("ada", "/readyz").status_code == 503
        assert site.api("ada").get("me/").json()["code"] == "unavailable"
        for answer in (reload.result() for reload in reloads):
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
            assert "The portal is busy" in answer.text
    ok(site.page("ada", "/"))


def test_behind_a_pooler_that_still_answers_only_one_thread_waits_for_a_frozen_server(site, pooled):
    script = """
        import os, time
        from concurrent.futures import ThreadPoolExecutor
        from django.db import OperationalError, connection

        waited = []

        def ask_until_someone_has_waited(_):
            while not waited:
                try:
                    connection.ensure_connection()
                except OperationalError as error:
                    if "did not answer within" in str(error):
                        waited.append(error)
                    time.sleep(0.05)

        connection.ensure_connection()
        connection.close()
        print("connected")
        while not os.path.exists("frozen"):
            time.sleep(0.1)
        ask_until_someone_has_waited(0)
        waited.clear()
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(ask_until_someone_has_waited, range(6)))
        print("waited:", len(waited))
    """
    with site.running(script, **pooled) as asker:
        wait_until(lambda: "connected" in asker.output())
        with frozen(site):
            (site.state.root / "frozen").touch()
            waited = wait_until(lambda: re.search(r"waited: (\d)", asker.output()))
    assert int(waited[1]) <= 2  # the next may begin just as the first gives up


def test_a_change_ends_when_the_server_freezes_in_the_middle_of_it(site):
    script = """
        import os, signal
        from django.db import OperationalError, connection
        from core.transactions import writing

        connection.ensure_connection()
        backend = connection.connection.info.backend_pid
        try:
            with writing(), writing():
                os.kill(backend, signal.SIGSTOP)
                connection.cursor().execute("SELECT 1")
        except OperationalError as error:
            print(error)
        finally:
            os.kill(backend, signal.SIGCONT)
        with writing():
            print("again")
    """
    output = site.python(script, PORTAL_STALL_SECONDS="2", PORTAL_QUERY_SECONDS="5")
    assert output.splitlines() == ["PostgreSQL did not answer within 7 s.", "again"]


def test_a_form_that_meets_a_stopped_server_can_be_sent_again(site, page):
    key, name = make_key(), 'My <b>"laptop"</b>'
    page.context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in site.cookies("cleo").items()])
    page.goto(f"{site.url}/keys/")
    page.locator("[name=key]").fill(key)
    page.locator("input[name=name]").fill(name)
    site.postgres.process.stop()
    try:
        with page.expect_navigation() as answer:
            page.locator("input[name=name]").press("Enter")
        assert answer.value.status == 503
    finally:
        site.postgres.process.start()
    with page.expect_navigation():
        page.get_by_role("button", name="Send again").click()
    assert [one["name"] for one in ok(site.api("cleo").get("tenants/cleo/keys/"))["results"]] == [name]
