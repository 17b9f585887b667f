"""The chart, the question of a lab, and the planner."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_safe

from addons.access import admin_of
from addons.capacity import services
from addons.capacity.crossplane import services as cloud
from addons.capacity.load import RESOURCES
from addons.capacity.models import NodePool
from addons.capacity.supply import Supply
from addons.capacity.views import chart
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
        label=gettext_lazy("Start"), required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )
    hours = forms.IntegerField(
        label=gettext_lazy("Hours"), required=False, widget=forms.NumberInput({"placeholder": services.LAB_HOURS})
    )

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
        "panels": chart.panels(report),
        "resource": resource,
        "resources": RESOURCES,
        "page": Paginator(chart.lines(report.demand.rows, resource), ROWS).get_page(request.GET.get("page")),
        "days": services.DAYS,
    }
    return render(request, "addons/capacity/overview.html", context)


@require_safe
def fit(request: HttpRequest) -> HttpResponse:
    actor, form = admin_of(request), LabForm(request.GET or None)
    context = {"form": form, "supply": Supply.read(), "resources": RESOURCES}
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
