"""A manager puts people in teams: by ticking them, at random, or from a roster."""

from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from core import word_search
from core.actor import Actor
from core.errors import Refused
from core.text import printable
from core.views import refusals_as_messages, refusals_on
from teaching.assignments import access, forms
from teaching.assignments.models import Assignment
from teaching.assignments.services import groups, placing, teams
from teaching.assignments.views.base import manager_page, show, url_of
from teaching.rosters import files
from teaching.views.base import page_of
from tenants.enrolment import access as enrolment
from tenants.models import Tenant

PAGE_SIZE = 100


def _moved(count: int) -> str:
    return ngettext("%d person has a new place.", "%d people have a new place.", count) % count


@manager_page
def people(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    if request.method == "POST":
        with refusals_as_messages(request):
            messages.success(request, _change(request, actor, assignment))
            return redirect(request.get_full_path())
    return _page(request, actor, assignment, forms.GroupsForm())


def _change(request: HttpRequest, actor: Actor, assignment: Assignment) -> str:
    tenants = teams.people_named(assignment, request.POST.getlist("members"))
    if not tenants:
        raise Refused("", _("Tick at least one person."))
    if request.POST.get("action") == "remove":
        count = teams.take_out(actor=actor, assignment=assignment, tenants=tenants)
        message = ngettext("%d person is out. No work was deleted.", "%d people are out. No work was deleted.", count)
        return message % count
    if assignment.individual:
        teams.give_own(actor=actor, assignment=assignment, tenants=tenants)
        return _("They take part.")
    if not (title := request.POST.get("team", "").strip()):
        raise Refused("", _("Name the team to put them in. A new name makes a new team."))
    return _moved(teams.set_teams(actor=actor, assignment=assignment, groups={title: tenants}))


def _page(request: HttpRequest, actor: Actor, assignment: Assignment, form: forms.GroupsForm) -> HttpResponse:
    seat = access.seated(assignment).filter(tenant=OuterRef("tenant"))
    members = enrolment.with_shown(actor, access.enrolled(assignment.workspace)).annotate(
        seated=Exists(seat), team_id=Subquery(seat.values("team_id"))
    )
    words = printable(request.GET.get("q"), 100)
    members = word_search.matching(members, words, ("tenant__username", "shown_first_name", "shown_last_name"))
    listed = members.exclude(enrolment.IS_STAFF, seated=False).order_by("seated", "team_id", "tenant__username_key")
    page, living = page_of(request, listed, PAGE_SIZE), assignment.teams.filter(deleted_at=None).in_bulk()
    context = {
        "page": page,
        "people": [(one, one.profile(sees_all=actor.sees_all), living.get(one.team_id)) for one in page],
        "teams": living.values(),
        "ticked": request.POST.getlist("members"),
        "waiting": access.without_team(assignment).count(),
        "words": words,
        "form": form,
    }
    return show(request, "people", assignment, **context)


@require_POST
@manager_page
def place_rest(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    typed = request.POST.get("size", "").strip()
    size = int(typed) if typed.isdecimal() and len(typed) < 9 else typed or None
    with refusals_as_messages(request):
        messages.success(request, _moved(placing.place_rest(actor=actor, assignment=assignment, size=size)))
    return redirect(url_of(assignment, "assignment-people"))


@require_POST
@manager_page
def from_roster(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    """The preview carries what it shows, so the file is never kept."""
    if "shown" in request.POST:
        with refusals_as_messages(request):
            shown = groups.from_signed(request.POST["shown"])
            messages.success(request, _moved(teams.set_teams(actor=actor, assignment=assignment, groups=shown)))
        return redirect(url_of(assignment, "assignment-people"))
    form = forms.GroupsForm(request.POST, request.FILES)
    if form.is_valid():
        with refusals_on(form):
            file = form.cleaned_data["file"]
            data = file.read(files.MAX_BYTES + 1) if file else form.cleaned_data["text"]
            found = groups.read(actor=actor, assignment=assignment, data=data, field="file" if file else "text")
            return show(request, "groups", assignment, found=found, preview=_preview(assignment, found))
    return _page(request, actor, assignment, form)


def _preview(assignment: Assignment, found: groups.RosterGroups) -> list[dict[str, Any]]:
    existing = teams.teams_titled(assignment, found.groups)
    present = {seat.tenant_id: seat.team for seat in access.seated(assignment).select_related("team")}

    def entry(person: Any, title: str) -> dict[str, Any]:
        if not isinstance(person, Tenant):
            return {"name": str(person), "invited": True}
        old = present.get(person.pk)
        return {"name": person.username, "leaves": old if old != existing.get(title) else None}

    return [
        {"title": title, "is_new": title not in existing, "people": [entry(one, title) for one in people]}
        for title, people in found.groups.items()
    ]
