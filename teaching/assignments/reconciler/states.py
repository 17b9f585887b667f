"""Reading all that the builders need to know of some teams, in a few queries for each course."""

from datetime import datetime

from django.db.models import JSONField, Prefetch, QuerySet
from django.utils import timezone

from teaching.assignments.manifests import TeamState
from teaching.assignments.models import Assignment, Team, TeamMember
from tenants.enrolment import access
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant

_UNUSED = [f"tenant__{field.name}" for field in Tenant._meta.concrete_fields if isinstance(field, JSONField)]


def of(teams: QuerySet[Team], now: datetime | None = None) -> list[TeamState]:
    members = TeamMember.objects.select_related("tenant").defer(*_UNUSED)
    rows = list(
        teams.select_related("namespace")  # type: ignore[no-redef]  # Django fills the cached property `seats`
        .defer("namespace__hard", "namespace__quota_warnings")
        .prefetch_related(
            Prefetch("student", Tenant.objects.only("name", "purge_after", "purge_approved").order_by()),
            Prefetch("assignment", Assignment.objects.select_related("workspace")),
            Prefetch("members", members, to_attr="seats"),
        )
    )
    workspaces = {team.assignment.workspace for team in rows}
    staff = {workspace: [entry.tenant for entry in access.staff_of(workspace)] for workspace in workspaces}
    memberships = Membership.objects.filter(tenant__team_memberships__team__in=rows).exclude(role=Role.CANDIDATE)
    places = set(memberships.order_by().values_list("workspace_id", "tenant_id"))
    now, states = now or timezone.now(), []
    for team in rows:
        workspace = team.assignment.workspace
        enrolled = [one.tenant for one in team.seats if (workspace.name, one.tenant_id) in places]
        states.append(TeamState(team, now, enrolled, staff[workspace]))
    return states
