"""Each fault strikes while two workers sync over a hundred tenants, and while more are created and edited."""

import pytest

from tests.servers.waiting import wait_until
from tests.system.crowd import Crowd
from tests.system.proxy import Proxy
from tests.thoroughness import THOROUGH

ROUNDS = 2


@pytest.fixture(scope="module", params=["sqlite", "postgres"] if THOROUGH else ["postgres"])
def crowd(request, start_portal):
    settings = {
        "PORTAL_LEASE_SECONDS": "6",
        "PORTAL_MAX_BACKOFF_SECONDS": "3",
        "PORTAL_ACCOUNT_CHECK_SECONDS": "10",
        "PORTAL_HOUSEKEEPING_SECONDS": "30",
    }
    choices = {"postgres": request.param == "postgres", "workers": 2, "demo": False}
    with Proxy() as proxy, start_portal(settings, detour=proxy.lead_to, **choices) as portal:
        portal.proxy = proxy
        yield Crowd(portal)


def survive(crowd, strike, recover, **options):
    crowd.stir()
    crowd.work(1)
    strike()
    try:
        crowd.work(ROUNDS, **options)
    finally:
        recover()
    crowd.work(1)
    crowd.verify_touched()


@pytest.mark.parametrize(
    ("process", "strike", "recover"),
    [
        ("worker-1", "kill", "start"),
        ("worker-1", "freeze", "thaw"),
        ("redis", "stop", "start"),
        ("redis", "freeze", "thaw"),
        ("apiserver", "kill", "start"),
        ("keycloak", "stop", "start"),
        ("watcher", "kill", "start"),
    ],
)
def test_no_edit_is_lost_when_a_process_fails(crowd, process, strike, recover):
    victim = crowd.portal.processes[process]
    survive(crowd, getattr(victim, strike), getattr(victim, recover), kubectl=process != "apiserver")


def test_no_edit_is_lost_when_redis_is_flushed(crowd):
    survive(crowd, crowd.portal.redis.flushall, crowd.portal.redis.flushall)


def test_no_edit_is_lost_when_the_watch_expires(crowd):
    proxy = crowd.portal.proxy
    survive(crowd, lambda: setattr(proxy, "deaf", True), proxy.expire_watches)
    assert proxy.seen[410]


@pytest.mark.parametrize("status", [429, 500])
def test_no_edit_is_lost_when_requests_are_refused(crowd, status):
    proxy = crowd.portal.proxy

    def recover():
        try:
            wait_until(lambda: proxy.seen[status] >= 20)
        finally:
            proxy.refusal = 0

    survive(crowd, lambda: setattr(proxy, "refusal", status), recover)


def test_afterwards_every_edit_is_there_and_nothing_was_duplicated_or_deleted(crowd):
    crowd.verify()
    crowd.assert_nothing_is_left_to_do()
