"""A course's list in the ordinary preview of a roster. What was read waits in a roster's draft."""

from typing import cast
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from addons.lms import people
from addons.lms.listing import CourseListing
from addons.lms.people import ListedPerson
from addons.lms.services import links, sync
from core.actor import Actor
from core.views import refusals_as_messages, refusals_on
from teaching.rosters import planner
from teaching.rosters import services as roster
from teaching.rosters.files.results import Line, Table
from teaching.rosters.forms import ConfirmImportForm
from teaching.rosters.plans import RosterAction
from teaching.rosters.views import plan_context
from teaching.views.base import managers_page
from tenants.enrolment.models import RosterDraft
from tenants.models import Account
from workspaces.models import Workspace

HEADERS = ["", "Username", "Email", "First name", "Last name", "Role"]  # as in `ListedPerson`


def start(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    with refusals_as_messages(request):
        listing = sync.read(actor=actor, workspace=workspace)
        lines = [Line(number, [*map(str, person[: len(HEADERS)])]) for number, person in enumerate(listing.people, 1)]
        table = Table(HEADERS, lines, [links.find(workspace).memberships_url])
        draft = roster.keep_draft(cast(Account, request.user), workspace, table)
        RosterDraft.objects.filter(pk=draft.pk).update(created_at=listing.at)
        return redirect("lms-preview", workspace.name, draft.pk)
    return redirect("lms", workspace.name)


review = require_POST(managers_page(start))


@require_http_methods(["GET", "HEAD", "POST"])
@managers_page
def preview(request: HttpRequest, actor: Actor, workspace: Workspace, key: UUID) -> HttpResponse:
    link, draft = links.of(workspace), roster.find_draft(cast(Account, request.user), workspace, key)
    with refusals_as_messages(request):
        if not link or not draft or (draft.table["headers"], draft.table["notes"]) != (HEADERS, [link.memberships_url]):
            messages.info(request, _("That list was used, replaced, or read more than an hour ago."))
        elif "discard" in request.POST:
            draft.delete()
        else:
            return _show(request, actor, workspace, draft)
    return redirect("lms", workspace.name)


def _show(request: HttpRequest, actor: Actor, workspace: Workspace, draft: RosterDraft) -> HttpResponse:
    listing = CourseListing(draft.created_at, [ListedPerson(*line[1]) for line in draft.table["lines"]])
    link, hand_over = links.find(workspace), request.GET.get("mode") == "sync"
    plan = sync.preview(actor=actor, workspace=workspace, listing=listing, hand_over=hand_over)
    sent = request.POST if request.method == "POST" else None
    form = ConfirmImportForm(sent, removes=bool(plan.removals), initial={"notify": link.notify})
    if form.is_bound:
        removals = 0 if form.is_valid() else None
        word = sync.Confirmation(
            form.cleaned_data.get("expect_removals", removals), request.POST.get("digest") or "none", hand_over
        )
        with refusals_on(form):
            done = sync.confirm(
                actor=actor, workspace=workspace, listing=listing, word=word, notify=form.cleaned_data["notify"]
            )
            draft.delete()
            messages.success(request, planner.summary(done))
            return redirect("roster-progress", workspace.name)
    context = {"link": link, "form": form, "sync": hand_over, "gaps": people.gaps(listing.people)}
    context["demoted"] = plan.counts[RosterAction.DEMOTE]
    return render(request, "addons/lms/preview.html", plan_context(request, workspace, plan) | context)
