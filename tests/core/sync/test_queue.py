"""Wake-ups on a kept connection to a real Redis."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery import Celery
from redis import Redis as Client

from core.pause import Pause
from core.sync import queue
from portal.local.redis import Redis
from portal.local.state import StackFolder


@pytest.fixture
def server(server_folder, settings, monkeypatch):
    server = Redis(StackFolder(server_folder("redis")))
    settings.CELERY_BROKER_URL = server.url
    app = Celery(set_as_current=False, fixups=[])
    app.config_from_object(settings, namespace="CELERY")
    monkeypatch.setattr(queue, "current_app", app)
    monkeypatch.setattr(queue, "_redis_pause", Pause())
    server.process.start()
    wake()
    yield server
    server.process.kill()


def wake(*_):
    queue.send("core.tasks.sweep")


def counts(server):
    """The wake-ups that wait, and the connections that Redis has accepted, including this one."""
    with Client.from_url(server.url) as client:
        return client.llen(queue.NOW), client.info("stats")["total_connections_received"]


def test_wake_ups_in_a_row_open_no_connection(server):
    _, before = counts(server)
    for _ in range(5):
        wake()
    assert counts(server) == (6, before + 1)


def test_threads_lose_no_wake_up(server):
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(wake, range(64)))
    assert counts(server)[0] == 65


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_opens_its_own_connection_and_leaves_ours_open(server):
    _, before = counts(server)
    if not (child := os.fork()):
        try:
            wake()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    wake()
    assert counts(server) == (3, before + 2)


def test_the_first_wake_up_after_a_restart_arrives(server):
    server.process.restart()
    wake()
    assert counts(server)[0] == 1


def test_a_wake_up_that_gets_no_answer_is_sent_again_on_a_new_connection(server):
    with Client.from_url(server.url) as client:
        client.client_pause(1200, all=False)  # longer than one attempt waits, and shorter than two
    wake()
    assert not queue._redis_pause.seconds_left
    assert counts(server)[0] >= 2


def test_a_frozen_redis_is_given_up_on_and_used_again_later(server, monkeypatch):
    server.process.freeze()
    wake()
    server.process.thaw()
    assert queue._redis_pause.seconds_left
    monkeypatch.setattr(queue, "_redis_pause", Pause())
    before, _ = counts(server)
    wake()
    assert counts(server)[0] > before
