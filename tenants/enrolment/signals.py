"""What a change to a workspace means for the people in it, and what a restored database means for the ways in."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import QuerySet
from django.db.models.signals import post_delete
from django.dispatch import receiver

from core.actor import SYSTEM, Actor
from core.audit.models import record
from core.sync import queue, restores
from core.sync.edits import edited
from tenants.enrolment import invitations, memberships
from tenants.enrolment.models import Block, Invitation, JoinLink, Membership, Role
from tenants.models import Tenant
from workspaces.models import AutoEnroll, Workspace

REACHES_MEMBERS = {"quota", "permissions", "auto_enroll", "archived_at", "deleted_at"}


@receiver(edited, sender=Workspace)
def follow_workspace(row: Workspace, actor: Actor, action: str, before: Mapping[str, Any], **_: Any) -> None:
    entries = Membership.objects.filter(workspace_id=row.name)
    if action == "purged":
        _restate(actor, row, entries, None, "The workspace was purged.")
    if "auto_enroll" in before and row.auto_enroll != AutoEnroll.WITH_APPROVAL:
        candidates = entries.filter(role=Role.CANDIDATE)
        if row.auto_enroll == AutoEnroll.IMMEDIATE:
            _restate(actor, row, candidates, Role.USER, "The workspace was opened to everyone.")
        else:
            _restate(actor, row, candidates, None, "The workspace was closed to requests.")

    members = Tenant.objects.filter(pk__in=entries.values("tenant_id"))
    if REACHES_MEMBERS & before.keys() == {"quota"}:
        queue.mark_quota_due(members)
    elif action in ("create", "purged") or REACHES_MEMBERS & before.keys():
        queue.mark_due(members, bulk=True)
    if action == "namespace":
        # Managers' bindings go into it as soon as it is there.
        queue.mark_due(Tenant.objects.filter(pk__in=entries.filter(role=Role.MANAGER).values("tenant_id")))


def _restate(actor: Actor, workspace: Workspace, entries: QuerySet[Membership], role: str | None, note: str) -> None:
    """An entry that a GitOps file owns stays as it is, and shows as failing."""
    tenants = (membership.tenant for membership in entries.select_related("tenant"))
    free = [tenant for tenant in tenants if not tenant.file_owns(f"workspaces.{workspace.name}")]
    memberships.store_role(actor.in_bulk(), workspace.name, free, role, note)


@receiver(memberships.roles_changed)
def follow_removals(moves: list[tuple[Membership, str | None]], demoted: Sequence[Membership] = (), **_: Any) -> None:
    """A backup may hold the invitation that let them in."""
    if demoted or any(role is None for _old, role in moves):
        restores.note_revocation()


@receiver(post_delete, sender=JoinLink)
def follow_link(**_: Any) -> None:
    restores.note_revocation()


@receiver(post_delete, sender=Block)
def follow_block(instance: Block, **_: Any) -> None:
    """The CR lists them. A new block comes with a removal, which marks the tenant due."""
    queue.mark_due(Tenant.objects.filter(pk=instance.tenant_id), bulk=True)


@receiver(restores.database_restored)
def end_links_and_invitations(**_: Any) -> None:
    note = "The database was restored."
    for name in JoinLink.objects.values_list("workspace__name", flat=True):
        record(SYSTEM, "revoke join link", Workspace.kind, name, workspace=name, note=note)
    JoinLink.objects.all().delete()
    for workspace in Workspace.objects.filter(pk__in=Invitation.objects.values("workspace")):
        invitations.discard(SYSTEM, workspace, list(workspace.invitations.all()), note)
