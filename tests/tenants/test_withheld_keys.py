"""Keeping a suspended tenant's keys from CrownLabs' bastion. `takeover/test_compatibility.py` has the round trip."""

import pytest

from core.actor import SHELL
from core.kube import metadata
from tenants import services, specs, withheld_keys
from tenants.models import Tenant
from tests.factories import fresh, make_key, make_tenant, unique


@pytest.fixture(autouse=True)
def crownlabs(settings):
    settings.PORTAL_CROWNLABS = True


def lines_of(name):
    return [key.line for key in Tenant.objects.get(name=name).keys.all()]


def test_without_crownlabs_kubectl_still_removes_a_suspended_tenants_key(lab, settings):
    settings.PORTAL_CROWNLABS = False
    tenant = make_tenant(unique("ada"), publicKeys=[make_key()])
    services.suspend(actor=SHELL, tenant=tenant)
    lab.settle()
    lab.edit(tenant.name, publicKeys=[])
    lab.sync()
    assert lines_of(tenant.name) == []


def test_a_cr_from_before_keys_were_withheld_gives_back_no_removed_key(db):
    kept = make_key()
    tenant = make_tenant("ada", publicKeys=[make_key(), kept])
    specs.recover(tenant, {metadata.SUSPENDED_AT: "2026-01-01T00:00:00Z"})
    specs.store(tenant, specs.of(fresh(tenant)) | {"publicKeys": [kept]}, recovering=True)
    assert lines_of("ada") == [kept]


def test_keys_that_are_too_long_for_the_annotation_stay_in_the_database(db, monkeypatch):
    monkeypatch.setattr(withheld_keys, "MAX_ANNOTATION", 10)
    tenant = make_tenant("ada", publicKeys=[line := make_key()])
    services.suspend(actor=SHELL, tenant=tenant)
    said = withheld_keys.annotation(fresh(tenant))
    specs.recover(tenant, {metadata.SUSPENDED_AT: "2026-01-01T00:00:00Z", metadata.WITHHELD_KEYS: said})
    assert line not in said and lines_of("ada") == [line]
