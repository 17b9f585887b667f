"""The list of classifiers, one classifier, and their buttons."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from addons.access import admin_of
from addons.classifiers import catalogue, spec_yaml
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers, label_owners, requirements
from core.views import refusals_as_messages
from tenants.views.live import render_live


def _is_busy(row: Classifier) -> bool:
    return row.pending and not row.attempts


@never_cache
def overview(request: HttpRequest) -> HttpResponse:
    rows, capabilities = list(classifiers.visible(admin_of(request))), requirements.Capabilities()
    needs = [(one.workspace, capabilities.status(one.key, one.value)) for one in requirements.in_force()]
    context = {
        "rows": [(row, label_owners.split(row, capabilities.held)[1]) for row in rows],
        "held": capabilities.held.values(),
        "lacking": [(workspace, status) for workspace, status in needs if not status.met],
        "offered": [entry for entry in catalogue.entries().values() if entry.name not in {row.name for row in rows}],
    }
    busy = any(map(_is_busy, rows))
    status = _("Checking the cluster.") if busy else _("The cluster's labels: %d.") % len(capabilities.held)
    return render_live(request, "addons/classifiers/overview", context, busy=busy, status=status)


@never_cache
def detail(request: HttpRequest, name: str) -> HttpResponse:
    row = classifiers.find(admin_of(request), name)
    managed, waiting = label_owners.split(row, label_owners.owners())
    given = row.labels
    context = {
        "row": row,
        "labels": [(key, value, key in managed, waiting.get(key)) for key, value in given.items()],
        "needed_by": [one for one in requirements.in_force().filter(key__in=given) if given[one.key] == one.value],
        "yaml": spec_yaml.dump(row.spec),
    }
    return render_live(request, "addons/classifiers/detail", context, busy=_is_busy(row), status=str(row.state.label))


@require_POST
def add_ready_made(request: HttpRequest) -> HttpResponse:
    with refusals_as_messages(request):
        row = classifiers.add_ready_made(actor=admin_of(request), name=request.POST.get("name", ""))
        messages.success(request, _("`%s` is added.") % row.name)
    return redirect("classifiers")


@require_POST
def recheck(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = classifiers.find(actor, name)
    with refusals_as_messages(request):
        classifiers.recheck(actor=actor, row=row)
    return redirect(row)


@never_cache
def delete(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = classifiers.find(actor, name)
    if request.POST.get("confirm") != "yes":
        return render(request, "addons/classifiers/delete.html", {"row": row, "losses": requirements.losses(row)})
    with refusals_as_messages(request):
        classifiers.delete(actor=actor, row=row)
        messages.success(request, _("`%s` is being deleted.") % row.name)
    return redirect("classifiers")
