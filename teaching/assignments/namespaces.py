"""Which teams' namespaces someone may reach: for My workloads, the terminal, the gateway and the kubeconfig.

This goes by the rows and the clock, so it never waits for the cluster to follow a removal or a deadline.
"""

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from core.actor import Actor
from core.sync.models import ManagedNamespace
from teaching.assignments.models import Phase, Team
from tenants.enrolment import access as enrolment
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from tenants.workloads.access import NamespaceAccess


def _active() -> QuerySet[Team]:
    teams = Team.objects.filter(
        deleted_at=None,
        assignment__deleted_at=None,
        assignment__workspace__deleted_at=None,
        assignment__workspace__archived_at=None,
    )
    return teams.select_related("namespace", "assignment__workspace").defer("written", "assignment__starter")


def teams_of(tenant_id: int | None) -> QuerySet[Team]:
    """Those that they are in, in courses that they are still in. Some may be yet to open."""
    place = Membership.objects.filter(tenant_id=tenant_id or 0, workspace_id=OuterRef("assignment__workspace__name"))
    return _active().filter(Exists(place.exclude(role=Role.CANDIDATE)), members__tenant_id=tenant_id or 0)


def as_member(actor: Actor) -> list[NamespaceAccess]:
    found = []
    for team in teams_of(actor.tenant_id):
        assignment, phase = team.assignment, team.phase
        if phase is not Phase.OPEN and enrolment.is_staff(actor, assignment.workspace.name):
            found.append(NamespaceAccess(team.namespace, assignment.title, True, True, assignment.workspace))
        elif phase is not Phase.BEFORE:
            is_open = phase is Phase.OPEN
            is_exam = is_open and assignment.exclusive
            found.append(
                NamespaceAccess(team.namespace, assignment.title, is_open, False, assignment.workspace, is_exam=is_exam)
            )
    return found


def as_staff(actor: Actor, namespace: ManagedNamespace) -> NamespaceAccess | None:
    team = _active().filter(namespace=namespace, assignment__workspace__in=enrolment.staffed_workspaces(actor)).first()
    if not team:
        return None
    title = _("%(assignment)s: %(team)s") % {"assignment": team.assignment.title, "team": team.display_name}
    return NamespaceAccess(namespace, title, True, True, team.assignment.workspace)


def contexts(tenant: Tenant) -> list[str]:
    """Also those that are yet to open, so that a file from before stays right."""
    return list(teams_of(tenant.pk).values_list("namespace__name", flat=True))
