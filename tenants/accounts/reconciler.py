"""The Keycloak step of a tenant's reconcile: keep the account's workspace roles and profile in step."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from core import bulk
from core.errors import Fault
from core.keycloak.client import Keycloak, KeycloakFault
from core.querysets import one_by_one
from core.sync.batch import Batch, BatchItem
from core.transactions import writing
from tenants import access
from tenants.accounts import keycloak_users
from tenants.accounts.keycloak_users import profile_of
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Role
from tenants.models import Tenant
from workspaces.manifests import ROLE_PREFIX, keycloak_role

Origin = Tenant.Origin
LINK_RETRY = timedelta(minutes=10)


def wanted_roles(tenant: Tenant) -> list[str]:
    roles = Entitlements.of(tenant).valid if tenant.active else {}
    return sorted(keycloak_role(name, role) for name, role in roles.items() if role != Role.CANDIDATE)


def sync(batch: Batch, keycloak: Keycloak, items: list[BatchItem[Tenant]]) -> None:
    staying = []
    for item in items:
        tenant = item.row
        with item.steps.step():
            if tenant.in_keycloak and tenant.in_keycloak["sub"] != tenant.sub:
                _let_go(keycloak, tenant, tenant.in_keycloak["sub"])
            if tenant.purging and tenant.sub and tenant.origin == Origin.CREATED:
                keycloak.delete_user(tenant.sub)
            else:
                staying.append(item)
    keycloak_users.bind(batch, keycloak, [item for item in staying if item.cr_synced])

    stale = [item for item in batch.held(staying) if item.row.sub and _wanted(item.row) != item.row.in_keycloak]
    if not stale:
        return
    with writing():  # if we die half-way, the next reconcile must look again
        Tenant.objects.filter(pk__in=[item.row.pk for item in stale]).update(in_keycloak=None)
    done = []
    for item in batch.each(stale, lambda item: _sync_own_roles(keycloak, item.row, item.cr_synced)):
        if item.cr_synced:
            with item.steps.step():
                _sync_profile(keycloak, item.row)
                item.row.in_keycloak = _wanted(item.row)
                done.append(item.row)
    with writing():
        bulk.update(done, ["in_keycloak"])


def _wanted(tenant: Tenant) -> dict[str, Any]:
    wanted: dict[str, Any] = {"sub": tenant.sub, "roles": wanted_roles(tenant)}
    return wanted if tenant.keycloak_owns_profile else wanted | {"profile": profile_of(tenant)}


def _sync_own_roles(keycloak: Keycloak, tenant: Tenant, may_grant: bool) -> None:
    assert tenant.sub
    try:
        _sync_roles(keycloak, tenant.sub, wanted_roles(tenant), may_grant)
    except KeycloakFault as fault:
        if fault.status != 404 or keycloak.user(tenant.sub):
            raise
        if tenant.active:
            raise Fault("The Keycloak account is gone. Rebind the tenant, or delete it.", lasting=True) from fault


def _let_go(keycloak: Keycloak, tenant: Tenant, former: str) -> None:
    """After a rebind, the former account loses its workspace roles: no other reconcile would look at it again."""
    if not Tenant.objects.filter(sub=former).exists() and keycloak.user(former):
        _sync_roles(keycloak, former, [], may_grant=False)
    tenant.in_keycloak = None
    Tenant.objects.filter(pk=tenant.pk).update(in_keycloak=None)


def _sync_roles(keycloak: Keycloak, sub: str, wanted: list[str], may_grant: bool) -> None:
    held = keycloak.roles_of(sub)
    keycloak.revoke(sub, (role for name, role in held.items() if name.startswith(ROLE_PREFIX) and name not in wanted))
    if may_grant:
        keycloak.grant(sub, (keycloak.role(name) for name in wanted if name not in held))


def _sync_profile(keycloak: Keycloak, tenant: Tenant) -> None:
    sub, profile = tenant.sub, profile_of(tenant)
    if not sub or tenant.keycloak_owns_profile or profile == (tenant.in_keycloak or {}).get("profile"):
        return
    user = keycloak.user(sub)
    if user is None or (user.first_name, user.last_name, user.email.lower()) == tuple(profile.values()):
        return
    if user.email.lower() == tenant.email:
        keycloak.update_user(sub, profile)
    else:
        Tenant.objects.filter(pk=tenant.pk).update(password_link_due=timezone.now())
        keycloak.update_user(sub, {**profile, "emailVerified": False})


def drifted(keycloak: Keycloak) -> list[Tenant]:
    """Compare by role, not by person: two calls a course instead of one a student."""
    held: dict[str, set[str]] = {}
    for role in keycloak.role_names():
        if role.startswith(ROLE_PREFIX):
            for sub in keycloak.holders(role):
                held.setdefault(sub, set()).add(role)
    bound = one_by_one(access.with_details(Tenant.objects.exclude(sub=None)))
    return [tenant for tenant in bound if held.get(tenant.sub or "", set()) != set(wanted_roles(tenant))]


def send_password_links(keycloak: Keycloak) -> None:
    """A step of its own, so that a mail outage is retried and blocks nothing else."""
    now = timezone.now()
    waiting = Tenant.objects.filter(
        password_link_due__lte=now, origin=Origin.CREATED, deleted_at=None, suspended_at=None
    )
    for tenant in waiting.filter(in_keycloak__isnull=False).order_by("password_link_due")[:200]:
        if not waiting.filter(pk=tenant.pk).update(password_link_due=now + LINK_RETRY):
            continue  # another worker has taken it
        stored = Tenant.objects.filter(pk=tenant.pk)
        try:
            if tenant.sub and not tenant.last_login:
                keycloak.send_password_link(tenant.sub)
        except KeycloakFault as fault:
            stored.update(
                password_link_error=f"The password link was not sent; check the realm's mail settings. {fault}"
            )
            if not fault.lasting:
                return
        else:
            stored.update(password_link_due=None, password_link_error="")
