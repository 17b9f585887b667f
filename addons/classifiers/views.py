"""An admin's pages for classifiers, and a manager's tab for requirements."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from addons.access import admin_of
from addons.classifiers import catalogue, manifests, spec_yaml
from addons.classifiers.forms import ClassifierSpecForm, EditForm, NewForm, OtherLabelsForm
from addons.classifiers.lua import scripts
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers, label_owners, requirements
from core.actor import Actor
from core.errors import Fault
from core.text import clean_text
from core.views import refusals_as_messages, refusals_on
from teaching.views.base import managers_page
from tenants.views.live import render_live
from workspaces.models import Workspace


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


@never_cache
def new(request: HttpRequest) -> HttpResponse:
    actor = admin_of(request)
    form = NewForm(request.POST if request.method == "POST" else None, initial={"spec": classifiers.EXAMPLE})
    create = partial(classifiers.create_from_yaml, actor=actor)
    return _editor(request, actor, form, lambda data: create(name=data["name"], text=data["spec"]))


@never_cache
def edit(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = classifiers.find(actor, name)
    form = EditForm(request.POST if request.method == "POST" else None, initial={"spec": spec_yaml.dump(row.spec)})

    def save(data: dict[str, Any]) -> Classifier:
        if not form.has_changed():
            return row
        return classifiers.update_from_yaml(
            actor=actor, row=row, text=data["spec"], based_on=manifests.digest(row.spec)
        )

    return _editor(request, actor, form, save, row)


def _editor(
    request: HttpRequest,
    actor: Actor,
    form: ClassifierSpecForm,
    save: Callable[[dict[str, Any]], Classifier],
    row: Classifier | None = None,
) -> HttpResponse:
    context = {"form": form, "row": row, "seconds": int(scripts.CALL_SECONDS), "mib": scripts.MEMORY_MIB}
    if form.is_valid():
        with refusals_on(form):
            if "try" not in request.POST:
                saved = save(form.cleaned_data)
                messages.success(request, _("`%s` is saved.") % saved.name)
                return redirect(saved)
            try:
                context["verdict"] = classifiers.preview_yaml(actor=actor, text=form.cleaned_data["spec"])  # type: ignore[assignment]
            except Fault as fault:
                form.add_error(None, str(fault))
    return render(request, "addons/classifiers/editor.html", context)


def _is_wanted(label: str, shown: list[str], ticked: list[str], stored: list[str]) -> bool:
    return label in (stored if (label in ticked) == (label in shown) else ticked)


@never_cache
@managers_page
def requirements_tab(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = OtherLabelsForm(request.POST if request.method == "POST" else None)
    required = requirements.statuses_of(workspace)
    stored = [one.label for one in required]
    ticked = request.POST.getlist("required") if form.is_bound else stored
    if "initial-required" in request.POST:  # only the ticks that were changed on that page count
        shown = request.POST["initial-required"].split()
        ticked = [label for label in dict.fromkeys([*stored, *ticked]) if _is_wanted(label, shown, ticked, stored)]
    if form.is_valid():
        with refusals_on(form):
            typed = clean_text("labels", form.cleaned_data["labels"], limit=2000, required=False).split(",")
            wanted = [label.partition("=")[::2] for label in (*ticked, *typed) if label]
            requirements.require(actor=actor, workspace=workspace, wanted=wanted)
            messages.success(request, _("The requirements are saved."))
            return redirect("requirements", workspace.name)
    choices = sorted({*required, *requirements.known(actor)}, key=lambda one: (one.title or one.label).lower())
    context = {"workspace": workspace, "form": form, "choices": choices, "ticked": ticked, "required": required}
    return render(request, "addons/classifiers/requirements.html", context)
