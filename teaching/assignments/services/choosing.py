"""Students form their own teams. Once it is open they stay in theirs, or one could read each team's work in turn."""

from collections import Counter

from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Forbidden, NotFound, Refused
from core.text import clean_text, printable
from core.transactions import writing
from teaching.assignments import access, changes
from teaching.assignments.models import Assignment, Phase, Team
from teaching.assignments.services import budgets, seats
from tenants.enrolment.access import require_active
from tenants.models import Tenant

MAX_TITLE = 60


def why_not(actor: Actor, assignment: Assignment) -> str:
    """Why the actor can neither join nor leave a team now; empty if they can."""
    if not assignment.self_service:
        return _("Your teachers make the teams of this assignment.")
    if not (student := access.students(assignment.workspace).filter(tenant_id=actor.tenant_id or 0).first()):
        return _("Only students of this course choose a team.")
    if assignment.phase == Phase.CLOSED or not assignment.active:
        return _("This assignment is closed.")
    if assignment.phase == Phase.OPEN and access.own_team(actor, assignment):
        return _("The assignment has begun, so only a teacher can change your team.")
    if seats.taken_out(assignment, [student.tenant]):
        return _("A teacher took you out of your team, so only a teacher can give you another.")
    return ""


def on_offer(assignment: Assignment) -> list[Team]:
    """The teams with room. An empty one holds the work of those who left it, and only a manager hands that on."""
    sizes = Counter(access.seated(assignment).values_list("team_id", flat=True))
    teams = assignment.teams.filter(deleted_at=None)
    return [team for team in teams if 0 < sizes[team.pk] < (assignment.team_size or 0) and team.phase != Phase.CLOSED]


def _student(actor: Actor, assignment: Assignment) -> Tenant:
    if not access.visible_assignments(actor, assignment.workspace).filter(pk=assignment.pk).exists():
        raise NotFound(_("There is no such assignment."))
    seats.refresh(assignment)
    require_active(assignment.workspace)
    if reason := why_not(actor, assignment):
        raise Forbidden(reason)
    return Tenant.objects.get(pk=actor.tenant_id or 0)


@writing()
def join(*, actor: Actor, assignment: Assignment, name: str) -> Team:
    tenant, name = _student(actor, assignment), printable(name)
    choices = [access.own_team(actor, assignment), *on_offer(assignment)]
    if not (team := next((one for one in choices if one and one.name == name), None)):
        raise Refused("team", _("That team has no room left. Choose another, or start your own."))
    seats.store(actor, assignment, {tenant: team})
    return team


def start(*, actor: Actor, assignment: Assignment, title: object) -> Team:
    """Start a team, with the actor in it. One that was left before it opened is used again, so none pile up."""
    with budgets.kept(assignment.workspace):
        tenant, title = _student(actor, assignment), clean_text("title", title, limit=MAX_TITLE)
        seats.store(actor, assignment, {tenant: None})
        teams = assignment.teams.filter(deleted_at=None)
        spare = teams.filter(members=None, invitations=None, opened_at=None, closes_at=None)
        team = (spare.filter(title=title).first() or spare.first()) if assignment.phase == Phase.BEFORE else None
        if teams.filter(title__iexact=title).exclude(pk=team.pk if team else 0).exists():
            raise Refused("title", _("There is a team of this name already. Join it, or choose another name."))
        if team:
            team.title = title
            team.save(update_fields=["title"])
            changes.teams_changed(teams.filter(pk=team.pk))
        else:
            [team] = seats.add_teams(actor, assignment, [{"name": "", "title": title}])
        seats.store(actor, assignment, {tenant: team})
        return team


@writing()
def leave(*, actor: Actor, assignment: Assignment) -> None:
    seats.store(actor, assignment, {_student(actor, assignment): None})
