"""No field can be set by someone who may not."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.audit.models import AuditEntry
from tenants.api.serializers import TenantSerializer
from tenants.models import Account
from tests.factories import make_key, quota
from workspaces.serializers import WorkspaceSerializer

LATER = "2041-01-01T00:00:00Z"
TENANT = {
    "name": "eve",
    "username": "root",
    "firstName": "Eve",
    "lastName": "Eve",
    "email": "eve@example.org",
    "publicKeys": [make_key()],
    "workspaces": [{"name": "physics", "role": "manager"}],
    "createSandbox": False,
    "quota": quota(cpu="99"),
    "quotaExpiresAt": LATER,
    "lastLogin": LATER,
    "sub": "sub-root",
    "suspendedAt": LATER,
    "suspendedFor": "Fun",
    "lapsedAt": LATER,
}
WORKSPACE = {
    "name": "mine",
    "prettyName": "Mine",
    "autoEnroll": "immediate",
    "quota": quota(cpu="99"),
    "permissions": {"ingress": True},
    "gpuHoursPerWeek": 99,
    "description": "Mine",
    "endsAt": LATER,
    "archivedAt": LATER,
}
BOTH = {"createdAt": LATER, "deletedAt": LATER, "purgeAfter": LATER, "gitops": ["quota"]}
BOTH |= {"status": {"ready": True}, "sync": {"pending": False}}
STUDENTS = {"publicKeys", "createSandbox"}
MANAGERS = {"prettyName", "autoEnroll", "description", "endsAt"}


def test_every_field_is_tried():
    assert set(TENANT | BOTH) == set(TenantSerializer().fields)
    assert set(WORKSPACE | BOTH) == set(WorkspaceSerializer().fields)


@pytest.mark.parametrize("method", ["patch", "put"])
@pytest.mark.parametrize(
    ("who", "path", "allowed"),
    [
        ("student", "tenants/ada/", STUDENTS),
        ("student", "me/", STUDENTS),
        ("manager", "tenants/ada/", set()),
        ("student", "workspaces/physics/", set()),
        ("manager", "workspaces/physics/", MANAGERS),
        ("manager", "workspaces/art/", set()),
    ],
)
def test_people_change_only_their_fields(lab, who, path, allowed, method):
    admin, seen_at, changed = lab.clients["admin"], path.replace("me/", "tenants/ada/"), set()
    admin.patch("tenants/ada/", json={"quota": quota(), "quotaExpiresAt": "2040-01-01T00:00:00Z"})
    for field, value in ((WORKSPACE if "workspaces" in path else TENANT) | BOTH).items():
        before = admin.get(seen_at).json()
        getattr(lab.clients[who], method)(path, json=(before if method == "put" else {}) | {field: value})
        changed |= {name for name, now in admin.get(seen_at).json().items() if now != before[name]}
    assert changed == allowed


def test_side_doors_give_no_role_key_or_quota(lab):
    ada, tom, entries = lab.clients["student"], lab.clients["manager"], AuditEntry.objects.count()
    answers = [
        ada.put("workspaces/physics/members/ada/", json={"role": "manager"}),
        ada.put("workspaces/art/members/ada/", json={"role": "manager"}),
        ada.post("bulk/tenants/", json={"tenants": [{"name": "ada", "quota": quota()}]}),
        ada.post("tenants/ada/rebind/", json={"username": "root2"}),
        ada.put("workspaces/art/members/tom/", json={"role": "user"}),
        tom.post("tenants/ada/keys/", json={"key": make_key()}),
        tom.delete(f"tenants/tom/keys/{lab.ids['keys']}/"),
        tom.put("tenants/ada/sandbox/", json={"enabled": False}),
        tom.put("workspaces/physics/members/ada/", json={"role": "user", "email": "eve@example.org"}),
    ]
    assert [response.status_code for response in answers] == [403] * 4 + [404] * 4 + [200]
    assert AuditEntry.objects.count() == entries


def test_an_admin_whom_keycloak_has_not_confirmed_only_reads(lab, settings):
    settings.PORTAL_KEYCLOAK_URL = "https://keycloak.invalid"
    Account.objects.update(confirmed_at=timezone.now() - timedelta(minutes=6))
    admin = lab.clients["admin"]
    assert admin.get("account/").json().items() >= {"admin": True, "adminConfirmed": False}.items()
    assert admin.get("tenants/ada/").status_code == 200
    assert "read-only" in admin.patch("tenants/ada/", json={"quota": quota()}).json()["message"]
