"""The page "Ready for the lab?"."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from core.actor import Actor
from core.views import refusals_as_messages
from teaching.services import readiness
from teaching.services.readiness import REMINDABLE, Lack
from teaching.views.base import page_of, staff_page
from workspaces.models import Workspace


@require_safe
@staff_page
def board(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    found = readiness.board(actor=actor, workspace=workspace)
    show = request.GET["show"] if request.GET.get("show") in Lack.values else ""
    counts = [(lack, count) for lack in Lack if (count := len(found.lacking([lack])))]
    context = {
        "workspace": workspace,
        "board": found,
        "show": show,
        "counts": counts,
        "remindable": [(lack, count) for lack, count in counts if lack in REMINDABLE],
        "page": page_of(request, found.lacking([show]) if show else found.people),
    }
    return render(request, "teaching/readiness.html", context)


@require_POST
@staff_page
def remind(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    with refusals_as_messages(request):
        done = readiness.remind(actor=actor, workspace=workspace, lacks=request.POST.getlist("lacks"))
        sentences = [ngettext("%d reminder is on its way.", "%d reminders are on their way.", done.sent) % done.sent]
        if done.already:
            sentences.append(_("Already reminded today: %d.") % done.already)
        if done.no_address:
            sentences.append(_("Without an e-mail address: %d.") % done.no_address)
        (messages.success if done.sent else messages.info)(request, " ".join(sentences))
    return redirect("board", workspace.name)


@require_POST
@staff_page
def prepare(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    with refusals_as_messages(request):
        if woken := readiness.prepare(actor=actor, workspace=workspace):
            messages.success(request, ngettext("Preparing %d namespace.", "Preparing %d namespaces.", woken) % woken)
        else:
            messages.success(request, _("No namespace was idle or had failed."))
    return redirect("board", workspace.name)
