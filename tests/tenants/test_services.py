import contextlib
from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.errors import Forbidden, NotFound, Refused
from tenants import sandbox, services, tasks
from tenants.keys import services as keys
from tests.factories import actor_of, fresh, make_key, make_person, make_tenant, make_workspace, quota

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("changes", [{"quota": quota("99")}, {"email": "x@example.org"}, {"lastLogin": "2030-01-01"}])
def test_a_tenant_cannot_change_an_admins_fields(changes):
    account = make_person("ada")
    with pytest.raises(Forbidden):
        services.update(actor=actor_of(account), tenant=account.tenant, changes=changes)


def test_another_person_does_not_exist_for_a_manager():
    make_workspace("course")
    teacher, student = make_person("teacher", {"course": "manager"}), make_person("ada", {"course": "user"})
    with pytest.raises(NotFound):
        keys.add(actor=actor_of(teacher), tenant=student.tenant, key=make_key())


def test_a_refused_change_stores_nothing():
    tenant, entries = make_tenant("ada"), AuditEntry.objects.count()
    with pytest.raises(Refused):
        services.update(actor=SHELL, tenant=tenant, changes={"quota": quota(), "publicKeys": [make_key(), "junk"]})
    assert (fresh(tenant).quota, tenant.keys.count(), AuditEntry.objects.count()) == (None, 0, entries)


def test_a_change_is_audited_and_a_repeat_is_no_change():
    tenant = make_tenant("ada")
    for _ in range(2):
        services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Rossi"})
    entry = AuditEntry.objects.get(action="update")
    assert (entry.actor, entry.door, entry.before, entry.after) == (
        "operator",
        "command",
        {"lastName": "Person"},
        {"lastName": "Rossi"},
    )


def test_a_key_has_one_owner_whatever_its_comment():
    ada, bob, key = make_tenant("ada"), make_tenant("bob"), make_key("")
    keys.add(actor=SHELL, tenant=ada, key=f"{key} my old laptop\r\n")
    with pytest.raises(Refused, match="already have this key, as `my old laptop`"):
        keys.add(actor=SHELL, tenant=ada, key=f"{key} desktop")
    with pytest.raises(Refused, match="another account"):
        keys.add(actor=SHELL, tenant=bob, key=key)


def test_the_number_of_keys_is_limited():
    tenant = make_tenant("ada", publicKeys=[make_key() for _ in range(50)])
    with pytest.raises(Refused, match="50 keys"):
        keys.add(actor=SHELL, tenant=tenant, key=make_key())


@pytest.mark.parametrize(
    ("policy", "role", "allowed"),
    [("anyone", None, True), ("members", "candidate", False), ("members", "user", True), ("admins", "manager", False)],
)
def test_who_may_switch_their_sandbox_on(settings, policy, role, allowed):
    settings.PORTAL_SANDBOX_FOR = policy
    make_workspace("course", "withApproval")
    account = make_person("ada", {"course": role} if role else {})
    with contextlib.nullcontext() if allowed else pytest.raises(Forbidden):
        sandbox.switch(actor=actor_of(account), tenant=account.tenant, on=True)
    assert fresh(account.tenant).create_sandbox == allowed


def test_an_override_lapses_on_its_date():
    lapsed, running = (
        make_tenant(name, quota=quota(), quotaExpiresAt=timezone.now() + timedelta(days=days))
        for name, days in (("ada", -1), ("bob", 1))
    )
    tasks.lapse_overrides()
    assert (fresh(lapsed).quota, fresh(running).quota) == (None, quota())


def test_a_new_base_workspace_reaches_existing_tenants(settings):
    tenant = make_tenant("ada")
    settings.PORTAL_BASE_WORKSPACES = ["utilities"]
    tasks.add_base_workspaces()
    assert list(tenant.memberships.values_list("workspace_id", "role")) == [("utilities", "user")]
