from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from core.actor import SHELL
from portal.tokens import services as tokens
from tenants.models import Tenant
from tests.factories import make_person

pytestmark = pytest.mark.django_db


def scrape(client, account):
    _, secret = tokens.issue(actor=SHELL, account=account, name="prometheus", days=1, read_only=True)
    return client.get("/metrics", headers={"Authorization": f"Bearer {secret}"})


def test_metrics_are_for_admins(client):
    assert client.get("/metrics").status_code == 401
    assert scrape(client, make_person("ada")).status_code == 404


def test_the_queue_age_is_that_of_the_oldest_unsynced_change(client):
    admin = make_person("root", is_admin=True)
    Tenant.objects.update(pending_since=timezone.now() - timedelta(hours=1))
    families = text_string_to_metric_families(scrape(client, admin).text)
    (age,) = (
        sample.value
        for item in families
        for sample in item.samples
        if (sample.name, sample.labels) == ("portal_queue_age_seconds", {"kind": "tenant"})
    )
    assert 3600 <= age < 7200
