"""Resetting a team to the starter, and pushing a corrected starter after a preview."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods

from core.actor import Actor
from core.errors import Fault, Refused
from core.views import refusals_as_messages
from teaching.assignments import access
from teaching.assignments.models import Assignment, Team
from teaching.assignments.services import starters
from teaching.assignments.views.base import manager_page, member_page, of_team, show, url_of
from tenants.views.base import is_confirmed


@require_http_methods(["GET", "POST"])
@member_page
@of_team
def reset(request: HttpRequest, actor: Actor, team: Team) -> HttpResponse:
    assignment = team.assignment
    is_staff = access.oversees(actor, assignment.workspace)
    back = url_of(team, "assignment-team") if is_staff else url_of(assignment, "assignment")
    with refusals_as_messages(request):
        if not is_confirmed(request):
            starters.check_reset(actor, team)
            return render(request, "teaching/assignments/reset.html", {"team": team, "back": back})
        starters.reset(actor=actor, team=team)
        messages.success(request, _("The starter is being put back. This takes a few seconds."))
    return redirect(back)


@require_http_methods(["GET", "POST"])
@manager_page
def push(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    """The page comes from the database, and then asks for the preview."""
    if request.method == "POST":
        with refusals_as_messages(request):
            version, overwrite = request.POST.get("version", ""), request.POST.getlist("overwrite")
            count = starters.push(actor=actor, assignment=assignment, version=version, overwrite=overwrite)
            text = ngettext(
                "The correction is on its way to %d team.", "The correction is on its way to %d teams.", count
            )
            messages.success(request, text % count)
            return redirect(url_of(assignment, "assignment-board"))
        return redirect(url_of(assignment, "assignment-push"))
    if "preview" not in request.GET:
        return show(request, "push", assignment)
    template = "push_preview" if request.headers.get("HX-Request") else "push"
    try:
        effects = starters.preview_push(actor=actor, assignment=assignment)
    except (Fault, Refused) as error:
        return show(request, template, assignment, previewed=True, failure=str(error))
    return show(
        request,
        template,
        assignment,
        previewed=True,
        version=starters.version_of(assignment),
        conflicts=[one for one in effects if one.overwritten],
        unchecked=sum(not one.is_checked for one in effects),
        untouched=sum(bool(one.corrected or one.dropped) and not one.overwritten for one in effects),
        corrected=sorted({name for one in effects for name in (*one.corrected, *one.overwritten)}),
        dropped=sorted({name for one in effects for name in one.dropped}),
    )
