"""A manager's tab: the link, its last sync, and its choices."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from addons.lms.forms import LinkChoicesForm
from addons.lms.models import Platform
from addons.lms.services import groups, links, sync
from core.actor import Actor
from core.transactions import writing
from core.views import refusals_as_messages, refusals_on
from teaching.views.base import managers_page
from tenants.views.base import is_confirmed
from workspaces.models import Workspace

page = require_http_methods(["GET", "HEAD", "POST"])


@page
@managers_page
def tab(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    if not (link := links.of(workspace)):
        return render(
            request, "addons/lms/unlinked.html", {"workspace": workspace, "platforms": Platform.objects.all()}
        )
    assignments = groups.with_teams(workspace) if link.groups_url else []
    form = LinkChoicesForm(link, assignments, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form), writing():
            links.update(actor=actor, workspace=workspace, choices=form.choices())
            groups.choose(actor=actor, workspace=workspace, sets=form.sets())
            messages.success(request, _("Saved."))
            return redirect("lms", workspace.name)
    return render(request, "addons/lms/tab.html", {"workspace": workspace, "link": link, "form": form})


@require_POST
@managers_page
def sync_now(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    with refusals_as_messages(request):
        if links.of(workspace) and not sync.sync_now(actor=actor, workspace=workspace).error:
            messages.success(request, _("The course’s list was read just now."))
    return redirect("members" if request.POST.get("from") == "members" else "lms", workspace.name)


@page
@managers_page
def unlink(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    if links.of(workspace) and not is_confirmed(request):
        return render(
            request, "addons/lms/unlink.html", {"workspace": workspace, "back": reverse("lms", args=[workspace.name])}
        )
    if is_confirmed(request):
        with refusals_as_messages(request):
            links.unlink(actor=actor, workspace=workspace)
            messages.success(request, _("The course is unlinked. Everyone stays in the workspace."))
    return redirect("lms", workspace.name)
