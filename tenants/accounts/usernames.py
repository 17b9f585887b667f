"""Who may have a place that waits under a username: a tenant that is not bound yet, or an invitation.

Where people can choose their usernames, having the right one proves nothing. Such a place is marked `needs_proof`.
The mark outlasts the realm's setting, since a name that was chosen stays. It goes once the realm is closed and the
name is seen to be free.
"""

from collections.abc import Collection

from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from core.keycloak.client import Keycloak
from core.keycloak.usernames import UsernamePolicy
from core.prepared import first
from core.sync import queue
from core.transactions import writing
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import SignInRefused
from tenants.enrolment import matching
from tenants.enrolment.models import STAFF_ROLES, Invitation
from tenants.models import Tenant, with_username

UNPROVEN = "Nothing shows that the Keycloak account `%s` is the person whom its username was kept for."

# Sent inside the transaction, with the `tenants` whose mark is about to change. It decides whether they are bound.
proof_changing = Signal()


def may_take(policy: UsernamePolicy, identity: Identity) -> bool:
    """Whether this account may have all that waits under its username. Asks Keycloak, so hold no lock."""
    username = identity.username.lower()
    tenant = first(with_username(username))
    if identity.is_admin or (tenant and (tenant.sub or tenant.vouched_for)):
        return True  # a username that is bound already is not decided here
    if tenant and tenant.origin == Tenant.Origin.REQUESTED and tenant.email == identity.profile["email"]:
        return True  # the account that we have just asked for
    if not tenant and not matching.is_mentioned(username):
        return True
    # A workspace may be restored. Its students' old invitations are not worth refusing a sign-in for.
    invitations = matching.open_invitations() | Invitation.objects.filter(role__in=STAFF_ROLES)
    invitations = invitations.filter(username=username)
    if tenant:
        places = [(matching.trusted_address(tenant), tenant.needs_proof)]
    elif not (places := list(invitations.values_list("email", "needs_proof"))):
        return True
    verified = identity.verified_email
    if verified and (verified == username or all(address == verified for address, _mark in places)):
        return True
    if not any(marked for _address, marked in places) and not policy.openings_for(identity.sub):
        return True
    if policy.was_assigned(identity.sub, username):
        return True
    with writing():
        invitations.update(needs_proof=True)
        mark([tenant] if tenant else [], needs_proof=True)
    return False


def require_own(identity: Identity) -> None:
    """Refuse the sign-in, before it makes a tenant that holds the username."""
    if not may_take(UsernamePolicy(Keycloak()), identity):
        message = _(
            "A place is kept for `%s`, and your account does not show that it is meant for you. "
            "Ask your teacher or an admin to confirm who you are."
        )
        raise SignInRefused("username-unproven", message % identity.username)


def mark(tenants: Collection[Tenant], *, needs_proof: bool) -> None:
    """Keycloak has no account for these that they may be bound to. That also spends an admin's word."""
    if changed := [tenant for tenant in tenants if tenant.needs_proof != needs_proof or tenant.vouched_for]:
        with writing():
            # An admin may have vouched since these rows were read.
            as_read = Q(vouched_for=False) | Q(pk__in=[one.pk for one in changed if one.vouched_for])
            rows = Tenant.objects.filter(as_read, pk__in=[one.pk for one in changed], sub=None)
            proof_changing.send(Tenant, tenants=rows.exclude(needs_proof=needs_proof))
            queue.mark_due(rows.filter(serial__gt=0).exclude(needs_proof=needs_proof), bulk=True)
            rows.update(needs_proof=needs_proof, vouched_for=False)
        for tenant in changed:
            tenant.needs_proof, tenant.vouched_for = needs_proof, False


def follow_realm(policy: UsernamePolicy) -> None:
    """Mark what waits when the realm has opened. When it has closed, have each marked name looked up again."""
    tenants = Tenant.objects.filter(sub=None, deleted_at=None, vouched_for=False)
    invitations = matching.open_invitations().exclude(username="")
    if not tenants.exists() and not invitations.exists():
        return
    is_open = bool(policy.openings)
    with writing():
        if is_open:
            proof_changing.send(Tenant, tenants=tenants.filter(needs_proof=False))
            queue.mark_due(tenants.filter(needs_proof=False), bulk=True, needs_proof=True)
            invitations.filter(needs_proof=False).update(needs_proof=True)
        else:
            queue.mark_due(tenants.filter(needs_proof=True, suspended_at=None, due_at=None), bulk=True)
            invitations.filter(needs_proof=True, lookup_due=None).update(lookup_due=timezone.now())
