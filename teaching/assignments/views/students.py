"""A student's assignments: on the overview, in a list, and each on its own page."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.db.models import F, Func, OuterRef, QuerySet, Subquery, TextField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from core.actor import Actor
from core.prepared import Argument, prepared
from core.views import refusals_as_messages
from teaching.assignments import access, forms
from teaching.assignments.models import Assignment, Phase, Team, TeamMember
from teaching.assignments.services import board, choosing
from teaching.assignments.views.base import member_page, url_of
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant
from tenants.views import polls, usage_bars
from tenants.views.base import Visitor, own_page
from tenants.views.live import render_live
from tenants.workloads import visits
from tenants.workloads.access import active_tenant

STAYS_FOR = timedelta(days=7)  # on the overview, after its deadline


@dataclass(frozen=True)
class OwnAssignment:
    assignment: Assignment
    team: Team | None
    in_exam: bool  # its reader sits one, which may be this

    @property
    def closed_for_exam(self) -> bool:
        is_the_exam = self.assignment.exclusive and self.phase == Phase.OPEN
        return self.in_exam and bool(self.team) and self.phase != Phase.BEFORE and not is_the_exam

    @property
    def deadline(self) -> datetime | None:
        return self.team.deadline if self.team else self.assignment.closes_at

    @property
    def phase(self) -> Phase:
        return (self.team or self.assignment).phase

    @property
    def can_enter(self) -> bool:
        team = None if self.closed_for_exam else self.team
        return bool(team and team.active and team.opened_at and team.namespace.usable and self.phase != Phase.BEFORE)

    @property
    def busy(self) -> bool:
        is_due = bool(self.team and self.team.active) and self.phase == Phase.OPEN
        return is_due and not self.can_enter and not self.closed_for_exam

    @property
    def has_pods(self) -> bool:
        used = self.team.namespace.used if self.team and self.can_enter and self.phase == Phase.OPEN else {}
        return used.get("pods", "0") != "0"

    @property
    def badge(self) -> tuple[Any, str]:
        if not self.assignment.active or self.phase == Phase.CLOSED:
            return Phase.CLOSED.label, "secondary"
        if self.closed_for_exam:
            return _("Closed for your exam"), "secondary"
        if not self.team:
            return (_("Choose a team"), "warning") if self.assignment.self_service else (_("No place yet"), "secondary")
        if self.phase == Phase.BEFORE:
            return Phase.BEFORE.label, "primary"
        return (_("Being prepared"), "info") if self.busy else (Phase.OPEN.label, "success")


def _own(tenant: Tenant) -> list[OwnAssignment]:
    """The next deadline first, and the closed last. Staff have only those in which they are in a team."""
    courses = {workspace.pk: workspace for workspace in Entitlements.of(tenant).enrolled}
    assignments = _of_courses(list(courses)) if courses else []
    teams = {team.assignment_id: team for team in _teams_of(tenant.pk)} if assignments else {}
    studies = {one.workspace_id for one in tenant.memberships.all() if one.shown_role == "user"}
    found = []
    for assignment in assignments:
        assignment.workspace = courses[assignment.workspace_id]
        if team := teams.get(assignment.pk):
            team.assignment = assignment
        if team or (assignment.workspace.name in studies and assignment.phase != Phase.CLOSED):
            found.append(OwnAssignment(assignment, team, tenant.in_exam))
    now = timezone.now()
    return sorted(
        found, key=lambda one: (one.phase == Phase.CLOSED, not one.deadline, abs((one.deadline or now) - now))
    )


@prepared
def _of_courses(pks: Argument) -> QuerySet[Assignment]:
    return Assignment.objects.filter(workspace__in=pks, deleted_at=None).defer("starter", "description")


@prepared
def _teams_of(tenant: Argument) -> QuerySet[Team]:
    return (
        Team.objects.filter(members__tenant=tenant, deleted_at=None)
        .select_related("namespace")
        .defer("written", "renewing")
    )


def on_overview(request: HttpRequest, visitor: Visitor) -> dict[str, Any]:
    """The context of `overview.html`. The poll learns of changes from `fingerprint`, and of the clock from here."""
    now, own = timezone.now(), _own(visitor.tenant)
    for moment in (moment for one in own for moment in (one.assignment.opens_at, one.deadline)):
        if moment and moment > now:
            polls.draw_again_at(request, moment)
    current = [one for one in own if not one.deadline or one.deadline > now - STAYS_FOR]
    return {"own_assignments": current, "older_assignments": len(own) - len(current)}


def fingerprint() -> list[Subquery]:
    """What moves with any change to a tenant's assignments or teams: each change is a new generation."""

    def over(rows: QuerySet[Any], function: str, value: Any) -> Subquery:
        result = Func(value, function=function, output_field=TextField())  # it is only ever compared
        return Subquery(rows.order_by().annotate(result=result).values("result"))

    assignments = Assignment.objects.filter(workspace__memberships__tenant=OuterRef("pk"))
    seats = TeamMember.objects.filter(tenant=OuterRef("pk"))
    return [
        over(assignments, "SUM", F("id") + F("generation")),
        over(seats, "SUM", F("id") + F("team__generation") + F("team__synced_generation")),
        over(seats, "COUNT", F("team__opened_at")),
        over(seats, "MAX", F("team__last_activity_at")),
    ]


@require_safe
@own_page
def everything(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return render(request, "teaching/assignments/own.html", {"own_assignments": _own(visitor.tenant)})


@require_safe
@member_page
def detail(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    team = access.own_team(actor, assignment)
    own = OwnAssignment(assignment, team, bool(team and (tenant := active_tenant(actor)) and tenant.in_exam))
    if not team and access.oversees(actor, assignment.workspace):
        return redirect(url_of(assignment, "assignment-board"))
    may_choose = not choosing.why_not(actor, assignment)
    offered = [one for one in choosing.on_offer(assignment) if one != team] if may_choose else []
    rows = board.rows(actor, assignment, [*([team] if team else []), *offered])
    context = {
        "assignment": assignment,
        "workspace": assignment.workspace,
        "own": own,
        "team": team,
        "people": rows[0].people if team else [],
        "may_choose": may_choose,
        "offered": rows[bool(team) :],
        "new_team": forms.OwnTeamForm(),
        "description": assignment.description if access.may_read_task(actor, assignment) else "",
        "bars": usage_bars.bars(team.namespace) if team and own.can_enter and own.phase == Phase.OPEN else [],
        "visits": visits.latest(team.namespace, team.created_at) if team and own.phase != Phase.BEFORE else [],
    }
    return render_live(request, "teaching/assignments/student", context, busy=own.busy, status=str(own.badge[0]))


@require_POST
@member_page
def choose(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    with refusals_as_messages(request):
        if "leave" in request.POST:
            choosing.leave(actor=actor, assignment=assignment)
            messages.success(request, _("You have left the team."))
        else:
            if "join" in request.POST:
                team = choosing.join(actor=actor, assignment=assignment, name=request.POST["join"])
            else:
                team = choosing.start(actor=actor, assignment=assignment, title=request.POST.get("title", ""))
            messages.success(request, _("You are in “%s”.") % team.display_name)
    return redirect(url_of(assignment, "assignment"))
