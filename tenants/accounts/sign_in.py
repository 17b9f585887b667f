"""Who may sign in, and which tenant is theirs. An account is its `sub`; an e-mail address never identifies anyone."""

from django.conf import settings
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor, Door
from core.audit.models import record
from core.errors import Refused
from core.prepared import first
from core.sync import edits
from core.text import printable
from core.transactions import editing, writing
from tenants import services
from tenants.accounts.services import Identity, admit, bind
from tenants.enrolment import matching
from tenants.models import Account, Tenant, account_with, bound_to, with_username
from workspaces.models import Workspace

# Sent inside the transaction of each sign-in of a tenant, with `tenant` and `identity`.
signed_in = Signal()


class SignInRefused(Exception):
    """`code` is `username-taken`, `username-unproven`, `bad-username`, `suspended`, `deleted` or `closed`."""

    reference = ""  # of its record, once it has one

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def sign_in(identity: Identity) -> Account:
    """Find, bind or make this person's tenant, and return their account. Never revives anyone."""
    if not with_username(identity.username.lower()):
        with writing():  # a username that is new to us may be one that an import is about to take
            return _sign_in(identity)
    named = Tenant.objects.filter(username_key=identity.username.lower())
    bound = Tenant.objects.filter(sub=identity.sub)
    invitations = matching.invitations_for(identity.username, identity.verified_email)
    inviting = Workspace.objects.filter(pk__in=invitations.values("workspace"))
    with editing(named, bound, inviting):
        return _sign_in(identity)


def _sign_in(identity: Identity) -> Account:
    try:
        services.clean_username(identity.username)
    except Refused as refusal:
        raise SignInRefused("bad-username", refusal.message) from None
    tenant = _find(identity)
    if tenant and tenant.deleted_at:
        raise SignInRefused("deleted", _("Your lab account was deleted. An admin can restore it for a few days."))
    if tenant and tenant.suspended_at:
        raise SignInRefused("suspended", _("Your lab account is suspended. Your work is kept; please ask an admin."))
    has_role = identity.is_admin or identity.is_support
    if not tenant and not (settings.PORTAL_OPEN_SIGN_UP or has_role or is_expected(identity)):
        raise SignInRefused("closed", _("You have no lab account yet. Ask your teacher to add you to a course."))

    actor, now = Actor(identity.username, Door.KEYCLOAK), timezone.now().replace(microsecond=0)
    try:
        if tenant:
            tenant = bind(actor, tenant, identity)
        else:  # born with the time, so that it is stored and marked due only once
            tenant = admit(actor, identity, last_login=now)
            record(actor, "sign in", tenant.kind, tenant.name, before={"lastLogin": None}, after={"lastLogin": now})
    except Refused:
        raise _username_taken(identity) from None
    if not tenant.file_owns("lastLogin"):
        edits.edit(actor, tenant, "sign in", last_login=now)
    services.keep_alive(tenant)
    signed_in.send(Tenant, tenant=tenant, identity=identity)
    return account_for(identity)


def account_for(identity: Identity) -> Account:
    """The account of someone whom Keycloak has just vouched for. By itself this makes no tenant."""
    values = {
        "username": printable(identity.username),
        "enabled": True,
        "is_admin": identity.is_admin,
        "is_support": identity.is_support,
        "confirmed_at": timezone.now(),
    }
    new = [Account(sub=identity.sub, password="!", **values)]
    Account.objects.bulk_create(new, update_conflicts=True, unique_fields=["sub"], update_fields=values)
    return account_with(new[0].pk)[0]


def _find(identity: Identity) -> Tenant | None:
    tenant = first(bound_to(identity.sub) or with_username(identity.username.lower()))
    if tenant and tenant.sub not in (None, identity.sub):
        raise _username_taken(identity)
    return tenant


def _username_taken(identity: Identity) -> SignInRefused:
    message = _(
        "The username `%s` belongs to a lab account that was used with another sign-in. "
        "If it is yours, an admin can link the two; nothing is lost."
    )
    return SignInRefused("username-taken", message % identity.username)


def is_expected(identity: Identity) -> bool:
    """Whether a workspace waits for this person, who may then sign in although sign-up is closed."""
    return matching.invitations_for(identity.username, identity.verified_email).exists()
