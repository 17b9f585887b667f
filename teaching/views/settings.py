"""The Settings tab: display name, description, enrolment mode and the join link."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.actor import Actor
from core.views import refusals_as_messages, refusals_on
from teaching.forms import LinkForm, SettingsForm
from teaching.services import join_links, workspaces
from teaching.views.base import managers_page
from teaching.views.member_changes import LISTED
from tenants.enrolment import access
from tenants.enrolment.models import Role
from workspaces.models import AutoEnroll, Workspace


@never_cache
@managers_page
def settings(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    initial = {
        "prettyName": workspace.pretty_name,
        "description": workspace.description,
        "autoEnroll": workspace.auto_enroll,
    }
    form = SettingsForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        # Another mode decides every waiting request, one way or the other.
        waiting = access.visible_members(actor, workspace).filter(role=Role.CANDIDATE)
        changes = form.changed_values()
        mode = changes.get("autoEnroll", workspace.auto_enroll)
        decides = mode not in (workspace.auto_enroll, AutoEnroll.WITH_APPROVAL) and waiting.count()
        if decides and request.POST.get("confirm") != str(decides):
            shown = [one.profile(sees_all=actor.sees_all) for one in waiting[:LISTED]]
            context = {"workspace": workspace, "form": form, "count": decides, "shown": shown, "opens": bool(mode)}
            return render(request, "teaching/confirm_mode.html", context)
        with refusals_on(form):
            workspaces.update_workspace(actor=actor, workspace=workspace, changes=changes)
            messages.success(request, _("The settings are saved."))
            return redirect("workspace-settings", workspace.name)
    context = {"workspace": workspace, "form": form, "link": join_links.link_of(workspace), "link_form": LinkForm()}
    return render(request, "teaching/settings.html", context)


@require_POST
@managers_page
def change_link(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form, shown = LinkForm(request.POST), request.POST.get("shown")
    with refusals_as_messages(request):
        if "revoke" in request.POST:
            join_links.revoke(actor=actor, workspace=workspace, shown=shown)
            messages.success(request, _("The link no longer works. Those who joined through it stay."))
        elif form.is_valid():
            join_links.issue(actor=actor, workspace=workspace, days=form.cleaned_data["days"], shown=shown)
            messages.success(request, _("The new link is ready to hand out."))
        else:
            messages.error(request, _("Choose how long the link should work."))
    return redirect("workspace-settings", workspace.name)
