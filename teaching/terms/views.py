"""A manager's Term tab, and the admins' clean-up."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core import losses
from core.actor import Actor
from core.sync import lifecycle
from core.views import refusals_as_messages, refusals_on
from teaching.terms import cleanup, forms, services
from teaching.views.base import managers_page
from tenants.enrolment import access
from tenants.enrolment.models import Membership
from tenants.views.base import actor_of
from workspaces.models import Workspace


def _people(actor: Actor, memberships: list[Membership]) -> list[dict[str, Any]]:
    return [
        {"profile": membership.profile(sees_all=actor.sees_all), "role": membership.get_role_display()}
        for membership in memberships
    ]


@managers_page
def term(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    """The one form sets the end date, and restores the workspace if that is what its button said."""
    form = forms.EndForm(request.POST or None, workspace.end_to_come)
    if form.is_valid():
        with refusals_on(form):
            ends_at = form.cleaned_data["ends_at"]
            changes = {"endsAt": ends_at} if form.has_changed() else {}
            if "restore" in request.POST:
                services.restore(actor=actor, workspace=workspace, changes=changes)
                messages.success(request, _("The workspace is restored. Its members get their quota and rights back."))
            elif not changes:
                messages.info(request, _("You did not change the end date."))
            else:
                services.set_end(actor=actor, workspace=workspace, ends_at=ends_at)
                messages.success(request, _("The end date is saved.") if ends_at else _("The workspace has no end."))
            return redirect("workspace-term", workspace.name)
    context = {"workspace": workspace, "form": form, "reminders": sorted(settings.PORTAL_REMINDER_DAYS, reverse=True)}
    context["losses"] = losses.of(workspace=workspace.name, later=True)
    return render(request, "teaching/terms/term.html", context | {"no_say": services.why_no_say(actor, workspace)})


@managers_page
def archive(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    if request.method == "POST":
        with refusals_as_messages(request):
            services.archive(actor=actor, workspace=workspace)
    if request.method == "POST" or not workspace.active:
        return redirect("workspace-term", workspace.name)
    people = _people(actor, services.holders(actor=actor, workspace=workspace))
    context = {"workspace": workspace, "people": people, "binds_managers": not access.is_manager(actor, workspace.name)}
    context["losses"] = losses.of(workspace=workspace.name)
    return render(request, "teaching/terms/archive.html", context)


@managers_page
def new_term(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    if services.why_no_say(actor, workspace):
        return redirect("workspace-term", workspace.name)
    form = forms.NewTermForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            expected = request.POST.get("expect_removals", "")
            services.start_new_term(
                actor=actor,
                workspace=workspace,
                expect_removals=int(expected) if expected.isdecimal() and len(expected) < 9 else None,
                ends_at=form.cleaned_data["ends_at"],
            )
            messages.success(request, _("The new term has started. Add its students under Members or Import."))
            return redirect("workspace-term", workspace.name)
    clearance = services.clearance(actor=actor, workspace=workspace)
    context = {
        "workspace": workspace,
        "form": form,
        "clearance": clearance,
        "people": _people(actor, clearance.leaving),
        "losses": losses.of(workspace=workspace.name, tenants=[one.tenant.name for one in clearance.leaving]),
    }
    return render(request, "teaching/terms/new_term.html", context)


def clean_up(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require_sees_all()
    form = forms.CleanupForm({"days": request.GET.get("days", cleanup.DEFAULT_DAYS)})
    context: dict[str, Any] = {"form": form, "brake": settings.PORTAL_BRAKE, "purge_after": lifecycle.end_of_grace()}
    if form.is_valid():
        days = form.cleaned_data["days"]
        if request.method == "POST":
            with refusals_as_messages(request):
                _delete(request, actor, days)
            return redirect(request.get_full_path())
        with refusals_on(form):
            leavers = cleanup.leavers(actor=actor, days=days)
            listed = list(leavers[: cleanup.BATCH])
            rows = [{"tenant": tenant, **cleanup.holdings(tenant)} for tenant in listed]
            context |= {"rows": rows, "total": leavers.count()}
            context["losses"] = losses.of(tenants=[tenant.name for tenant in listed])
    return render(request, "teaching/terms/cleanup.html", context)


def _delete(request: HttpRequest, actor: Actor, days: int) -> None:
    chosen = set(request.POST.getlist("names"))
    deleted = len(cleanup.delete(actor=actor, days=days, names=chosen))
    if deleted:
        messages.success(request, ngettext("%d tenant was deleted.", "%d tenants were deleted.", deleted) % deleted)
    if kept := len(chosen) - deleted:
        message = ngettext(
            "%d tenant no longer qualified and was left alone.",
            "%d tenants no longer qualified and were left alone.",
            kept,
        )
        messages.info(request, message % kept)
