"""Which stops of pods the brake lets through. `test_over_quota` follows one hold on a real cluster."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.admin.brake import released
from core.audit.models import AuditEntry
from core.sync import brake
from core.sync.models import Hold, ManagedNamespace
from core.text import timestamp
from tests.portal.test_metrics import TOKEN, scrape


@pytest.fixture(autouse=True)
def _two_at_most(db, settings):
    settings.PORTAL_BRAKE = 2


def warning(minutes):
    stop_at = timestamp(timezone.now() + timedelta(minutes=minutes))
    return {"limit": "0", "stopping": True, "stop_at": stop_at, "approved": False}


def falls_due(name, minutes=0):
    warnings = {"limits.cpu": warning(minutes)}
    ManagedNamespace.objects.create(name=name, state="ready", enforced=True, quota_warnings=warnings)


def let_through():
    brake.review_stops()
    return [namespace.name for namespace in ManagedNamespace.objects.order_by("name") if namespace.due_to_stop]


def test_those_that_follow_within_the_hour_are_held_too_and_keep_their_time_when_released():
    for name, minutes in {"a": 0, "b": 5, "c": 50, "tomorrow": 24 * 60}.items():
        falls_due(name, minutes)
    assert let_through() == []
    hold = Hold.objects.get()
    assert hold.subjects == ["namespace/a", "namespace/b", "namespace/c"]
    assert released(hold)[0] == "In a the newest pods are stopped until it fits its quota. Its volumes are kept."
    brake.release(actor=SHELL, action="stop")
    assert let_through() == ["a"] and not brake.open_hold("stop")


def test_a_trickle_is_held_once_it_is_too_many_and_a_release_starts_the_count_again():
    for name in "abc":
        falls_due(name)
        through = let_through()
    assert through == ["a", "b"] and Hold.objects.get().subjects == ["namespace/c"]
    brake.release(actor=SHELL, action="stop")
    falls_due("d")
    assert let_through() == list("abcd")


def test_stops_of_over_an_hour_ago_do_not_count():
    for name in "abc":
        AuditEntry.objects.update(at=timezone.now() - brake.TOGETHER)
        falls_due(name)
        through = let_through()
    assert through == list("abc")


def test_a_hold_ends_when_nothing_is_left_to_stop():
    for name in "abc":
        falls_due(name)
    assert let_through() == [] and brake.open_hold("stop")
    ManagedNamespace.objects.update(quota_warnings={})
    assert let_through() == [] and not brake.open_hold("stop")


def test_metrics_tell_what_is_held_from_what_is_late(client, settings):
    settings.PORTAL_METRICS_TOKEN = TOKEN
    for name in "abc":
        falls_due(name, -20)
    brake.review_stops()
    text = scrape(client, TOKEN).text
    assert 'portal_held_objects{action="stop"} 3.0' in text and "portal_stop_overdue_seconds 0.0" in text
    assert 'portal_over_quota_namespaces{action="stop"} 3.0' in text
    brake.release(actor=SHELL, action="stop")
    assert "portal_stop_overdue_seconds 12" in scrape(client, TOKEN).text
