"""What a change to a workspace means for the people in it, and what a sign-in means for their places."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from core.actor import Actor, Door
from core.sync import queue
from core.sync.edits import edited
from tenants.accounts.services import Identity, signed_in
from tenants.enrolment import invitations, matching, storing
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from workspaces.models import AutoEnroll, Workspace

REACHES_MEMBERS = {"quota", "extra_quota", "auto_enroll", "archived_at", "deleted_at"}


@receiver(edited, sender=Workspace)
def follow_workspace(row: Workspace, actor: Actor, action: str, before: Mapping[str, Any], **_: Any) -> None:
    memberships = Membership.objects.filter(workspace_id=row.name)
    if action == "purged":
        _restate(actor, row, memberships, None, "The workspace was purged.")
    if "auto_enroll" in before and row.auto_enroll != AutoEnroll.WITH_APPROVAL:
        candidates = memberships.filter(role=Role.CANDIDATE)
        if row.auto_enroll == AutoEnroll.IMMEDIATE:
            _restate(actor, row, candidates, Role.USER, "The workspace was opened to everyone.")
        else:
            _restate(actor, row, candidates, None, "The workspace was closed to requests.")

    members = Tenant.objects.filter(pk__in=memberships.values("tenant_id"))
    if REACHES_MEMBERS & before.keys() == {"quota"}:
        queue.mark_quota_due(members)
    elif action in ("create", "purged") or REACHES_MEMBERS & before.keys():
        queue.mark_due(members, bulk=True)
    if action == "namespace":
        # Managers' bindings go into it as soon as it is there.
        queue.mark_due(Tenant.objects.filter(pk__in=memberships.filter(role=Role.MANAGER).values("tenant_id")))


def _restate(
    actor: Actor, workspace: Workspace, memberships: QuerySet[Membership], role: str | None, note: str
) -> None:
    """An entry that a GitOps file owns stays as it is, and shows as failing."""
    tenants = (membership.tenant for membership in memberships.select_related("tenant"))
    changes = [storing.Change(one, role) for one in tenants if not one.file_owns(f"workspaces.{workspace.name}")]
    storing.store_many(actor.in_bulk(), workspace.name, changes, note)


@receiver(signed_in)
def follow_sign_in(tenant: Tenant, identity: Identity, **_: Any) -> None:
    Membership.objects.filter(tenant=tenant, introduced=False).update(introduced=True)
    waiting = matching.invitations_for(identity.username, identity.verified_email).select_related("workspace")
    actor = Actor(identity.username, Door.KEYCLOAK)
    invitations.take_up(actor, [(invitation, tenant) for invitation in waiting], in_person=True)
