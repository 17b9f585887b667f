"""Mail that one change causes, whichever entry point it came through."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from core.actor import Actor, Door
from core.audit.models import AuditEntry
from core.kube.kinds import Object
from core.mail import outbox
from core.sync.edits import edited
from core.sync.models import ManagedNamespace
from core.sync.over_quota import Overrun, stopped, warned
from teaching.notices import over_quota, reminders
from tenants.enrolment.memberships import roles_changed
from tenants.enrolment.models import Membership, Role
from tenants.models import SshKey, Tenant
from workspaces.models import Workspace

SAME_CHANGE = timedelta(seconds=30)


@receiver(roles_changed)
def tell_candidates(actor: Actor, workspace_name: str, moves: list[tuple[Membership, str | None]], **_: Any) -> None:
    decided = [
        (entry, role)
        for entry, role in moves
        if entry.role == Role.CANDIDATE and entry.tenant_id != actor.tenant_id and entry.tenant.active
    ]
    if decided and (workspace := Workspace.objects.filter(name=workspace_name, deleted_at=None).first()):
        outbox.post_many(
            outbox.Letter(
                f"join decided {workspace.name} {entry.tenant.name} {entry.since}",
                entry.tenant.email,
                "join_decided",
                {"workspace": workspace, "approved": role is not None},
            )
            for entry, role in decided
        )


@receiver(warned)
def tell_of_overruns(namespace: ManagedNamespace, overruns: list[Overrun], **_: Any) -> None:
    over_quota.post_warning(namespace, overruns)


@receiver(stopped)
def tell_of_stops(namespace: ManagedNamespace, overruns: list[Overrun], pods: list[Object], **_: Any) -> None:
    over_quota.post_stop(namespace, overruns, pods)


@receiver(edited, sender=Workspace)
def tell_of_restore(row: Workspace, action: str, before: dict[str, Any], **_: Any) -> None:
    if action == "unarchive":
        _tell_undone("restored", row, reminders.retract_archiving(row, before["archived_at"]))


@receiver(edited, sender=Tenant)
@receiver(edited, sender=Workspace)
def tell_of_undeletion(row: Tenant | Workspace, action: str, before: dict[str, Any], **_: Any) -> None:
    if action == "restore" and before.get("purge_after"):
        _tell_undone("undeleted", row, reminders.retract_deletion(row, before["purge_after"]))


def _tell_undone(template: str, row: Tenant | Workspace, addresses: Iterable[str]) -> None:
    occasion = f"{template} {row.kind} {row.name} {timezone.now()}"
    outbox.post_many(outbox.Letter(f"{occasion} {to}", to, template, {row.kind: row}) for to in addresses)


@receiver(edited, sender=SshKey)
def tell_key_owner(row: SshKey, actor: Actor, **_: Any) -> None:
    """A key opens a person's machines, so they should notice one that they did not add."""
    if not row.problem and _is_news(row, actor):
        outbox.post(
            key=f"new key {row.tenant.name} {row.fingerprint} {row.added_at}",
            to=row.tenant.email,
            template="new_key",
            context={"key": row, "actor": actor, "own": actor.tenant_id == row.tenant_id},
        )


def _is_news(key: SshKey, actor: Actor) -> bool:
    """Not a key that is imported, comes with a new or adopted tenant, is recovered from the cluster, or is renamed."""
    tenant, just_now = key.tenant, timezone.now() - SAME_CHANGE
    if actor.bulk or (actor.tenant_id != tenant.pk and not tenant.synced_at and tenant.created_at > just_now):
        return False
    not_new = Q(action="remove key", before__fingerprint=key.fingerprint, actor=actor.name)
    if actor.door == Door.CLUSTER:
        not_new |= Q(action="recover")
    return not AuditEntry.objects.filter(not_new, kind=tenant.kind, name=tenant.name, at__gt=just_now).exists()
