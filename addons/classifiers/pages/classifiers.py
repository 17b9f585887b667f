"""The list of classifiers, one classifier, and their buttons."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from addons.admins import admin_of
from addons.classifiers import catalogue, documents, ownership, requirements, services
from addons.classifiers.models import Classifier
from core.pages import refusals_as_messages
from tenants.pages.live import render_live


def _is_busy(row: Classifier) -> bool:
    return row.pending and not row.attempts


@never_cache
def overview(request: HttpRequest) -> HttpResponse:
    rows, capabilities = list(services.visible(admin_of(request))), requirements.Capabilities()
    needs = [(one.workspace, capabilities.standing(one.key, one.value)) for one in requirements.in_force()]
    context = {
        "rows": [(row, ownership.split(row, capabilities.held)[1]) for row in rows],
        "held": capabilities.held.values(),
        "lacking": [(workspace, standing) for workspace, standing in needs if not standing.met],
        "offered": [entry for entry in catalogue.entries().values() if entry.name not in {row.name for row in rows}],
    }
    busy = any(map(_is_busy, rows))
    status = _("Checking the cluster.") if busy else _("The cluster's labels: %d.") % len(capabilities.held)
    return render_live(request, "classifiers/overview", context, busy=busy, status=status)


@never_cache
def detail(request: HttpRequest, name: str) -> HttpResponse:
    row = services.find(admin_of(request), name)
    managed, waiting = ownership.split(row, ownership.owners())
    given = row.labels
    context = {
        "row": row,
        "labels": [(key, value, key in managed, waiting.get(key)) for key, value in given.items()],
        "needed_by": [one for one in requirements.in_force().filter(key__in=given) if given[one.key] == one.value],
        "yaml": documents.dump(row.spec),
    }
    return render_live(request, "classifiers/detail", context, busy=_is_busy(row), status=str(row.state.label))


@require_POST
def add_ready_made(request: HttpRequest) -> HttpResponse:
    with refusals_as_messages(request):
        row = services.add_ready_made(actor=admin_of(request), name=request.POST.get("name", ""))
        messages.success(request, _("`%s` is added.") % row.name)
    return redirect("classifiers")


@require_POST
def recheck(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = services.find(actor, name)
    with refusals_as_messages(request):
        services.recheck(actor=actor, row=row)
    return redirect(row)


@never_cache
def delete(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = services.find(actor, name)
    if request.POST.get("confirm") != "yes":
        return render(request, "classifiers/delete.html", {"row": row, "losses": requirements.losses(row)})
    with refusals_as_messages(request):
        services.delete(actor=actor, row=row)
        messages.success(request, _("`%s` is being deleted.") % row.name)
    return redirect("classifiers")
