"""What the clock starts costs little while there is nothing to do."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.sync import queue, reconcilers
from tenants import tasks
from tenants.models import Tenant
from tests.factories import make_tenant

pytestmark = pytest.mark.django_db


def test_a_sweep_asks_once_until_a_row_is_due(monkeypatch, django_assert_num_queries):
    sent = []
    monkeypatch.setattr(queue, "_length", lambda name: 0)
    monkeypatch.setattr(queue, "send", lambda task, calls, *_: sent.extend(calls))
    tenant = make_tenant("ada")
    for due_at in (None, timezone.now() + timedelta(minutes=1)):
        Tenant.objects.update(due_at=due_at, urgent=True)
        with django_assert_num_queries(1):
            queue.sweep(reconcilers.queued_models())
    assert sent == []

    Tenant.objects.update(due_at=timezone.now())
    queue.sweep(reconcilers.queued_models())
    assert sent == [("tenant", tenant.pk)]


def test_housekeeping_with_nothing_to_do_only_reads(settings):
    settings.PORTAL_KEEP_ALIVE_SECONDS = 3600
    make_tenant("ada")
    with CaptureQueriesContext(connection) as queries:
        tasks.keep_house()
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
