"""The page from which staff download the teams' work."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from core.actor import Actor
from core.text import printable
from core.views import refusals_as_messages
from teaching.assignments.collection import archive
from teaching.assignments.models import Assignment
from teaching.assignments.services import collecting
from teaching.assignments.views.base import show, staff_page, url_of
from tenants.streams import downloads


@require_safe
@staff_page
def overview(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    working = assignment.teams.filter(deleted_at=None, closed_at=None).count()
    return show(request, "collect", assignment, working=working, **archive.limits())


@require_safe
@staff_page
def download(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    given = {"workspace": assignment.workspace.name, "assignment": assignment.name}
    with refusals_as_messages(request):
        return downloads.start(request, collecting.KIND, **given, team=printable(request.GET.get("team")))
    return redirect(url_of(assignment, "assignment-collect"))
