"""Adding people, and acting on those who are ticked in a list. Whatever takes something away is shown first."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from core.actor import Actor
from core.errors import NotFound, Refused
from core.pages import refusals_as_messages, refusals_on
from tenants.enrolment import access, invitations, members
from tenants.enrolment.members import Action
from tenants.enrolment.roster import services as roster
from tenants.enrolment.teaching import lists, summaries
from tenants.enrolment.teaching.forms import AddForm
from tenants.enrolment.teaching.frame import managers_page
from workspaces.models import Workspace

LISTED = 1000  # on a page that asks for confirmation


def _back(request: HttpRequest, route: str, workspace: Workspace) -> str:
    """The list as it was left: its search, filter and page travel in the query string."""
    return reverse(route, args=[workspace.name], query=request.GET)


@managers_page
def add(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = AddForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            messages.success(
                request, summaries.of_import(roster.add(actor=actor, workspace=workspace, **form.cleaned_data))
            )
            return redirect("members", workspace.name)
    return render(request, "teaching/add.html", {"workspace": workspace, "form": form})


@require_POST
@managers_page
def change(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    back = _back(request, "members", workspace)
    # A row's own button says `action name`. The page that confirms sends every name that it showed, in one field.
    action, _space, single = request.POST.get("action", "").partition(" ")
    if single:
        names = [single]
    elif request.POST.get("everyone"):
        names = list(lists.matching_members(actor, workspace, request.GET).values_list("tenant__name", flat=True))
    else:
        names = " ".join(request.POST.getlist("members")).split()

    with refusals_as_messages(request):
        if not names:
            raise Refused("members", _("Tick at least one person first."))
        if action != Action.APPROVE and request.POST.get("confirm") != "yes":
            outcome = members.preview(actor=actor, workspace=workspace, action=action, names=names)
            if outcome.effects:
                context = {"workspace": workspace, "action": action, "outcome": outcome, "back": back}
                context |= {"shown": outcome.effects[:LISTED], **summaries.question(actor, Action(action), outcome)}
                return render(request, "teaching/confirm_change.html", context)
        else:
            block = bool(request.POST.get("block"))
            outcome = members.change(actor=actor, workspace=workspace, action=action, names=names, block=block)
        tell = messages.success if outcome.effects else messages.info
        tell(request, summaries.of_change(Action(action), outcome))
    return redirect(back if actor.sees_all or access.is_manager(actor, workspace.name) else "/")


@require_POST
@managers_page
def withdraw(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    back = _back(request, "invited", workspace)
    chosen = lists.matching_invitations(workspace, request.GET)
    if not request.POST.get("everyone"):
        ids = " ".join(request.POST.getlist("invitations")).split()[: invitations.MAX_WAITING]
        chosen = chosen.filter(pk__in=[one for one in ids if one.isascii() and one.isdigit() and len(one) < 18])
    if not chosen:
        messages.info(request, _("No waiting invitation was ticked."))
    elif request.POST.get("confirm") != "yes":
        context = {"workspace": workspace, "chosen": chosen, "shown": list(chosen)[:LISTED], "back": back}
        return render(request, "teaching/confirm_withdrawal.html", context)
    else:
        with refusals_as_messages(request):
            count = invitations.withdraw(actor=actor, workspace=workspace, ids=[one.pk for one in chosen])
            messages.success(request, ngettext("%d invitation withdrawn.", "%d invitations withdrawn.", count) % count)
    return redirect(back)


@require_POST
@managers_page
def unblock(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    with refusals_as_messages(request):
        try:
            members.unblock(actor=actor, workspace=workspace, name=request.POST.get("name", ""))
        except NotFound as gone:
            raise Refused("", str(gone)) from None
        messages.success(request, _("The block is lifted. They can be added or join again."))
    return redirect(_back(request, "blocked", workspace))
