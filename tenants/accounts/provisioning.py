"""The Keycloak step of a tenant's pass: find or create the account, and keep its workspace roles in step."""

import re
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from core.actor import KEYCLOAK
from core.errors import Fault
from core.keycloak.client import Keycloak, KeycloakFault, User
from core.sync import edits
from core.transactions import writing
from tenants import access
from tenants.accounts import services as accounts
from tenants.enrolment.standing import Standing
from tenants.models import Tenant
from workspaces.manifests import ROLE_PREFIX, keycloak_role

Origin = Tenant.Origin
LINK_RETRY = timedelta(minutes=10)
_REFUSED_IN_NAMES = re.compile(r"""[<>&"$%!#?§;*~/\\|^=\[\]{}()]""")


def wanted_roles(tenant: Tenant) -> list[str]:
    standing = Standing.of(tenant)
    return sorted(keycloak_role(item.name, standing.roles[item.name]) for item in standing.enrolled if tenant.active)


def _profile(tenant: Tenant) -> dict[str, str]:
    first, last = (" ".join(_REFUSED_IN_NAMES.sub(" ", name).split()) for name in (tenant.first_name, tenant.last_name))
    return {"firstName": first, "lastName": last, "email": tenant.email}


def sync(keycloak: Keycloak, tenant: Tenant, *, may_grant: bool) -> None:
    if tenant.in_keycloak and tenant.in_keycloak["sub"] != tenant.sub:
        _let_go(keycloak, tenant, tenant.in_keycloak["sub"])
    if tenant.purging and tenant.sub and tenant.origin == Origin.CREATED:
        keycloak.delete_user(tenant.sub)
        return
    if not tenant.sub and may_grant and tenant.active:
        _find_or_create(keycloak, tenant)
    if not tenant.sub:
        return

    wanted: dict[str, Any] = {"sub": tenant.sub, "roles": wanted_roles(tenant)}
    if not tenant.keycloak_owns_profile:
        wanted["profile"] = _profile(tenant)
    if wanted == tenant.in_keycloak:
        return
    stored = Tenant.objects.filter(pk=tenant.pk)
    stored.update(in_keycloak=None)  # if we die half-way, the next pass must look again
    try:
        _sync_roles(keycloak, tenant.sub, wanted["roles"], may_grant)
        if "profile" in wanted and may_grant:
            _sync_profile(keycloak, tenant, tenant.sub)
    except KeycloakFault as fault:
        if fault.status != 404 or keycloak.user(tenant.sub):
            raise
        if tenant.active:
            raise Fault("The Keycloak account is gone. Rebind the tenant, or delete it.", lasting=True) from fault
    if may_grant:
        stored.update(in_keycloak=wanted)


def _let_go(keycloak: Keycloak, tenant: Tenant, former: str) -> None:
    """After a rebind, the former account loses its workspace roles: no other pass would look at it again."""
    if not Tenant.objects.filter(sub=former).exists() and keycloak.user(former):
        _sync_roles(keycloak, former, [], may_grant=False)
    tenant.in_keycloak = None
    Tenant.objects.filter(pk=tenant.pk).update(in_keycloak=None)


def _find_or_create(keycloak: Keycloak, tenant: Tenant) -> None:
    user = keycloak.user_named(tenant.username)
    if user is None:
        if tenant.origin not in (Origin.WANTED, Origin.REQUESTED) or not settings.PORTAL_CREATE_ACCOUNTS:
            return  # it binds at first sign-in
        user = _create(keycloak, tenant)
    with writing():
        fresh = Tenant.objects.get(pk=tenant.pk)
        if fresh.sub or fresh.username != tenant.username:
            return  # bound by a sign-in, or rebound, meanwhile; that asked for another pass
        if other := Tenant.objects.filter(sub=user.id).first():
            raise Fault(f"The Keycloak account `{user.username}` is bound to Tenant {other.name}.", lasting=True)
        is_ours = fresh.origin == Origin.REQUESTED and user.email.lower() == tenant.email
        actor = KEYCLOAK if fresh.urgent else KEYCLOAK.in_bulk()
        edits.edit(actor, fresh, "bind", sub=user.id, origin=Origin.CREATED if is_ours else Origin.FOUND)
        accounts.rename(actor, fresh, user.username)  # Keycloak's spelling is the one that tokens will carry
        if is_ours:
            Tenant.objects.filter(pk=tenant.pk).update(password_link_due=timezone.now())
        else:
            accounts.take_profile(actor, fresh, accounts.Identity.of(user))
    tenant.sub, tenant.origin = fresh.sub, fresh.origin


def _create(keycloak: Keycloak, tenant: Tenant) -> User:
    """Note the attempt first, so that an account whose answer we never got is still known as ours."""
    unbound = Tenant.objects.filter(pk=tenant.pk, sub=None)
    unbound.update(origin=Origin.REQUESTED)
    profile = _profile(tenant)
    try:
        sub = keycloak.create_user(tenant.username, profile)
    except KeycloakFault as fault:
        if fault.lasting:
            unbound.update(origin=Origin.WANTED)
        raise
    return User(
        sub,
        tenant.username.lower(),
        tenant.email,
        profile["firstName"],
        profile["lastName"],
        enabled=True,
        email_verified=False,
    )


def _sync_roles(keycloak: Keycloak, sub: str, wanted: list[str], may_grant: bool) -> None:
    held = keycloak.roles_of(sub)
    keycloak.revoke(sub, (role for name, role in held.items() if name.startswith(ROLE_PREFIX) and name not in wanted))
    if may_grant:
        keycloak.grant(sub, (keycloak.ensure_role(name) for name in wanted if name not in held))


def _sync_profile(keycloak: Keycloak, tenant: Tenant, sub: str) -> None:
    user, profile = keycloak.user(sub), _profile(tenant)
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
    bound = access.with_details(Tenant.objects.exclude(sub=None)).iterator(500)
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
