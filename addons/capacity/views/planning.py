"""The chart, the question of a lab, and the planner."""

import math
from dataclasses import dataclass
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy
from django.views.decorators.http import require_http_methods, require_safe

from addons import hooks
from addons.access import admin_of
from addons.capacity import services
from addons.capacity.crossplane import services as cloud
from addons.capacity.demand import DemandRow
from addons.capacity.load import RESOURCES, Load
from addons.capacity.models import NodePool
from addons.capacity.services import Report
from addons.capacity.supply import Supply
from core.actor import Actor
from core.views import refusals_as_messages, refusals_on
from workspaces.models import Workspace

ROWS = 20


class LabForm(forms.Form):
    students = forms.IntegerField(label=gettext_lazy("Students"))
    workspace = forms.CharField(label=gettext_lazy("Workspace"), required=False, widget=forms.Select)
    cpu = forms.CharField(label=gettext_lazy("CPU each"), required=False)
    memory = forms.CharField(label=gettext_lazy("Memory each"), required=False)
    pods = forms.IntegerField(label=gettext_lazy("Pods each"), required=False)
    startsAt = forms.DateTimeField(
        label=pgettext_lazy("time", "Start"),
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )
    hours = forms.IntegerField(
        label=gettext_lazy("Hours"), required=False, widget=forms.NumberInput({"placeholder": services.LAB_HOURS})
    )
    withoutPools = forms.BooleanField(label=gettext_lazy("The lab uses none of the workspace's pools"), required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        courses = Workspace.objects.filter(deleted_at=None, archived_at=None).order_by("pretty_name")
        self.fields["workspace"].widget.choices = [("", _("None")), *courses.values_list("name", "pretty_name")]


class PlanForm(forms.Form):
    cpu = forms.CharField(label=gettext_lazy("CPU"), required=False)
    memory = forms.CharField(label=gettext_lazy("Memory"), required=False)
    pods = forms.IntegerField(label=gettext_lazy("Pods"), required=False)
    concurrency = forms.IntegerField(
        label=gettext_lazy("Quota in use at once, in percent"),
        required=False,
        help_text=gettext_lazy("Not everyone works at the same time."),
    )
    cap = forms.IntegerField(label=gettext_lazy("Most nodes"), required=False)


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    report = services.report(actor=admin_of(request))
    resource = request.GET.get("resource", "")
    resource = resource if resource in RESOURCES else "cpu"
    context = {
        "report": report,
        "supply": report.supply,
        "panels": panels(report),
        "resource": resource,
        "resources": RESOURCES,
        "page": Paginator(lines(report.demand.rows, resource), ROWS).get_page(request.GET.get("page")),
        "days": services.DAYS,
    }
    return render(request, "addons/capacity/overview.html", context)


@require_safe
def fit(request: HttpRequest) -> HttpResponse:
    actor, form = admin_of(request), LabForm(request.GET or None)
    context = {"form": form, "supply": Supply.read(), "resources": RESOURCES, "has_pools": bool(hooks.server_offers)}
    if form.is_valid():
        with refusals_on(form):
            context["fit"] = services.lab_fits(actor=actor, question=form.cleaned_data)
    return render(request, "addons/capacity/fit.html", context)


@require_safe
def plan(request: HttpRequest) -> HttpResponse:
    return render(request, "addons/capacity/plan.html", _planning(request, admin_of(request), None))


@require_http_methods(["GET", "HEAD", "POST"])
def recommendation(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    pool = cloud.find(actor, NodePool, name)
    if request.method == "POST":
        form = PlanForm(request.GET)
        seen = [request.POST.get(part, "") for part in ("least", "most")]
        least, most = (int(text) if text.isdecimal() and len(text) < 9 else 0 for text in seen)
        with refusals_as_messages(request):
            if form.is_valid():
                cloud.approve(actor=actor, pool=pool, question=form.cleaned_data, least=least, most=most)
                messages.success(request, _("The new node counts are saved."))
                return redirect(pool)
        return redirect(request.get_full_path())
    context = _planning(request, actor, pool) | {"row": pool, "obstacle": cloud.obstacle_to_resizing(pool)}
    return render(request, "addons/capacity/recommendation.html", context)


def _planning(request: HttpRequest, actor: Actor, pool: NodePool | None) -> dict[str, Any]:
    """Without nodes to go by, the first visit asks for a node's size and shows no error."""
    usual = {"concurrency": settings.PORTAL_CAPACITY_CONCURRENCY, "cap": settings.PORTAL_CAPACITY_MAX_NODES}
    form = PlanForm(usual | request.GET.dict())
    context: dict[str, Any] = {"supply": Supply.read(), "resources": RESOURCES}
    if form.is_valid():
        with refusals_on(form):
            context["plan"] = services.plan(actor=actor, question=form.cleaned_data, pool=pool)
    return context | {"form": form if request.GET else PlanForm(initial=usual)}


def _percent(value: float, scale: float) -> str:
    """For an SVG attribute, in any locale. A little is still drawn as something."""
    return f"{max(value / scale * 100, 0.4) if value else 0:.2f}%"


@dataclass(frozen=True)
class ChartBar:
    label: str
    load: Load
    layers: list[tuple[str, str]]  # a style and a width, the longest first


def _bar(label: str, resource: str, scale: float, **layers: Load) -> ChartBar:
    drawn = [(style, _percent(load[resource], scale)) for style, load in layers.items() if load[resource]]
    return ChartBar(label, next(iter(layers.values())), drawn)


@dataclass(frozen=True)
class Panel:
    resource: str
    bars: list[ChartBar]
    line: str  # where the nodes end; empty if there are none
    percent: int | None  # of the nodes, for what is in use and booked
    overbooking: float | None  # what is promised, over what there is


def panels(report: Report) -> list[Panel]:
    demand, nodes, others = report.demand, report.supply.allocatable, report.supply.others
    used, needed = demand.used + others, demand.needed + others
    found = []
    for resource in RESOURCES:
        scale, offered = max(load[resource] for load in (nodes, needed, demand.promised)), nodes[resource]
        bars = [
            _bar(_("The nodes offer"), resource, scale, nodes=nodes),
            _bar(_("In use"), resource, scale, used=used, others=others),
            _bar(_("In use and booked"), resource, scale, booked=needed, used=used, others=others),
            _bar(_("Promised"), resource, scale, promised=demand.promised),
        ]
        if offered:
            percent = math.ceil(round(needed[resource] / offered * 100, 6))
            found.append(Panel(resource, bars, _percent(offered, scale), percent, demand.promised[resource] / offered))
        else:
            found.append(Panel(resource, bars, "", None, None))
    return found


def lines(rows: list[DemandRow], resource: str) -> list[tuple[DemandRow, list[tuple[str, str]]]]:
    """Each workspace with its three bars, the largest first."""

    def size(row: DemandRow) -> float:
        return max(load[resource] for load in (row.promised, row.used, row.booked))

    scale = max(map(size, rows), default=0)
    return [
        (row, [(style, _percent(getattr(row, style)[resource], scale)) for style in ("promised", "used", "booked")])
        for row in sorted(rows, key=lambda row: (-size(row), row.label))
    ]
