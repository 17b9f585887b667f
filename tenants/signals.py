"""What follows from a change to a tenant, and from a sign-in."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from core.actor import Actor, Door
from core.prepared import Argument, prepared_update
from core.sync import restores
from core.sync.edits import edited
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import signed_in
from tenants.credentials import lapse
from tenants.enrolment import invitations, matching
from tenants.enrolment.models import Membership
from tenants.keys import services as keys
from tenants.models import Account, Tenant


@receiver(edited, sender=Tenant)
def follow_tenant(row: Tenant, actor: Actor, action: str, before: Mapping[str, Any], **_: Any) -> None:
    locked_out = not row.active and any(field in before for field in ("suspended_at", "deleted_at"))
    if locked_out or before.get("sub"):
        # Sessions and tokens from before stay dead after a resume, a restore or a rebind.
        row.access_ended_at, row.token_account = timezone.now(), ""
        row.save(update_fields=["access_ended_at", "token_account"])
        restores.note_revocation()
    if before.get("sub"):
        Account.objects.filter(sub=before["sub"]).delete()
    if "last_login" in before and row.idle and not row.is_away():
        # The CrownLabs frontend tells of a visit in this way, and its user is waiting for the namespace.
        row.idle = False
        row.save(update_fields=["idle"])
    if "last_login" in before:
        lapse.follow_last_login(actor, row)
    if action == "resync":
        Tenant.objects.filter(pk=row.pk).update(in_keycloak=None)
    if action == "purged":
        Account.objects.filter(sub=row.sub or "").delete()
        for key in row.keys.all():
            keys.discard(actor, key)


@receiver(restores.database_restored)
def end_sessions(**_: Any) -> None:
    Account.objects.update(access_ended_at=timezone.now())


@receiver(signed_in)
def follow_sign_in(tenant: Tenant, identity: Identity, **_: Any) -> None:
    _introduce(tenant.pk)
    actor = Actor(identity.username, Door.KEYCLOAK)
    lapse.restore(actor, tenant)
    if matching.is_mentioned(identity.username, identity.verified_email):
        waiting = matching.invitations_for(identity.username, identity.verified_email).select_related("workspace")
        invitations.take_up(actor, [(invitation, tenant) for invitation in waiting], in_person=True)


@prepared_update
def _introduce(tenant: Argument) -> tuple[QuerySet[Membership], dict[str, Any]]:
    return Membership.objects.filter(tenant=tenant, introduced=False), {"introduced": True}
