"""Adding people, and acting on those who are ticked in a list. Whatever takes something away is shown first."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from core import losses
from core.actor import Actor
from core.errors import NotFound, Refused
from core.views import refusals_as_messages, refusals_on
from teaching.forms import AddForm
from teaching.rosters import planner
from teaching.rosters import services as roster
from teaching.services import members
from teaching.services.members import MemberAction, MemberChangeResult
from teaching.views.base import managers_page, staff_page
from teaching.views.members import matching_invitations, matching_members
from tenants.enrolment import access, invitations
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
            plan = roster.add(actor=actor, workspace=workspace, **form.cleaned_data)
            messages.success(request, planner.summary(plan))
            return redirect("members", workspace.name)
    return render(request, "teaching/add.html", {"workspace": workspace, "form": form})


@require_POST
@staff_page
def change(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    back = _back(request, "members", workspace)
    # A row's own button says `action name`. The page that confirms sends every name that it showed, in one field.
    action, _space, single = request.POST.get("action", "").partition(" ")
    if single:
        names = [single]
    elif request.POST.get("everyone"):
        names = list(matching_members(actor, workspace, request.GET).values_list("tenant__name", flat=True))
    else:
        names = " ".join(request.POST.getlist("members")).split()

    with refusals_as_messages(request):
        if not names:
            raise Refused("members", _("Tick at least one person first."))
        if action != MemberAction.APPROVE and request.POST.get("confirm") != "yes":
            outcome = members.preview(actor=actor, workspace=workspace, action=action, names=names)
            if outcome.effects:
                context = {"workspace": workspace, "action": action, "outcome": outcome, "back": back}
                context |= {"shown": outcome.effects[:LISTED], **question(actor, MemberAction(action), outcome)}
                if action == MemberAction.REMOVE:
                    context["losses"] = losses.of(
                        workspace=workspace.name, tenants=[one.name for one in outcome.effects]
                    )
                return render(request, "teaching/confirm_change.html", context)
        else:
            block = bool(request.POST.get("block"))
            outcome = members.change(actor=actor, workspace=workspace, action=action, names=names, block=block)
        tell = messages.success if outcome.effects else messages.info
        tell(request, of_change(MemberAction(action), outcome))
    return redirect(back if actor.sees_all or access.is_staff(actor, workspace.name) else "/")


@require_POST
@staff_page
def withdraw(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    back = _back(request, "invited", workspace)
    chosen = matching_invitations(workspace, request.GET)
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


def _who(outcome: MemberChangeResult) -> str:
    count = len(outcome.effects)
    if count == 1:
        return outcome.effects[0].profile.full_name or outcome.effects[0].profile.username
    return ngettext("%d person", "%d people", count) % count


def question(actor: Actor, action: MemberAction, outcome: MemberChangeResult) -> dict[str, object]:
    titles = {
        MemberAction.REJECT: _("Reject %s?"),
        MemberAction.PROMOTE: _("Give a manager's rights to %s?"),
        MemberAction.DEMOTE: _("Take a manager's rights from %s?"),
        MemberAction.MAKE_ASSISTANT: _("Give an assistant's rights to %s?"),
        MemberAction.END_ASSISTANT: _("Take an assistant's rights from %s?"),
        MemberAction.REMOVE: _("Remove %s?"),
    }
    yourself = any(effect.profile.username == actor.name for effect in outcome.effects)
    return {"title": titles[action] % _who(outcome), "label": action.label, "yourself": yourself}


def of_change(action: MemberAction, outcome: MemberChangeResult) -> str:
    done = {
        MemberAction.APPROVE: _("Approved %s."),
        MemberAction.REJECT: _("Rejected %s."),
        MemberAction.PROMOTE: _("Gave a manager's rights to %s."),
        MemberAction.DEMOTE: _("Took a manager's rights from %s."),
        MemberAction.MAKE_ASSISTANT: _("Gave an assistant's rights to %s."),
        MemberAction.END_ASSISTANT: _("Took an assistant's rights from %s."),
        MemberAction.REMOVE: _("Removed %s."),
    }
    sentences = [done[action] % _who(outcome) if outcome.effects else _("Nothing was changed.")]
    if count := len(outcome.passed_over):
        left = ngettext(
            "This does not apply to %d person you chose.", "This does not apply to %d people you chose.", count
        )
        sentences.append(left % count)
    return " ".join(sentences)
