"""The steps of an import: upload or paste, pick columns if need be, preview and confirm, then watch."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from core import losses
from core.actor import Actor
from core.errors import Refused
from core.views import refusals_as_messages, refusals_on
from teaching.rosters import files, planner, services
from teaching.rosters.forms import ColumnsForm, ConfirmImportForm, UploadForm
from teaching.rosters.planner import RosterAction, RosterPlan, StaffChoice
from teaching.services import readiness
from teaching.views.base import ManagersView, managers_page, page_of
from tenants.enrolment import access
from tenants.enrolment.models import RosterDraft
from tenants.models import Account
from workspaces.models import Workspace

ROWS_ON_A_PAGE = 100
_RANKS = {action: rank for rank, action in enumerate(RosterAction)}


def _with_draft(view: Callable[[HttpRequest, Actor, Workspace, RosterDraft], HttpResponse]) -> ManagersView:
    @wraps(view)
    def wrapped(request: HttpRequest, actor: Actor, workspace: Workspace, key: UUID) -> HttpResponse:
        with refusals_as_messages(request):
            if draft := services.find_draft(cast(Account, request.user), workspace, key):
                return view(request, actor, workspace, draft)
            messages.info(request, _("That roster was imported, replaced, or uploaded more than an hour ago."))
        return redirect("roster", workspace.name)

    return wrapped


def _step(request: HttpRequest, route: str, draft: RosterDraft) -> str:
    """The address of another step, with the choices that were made in the preview."""
    choices = {name: request.GET[name] for name in ("mode", "staff") if name in request.GET}
    return reverse(route, args=[draft.workspace.name, draft.pk], query=choices)


@managers_page
def upload(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        with refusals_on(form):
            access.require_manager(actor, workspace.name)
            file, encoding = form.cleaned_data["file"], form.cleaned_data["encoding"]
            data = file.read(files.MAX_BYTES + 1) if file else form.cleaned_data["text"]
            try:
                table = services.read(data, field="file" if file else "text", encoding=encoding).table
            except files.Ambiguous as question:
                table = question.table
            draft = services.keep_draft(cast(Account, request.user), workspace, table)
            return redirect("roster-preview", workspace.name, draft.pk)
    return render(request, "teaching/rosters/upload.html", {"workspace": workspace, "form": form})


@managers_page
@_with_draft
def pick_columns(request: HttpRequest, actor: Actor, workspace: Workspace, draft: RosterDraft) -> HttpResponse:
    table, doubt = files.Table.from_json(draft.table), ""
    try:
        initial = services.read(table, draft.columns).columns
    except files.Ambiguous as question:
        initial, doubt = question.suggested, str(question)
    form = ColumnsForm(table, request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            try:
                services.read(table, form.columns)
            except files.Ambiguous as question:
                raise Refused("", str(question)) from None
            RosterDraft.objects.filter(pk=draft.pk).update(columns=form.columns)
            return redirect(_step(request, "roster-preview", draft))
    context = {"workspace": workspace, "form": form, "doubt": doubt, "choices": table.choices}
    context["back"] = reverse("roster", args=[workspace.name]) if doubt else _step(request, "roster-preview", draft)
    return render(request, "teaching/rosters/columns.html", context)


@managers_page
@_with_draft
def preview(request: HttpRequest, actor: Actor, workspace: Workspace, draft: RosterDraft) -> HttpResponse:
    if "discard" in request.POST:
        draft.delete()
        return redirect("roster", workspace.name)
    try:
        roster = services.read(files.Table.from_json(draft.table), draft.columns)
    except files.Ambiguous:
        return redirect(_step(request, "roster-columns", draft))
    sync = request.GET.get("mode") == "sync"
    staff = request.GET["staff"] if request.GET.get("staff") in StaffChoice.values else StaffChoice.SKIP
    plan = services.preview(actor=actor, workspace=workspace, rows=roster.rows, sync=sync, staff=staff)
    form = ConfirmImportForm(request.POST if request.method == "POST" else None, removes=bool(plan.removals))
    if form.is_bound:
        valid = form.is_valid()
        with refusals_on(form):
            done = services.apply(
                actor=actor,
                workspace=workspace,
                rows=roster.rows,
                sync=sync,
                staff=staff,
                expect_removals=form.cleaned_data.get("expect_removals", 0 if valid else None),
                digest=request.POST.get("digest") or "none",
                notify=form.cleaned_data["notify"],
            )
            draft.delete()
            messages.success(request, planner.summary(done))
            return redirect("roster-progress", workspace.name)

    labels = dict(zip(files.FIELDS, ColumnsForm.LABELS, strict=True))
    context = {
        **plan_context(request, workspace, plan),
        "draft": draft,
        "roster": roster,
        "form": form,
        "sync": sync,
        "staff": staff,
        "staff_choices": StaffChoice.choices,
        "staff_count": sum(bool(row.staff) for row in roster.people),
        "columns_url": _step(request, "roster-columns", draft),
        "columns": [(labels[field], roster.table.label(position)) for field, position in roster.columns.items()],
    }
    return render(request, "teaching/rosters/preview.html", context)


def plan_context(request: HttpRequest, workspace: Workspace, plan: RosterPlan) -> dict[str, Any]:
    """What the preview shows of any plan, wherever its rows came from."""
    show = request.GET["show"] if request.GET.get("show") in plan.counts else ""
    steps = plan.of(RosterAction(show)) if show else sorted(plan.steps, key=lambda step: _RANKS[step.action])
    leaving = [step.tenant.name for step in plan.of(RosterAction.REMOVE) if step.tenant]
    return {
        "workspace": workspace,
        "plan": plan,
        "show": show,
        "counts": [(action, plan.counts[action]) for action in RosterAction if plan.counts[action]],
        "problems": plan.counts[RosterAction.ERROR],
        "created": plan.counts[RosterAction.CREATE],
        "page": page_of(request, steps, ROWS_ON_A_PAGE),
        "losses": losses.of(workspace=workspace.name, tenants=leaving),
    }


@require_safe
@managers_page
def progress(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    context = {"workspace": workspace, "progress": readiness.progress(actor=actor, workspace=workspace)}
    part = "_live" if request.headers.get("HX-Request") else ""
    return render(request, f"teaching/rosters/progress{part}.html", context)
