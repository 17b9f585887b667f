"""A worker's round over invitations: ask Keycloak, enrol whoever has a tenant by now, then write the mail.

What is still to do is in the rows (`lookup_due`, `mail_due`, `welcome_from`), so a lost wake-up only costs time.
"""

import logging
import time
from datetime import timedelta

from django.utils import timezone

from core.actor import SYSTEM
from core.errors import Fault, Refused
from core.keycloak import client as keycloak
from core.keycloak.usernames import UsernamePolicy
from core.mail import outbox
from core.transactions import writing
from tenants.accounts import services as accounts
from tenants.accounts import usernames
from tenants.enrolment import invitations, matching
from tenants.enrolment.models import Invitation, Membership
from tenants.models import Tenant

logger = logging.getLogger(__name__)

ROUND_SECONDS = 5  # then the worker is handed back, and a new task carries on
LOOKUPS, LETTERS = 20, 200  # in one go
CLAIM = timedelta(minutes=1)  # a batch that a worker lost, or that Keycloak failed, is due again after this
SERVICE_ACCOUNT = "service-account-"


def run() -> bool:
    """One round. Returns whether there is more to do right away."""
    end = time.monotonic() + ROUND_SECONDS
    while (more_lookups := _look_up_some()) and time.monotonic() < end:
        pass
    if matching.invitations_with_tenants():  # asked first without the lock, since it is seldom so
        with writing():
            invitations.take_up(SYSTEM, matching.invitations_with_tenants(), in_person=False)
    while (more_letters := _write_some()) and time.monotonic() < end:
        pass
    return more_lookups or more_letters


def _look_up_some() -> bool:
    due = matching.open_invitations().filter(lookup_due__lte=timezone.now()).order_by("lookup_due", "pk")
    if not due.exists():
        return False
    if not keycloak.is_configured():
        due.update(lookup_due=None)
        return False
    with writing():
        claimed = list(due[:LOOKUPS])
        Invitation.objects.filter(pk__in=[one.pk for one in claimed]).update(lookup_due=timezone.now() + CLAIM)
    policy = UsernamePolicy(keycloak.Keycloak())
    for invitation in claimed:
        try:
            _look_up(policy, invitation)
        except Fault as fault:
            logger.warning("Invited people cannot be looked up (%s). This will be tried again.", fault)
            # Behind the rest of its batch, in case Keycloak fails for this one username only.
            Invitation.objects.filter(pk=invitation.pk).update(lookup_due=timezone.now() + 2 * CLAIM)
            return False
    return len(claimed) == LOOKUPS


def _look_up(policy: UsernamePolicy, invitation: Invitation) -> None:
    user = policy.keycloak.user_named(invitation.username)
    unproven = not usernames.may_take(policy, accounts.Identity.of(user)) if user else bool(policy.openings)
    _conclude(invitation, user, needs_proof=unproven)


@writing()
def _conclude(invitation: Invitation, user: keycloak.User | None, *, needs_proof: bool) -> None:
    found = {"lookup_due": None, "no_such_account": not user, "needs_proof": needs_proof}
    still_open = matching.open_invitations().filter(pk=invitation.pk).update(**found)
    if needs_proof or not (still_open and user and user.enabled) or user.username.startswith(SERVICE_ACCOUNT):
        return
    if not Tenant.objects.filter(sub=user.id).exists():
        try:
            with writing():
                accounts.admit(SYSTEM, accounts.Identity.of(user))
        except Refused:
            pass  # a tenant has the username already, and the invitation is that tenant's


def _write_some() -> bool:
    """Someone whom Keycloak knows is welcomed rather than invited, so an invitation's mail waits for its look-up."""
    invited = matching.open_invitations().filter(mail_due=True, lookup_due=None).exclude(email="")
    added = Membership.objects.exclude(welcome_from="")
    if not invited.exists() and not added.exists():
        return False
    with writing():
        waiting = list(invited.select_related("workspace")[:LETTERS])
        newcomers = list(added.select_related("workspace", "tenant")[:LETTERS])
        letters = [_letter("invited", one.email, one, one.invited_by) for one in waiting]
        letters += [
            _letter("added", one.tenant.email, one, one.welcome_from)
            for one in newcomers
            if one.workspace and one.workspace.active and one.tenant.active
        ]
        outbox.post_many(letters)
        Invitation.objects.filter(pk__in=[one.pk for one in waiting]).update(mail_due=False)
        Membership.objects.filter(pk__in=[one.pk for one in newcomers]).update(welcome_from="")
    return LETTERS in (len(waiting), len(newcomers))


def _letter(template: str, to: str, place: Invitation | Membership, by: str) -> outbox.Letter:
    """Removing and adding someone again and again still sends one mail a day."""
    key = f"{template} {place.workspace_id} {to} {timezone.localdate()}"
    return outbox.Letter(key, to, template, {"workspace": place.workspace, "place": place, "by": by})
