from core.audit.models import AuditEntry
from tenants import bulk
from tenants.models import Tenant
from tests.factories import make_key, make_tenant, quota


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
