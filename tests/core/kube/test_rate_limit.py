"""Waits are read off the turns that are handed out, and off a clock that the tests hold."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from core import pause
from core.kube import rate_limit
from core.kube.client import Client
from core.kube.rest import KubeError
from portal.local.cluster import write_kubeconfig
from portal.local.redis import Redis
from portal.local.state import StackFolder


@pytest.fixture
def waits(monkeypatch):
    slept = []
    for module in (rate_limit, pause):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: 1 + sum(slept), sleep=slept.append))
    return slept


@pytest.fixture
def refusals(settings, tmp_path):
    """A server that answers 429 with each `Retry-After` in this list, and then 200."""
    pauses = []

    class Answers(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(429 if pauses else 200)
            self.send_header("Retry-After", pauses.pop(0) if pauses else "")
            self.end_headers()
            self.wfile.write(b"{}")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Answers) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        entry = {"server": f"http://127.0.0.1:{server.server_port}"}
        settings.PORTAL_KUBECONFIG = str(write_kubeconfig(tmp_path / "kubeconfig", entry, "token"))
        yield pauses
        server.shutdown()


def test_a_short_pause_is_waited_out(refusals, waits):
    refusals += ["2", "1"]
    assert Client().request("GET", "/api") == {}
    assert waits == [2, 1]


def test_a_read_that_had_to_wait_renews_the_lease(refusals, waits):
    refusals += ["2"]
    renewed = []
    Client(lambda: renewed.append(sum(waits))).request("GET", "/api")
    assert renewed == [0, 2]


def test_during_a_long_pause_nothing_is_sent_and_the_queue_is_told_how_long(refusals, waits):
    refusals += ["30", "unsent"]
    for _ in range(2):
        with pytest.raises(KubeError) as refusal:
            Client().request("GET", "/api")
        assert refusal.value.retry_after == 30
    assert (refusals, waits) == (["unsent"], [])


def test_requests_keep_to_the_cap(refusals, waits, settings):
    settings.PORTAL_REQUESTS_PER_SECOND = 4
    for _ in range(5):
        Client().request("GET", "/api")
    assert sum(waits) == 1


def test_processes_share_the_cap_and_keep_to_it_alone_without_redis(settings, server_folder):
    server, one, other = Redis(StackFolder(server_folder("redis"))), rate_limit.RateLimiter(), rate_limit.RateLimiter()
    settings.CELERY_BROKER_URL = server.url
    server.process.start()
    try:
        assert [round(process.take_turn(100) / 100) for process in (one, other, one)] == [0, 1, 2]
    finally:
        server.process.kill()
    assert [round(process.take_turn(100) / 100) for process in (one, other, one)] == [0, 0, 1]
