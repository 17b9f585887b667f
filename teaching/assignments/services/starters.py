"""Resetting a team to the starter, and pushing a corrected one. These only ask; the teams' reconciles do it."""

from collections.abc import Collection

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import Forbidden, Refused
from core.transactions import writing
from teaching.assignments import access, changes
from teaching.assignments.models import Assignment, Phase, Team
from teaching.assignments.services import seats
from teaching.assignments.starter import hand_out, preview, receipts
from tenants.enrolment import access as enrolment
from tenants.workloads import access as workloads

RESET, PUSHED = "reset to starter", "push starter"
_PENDING = Q(starter_asked_at__isnull=False) & (
    Q(starter_applied_at=None) | Q(starter_applied_at__lt=F("starter_asked_at"))
)


def check_reset(actor: Actor, team: Team) -> None:
    """Whoever may write in its namespace may reset it, until it closes."""
    assignment = team.assignment
    access.team_for(actor, assignment, team.name)
    if not team.active or team.phase == Phase.CLOSED:
        raise Forbidden(_("It is closed, so its work stays as it is."))
    if not actor.is_admin:
        if team.phase == Phase.BEFORE and not enrolment.is_staff(actor, assignment.workspace.name):
            raise actor.refusal(_("It is not open yet."))
        if not access.oversees(actor, assignment.workspace):
            workloads.require(actor, team.namespace.name, write=True)
        elif not enrolment.is_staff(actor, assignment.workspace.name):
            actor.require_admin()
    if not assignment.starter:
        raise Refused("", _("This assignment has no starter."))


@writing()
def reset(*, actor: Actor, team: Team) -> None:
    """The starter's objects are put back. Volumes, and objects that the team has added, stay."""
    seats.refresh(team)
    check_reset(actor, team)
    _ask(Team.objects.filter(pk=team.pk), hand_out.RESET)
    record(actor, RESET, Team.kind, team.key, workspace=team.assignment.workspace.name)
    if not access.seated(team.assignment).filter(team=team, tenant_id=actor.tenant_id or 0).exists():
        _tell(actor, team)


def preview_push(*, actor: Actor, assignment: Assignment) -> list[preview.PushEffect]:
    """It asks the cluster, so call it outside any transaction. It may raise `Fault`."""
    access.require_manager(actor, assignment)
    return preview.effects(list(_pushable(assignment).select_related("namespace").defer("written")))


def version_of(assignment: Assignment) -> str:
    return receipts.digest(assignment.starter)


@writing()
def push(*, actor: Actor, assignment: Assignment, version: str, overwrite: Collection[str]) -> int:
    """Give the teams that have not closed what has changed in the starter. Returns how many those are.

    Only the teams named in `overwrite` lose changes of their own. So work that was done after the preview is safe in
    every team that the preview did not list. `version` is that of the starter which was previewed.
    """
    seats.require_changeable(actor, assignment)
    if version != version_of(assignment):
        raise Refused("", _("The starter has changed since this preview, so nothing was pushed. Here is a new one."))
    teams = _pushable(assignment).exclude(_PENDING & Q(starter_mode=hand_out.RESET))  # that brings all of it anyway
    overwritten = list(teams.filter(name__in=overwrite).select_related("namespace"))
    count = _ask(teams, hand_out.UPDATE)
    _ask(Team.objects.filter(pk__in=[team.pk for team in overwritten]), hand_out.OVERWRITE)
    after = {"teams": count, "overwritten": [team.name for team in overwritten]}
    record(actor, PUSHED, Assignment.kind, str(assignment), workspace=assignment.workspace.name, after=after)
    for team in overwritten:
        _tell(actor, team)
    return count


def _pushable(assignment: Assignment) -> QuerySet[Team]:
    """What has been handed in stays as it is."""
    is_extended = Q(closes_at__gt=timezone.now())
    is_working = is_extended if assignment.phase == Phase.CLOSED else is_extended | Q(closes_at=None)
    return assignment.teams.filter(is_working, deleted_at=None)


def _ask(teams: QuerySet[Team], mode: str) -> int:
    changes.teams_changed(teams)
    return teams.update(starter_asked_at=timezone.now(), starter_mode=mode)


def _tell(actor: Actor, team: Team) -> None:
    """Among the visits of staff that the team sees."""
    visit = workloads.NamespaceAccess(team.namespace, team.display_name, True, True, team.assignment.workspace)
    workloads.note_visit(actor, visit, "apply starter")
