import pytest

from core.audit.models import AuditEntry
from tenants.models import Tenant
from tests.api import api_as
from tests.factories import make_key, make_person, make_tenant, make_workspace, quota

ADA = {"name": "ada.byron", "firstName": "Ada", "lastName": "Byron", "email": "ada@example.org"}


def fields_of(response):
    assert response.status_code == 400, response.content
    return [cause["field"] for cause in response.json()["errors"]]


def test_a_new_tenant_is_pending_and_not_ready(admin):
    key, entries = make_key(), [{"name": "physics", "role": "user"}]
    created = admin.post("tenants/", json=ADA | {"publicKeys": [key], "workspaces": entries, "quota": quota(cpu=3)})
    assert created.status_code == 201
    tenant = admin.get(created["Location"]).json()
    assert tenant == created.json()
    assert tenant.items() >= (ADA | {"publicKeys": [key], "workspaces": entries, "quota": quota(cpu="3")}).items()
    assert tenant["status"]["ready"] is False
    assert tenant["status"]["personalNamespace"] == {"created": False}
    assert tenant["sync"]["pending"] and tenant["sync"]["since"] and tenant["sync"]["error"] is None


def test_a_name_follows_from_a_username(admin):
    profile = {field: value for field, value in ADA.items() if field != "name"}
    tenant = admin.post("tenants/", json=profile | {"username": "Ada_B@example.org"}).json()
    assert tenant["username"] == "Ada_B@example.org"
    assert tenant["name"].startswith("ada-b-example-org-")
    assert fields_of(admin.post("tenants/", json=profile)) == ["name"]


@pytest.mark.parametrize("method", ["put", "patch"])
def test_what_was_read_can_be_sent_back_and_changes_nothing(admin, method):
    make_workspace("physics", "", endsAt="2040-01-01T00:00:00Z")
    account = make_person("ada", {"physics": "manager"}, email="", first_name="")
    ada = api_as(account)
    ada.post("tenants/ada/keys/", json={"key": make_key()})
    entries = AuditEntry.objects.count()
    for client in (admin, ada):
        for path in ("tenants/ada/", "workspaces/physics/", "workspaces/physics/members/ada/"):
            read = client.get(path).json()
            sent = getattr(client, "put" if "members" in path else method)(path, json=read)
            assert (sent.status_code, sent.json()) == (200, read)
    assert AuditEntry.objects.count() == entries


def test_a_field_is_emptied_only_when_that_is_asked_for(admin):
    make_tenant("ada.byron", publicKeys=[make_key()], quota=quota(), lastLogin="2030-01-01T00:00:00Z")
    patched = admin.patch("tenants/ada.byron/", json={"quota": {"cpu": 0.5}}).json()
    assert (patched["quota"], len(patched["publicKeys"])) == (quota(cpu="0.5"), 1)
    make_workspace("art")
    before = admin.patch(
        "tenants/ada.byron/", json={"workspaces": [{"name": "art", "role": "user"}], "createSandbox": True}
    ).json()
    kept = admin.put("tenants/ada.byron/", json=ADA).json()
    assert all(kept[field] == before[field] for field in ("publicKeys", "workspaces", "createSandbox", "quota"))
    assert (
        admin.put("workspaces/art/", json={"prettyName": "Art", "quota": quota()}).json()["autoEnroll"] == "immediate"
    )
    put = admin.put("tenants/ada.byron/", json=ADA | {"quota": None, "publicKeys": []}).json()
    assert (put["quota"], put["publicKeys"], put["lastLogin"]) == (None, [], "2030-01-01T00:00:00Z")


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"firstname": "A"}, "firstname", "Did you mean `firstName`?"),
        ({"name": "other"}, "name", "cannot be changed"),
        ({"username": "other"}, "username", "cannot be changed"),
        ({"firstName": 7}, "firstName", "must be text"),
        ({"createSandbox": "yes"}, "createSandbox", "true or false"),
        ({"email": "nobody"}, "email", "not an e-mail address"),
        ({"quota": quota(memory="20gi")}, "quota.memory", "Did you mean `20Gi`?"),
        ({"quota": quota() | {"gpu": 1}}, "quota.gpu", "no such field"),
        ({"quota": {"cpu": 1}}, "quota.memory", "missing"),
        ({"workspaces": [{"name": "a", "role": "boss"}]}, "workspaces[0].role", "Choose one of"),
        ({"publicKeys": ["ssh-rsa nonsense"]}, "publicKeys", ""),
        ({"lastLogin": "yesterday"}, "lastLogin", "not a time"),
    ],
)
def test_a_refusal_names_field_and_cause_and_changes_nothing(admin, change, field, words):
    make_tenant("ada")
    response = admin.patch("tenants/ada/", json={"lastName": "Changed"} | change)
    assert fields_of(response) == [field]
    assert words in response.json()["message"]
    assert Tenant.objects.get().last_name == "Person"


@pytest.mark.parametrize(("kind", "make"), [("tenants", make_tenant), ("workspaces", make_workspace)])
def test_the_deleted_are_hidden_until_asked_for_restored_or_purged(admin, kind, make):
    make("a.b")
    assert admin.post(f"{kind}/a.b/purge/").status_code == 400
    assert admin.delete(f"{kind}/a.b/").status_code == 204
    assert admin.get(f"{kind}/").json()["results"] == []
    assert admin.get(f"{kind}/a.b/").status_code == admin.patch(f"{kind}/a.b/", json={}).status_code == 404
    assert admin.get(f"{kind}/?deleted=true").json()["results"] == [admin.get(f"{kind}/a.b/?deleted=true").json()]
    assert admin.post(f"{kind}/a.b/restore/").json()["deletedAt"] is None
    assert admin.post(f"{kind}/a.b/resync/").json()["sync"]["pending"]
    admin.delete(f"{kind}/a.b/")
    assert admin.post(f"{kind}/a.b/purge/").status_code == 200
    assert admin.post(f"{kind}/a.b/restore/").status_code == 400


def test_a_suspension_ends_tokens_for_good(admin):
    ada = api_as(make_person("ada"))
    assert ada.get("me/").json()["name"] == "ada"
    assert admin.post("tenants/ada/suspend/", json={"reason": "Left"}).json()["suspendedFor"] == "Left"
    assert ada.get("me/").status_code == 401
    assert admin.post("tenants/ada/resume/").json()["suspendedAt"] is None
    assert ada.get("me/").status_code == 401


def test_rebinding_lets_go_of_the_account(admin):
    make_person("ada")
    tenant = admin.post("tenants/ada/rebind/", json={"username": "ada2"}).json()
    assert (tenant["sub"], tenant["username"]) == (None, "ada2")


def test_keys_are_added_listed_and_removed(db):
    ada, key = api_as(make_person("ada")), make_key("laptop")
    added = ada.post("tenants/ada/keys/", json={"key": f"{key}\r\n"})
    assert added.status_code == 201
    assert added.json()["fingerprint"].startswith("SHA256:")
    assert fields_of(ada.post("tenants/ada/keys/", json={"key": key})) == ["key"]
    assert ada.get("tenants/ada/keys/").json()["results"] == [added.json()]
    assert ada.delete(f"tenants/ada/keys/{added.json()['id']}/").status_code == 204
    assert ada.get("me/").json()["publicKeys"] == []


def test_if_match_refuses_a_stale_write_but_ignores_status(admin):
    make_tenant("ada")
    stale = {"If-Match": admin.get("tenants/ada/")["ETag"]}
    Tenant.objects.update(status={"ready": True}, synced_generation=99, pending_since=None, last_error="Down")
    changed = admin.patch("tenants/ada/", json={"publicKeys": [make_key()]}, headers=stale)
    assert changed.status_code == 200
    assert admin.put("tenants/ada/", json=ADA | {"name": "ada"}, headers=stale).status_code == 412
    assert admin.delete("tenants/ada/", headers=stale).json()["code"] == "changed"
    assert admin.post("tenants/ada/suspend/", headers=stale).status_code == 412
    assert admin.get("tenants/ada/")["ETag"] == changed["ETag"]
    assert admin.delete("tenants/ada/", headers={"If-Match": f"W/{changed['ETag']}"}).status_code == 204
