"""What changes elsewhere mean for pools and claims. Each runs inside the transaction of that change."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from addons import hooks
from addons.pools.models import Claim, Ending, Pool
from addons.pools.services import claim_endings
from core.actor import SYSTEM
from core.sync import queue
from core.sync.edits import edited
from core.transactions import writing
from tenants import exams
from tenants.enrolment.memberships import roles_changed
from tenants.models import SshKey, Tenant
from tenants.tasks import housekeeping
from workspaces.models import Workspace

AFTER_EXAM = timedelta(minutes=30)  # to copy one's work off a server that would have ended during the exam


@receiver([post_save, post_delete], sender=SshKey)
def follow_keys(instance: SshKey, **_: Any) -> None:
    _deliver_keys(instance.tenant_id)


def _deliver_keys(tenant_id: int) -> None:
    held = Claim.objects.filter(tenant_id=tenant_id, ended_at=None)
    if pools := list(held.values_list("pool", flat=True)):
        queue.mark_due(Pool.objects.filter(pk__in=pools))


@receiver(exams.changed)
def follow_exams(tenants: QuerySet[Tenant], **_: Any) -> None:
    """A server is closed and not stopped, since its files would go with it."""
    held = list(Claim.objects.filter(tenant__in=tenants, ended_at=None).select_related("tenant"))
    for claim in held:
        if claim.tenant and (until := claim.tenant.exam_until) and claim.expires_at < until + AFTER_EXAM:
            Claim.objects.filter(pk=claim.pk).update(expires_at=until + AFTER_EXAM)
    if held:
        queue.mark_due(Pool.objects.filter(pk__in={claim.pool_id for claim in held}))


@receiver(housekeeping)
def follow_gpu_hours(**_: Any) -> None:
    if claim_endings.out_of_gpu_hours():  # asked first without the lock, since it is seldom so
        with writing():
            claim_endings.end(SYSTEM, Claim.objects.filter(pk__in=claim_endings.out_of_gpu_hours()), Ending.GPU_HOURS)


@receiver(roles_changed)
def follow_roles(workspace_name: str, moves: list[Any], **_: Any) -> None:
    if moves:
        claim_endings.revoke(Claim.objects.filter(workspace__name=workspace_name))


@receiver(edited, sender=Tenant)
def follow_tenant(row: Tenant, before: Mapping[str, Any], **_: Any) -> None:
    if before.get("sub") or (not row.active and before.keys() & {"suspended_at", "deleted_at"}):
        claim_endings.end(SYSTEM, Claim.objects.filter(tenant=row), Ending.REVOKED)
    if "lapsed_at" in before:
        _deliver_keys(row.pk)


@receiver(edited, sender=Workspace)
def follow_workspace(row: Workspace, action: str, before: Mapping[str, Any], **_: Any) -> None:
    if before.keys() & {"archived_at", "deleted_at"}:
        if not row.active:
            claim_endings.end(SYSTEM, Claim.objects.filter(workspace=row), Ending.REVOKED)
        queue.mark_due(Pool.objects.filter(workspace=row))
    if action == "namespace" and row.namespace.usable:
        # After a restore it may hold pools that were passed over while nobody knew whose namespace this is.
        transaction.on_commit(lambda: queue.send("addons.pools.tasks.find_pools", queue=queue.BULK))


@receiver(hooks.requirements_changed)
def follow_requirements(**_: Any) -> None:
    queue.mark_due(Pool.objects.all(), bulk=True)
