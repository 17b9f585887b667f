from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from core.actor import SHELL
from core.kube import kinds
from core.metrics import recording
from core.metrics.models import Tally
from core.sync.models import Heartbeat
from portal.tokens import services as tokens
from tenants.models import Tenant
from tests.factories import make_person, make_tenant, unique

pytestmark = pytest.mark.django_db

TOKEN = "only-for-prometheus-0123456789"


def scrape(client, secret):
    return client.get("/metrics", headers={"Authorization": f"Bearer {secret}"})


@pytest.fixture
def metric(client, settings):
    settings.PORTAL_METRICS_TOKEN = TOKEN
    recording.flush()  # what other tests have counted
    Tally.objects.all().delete()

    def read(name, **labels):
        recording.flush()
        samples = (
            one for family in text_string_to_metric_families(scrape(client, TOKEN).text) for one in family.samples
        )
        (value,) = (sample.value for sample in samples if (sample.name, sample.labels) == (f"portal_{name}", labels))
        return value

    return read


def test_metrics_are_for_the_scraper_and_admins(client, settings):
    def token_of(account):
        return tokens.issue(actor=SHELL, account=account, name="prometheus", read_only=True)[1]

    assert client.get("/metrics").status_code == scrape(client, "").status_code == 401
    settings.PORTAL_METRICS_TOKEN = TOKEN
    secrets = (TOKEN, TOKEN[:-1], token_of(make_person("ada")), token_of(make_person("root", is_admin=True)))
    assert [scrape(client, secret).status_code for secret in secrets] == [200, 401, 404, 200]
    assert client.get("/api/v1/tenants/", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 401


def test_the_queue_age_is_that_of_the_oldest_unsynced_change(metric):
    make_person("ada")
    Tenant.objects.update(pending_since=timezone.now() - timedelta(hours=1))
    assert 3600 <= metric("queue_age_seconds", kind="tenant") < 7200


def test_counting_costs_no_query_and_adds_to_what_others_have_counted(metric, django_assert_num_queries, monkeypatch):
    Tally.objects.create(name=recording.SYNC_SECONDS, kind="tenant", part="1", value=10)
    with django_assert_num_queries(0):
        for seconds in (1, 1.1, 9999):
            recording.observe(recording.SYNC_SECONDS, "tenant", seconds)

    def fail(*arguments, **options):
        raise OperationalError

    with monkeypatch.context() as outage:
        outage.setattr(Tally.objects, "bulk_create", fail)
        recording.flush()
    counts = [metric("sync_seconds_bucket", kind="tenant", le=bound) for bound in ("0.5", "1", "2.5", "+Inf")]
    assert counts == [0, 11, 12, 13] and metric("sync_seconds_sum", kind="tenant") == 10001.1


def test_a_silent_watcher_falls_further_behind(metric):
    recording.store(recording.WATCHER_LAG, 3)
    Heartbeat.beat("watcher")
    assert metric("watcher_lag_seconds") >= 3
    Heartbeat.objects.update(at=timezone.now() - timedelta(hours=1))
    assert metric("watcher_lag_seconds") > 3500


def test_reconciles_failures_and_repairs_are_counted(lab, metric, settings, tmp_path):
    tenant = make_tenant(unique("ada"))
    lab.settle()
    lab.edit(tenant.name, firstName="Edited")
    lab.sync()
    assert metric("passes_total", kind="tenant", outcome="done") >= metric("sync_seconds_count", kind="tenant") >= 2
    assert metric("pass_seconds_total", kind="tenant") > 0 == metric("drift_repairs_total", kind="tenant")

    lab.cluster.delete(kinds.RESOURCE_QUOTA.path("crownlabs-resource-quota", tenant.personal.name))
    lab.look()
    assert metric("drift_repairs_total", kind="tenant") == 1
    failed = metric("passes_total", kind="tenant", outcome="failed")
    settings.PORTAL_KUBECONFIG = str(tmp_path / "missing")
    lab.attempt()
    assert metric("passes_total", kind="tenant", outcome="failed") > failed
