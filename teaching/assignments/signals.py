"""What a change to a course or a person means for the teams' namespaces."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import F, Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from core.sync import queue, restores
from core.sync.edits import edited
from core.sync.models import ManagedNamespace, Resource
from core.sync.quota_usage import usage_changed
from teaching.assignments import changes
from teaching.assignments.models import Assignment, Team, TeamMember
from teaching.assignments.services import budgets, placing
from tenants import exams
from tenants.accounts.usernames import proof_changing
from tenants.enrolment.access import IS_STAFF
from tenants.enrolment.memberships import roles_changed
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from workspaces.models import Workspace

IN_BINDINGS = {"username", "token_account", "needs_proof", "suspended_at", "deleted_at"}  # of a tenant
IN_NAMESPACES = {"permissions", "archived_at", "deleted_at", "purge_after"}  # of a workspace
OUR_DOING = timedelta(seconds=15)  # for so long after the opening or the starter, a change is not the team's


def _reached_by(tenants: QuerySet[Tenant] | list[int]) -> QuerySet[Team]:
    staffed = Membership.objects.filter(IS_STAFF, tenant__in=tenants).values("workspace_id")
    joined = TeamMember.objects.filter(tenant__in=tenants).values("team")
    run = Assignment.objects.filter(workspace__name__in=staffed)
    return Team.objects.filter(Q(pk__in=joined) | Q(student__in=tenants) | Q(assignment__in=run))


@receiver(edited, sender=Tenant)
def follow_tenant(row: Tenant, action: str, before: Mapping[str, Any], **_: Any) -> None:
    if IN_BINDINGS & before.keys() or action == "purged" or ("sub" in before and row.needs_proof):
        changes.teams_changed(_reached_by([row.pk]))
    if action == "purged":
        queue.mark_due(Assignment.objects.filter(workspace__assignment_budget__examiners=row), bulk=True)


@receiver([exams.changed, proof_changing])
def follow_tenants(tenants: QuerySet[Tenant], **_: Any) -> None:
    changes.teams_changed(_reached_by(tenants))


@receiver(roles_changed)
def follow_roles(workspace_name: str, tenant_ids: list[int], demoted: Sequence[Membership], **_: Any) -> None:
    teams = Team.objects.filter(assignment__workspace__name=workspace_name)
    if teams.exists():
        changes.teams_changed(teams if demoted else teams & _reached_by(tenant_ids))


@receiver(roles_changed)
def place_late_joiners(workspace_name: str, tenant_ids: list[int], **_: Any) -> None:
    placing.catch_up(workspace_name, tenant_ids)


@receiver(budgets.changed)
def use_new_room(workspace: Workspace, **_: Any) -> None:
    placing.catch_up(workspace.name)


@receiver(edited, sender=Workspace)
def follow_workspace(row: Workspace, action: str, before: Mapping[str, Any], **_: Any) -> None:
    teams = Team.objects.filter(assignment__workspace=row)
    if "purge_after" in before:
        changes.schedule_purges(teams)
    if action == "resync":
        queue.mark_due(teams, bulk=True, written={})
    elif IN_NAMESPACES & before.keys():
        changes.teams_changed(teams)


def hold_up_purge(row: Resource) -> bool:
    """A course is purged with all its assignments, and a person with the teams that are theirs alone."""
    is_course = isinstance(row, Workspace)
    teams = Team.objects.filter(Q(assignment__workspace=row.pk) if is_course else Q(student=row.pk))
    assignments = Assignment.objects.filter(workspace=row.pk) if is_course else Assignment.objects.none()
    left = [rows for rows in (teams, assignments) if rows.exists()]
    if left:
        queue.mark_due(left[0].filter(generation=F("synced_generation")), bulk=True)
    return bool(left)


@receiver(restores.database_restored)
def forget_what_was_written(**_: Any) -> None:
    queue.mark_due(Team.objects.all(), bulk=True, written={})


@receiver(usage_changed)
def note_activity(namespaces: list[ManagedNamespace], **_: Any) -> None:
    """An object was made or removed, or a pod began or ended."""
    if ours := [namespace.pk for namespace in namespaces if namespace.owner_kind == Team.kind]:
        now = timezone.now()
        teams = Team.objects.filter(namespace__in=ours, closed_at=None, opened_at__lt=now - OUR_DOING)
        teams.exclude(starter_applied_at__gt=now - OUR_DOING).update(last_activity_at=now)
