"""Who sees an assignment and its teams, and who changes them. Who gets into a team's namespace is in `namespaces`."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import NotFound
from core.querysets import first_or_404
from teaching.assignments.models import Assignment, Phase, Team, TeamMember
from tenants.enrolment import access as enrolment
from tenants.enrolment.models import Membership, Role
from workspaces.models import Workspace


def enrolled(workspace: Workspace) -> QuerySet[Membership]:
    """Those who can be in a team."""
    return enrolment.members_of(workspace.name).exclude(role=Role.CANDIDATE)


def students(workspace: Workspace) -> QuerySet[Membership]:
    """Those who should be in one."""
    return enrolled(workspace).exclude(enrolment.IS_STAFF)


def without_team(assignment: Assignment) -> QuerySet[Membership]:
    return students(assignment.workspace).exclude(tenant__in=seated(assignment).values("tenant_id"))


def seated(assignment: Assignment) -> QuerySet[TeamMember]:
    """Someone who leaves the course keeps their row, and so their team if they come back. They are left out here."""
    present = enrolled(assignment.workspace).values("tenant_id")
    return TeamMember.objects.filter(assignment=assignment, team__deleted_at=None, tenant__in=present)


def oversees(actor: Actor, workspace: Workspace) -> bool:
    return actor.sees_all or enrolment.is_staff(actor, workspace.name)


def may_manage(actor: Actor, workspace: Workspace) -> bool:
    return actor.is_admin or enrolment.is_manager(actor, workspace.name)


def visible_assignments(actor: Actor, workspace: Workspace) -> QuerySet[Assignment]:
    """Staff and admins see the deleted too. A member sees that the others exist, and anyone else nothing."""
    assignments = Assignment.objects.filter(workspace=workspace).select_related("workspace")
    if actor.sees_all:
        return assignments
    own = enrolled(workspace).filter(tenant_id=actor.tenant_id or 0)
    visible = Exists(own.filter(enrolment.IS_STAFF)) | Q(Exists(own), deleted_at=None)
    return assignments.filter(visible, workspace__deleted_at=None)


def assignment_for(actor: Actor, workspace_name: str, name: str) -> Assignment:
    missing = _("There is no such assignment.")
    workspace = first_or_404(Workspace.objects.filter(name=workspace_name), missing)
    return first_or_404(visible_assignments(actor, workspace).filter(name=name), missing)


def assignment_for_staff(actor: Actor, workspace_name: str, name: str) -> Assignment:
    """Its `workspace` is the row that the frame of a manager's pages needs."""
    workspace = enrolment.workspace_for_staff(actor, workspace_name)
    return first_or_404(workspace.assignments.filter(name=name), _("There is no such assignment."))


def visible_teams(actor: Actor, assignment: Assignment) -> QuerySet[Team]:
    """Staff and admins see all, the deleted too. A member sees their own."""
    teams = assignment.teams.select_related("namespace").defer("written", "renewing")
    if oversees(actor, assignment.workspace):
        return teams
    return teams.filter(Exists(seated(assignment).filter(team=OuterRef("pk"), tenant_id=actor.tenant_id or 0)))


def team_for(actor: Actor, assignment: Assignment, name: str) -> Team:
    return first_or_404(visible_teams(actor, assignment).filter(name=name), _("There is no such team."))


def own_team(actor: Actor, assignment: Assignment) -> Team | None:
    own = seated(assignment).filter(tenant_id=actor.tenant_id or 0)
    return assignment.teams.filter(pk__in=own.values("team_id")).select_related("namespace").first()


def may_read_task(actor: Actor, assignment: Assignment) -> bool:
    """The description and the starter may be an exam's questions. They are for those who take part, once it opens."""
    if oversees(actor, assignment.workspace):
        return True
    return assignment.phase != Phase.BEFORE and seated(assignment).filter(tenant_id=actor.tenant_id or 0).exists()


def require_manager(actor: Actor, assignment: Assignment) -> None:
    if not may_manage(actor, assignment.workspace):
        if not visible_assignments(actor, assignment.workspace).filter(pk=assignment.pk).exists():
            raise NotFound(_("There is no such assignment."))
        raise actor.refusal(_("Only a manager of this workspace can do this."))
