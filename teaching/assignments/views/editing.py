"""The Assignments tab, and the forms of an assignment and of the budget."""

import copy
from typing import Any

from django.contrib import messages
from django.db.models import Count, F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from core.actor import Actor
from core.errors import Refused
from core.querysets import first_or_404
from core.quota import clean_quota
from core.sync import lifecycle
from core.text import printable
from core.views import refusals_as_messages, refusals_on
from teaching.assignments import access, forms
from teaching.assignments.models import Assignment
from teaching.assignments.services import assignments, budgets, placing
from teaching.assignments.views.base import failures_on, manager_page, show, url_of
from teaching.views.base import managers_page, staff_page
from tenants.templatetags.terms import day
from tenants.views.base import is_confirmed
from workspaces.models import Workspace


@require_safe
@staff_page
def overview(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    counted = workspace.assignments.defer("starter").annotate(team_count=Count("teams", Q(teams__deleted_at=None)))
    context = {
        "workspace": workspace,
        "assignments": counted.order_by(
            F("deleted_at").desc(nulls_first=True), F("closes_at").desc(nulls_first=True), "-id"
        ),
        "manages": access.may_manage(actor, workspace),
        "budget": budgets.use(workspace),
    }
    return render(request, "teaching/assignments/list.html", context)


def _model(request: HttpRequest, workspace: Workspace, parameter: str) -> Assignment:
    """The assignment that the query names, or else a new one."""
    if name := printable(request.GET.get(parameter)):
        return first_or_404(workspace.assignments.filter(name=name), _("There is no such assignment."))
    return Assignment(workspace=workspace, quota=forms.USUAL_QUOTA, individual=True)


def _fit(form: forms.AssignmentForm) -> dict[str, Any]:
    """The context of `fit.html`."""
    draft = copy.copy(form.model)
    if not form.editing:
        draft.pk = draft.opens_at = draft.closes_at = None
    try:
        if form.is_bound:
            form.is_valid()
            outline = form.outline()
            vars(draft).update(outline, quota=clean_quota(outline["quota"], min_instances=0))
    except Refused as refusal:
        return {"unclear": refusal.message}
    teams = placing.expected_teams(draft)
    lines = budgets.fit(draft, teams)
    others = draft.workspace.assignments.filter(deleted_at=None).exclude(pk=draft.pk or 0)
    others = others.exclude(closes_at__lte=max(draft.opens_at or timezone.now(), timezone.now()))
    overlapping = others.exclude(opens_at__gte=draft.closes_at) if draft.closes_at else others
    return {
        "draft": draft,
        "teams": teams,
        "lines": lines,
        "fits": all(line.fits for line in lines),
        "overlapping": list(overlapping.values_list("title", flat=True)),
    }


@require_safe
@managers_page
def fit(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    """Asked while the form is being filled in."""
    if not request.headers.get("HX-Request"):
        return redirect("assignment-new", workspace.name)
    editing = bool(request.GET.get("edit"))
    form = forms.AssignmentForm(request.GET, _model(request, workspace, "edit" if editing else "copy"), editing=editing)
    return render(request, "teaching/assignments/fit.html", {"workspace": workspace, "fit": _fit(form)})


@managers_page
def create(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = forms.AssignmentForm(request.POST or None, _model(request, workspace, "copy"), editing=False)
    if form.is_valid():
        with failures_on(form):
            name = assignments.free_name(workspace, form.cleaned_data["title"])
            made = assignments.create(actor=actor, workspace=workspace, name=name, fields=form.changes())
            by_hand = form.cleaned_data["formation"] == "manual"
            messages.success(request, _("It is saved. Now make its teams.") if by_hand else _("It is saved."))
            return redirect(url_of(made, "assignment-people" if by_hand else "assignment-board"))
    return render(request, "teaching/assignments/form.html", {"workspace": workspace, "form": form, "fit": _fit(form)})


@manager_page
def edit(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    form = forms.AssignmentForm(request.POST or None, copy.copy(assignment), editing=True)
    if form.is_valid():
        extended = assignment.teams.filter(deleted_at=None, closes_at__gt=timezone.now())
        extensions = extended.count()
        with failures_on(form):
            assignments.update(actor=actor, assignment=assignment, changes=form.changes())
            messages.success(request, _("It is saved."))
            if (dropped := extensions - extended.count()) > 0:
                warning = ngettext(
                    "%d extension ended before the new deadline, and is dropped. Give it again if it is still due.",
                    "%d extensions ended before the new deadline, and are dropped. Give them again if they are due.",
                    dropped,
                )
                messages.warning(request, warning % dropped)
            if "starter" in form.changed_data and assignment.teams.exclude(starter_applied_at=None).exists():
                messages.info(request, _("Teams that have the old starter keep it, until you push the new one."))
            return redirect(url_of(assignment, "assignment-board"))
    return show(request, "form", assignment, form=form, fit=_fit(form))


@manager_page
def delete(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    if is_confirmed(request):
        assignments.delete(actor=actor, assignment=assignment)
        messages.success(request, _("It is deleted. You can restore it until its files go."))
        return redirect("assignments", assignment.workspace.name)
    count = assignment.teams.filter(deleted_at=None).count()
    losing = ngettext("%d team loses its access at once.", "%d teams lose their access at once.", count) % count
    question = {
        "title": _("Delete “%s”?") % assignment.title,
        "losses": [*([losing] if count else []), grace_period()],
        "confirm_label": _("Delete the assignment"),
        "cancel_url": url_of(assignment, "assignment-board"),
    }
    return show(request, "confirm", assignment, **question)


def grace_period() -> str:
    sentence = _("Programs stop now. Files are kept until %s, and until then you can restore them.")
    return sentence % day(lifecycle.end_of_grace())


@require_POST
@manager_page
def restore(request: HttpRequest, actor: Actor, assignment: Assignment) -> HttpResponse:
    with refusals_as_messages(request):
        assignments.restore(actor=actor, assignment=assignment)
        messages.success(request, _("It is restored, with its teams and their files."))
    return redirect(url_of(assignment, "assignment-board"))


@managers_page
def budget(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    if request.method == "POST" or not actor.sees_all:
        actor.require_admin()
    form = forms.AssignmentBudgetForm(request.POST or None, workspace)
    if form.is_valid():
        with refusals_on(form):
            changes = {"quota": None} if "default" in request.POST else form.changes()
            budgets.change(actor=actor, workspace=workspace, changes=changes)
            messages.success(request, _("The budget is saved."))
            return redirect(reverse("assignments", args=[workspace.name]))
    context = {"workspace": workspace, "form": form, "budget": budgets.use(workspace), "own": budgets.own(workspace)}
    return render(request, "teaching/assignments/budget.html", context)
