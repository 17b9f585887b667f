"""What a change to a workspace means for the people in it."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from core.actor import Actor
from core.sync import queue
from core.sync.edits import edited
from tenants.enrolment import memberships
from tenants.enrolment.models import Membership, Role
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
