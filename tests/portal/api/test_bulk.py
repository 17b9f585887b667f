from collections import Counter

from django.db import transaction
from django.utils import timezone

from core.audit.models import AuditEntry
from tenants import bulk
from tenants.models import Tenant
from tests.factories import make_key, make_tenant, make_workspace, quota
from workspaces.models import Workspace


def person(name, **fields):
    return {"name": name, "firstName": "A", "lastName": "B", "email": f"{name}@example.org", **fields}


def test_a_dry_run_tells_what_the_real_run_then_does(admin):
    make_tenant("old", publicKeys=[make_key()])
    make_tenant("same")
    Tenant.objects.update(urgent=False)
    same, entries = admin.get("tenants/same/").json(), AuditEntry.objects.count()
    body = {"tenants": [person("new"), {"username": "OLD", "quota": quota()}, same]}

    preview = admin.post("bulk/tenants/?dryRun=true", json=body).json()
    assert [tuple(row.values()) for row in preview["results"]] == [
        ("new", "create"),
        ("old", "update"),
        ("same", "unchanged"),
    ]
    assert (Tenant.objects.count(), AuditEntry.objects.count()) == (2, entries)

    assert admin.post("bulk/tenants/", json=body).json() == preview | {"dryRun": False}
    old = admin.get("tenants/old/").json()
    assert (old["quota"], len(old["publicKeys"]), Tenant.objects.count()) == (quota(), 1, 3)
    assert not Tenant.objects.filter(urgent=True)


def test_every_fault_is_listed_and_nothing_is_stored(admin):
    key = make_key()
    tenants = [person("a", publicKeys=[key]), person("b", email="b"), person("c", publicKeys=[key]), person("a"), {}]
    refused = admin.post("bulk/tenants/", json={"tenants": tenants}).json()
    fields = ["tenants[1].email", "tenants[2].publicKeys", "tenants[3]", "tenants[4].name"]
    assert [cause["field"] for cause in refused["errors"]] == fields
    assert not Tenant.objects.exists()


def test_a_mistyped_dry_run_is_not_a_real_one(admin):
    for query in ("dryrun=true", "dryRun", "dryRun=yes", "dryRun=true&dryRun=false"):
        assert admin.post(f"bulk/tenants/?{query}", json={"tenants": [person("a")]}).status_code == 400


def test_too_many_are_refused_with_the_limit(admin):
    refused = admin.post("bulk/tenants/", json={"tenants": [{}] * (bulk.MAX_TENANTS + 1)})
    assert str(bulk.MAX_TENANTS) in refused.json()["message"]


def test_tenants_made_together_are_like_those_made_one_by_one(admin, settings):
    settings.PORTAL_BASE_WORKSPACES = ["base"]
    make_workspace("physics")
    entries = [{"name": "physics", "role": "manager"}, {"name": "missing", "role": "user"}]
    people = [
        person("a.b", workspaces=entries),
        person("a-b"),
        person("c", username="Carla@Uni", workspaces=entries[:1]),
    ]

    def stored():
        shown = admin.get("tenants/").json()["results"]
        rows = Tenant.objects.values("username", "origin", "personal__name", "sandbox__name")
        actions = Counter(AuditEntry.objects.values_list("name", "action", "workspace"))
        roles = [{entry["name"]: entry["role"] for entry in one["workspaces"]} for one in shown]
        return [(one["name"], one["email"], one["sync"]["pending"]) for one in shown], roles, list(rows), actions

    with transaction.atomic():
        assert all(admin.post("tenants/", json=one).status_code == 201 for one in people)
        one_by_one = stored()
        transaction.set_rollback(True)
    assert admin.post("bulk/tenants/", json={"tenants": people}).status_code == 200
    assert stored() == one_by_one


def test_nobody_is_put_into_an_archived_workspace_or_given_a_taken_username(admin):
    make_tenant("old")
    make_workspace("over")
    Workspace.objects.update(archived_at=timezone.now())
    tenants = [person("a", workspaces=[{"name": "over", "role": "user"}]), person("b", username="OLD"), person("c")]
    refused = admin.post("bulk/tenants/", json={"tenants": tenants}).json()
    assert [cause["field"] for cause in refused["errors"]] == ["tenants[0]", "tenants[1].username"]
    assert Tenant.objects.count() == 1
