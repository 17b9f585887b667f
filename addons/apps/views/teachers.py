"""A course's apps, who runs them, and the forms that change them."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from addons.apps import access, forms, specs
from addons.apps.models import AppInstance
from addons.apps.presets import PRESETS
from addons.apps.services import apps as app_services
from addons.apps.views.cards import AppCard
from core.actor import Actor
from core.errors import NotFound
from core.views import refusals_as_messages, refusals_on
from teaching.views.base import managers_page, staff_page
from tenants.enrolment import access as enrolment
from tenants.views.base import is_confirmed
from tenants.views.live import render_live
from workspaces.models import Workspace


@require_safe
@staff_page
def apps(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    cards = [AppCard(app) for app in workspace.apps.all()]
    running = list(access.instances().filter(app__workspace=workspace, stopped_at=None))
    members = enrolment.members_of(workspace.name).filter(tenant__in={one.tenant_id for one in running})
    names = {one.tenant_id: one.profile().full_name for one in members}

    def row(one: AppInstance) -> dict[str, Any]:
        person = (names.get(one.tenant.pk) or one.tenant.username) if one.tenant else ""
        return {"person": person, "card": AppCard(one.app, one), "instance": one}

    context = {
        "workspace": workspace,
        "cards": cards,
        "rows": sorted(map(row, running), key=lambda one: (one["person"].casefold(), one["instance"].pk)),
        "presets": PRESETS.values(),
        "may_change": not getattr(workspace, "only_assisted", False),
        "may_try": workspace.active and enrolment.is_staff(actor, workspace.name),
    }
    status = _("Running: %d.") % len(running)
    return render_live(request, "addons/apps/course", context, busy=False, status=status)


@require_http_methods(["GET", "POST"])
@managers_page
def new(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    if (preset := request.GET.get("preset")) not in (None, *PRESETS):
        raise NotFound(_("There is no such preset."))
    form = _form(request, actor, forms.BLANK if preset is None else PRESETS[preset].fields, editing=False)
    if form.is_valid():
        with refusals_on(form):
            app = app_services.create(actor=actor, workspace=workspace, name=None, preset=preset, fields=form.changes())
            messages.success(request, _("Your students can now start “%s”. Try it yourself first.") % app.title)
            return redirect("workspace-apps", workspace.name)
    return render(request, "addons/apps/form.html", {"workspace": workspace, "form": form, "preset": preset})


@require_http_methods(["GET", "POST"])
@managers_page
def edit(request: HttpRequest, actor: Actor, workspace: Workspace, app: str) -> HttpResponse:
    found = access.visible_app(actor, workspace.name, app)
    form = _form(request, actor, specs.of(found), editing=True)
    if form.is_valid():
        with refusals_on(form):
            app_services.update(actor=actor, app=found, changes=form.changes())
            messages.success(request, _("Saved. Whoever runs it now gets the change at their next start."))
            return redirect("workspace-apps", workspace.name)
    return render(request, "addons/apps/form.html", {"workspace": workspace, "form": form, "app": found})


def _form(request: HttpRequest, actor: Actor, spec: dict[str, Any], *, editing: bool) -> forms.AppForm:
    data = request.POST if request.method == "POST" else None
    return forms.AppForm(data, spec, editing=editing, may_choose_program=actor.is_admin or not spec.get("kubectl"))


@require_http_methods(["GET", "POST"])
@managers_page
def delete(request: HttpRequest, actor: Actor, workspace: Workspace, app: str) -> HttpResponse:
    found = access.visible_app(actor, workspace.name, app)
    if is_confirmed(request):
        with refusals_as_messages(request):
            app_services.delete(actor=actor, app=found)
            messages.success(request, _("“%s” is deleted. Students keep their home folders.") % found.title)
        return redirect("workspace-apps", workspace.name)
    context = {"workspace": workspace, "app": found, "running": found.instances.filter(stopped_at=None).count()}
    return render(request, "addons/apps/delete.html", context)
