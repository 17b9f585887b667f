"""Binding tenants to Keycloak accounts, and following what Keycloak says of them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.fields import as_field
from core.keycloak.client import User
from core.sync import edits
from core.text import clean_email, clean_text, printable
from core.transactions import writing
from tenants import services
from tenants.enrolment import services as enrolment
from tenants.models import Account, Tenant


@dataclass(frozen=True)
class Identity:
    """What Keycloak says about a person."""

    sub: str
    username: str
    email: str = ""
    email_verified: bool = False
    first_name: str = ""
    last_name: str = ""
    is_admin: bool = False
    is_support: bool = False

    @classmethod
    def of(cls, user: User) -> "Identity":
        return cls(user.id, user.username, user.email, user.email_verified, user.first_name, user.last_name)

    @property
    def profile(self) -> dict[str, str]:
        try:
            email = clean_email("email", self.email)
        except Refused:
            email = ""
        return {"first_name": printable(self.first_name), "last_name": printable(self.last_name), "email": email}

    @property
    def verified_email(self) -> str:
        return self.profile["email"] if self.email_verified else ""


def admit(actor: Actor, identity: Identity, *, last_login: datetime | None = None) -> Tenant:
    """Make the tenant of an existing Keycloak account. The caller has decided that they may have one."""
    values: dict[str, Any] = {"sub": identity.sub, "verified_email": identity.verified_email, **identity.profile}
    values |= {"last_login": last_login} if last_login else {}
    tenant = services.insert(actor, services.clean_username(identity.username), known=None, **values)
    enrolment.join_base_workspaces(tenant)
    return tenant


def bind(actor: Actor, tenant: Tenant, identity: Identity) -> Tenant:
    """Tie a fresh row to an account, or bring it up to date with the one it has."""
    if not tenant.sub:
        is_ours = tenant.origin == Tenant.Origin.REQUESTED and tenant.email == identity.profile["email"]
        origin = Tenant.Origin.CREATED if is_ours else Tenant.Origin.FOUND
        edits.edit(actor, tenant, "bind", sub=identity.sub, origin=origin, needs_proof=False, vouched_for=False)
    rename(actor, tenant, identity.username)
    take_profile(actor, tenant, identity)
    return tenant


def rename(actor: Actor, tenant: Tenant, username: str) -> None:
    """A new username changes the RBAC subject. The names of the Tenant and its namespaces stay."""
    if username.lower() != tenant.username_key:
        services.require_free_username(services.clean_username(username))
        tenant.username_key = username.lower()
        tenant.save(update_fields=["username_key"])
    edits.edit(actor, tenant, "rename", username=username)


def profile_changes(tenant: Tenant, identity: Identity) -> dict[str, str]:
    """Where Keycloak has a value that differs from ours, and no file owns the field."""
    changes = {
        attribute: value
        for attribute, value in identity.profile.items()
        if value and value != getattr(tenant, attribute) and not tenant.file_owns(as_field(attribute))
    }
    if identity.verified_email != tenant.verified_email:
        changes["verified_email"] = identity.verified_email
    return changes


def take_profile(actor: Actor, tenant: Tenant, identity: Identity) -> None:
    edits.edit(actor, tenant, "update", **profile_changes(tenant, identity))


@writing()
def rebind(*, actor: Actor, tenant: Tenant, username: str = "") -> None:
    """Unbind the account. The next reconcile or sign-in binds the one that now has this (or the given) username."""
    actor.require_admin()
    edits.refresh(tenant)
    if actor.tenant_id == tenant.pk and username and username.lower() != tenant.username_key:
        raise Refused("username", _("You cannot hand your own tenant to another username. Ask another admin."))
    if username:
        rename(actor, tenant, clean_text("username", username))
    edits.edit(actor, tenant, "rebind", sub=None, origin=Tenant.Origin.FOUND, verified_email="", vouched_for=True)


@writing()
def end_access(account: Account) -> None:
    """Keycloak has disabled or deleted an account: its sessions and tokens end for good."""
    ended = {"enabled": False, "is_admin": False, "is_support": False, "access_ended_at": timezone.now()}
    Account.objects.filter(pk=account.pk).update(**ended)


@writing()
def allow_again(*, actor: Actor, account: Account) -> None:
    """A person undoes `end_access` by signing in. A script cannot, so an admin does it."""
    actor.require_admin()
    if Account.objects.filter(pk=account.pk, enabled=False).update(enabled=True):
        record(actor, "allow again", "account", account.username[:253])
