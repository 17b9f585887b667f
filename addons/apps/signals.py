"""What changes elsewhere mean for running apps. Their reconciles decide whether each may go on."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from addons.apps.access import MEMBERS
from addons.apps.models import AppInstance
from addons.apps.services.instances import running
from core.sync import queue
from core.sync.edits import edited
from tenants import exams
from tenants.enrolment.memberships import roles_changed
from tenants.models import Tenant
from tenants.streams.signals import terminal_used
from workspaces.models import Workspace


@receiver(roles_changed)
def follow_roles(workspace_name: str, moves: list[Any], **_: Any) -> None:
    if leavers := [membership.tenant_id for membership, role in moves if role not in MEMBERS]:
        queue.mark_due(running().filter(course=workspace_name, tenant__in=leavers))


@receiver(edited, sender=Tenant)
def follow_tenant(row: Tenant, before: Mapping[str, Any], **_: Any) -> None:
    if before.keys() & {"suspended_at", "deleted_at", "create_sandbox"}:
        queue.mark_due(running().filter(tenant=row))


@receiver(exams.changed)
def follow_exams(tenants: QuerySet[Tenant], **_: Any) -> None:
    queue.mark_due(running().filter(tenant__in=tenants))


@receiver(edited, sender=Workspace)
def follow_workspace(row: Workspace, before: Mapping[str, Any], **_: Any) -> None:
    if before.keys() & {"archived_at", "deleted_at"}:
        queue.mark_due(running().filter(course=row.name))


@receiver(terminal_used)
def follow_terminal(namespace: str, pod: str, **_: Any) -> None:
    AppInstance.objects.filter(namespace__name=namespace, pod=pod).update(active_at=timezone.now(), idle_stop_at=None)
