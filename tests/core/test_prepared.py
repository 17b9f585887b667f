from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from core.prepared import LONGEST_LIST, prepared, prepared_update
from tenants import access
from tenants.models import Tenant
from tests.factories import make_person, make_workspace

pytestmark = pytest.mark.django_db


def fields(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


@pytest.fixture(autouse=True)
def people():
    make_workspace("physics")
    make_person("ada", {"physics": "user"})
    make_person("bob")


def test_it_is_built_once_and_gives_fresh_rows_like_the_querysets():
    built = []

    @prepared
    def named(name):
        built.append(name)
        return Tenant.objects.filter(name=name).select_related("personal").annotate(surname=F("last_name"))

    for name in ("ada", "bob", "ada"):
        Tenant.objects.update(status={"last": name})
        [row], expected = named(name), Tenant.objects.get(name=name)
        assert (fields(row), fields(row.personal)) == (fields(expected), fields(expected.personal))
        assert row.surname == expected.last_name and not row._state.adding
    assert named("' OR '%s' = '%s") == named(None) == []
    assert len(built) == 1


@pytest.mark.parametrize("names", [[], ["bob"], ["bob", "ada", "cy"], ["ada"] * (LONGEST_LIST + 1)])
def test_it_takes_lists_of_any_length_times_and_constants(names):
    @prepared
    def among(names, before, *, order):
        return (
            Tenant.objects.filter(created_at__lt=before, name__in=names).order_by(order).values_list("name", flat=True)
        )

    now, known = timezone.now(), {*names} - {"cy"}
    assert among(names, now, order="name") == sorted(known)
    assert among(names, now, order="-name") == sorted(known, reverse=True)
    assert among(names, now - timedelta(minutes=1), order="name") == []


def test_an_update_changes_and_counts_only_its_rows():
    @prepared_update
    def visit(names, moment):
        return Tenant.objects.filter(name__in=names), {"last_login": moment, "attempts": F("attempts") + 1}

    now = timezone.now()
    assert [visit(names, now) for names in (["ada"], ["ada", "cy"], [])] == [1, 1, 0]
    assert list(Tenant.objects.filter(last_login=now).values_list("name", "attempts")) == [("ada", 2)]


def test_a_detailed_tenant_needs_no_further_query_and_its_relations_stay_its_own(django_assert_num_queries):
    ada, bob = (access.detailed(tenant) for tenant in Tenant.objects.all())
    with django_assert_num_queries(0):
        [entry] = ada.memberships.all()
        assert (entry.tenant, entry.workspace.namespace.owner_name) == (ada, "physics")
        assert (ada.personal.prefix, ada.sandbox.prefix, list(ada.keys.all())) == ("tenant", "sandbox", [])
    assert [one.memberships.filter(role="user").count() for one in (ada, bob)] == [1, 0]
