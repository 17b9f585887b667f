from dataclasses import replace
from fractions import Fraction
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.actor import Actor
from core.text import printable
from core.views import refusals_as_messages, refusals_on
from teaching.assignments.services import budgets
from teaching.requests import access, forms, preview, services
from teaching.requests.models import Request, RequestKind, RequestState
from teaching.views.base import managers_page
from tenants.enrolment.access import managed_workspaces
from tenants.quota import Breakdown, caps
from tenants.views.base import Visitor, actor_of, own_page
from workspaces.models import Workspace

PER_PAGE = 25


def overview(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    requests = access.visible_requests(actor)
    answered = request.GET.get("show") == "answered"
    if actor.sees_all:
        is_open = Q(state=RequestState.OPEN)
        requests = requests.exclude(is_open) if answered else requests.filter(is_open).order_by("id")
    context = {
        "page": Paginator(requests, PER_PAGE).get_page(request.GET.get("page")),
        "answered": answered,
        "may_ask_workspace": actor.tenant_id and not access.why_no_workspace(actor),
        "may_ask_override": actor.tenant_id and not access.why_no_override(),
        "managed": managed_workspaces(actor).filter(archived_at=None),
    }
    return render(request, "teaching/requests/list.html", context)


def _ask(
    request: HttpRequest, kind: RequestKind, form: forms.QuotaForm, context: dict[str, Any], **fixed: str
) -> HttpResponse:
    if form.is_valid():
        with refusals_on(form):
            asked = services.ask(actor=actor_of(request), kind=kind, fields=form.service_fields() | fixed)
            messages.success(request, _("Your request is with the admins. You will get their answer by mail."))
            return redirect(asked)
    return render(request, f"teaching/requests/ask_{kind}.html", {"form": form, "caps": caps(), **context})


def ask_workspace(request: HttpRequest) -> HttpResponse:
    initial = {"pretty_name": printable(request.GET.get("title")), "cpu": "2", "memory": "4Gi", "instances": 1}
    form = forms.NewWorkspaceForm(request.POST or None, initial=initial)
    return _ask(request, RequestKind.WORKSPACE, form, {"closed": access.why_no_workspace(actor_of(request))})


@managers_page
def ask_quota(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = forms.MoreQuotaForm(request.POST or None, quota=workspace.quota)
    waiting = workspace.requests.filter(state=RequestState.OPEN, kind=RequestKind.QUOTA).first()
    context = {"workspace": workspace, "waiting": waiting}
    return _ask(request, RequestKind.QUOTA, form, context, workspace=workspace.name)


@managers_page
def ask_budget(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = forms.MoreQuotaForm(request.POST or None, quota=budgets.of(workspace))
    waiting = workspace.requests.filter(state=RequestState.OPEN, kind=RequestKind.BUDGET).first()
    context = {"workspace": workspace, "waiting": waiting}
    return _ask(request, RequestKind.BUDGET, form, context, workspace=workspace.name)


@own_page
def ask_override(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    tenant = visitor.tenant
    present = Breakdown.of(tenant).granted
    context = {
        "present": present,
        "closed": access.why_no_override(),
        "max_days": settings.PORTAL_OVERRIDE_MAX_DAYS,
        "waiting": tenant.requests.filter(state=RequestState.OPEN, kind=RequestKind.OVERRIDE).first(),
    }
    # Not the workspaces' GPUs and storage: a personal quota that named them would outlast the course.
    start = {**replace(present, disk=Fraction(0), other={}).spec(), **(tenant.quota or {})}
    return _ask(request, RequestKind.OVERRIDE, forms.OverrideForm(request.POST or None, quota=start), context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    asked = access.visible_request(actor, pk)
    context: dict[str, Any] = {"asked": asked, "may_withdraw": asked.is_open and access.may_withdraw(actor, asked)}
    context["present"] = services.present_quota(asked)
    if request.method == "POST" or (asked.is_open and actor.sees_all):
        form, effect = forms.DecisionForm(asked, request.POST or None), preview.of(actor=actor, request=asked)
        decision, valid = request.POST.get("decision"), form.is_valid()
        with refusals_on(form):
            if decision == "decline" and "answer" in form.cleaned_data:
                services.decline(actor=actor, request=asked, answer=form.cleaned_data["answer"])
                return _decided(request, asked)
            if valid:
                effect = preview.of(actor=actor, request=asked, amendments=form.amendments())
            if valid and decision == "approve":
                answer = form.cleaned_data["answer"]
                services.approve(actor=actor, request=asked, amendments=form.amendments(), answer=answer)
                return _decided(request, asked)
        context |= {"form": form, "effect": effect}
    return render(request, "teaching/requests/detail.html", context)


def _decided(request: HttpRequest, asked: Request) -> HttpResponse:
    messages.success(request, f"{asked.get_state_display()}: {asked.title} ({asked.tenant.display_name}).")
    return redirect("requests")


@require_POST
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    asked = access.visible_request(actor, pk)
    with refusals_as_messages(request):
        services.withdraw(actor=actor, request=asked)
        messages.success(request, _("The request is withdrawn."))
    return redirect("requests")
