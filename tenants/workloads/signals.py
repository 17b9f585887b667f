"""What ends a share, besides its owner."""

from collections.abc import Mapping
from typing import Any

from django.dispatch import receiver

from core.actor import SYSTEM, Actor
from core.sync import restores
from core.sync.edits import edited
from tenants.enrolment.memberships import roles_changed
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from tenants.tasks import housekeeping
from tenants.workloads import sharing
from workspaces.models import Workspace


@receiver(housekeeping)
def follow_clock(**_: Any) -> None:
    sharing.end_expired()


@receiver(roles_changed)
def follow_leavers(actor: Actor, workspace_name: str, moves: list[tuple[Membership, str | None]], **_: Any) -> None:
    if gone := [old.tenant_id for old, role in moves if role in (None, Role.CANDIDATE)]:
        sharing.end_all(actor, Tenant.objects.filter(pk__in=gone), "They left the workspace.", workspace_name)


@receiver(edited, sender=Workspace)
def follow_course_end(row: Workspace, actor: Actor, before: Mapping[str, Any], **_: Any) -> None:
    if not row.active and before.keys() & {"archived_at", "deleted_at"}:
        members = Tenant.objects.filter(memberships__workspace_id=row.name)
        sharing.end_all(actor.in_bulk(), members, "The workspace has ended.", row.name)


@receiver(edited, sender=Tenant)
def follow_lock_out(row: Tenant, actor: Actor, before: Mapping[str, Any], **_: Any) -> None:
    if (not row.active or before.get("sub")) and row.shares:  # last, since an import does not load it
        sharing.end_all(actor, Tenant.objects.filter(pk=row.pk), "The account was closed, or has changed hands.")
        row.shares = {}


@receiver(restores.database_restored)
def follow_restore(**_: Any) -> None:
    """Their owners may have ended them since the backup."""
    sharing.end_all(SYSTEM, Tenant.objects.all(), "The database was restored.")
