"""The pages of NodePools and of ClusterCapacityProviders, which differ only in their `Section`."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_safe

from addons.access import admin_of
from addons.capacity.crossplane import ecs, services
from addons.capacity.crossplane.managed import OBSERVE, Managed
from addons.capacity.crossplane.shapes import at
from addons.capacity.forms import layouts
from addons.capacity.forms.spec import CloudSpecForm, Groups
from addons.capacity.models import CapacityProviders, Census, CloudResource, NodePool
from addons.capacity.views.planning import ROWS
from core.actor import Actor
from core.errors import Refused
from core.kube import documents
from core.views import refusals_as_messages, refusals_on

_SAFE = {"managementPolicies": ["*"], "deletionPolicy": "Orphan"}


@dataclass(frozen=True)
class Section:
    model: type[CloudResource]
    title: Any
    lead: Any
    new: Any  # the heading of the form that makes one
    warning: Any  # what sending that form does
    groups: Groups
    adoption: Groups
    start: dict[str, Any]  # `forProvider` in a new form

    @property
    def routes(self) -> dict[str, str]:
        return {name: f"{self.model.route}-{name}" for name in ("list", "new", "edit")}

    @property
    def crd(self) -> str:
        return self.model.type.kind.definition


POOLS = Section(
    NodePool,
    gettext_lazy("Node pools"),
    gettext_lazy("Groups of nodes in GKE on Azure, which Crossplane creates and resizes."),
    gettext_lazy("New node pool"),
    gettext_lazy("The provider creates these nodes in the cloud, where they cost money."),
    layouts.POOL,
    layouts.POOL_ADOPTION,
    {"autoscaling": [{"minNodeCount": 1, "maxNodeCount": 3}], "maxPodsConstraint": [{"maxPodsPerNode": 110}]},
)
BATCH = Section(
    CapacityProviders,
    gettext_lazy("Batch jobs"),
    gettext_lazy("Whether a course's tasks in Amazon ECS run on demand or on spot capacity."),
    gettext_lazy("Capacity for an ECS cluster"),
    gettext_lazy(
        "This replaces the providers and the strategy that the cluster has. To keep those, adopt them instead."
    ),
    layouts.BATCH,
    layouts.BATCH_ADOPTION,
    {},
)


class SplitForm(forms.Form):
    tasks = forms.IntegerField(label=gettext_lazy("Tasks"))


@require_safe
def listing(request: HttpRequest, section: Section) -> HttpResponse:
    admin_of(request)
    context = {
        "section": section,
        "installed": services.installed(section.model),
        "census": Census.latest(),
        "page": Paginator(section.model.objects.order_by("name"), ROWS).get_page(request.GET.get("page")),
    }
    return render(request, "addons/capacity/list.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def detail(request: HttpRequest, section: Section, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = services.find(actor, section.model, name)
    if request.method == "POST":
        with refusals_as_messages(request):
            _act(actor, row, request.POST.get("action", ""))
        return redirect(row if section.model.objects.filter(pk=row.pk).exists() else section.routes["list"])
    context = {
        "section": section,
        "row": row,
        "problems": services.problems(row),
        "facts": _facts(section, row),
        "manifest": documents.dump([row.cr]).removeprefix("---\n"),
    }
    if isinstance(row, CapacityProviders):
        form = SplitForm({"tasks": request.GET.get("tasks", 10)})
        context |= {"form": form, "preset": ecs.preset_of(row.managed.current)}
        if form.is_valid():
            with refusals_on(form):
                context["split"] = services.split(actor=actor, row=row, tasks=form.cleaned_data["tasks"])
    return render(request, f"addons/capacity/{row.kind}.html", context)


def _act(actor: Actor, row: CloudResource, action: str) -> None:
    if action == "withdraw":
        services.withdraw(actor=actor, row=row)
    elif action in ("pause", "resume"):
        services.update(actor=actor, row=row, fields={"paused": action == "pause"})
    elif action in ecs.PRESETS and isinstance(row, CapacityProviders):
        services.update(actor=actor, row=row, fields={"preset": action})
    else:
        raise Refused("", _("There is no such action."))


def _facts(section: Section, row: CloudResource) -> list[tuple[Any, str, str]]:
    """Each field that has a value: its label, what is written, and what the provider reports."""
    managed, prefix, found = row.managed, "spec.forProvider.", []
    for entry in (entry for _title, entries in section.groups for entry in entries if entry.path.startswith(prefix)):
        path = entry.path.removeprefix(prefix)
        written, initial, observed = (at(side, path) for side in (managed.written, managed.wanted, managed.observed))
        ours, theirs = (
            "" if value in (None, [], {}, "") else entry.spelling.show(value)
            for value in (initial if written is None else written, observed)
        )
        if ours or theirs:
            found.append((entry.label, _("%s (at creation only)") % ours if ours and written is None else ours, theirs))
    return found


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, section: Section, name: str = "") -> HttpResponse:
    actor, adopting = admin_of(request), "adopt" in request.GET and not name
    row = services.find(actor, section.model, name) if name else None
    (title, first), *others = section.adoption if adopting else section.groups
    groups = [(title, first if row else [layouts.NAME, *first]), *others]
    managed = Managed({"metadata": {}, "spec": {**_SAFE, "forProvider": section.start}})
    if row:
        managed = Managed(row.cr | {"spec": {"managementPolicies": ["*"], "deletionPolicy": "Delete", **row.spec}})
    data = request.POST if request.method == "POST" else None
    form = CloudSpecForm(data, section.model.type, groups, managed, new=not row)
    if form.is_valid():
        with form.refusals():
            fields = form.changes()
            if adopting:
                fields["spec"]["managementPolicies"] = [OBSERVE]
            if row:
                services.update(actor=actor, row=row, fields=fields)
            else:
                row = services.create(actor=actor, model=section.model, name=fields["name"], fields=fields)
            messages.success(request, _("Saved."))
            return redirect(row)
    context = {"section": section, "row": row, "form": form, "adopting": adopting}
    return render(request, "addons/capacity/edit.html", context)
