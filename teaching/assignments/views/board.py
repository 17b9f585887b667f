"""What staff see: one row for each team, and a team's own page."""

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from core.actor import Actor
from core.fields import as_field
from core.text import printable
from core.views import refusals_as_messages, refusals_on
from teaching.assignments import access, forms
from teaching.assignments.models import Assignment, Team
from teaching.assignments.services import board, teams
from teaching.assignments.views.base import manager_page, of_team, show, staff_page, url_of
from teaching.assignments.views.editing import grace_period
from teaching.views.base import page_of
from tenants.enrolment import access as enrolment
from tenants.views import usage_bars
from tenants.views.base import is_confirmed
from tenants.workloads import visits


@require_safe
@staff_page
def overview(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    """The page comes from the database. Its table then asks for itself again, and that answer has the pods."""
    words = printable(request.GET.get("q"), 100)
    found = board.matching(actor, assignment, access.visible_teams(actor, assignment), words)
    page = page_of(
        request, found.order_by(F("deleted_at").desc(nulls_first=True), "name" if assignment.individual else "id")
    )
    rows = board.rows(actor, assignment, list(page))
    context = {
        "page": page,
        "rows": rows,
        "words": words,
        "inside": enrolment.is_staff(actor, assignment.workspace.name),
    }
    if request.headers.get("HX-Request"):
        return show(request, "board_live", assignment, **context, asked=True, no_pods=board.add_pods(actor, rows))
    context["manages"] = access.may_manage(actor, assignment.workspace)
    return show(request, "board", assignment, **context, waiting=access.without_team(assignment).count())


@staff_page
@of_team
def detail(request: HttpRequest, actor: Actor, team: Team) -> HttpResponse:
    assignment, form = team.assignment, forms.TeamForm(request.POST or None, team)
    context = {"workspace": assignment.workspace, "manages": access.may_manage(actor, assignment.workspace)}
    if request.method == "POST" and not actor.sees_all:
        access.require_manager(actor, assignment)
    if form.is_valid():
        with refusals_on(form):
            changes = {as_field(name): value for name, value in form.changed_values().items()}
            teams.update(actor=actor, team=access.team_for(actor, assignment, team.name), changes=changes)
            messages.success(request, _("It is saved."))
            return redirect(url_of(team, "assignment-team"))
    context |= {
        "team": team,
        "row": board.rows(actor, assignment, [team])[0],
        "form": form,
        "invited": team.invitations.all(),
        "inside": enrolment.is_staff(actor, assignment.workspace.name),
        "bars": usage_bars.bars(team.namespace),
        "visits": visits.latest(team.namespace, team.created_at),
    }
    return show(request, "team", assignment, **context)


@require_POST
@staff_page
@of_team
def run(request: HttpRequest, actor: Actor, team: Team) -> HttpResponse:
    running = "stop" not in request.POST
    with refusals_as_messages(request):
        teams.set_running(actor=actor, team=team, running=running)
        messages.success(request, _("Its programs are starting.") if running else _("Its programs are stopping."))
    return redirect(url_of(team, "assignment-team"))


@manager_page
@of_team
def delete(request: HttpRequest, actor: Actor, team: Team) -> HttpResponse:
    if is_confirmed(request):
        with refusals_as_messages(request):
            teams.delete(actor=actor, team=team)
            messages.success(request, _("It is deleted. You can restore it until its files go."))
        return redirect(url_of(team.assignment, "assignment-board"))
    question = {
        "title": _("Delete the work of “%s”?") % board.rows(actor, team.assignment, [team])[0].title,
        "losses": [_("Its members lose their access at once."), grace_period()],
        "confirm_label": _("Delete it"),
        "cancel_url": url_of(team, "assignment-team"),
    }
    return show(request, "confirm", team.assignment, **question)


@require_POST
@manager_page
@of_team
def restore(request: HttpRequest, actor: Actor, team: Team) -> HttpResponse:
    with refusals_as_messages(request):
        teams.restore(actor=actor, team=team)
        messages.success(request, _("It is restored, with its files."))
    return redirect(url_of(team, "assignment-team"))
