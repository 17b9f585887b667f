"""SIGTERM to each process, run with the commands of the Helm chart, while it has work in hand."""

import json
import socket
import sqlite3
from contextlib import closing

import pytest

from core.actor import SHELL
from core.metrics import recording
from portal.local import tls
from portal.local.redis import Redis
from portal.local.state import HOST
from portal.tokens import services as tokens
from tests.factories import make_tenant, unique
from tests.servers.folders import skip_if_unavailable

CELERY = ("celery", "--app=portal.celery", "--quiet")
ALONE = ("--concurrency=1", "--without-gossip", "--without-mingle", "--without-heartbeat")


@pytest.fixture
def redis(programs):
    with skip_if_unavailable():
        server = Redis(programs.state)
    server.process.start()
    yield server
    server.process.kill()


def test_each_process_finishes_its_work_and_exits_cleanly(lab, programs, redis, settings, wait_until):
    tenant = make_tenant(unique("ada"))
    lab.settle()
    token = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="test")[1]
    port = programs.state.port("web")
    env = {name: getattr(settings, name) for name in ("PORTAL_KUBECONFIG", "PORTAL_SELECTOR")}
    env |= {"PORTAL_REDIS_URL": redis.url, "PORTAL_LOG_LEVEL": "DEBUG"}
    web_flags = ("--config=python:portal.gunicorn", f"--bind={HOST}:{port}")
    web = programs.launch("web", "gunicorn", *web_flags, "portal.wsgi", **env)
    worker = programs.launch("worker", *CELERY, "worker", *ALONE, **env)
    beat = programs.launch("beat", *CELERY, "beat", "--schedule=schedule", **env)
    watcher = programs.launch("watcher", "portal", "watch", **env)

    def stored(query):
        with closing(sqlite3.connect(programs.database, timeout=30)) as database:
            return database.execute(query).fetchall()

    wait_until(lambda: stored("SELECT name FROM core_heartbeat WHERE name IN ('sweep', 'watcher')")[1], 180)
    web.is_ready = lambda: tls.loopback_session().get(f"http://{HOST}:{port}/readyz", timeout=60).ok
    web.wait_ready()
    assert [programs.end(beat), programs.end(watcher)] == [0, 0]

    apiserver, body = lab.cluster.processes["apiserver"], b'{"firstName": "Changed"}'
    apiserver.freeze()  # so that the worker is in the middle of its reconcile
    try:
        with socket.create_connection((HOST, port), timeout=60) as caller:
            head = (
                f"PATCH /api/v1/tenants/{tenant.name}/ HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: Bearer {token}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n"
                "X-Request-ID: the-last-request\r\n\r\n"
            )
            caller.sendall(head.encode())
            assert b" 100 " in caller.recv(100)
            web.ask_to_stop()
            wait_until(lambda: "Handling signal: term" in web.output())
            caller.sendall(body)
            assert b" 200 " in caller.makefile("rb").readline()
        wait_until(lambda: stored("SELECT 1 FROM tenants_tenant WHERE lease != ''"))
        worker.ask_to_stop()
        wait_until(lambda: "Warm shutdown" in worker.output())
    finally:
        apiserver.thaw()
    assert [programs.exit_status(web), programs.exit_status(worker)] == [0, 0]

    assert lab.tenant(tenant.name)["spec"]["firstName"] == "Changed"
    assert stored("SELECT lease, generation - synced_generation FROM tenants_tenant") == [("", 0)]
    counted = {name for (name,) in stored("SELECT name FROM tallies_tally")}
    assert {recording.PASSES, recording.WATCHER_LAG} <= counted

    output = "".join(process.output() for process in programs.started)
    assert token not in output and redis.password not in output
    lines = [json.loads(line) for line in output.splitlines() if line and not line.startswith("worker: Warm shutdown")]
    caused = [line for line in lines if line.get("request_id") == "the-last-request"]
    assert any(line.get("status") == 200 for line in caused) and any(line.get("task_id") for line in caused)
