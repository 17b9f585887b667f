"""What a change to a workspace means for the people in it."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from core.actor import Actor
from core.sync import queue
from core.sync.edits import edited
from tenants.enrolment import services
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from workspaces.models import AutoEnroll, Workspace

REACHES_MEMBERS = {"quota", "auto_enroll", "archived_at", "deleted_at"}


@receiver(edited, sender=Workspace)
def follow_workspace(row: Workspace, actor: Actor, action: str, before: Mapping[str, Any], **_: Any) -> None:
    memberships = Membership.objects.filter(workspace_id=row.name)
    if action == "purged":
        _restate(actor, memberships, None, "The workspace was purged.")
    if "auto_enroll" in before and row.auto_enroll != AutoEnroll.WITH_APPROVAL:
        candidates = memberships.filter(role=Role.CANDIDATE)
        if row.auto_enroll == AutoEnroll.IMMEDIATE:
            _restate(actor, candidates, Role.USER, "The workspace was opened to everyone.")
        else:
            _restate(actor, candidates, None, "The workspace was closed to requests.")

    if action in ("create", "purged") or REACHES_MEMBERS & before.keys():
        queue.mark_due(Tenant.objects.filter(pk__in=memberships.values("tenant_id")), bulk=True)
    if action == "namespace":
        # Managers' bindings go into it as soon as it is there.
        queue.mark_due(Tenant.objects.filter(pk__in=memberships.filter(role=Role.MANAGER).values("tenant_id")))


def _restate(actor: Actor, memberships: QuerySet[Membership], role: str | None, note: str) -> None:
    """An entry that a GitOps file owns stays as it is, and shows as failing."""
    for membership in memberships.select_related("tenant"):
        name = str(membership.workspace_id)
        if not membership.tenant.file_owns(f"workspaces.{name}"):
            services.store(actor.in_bulk(), membership.tenant, name, role, note)
