"""Signing in, and binding tenants to accounts. An account is its `sub`; an e-mail address never identifies anyone."""

from dataclasses import dataclass

from django.conf import settings
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor, Door
from core.audit.models import record
from core.errors import Refused
from core.fields import as_field
from core.keycloak.client import User
from core.sync import edits
from core.text import clean_email, clean_text, printable
from core.transactions import writing
from tenants import services
from tenants.enrolment import matching
from tenants.enrolment import services as enrolment
from tenants.models import Account, Tenant

# Sent inside the transaction of each sign-in of a tenant, with `tenant` and `identity`.
signed_in = Signal()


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


class SignInRefused(Exception):
    """`code` is `username-taken`, `bad-username`, `suspended`, `deleted` or `closed`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@writing()
def sign_in(identity: Identity) -> Account:
    """Find, bind or make this person's tenant, and return their account. Never revives anyone."""
    try:
        services.clean_username(identity.username)
    except Refused as refusal:
        raise SignInRefused("bad-username", refusal.message) from None
    tenant = _find(identity)
    if tenant and tenant.deleted_at:
        raise SignInRefused("deleted", _("Your lab account was deleted. An admin can restore it for a few days."))
    if tenant and tenant.suspended_at:
        raise SignInRefused("suspended", _("Your lab account is suspended. Your work is kept; please ask an admin."))
    if not tenant and not (settings.PORTAL_OPEN_SIGN_UP or identity.is_admin or is_expected(identity)):
        raise SignInRefused("closed", _("You have no lab account yet. Ask your teacher to add you to a course."))

    actor = Actor(identity.username, Door.KEYCLOAK)
    try:
        tenant = bind(actor, tenant, identity) if tenant else admit(actor, identity)
    except Refused:
        raise _username_taken(identity) from None
    if not tenant.file_owns("lastLogin"):
        edits.edit(actor, tenant, "sign in", last_login=timezone.now().replace(microsecond=0))
    services.keep_alive(tenant)
    signed_in.send(Tenant, tenant=tenant, identity=identity)
    return account_for(identity)


def account_for(identity: Identity) -> Account:
    """The account of someone whom Keycloak has just vouched for. By itself this makes no tenant."""
    values = {
        "username": printable(identity.username),
        "enabled": True,
        "is_admin": identity.is_admin,
        "confirmed_at": timezone.now(),
    }
    return Account.objects.update_or_create(
        sub=identity.sub, defaults=values, create_defaults={**values, "password": "!"}
    )[0]


def _find(identity: Identity) -> Tenant | None:
    tenant = (
        Tenant.objects.filter(sub=identity.sub).first()
        or Tenant.objects.filter(username_key=identity.username.lower()).first()
    )
    if tenant and tenant.sub not in (None, identity.sub):
        raise _username_taken(identity)
    return tenant


def _username_taken(identity: Identity) -> SignInRefused:
    message = _(
        "The username `%s` belongs to a lab account that was used with another sign-in. "
        "If it is yours, an admin can link the two; nothing is lost."
    )
    return SignInRefused("username-taken", message % identity.username)


def admit(actor: Actor, identity: Identity) -> Tenant:
    """Make the tenant of an existing Keycloak account. The caller has decided that they may have one."""
    values = {"sub": identity.sub, "verified_email": identity.verified_email, **identity.profile}
    tenant = services.insert(actor, services.clean_username(identity.username), known=None, **values)
    enrolment.join_base_workspaces(tenant)
    return tenant


def bind(actor: Actor, tenant: Tenant, identity: Identity) -> Tenant:
    """Tie a fresh row to an account, or bring it up to date with the one it has."""
    if not tenant.sub:
        is_ours = tenant.origin == Tenant.Origin.REQUESTED and tenant.email == identity.profile["email"]
        edits.edit(
            actor, tenant, "bind", sub=identity.sub, origin=Tenant.Origin.CREATED if is_ours else Tenant.Origin.FOUND
        )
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
    if username:
        rename(actor, tenant, clean_text("username", username))
    edits.edit(actor, tenant, "rebind", sub=None, origin=Tenant.Origin.FOUND, verified_email="")


@writing()
def end_access(account: Account) -> None:
    """Keycloak has disabled or deleted an account: its sessions and tokens end for good."""
    Account.objects.filter(pk=account.pk).update(enabled=False, is_admin=False, access_ended_at=timezone.now())


@writing()
def allow_again(*, actor: Actor, account: Account) -> None:
    """A person undoes `end_access` by signing in. A script cannot, so an admin does it."""
    actor.require_admin()
    if Account.objects.filter(pk=account.pk, enabled=False).update(enabled=True):
        record(actor, "allow again", "account", account.username[:253])


def is_expected(identity: Identity) -> bool:
    """Whether a workspace waits for this person, who may then sign in although sign-up is closed."""
    return matching.invitations_for(identity.username, identity.verified_email).exists()
