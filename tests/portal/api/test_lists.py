import gc

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.actor import SHELL
from tenants import services
from tenants.models import Tenant
from tests.api import api_as
from tests.factories import make_key, make_person, make_tenant, make_workspace, quota


def walk(client, url):
    while url:
        page = client.get(url).json()
        yield from page["results"]
        url = page["next"]


def names(client, url):
    return [row["name"] for row in walk(client, url)]


@pytest.fixture
def people(db):
    make_workspace("physics")
    for name, year in zip("dbeacf", (2031, None, 2030, None, 2031, None), strict=True):
        make_tenant(name, lastLogin=year and f"{year}-01-01T00:00:00Z")
    for name, changes in {
        "a": {"workspaces": [{"name": "physics", "role": "user"}, {"name": "art", "role": "manager"}]},
        "b": {"workspaces": [{"name": "physics", "role": "manager"}], "quota": quota(), "lastName": "100% Ødum Smith"},
    }.items():
        services.update(actor=SHELL, tenant=Tenant.objects.get(name=name), changes=changes)
    services.suspend(actor=SHELL, tenant=Tenant.objects.get(name="c"))
    Tenant.objects.filter(name="d").update(status={"ready": True}, pending_since=None)
    Tenant.objects.filter(name="e").update(status={"ready": False}, last_error="Down.")


def test_a_page_is_freed_without_the_garbage_collector(admin, people):
    def rows_and_answers():
        return sum(type(one) is Tenant or (type(one) is dict and "publicKeys" in one) for one in gc.get_objects())

    names(admin, "/api/v1/tenants/")
    gc.disable()
    try:
        before = rows_and_answers()
        assert admin.get("/api/v1/tenants/").content.count(b"publicKeys") == 6
        assert rows_and_answers() - before < 6
    finally:
        gc.enable()


def test_filters_search_and_ordering_hold_across_pages(admin, people):
    expected = {
        "": "abcdef",
        "ordering=-name": "fedcba",
        "ordering=lastLogin": "bafedc",
        "ordering=-lastLogin": "cdefab",
        "ordering=firstName": "dbeacf",
        "ordering=-createdAt": "fcaebd",
        "workspace=physics": "ab",
        "workspace=physics&role=manager": "b",
        "role=manager": "ab",
        "suspended=true": "c",
        "active=false": "c",
        "ready=true": "d",
        "ready=false": "abcef",
        "pending=false": "d",
        "failing=true": "e",
        "hasQuota=true": "b",
        "email=A@example.org": "a",
        "search=smith+TEST": "b",
        "search=ødum": "b",
        "search=%25": "b",
        "lastLoginBefore=2030-06-01T00:00:00Z": "abef",
    }
    assert {query: "".join(names(admin, f"tenants/?limit=2&{query}")) for query in expected} == expected
    assert admin.get("tenants/?limit=2").json()["count"] == 6
    assert names(admin, "workspaces/physics/members/?limit=1") == ["a", "b"]


def test_a_listed_tenant_is_the_same_as_one_read_alone(admin, people):
    services.update(actor=SHELL, tenant=Tenant.objects.get(name="a"), changes={"publicKeys": [make_key(), make_key()]})
    listed = list(walk(admin, "tenants/"))
    assert listed == [admin.get(f"tenants/{name}/").json() for name in "abcdef"]
    assert (len(listed[0]["publicKeys"]), len(listed[0]["workspaces"])) == (2, 2)


def test_deleting_while_paging_skips_nobody(admin, people):
    for tenant in walk(admin, "tenants/?limit=2"):
        admin.delete(f"tenants/{tenant['name']}/")
    assert names(admin, "tenants/") == []


def test_a_cursor_serves_only_its_own_ordering(admin, people):
    following = admin.get("tenants/?limit=2").json()["next"]
    assert admin.get(f"{following}&ordering=lastLogin").json()["errors"][0]["field"] == "cursor"


def test_a_longer_list_costs_no_more_queries(lab):
    def cost():
        counts = {}
        for who, path in [
            *(("admin", path) for path in ("tenants/", "workspaces/", "audit/", "tokens/?everyone=true")),
            *(("manager", path) for path in ("workspaces/", "workspaces/physics/members/")),
            *(("student", path) for path in ("me/", "me/activity/", "tenants/ada/keys/", "tenants/ada/quota/")),
        ]:
            with CaptureQueriesContext(connection) as queries:
                assert lab.clients[who].get(path).status_code == 200
            counts[who, path] = len(queries)
        return counts

    cost()  # a token's first use is written down
    few = cost()
    for number in range(5):
        make_workspace(f"course{number}")
        api_as(make_person(f"person{number}", {"physics": "user", f"course{number}": "user"}))
        lab.clients["student"].post("tenants/ada/keys/", json={"key": make_key()})
        lab.clients["student"].post(f"workspaces/course{number}/join/")
    assert cost() == few
    assert max(few.values()) <= 12
