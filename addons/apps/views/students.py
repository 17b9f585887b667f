"""Starting, opening and stopping apps. The page that lists them also has what other add-ons let one start."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from addons import hooks
from addons.apps import access
from addons.apps.models import App, AppInstance, StartStep
from addons.apps.reconciler.progress import SETTLING
from addons.apps.services import instances
from addons.apps.views.cards import AppCard, destination
from core.stored_texts import translated
from core.views import refusals_as_messages
from tenants import exams
from tenants.views.base import Visitor, actor_of, is_confirmed, own_page
from tenants.views.live import render_live
from tenants.workloads import access as workloads
from tenants.workloads.access import NamespaceAccess

PAUSES = {StartStep.LAUNCHING: "0.5"}  # seconds between looks at an app that has just been started; otherwise one


@dataclass(frozen=True)
class AppGroup:
    title: str  # empty for one's own space
    cards: list[AppCard]
    kept: list[AppCard]  # home folders of apps that are no longer offered here


def _place(title: str, apps: list[App], found: list[AppInstance], team: NamespaceAccess | None = None) -> AppGroup:
    by_name = {one.name: one for one in found}
    cards = [AppCard(app, by_name.pop(app.object_name, None), team.namespace if team else None) for app in apps]
    return AppGroup(title, cards, [AppCard(None, one) for one in by_name.values() if one.has_home])


def _of_team(team: NamespaceAccess, offered: list[App], found: list[AppInstance]) -> AppGroup:
    apps = [app for app in offered if access.takes_apps_of(team, app) and not (app.kubectl and team.as_staff)]
    return _place(team.title, apps, [one for one in found if one.namespace == team.namespace], team)


def _is_busy(places: list[AppGroup]) -> bool:
    return any(card.state == "starting" for place in places for card in place.cards)


def _summary(places: list[AppGroup]) -> str:
    return " ".join(f"{card.title}: {card.badge['label']}." for place in places for card in place.cards)


@require_safe
@own_page
def apps(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    tenant, offered = visitor.tenant, access.offered(visitor.tenant.pk)
    teams = [one for one in workloads.reachable(visitor.actor) if one.may_write and one.workspace]
    home = workloads.home_of(tenant)
    found = list(access.instances().filter(namespace__in=[home, *(team.namespace for team in teams)]))
    own = [] if tenant.in_exam else [_place("", offered, [one for one in found if one.namespace == home])]
    places = [one for one in (*own, *(_of_team(team, offered, found) for team in teams)) if one.cards or one.kept]
    soon = timezone.now() + timedelta(days=max(settings.PORTAL_REMINDER_DAYS, default=0))
    homes = (one for one in found if one.has_home and one.namespace == home)
    with_homes = (one.app.workspace for one in homes if one.app in offered and one.app)
    sections = [source(visitor.actor, tenant) for source in hooks.start_sections]
    context = {name: value for section in sections for name, value in section.context.items()} | {
        "places": places,
        "sections": sections,
        "has_sections": any(not section.is_empty for section in sections),
        "ending_soon": [one for one in dict.fromkeys(with_homes) if (end := one.end_to_come) and end < soon],
        "closed": str(exams.refusal(tenant)) if tenant.in_exam else "",
    }
    busy = _is_busy(places) or any(section.busy for section in sections)
    status = " ".join([_summary(places), *(section.status for section in sections if not section.is_empty)])
    return render_live(request, "addons/apps/apps", context, busy=busy, status=status)


@require_safe
@own_page
def apps_in(request: HttpRequest, visitor: Visitor, namespace: str) -> HttpResponse:
    """Those of one team, for its members and its course's staff."""
    team = workloads.require(visitor.actor, namespace, write=True)
    if not team.workspace or team.namespace.owner_kind == visitor.tenant.kind:
        return redirect("workloads", namespace) if team.as_staff else redirect("apps")
    workloads.note_visit(visitor.actor, team, "look")
    place = _of_team(team, access.offered(visitor.tenant.pk), list(access.instances().filter(namespace=team.namespace)))
    places = [place] if place.cards or place.kept else []
    return render_live(request, "addons/apps/apps", {"places": places}, busy=_is_busy(places), status=_summary(places))


def _list_url(request: HttpRequest, namespace: str) -> str:
    """The page that has the apps of this namespace."""
    actor = actor_of(request)
    tenant = workloads.active_tenant(actor)
    own = [*(tenant.namespaces if tenant else ()), *(one.namespace for one in workloads.reachable(actor))]
    is_own = not namespace or namespace in map(str, own)
    return reverse("apps") if is_own else reverse("apps-in", args=[namespace])


@require_POST
def start(request: HttpRequest, name: str, app: str) -> HttpResponse:
    actor, namespace = actor_of(request), request.POST.get("namespace", "")
    found = access.visible_app(actor, name, app)
    with refusals_as_messages(request):
        return redirect("app-instance", instances.start(actor=actor, app=found, namespace=namespace).pk)
    return redirect("apps")


@require_safe
@never_cache
def instance(request: HttpRequest, id: int) -> HttpResponse:
    """How far a start has come. Once it is ready, a script leads on into it."""
    found = access.instance_named(id)
    access.require_use(actor_of(request), found)
    card = AppCard(found.app, found, None if found.is_personal else found.namespace)
    is_new = timezone.now() < found.started_at + SETTLING
    context = {
        "card": card,
        "steps": list(StartStep)[:-1],
        "is_slow": not is_new,
        "back": lambda: _list_url(request, found.namespace.name),
    }
    status = translated(found.reason) or (found.get_step_display() if card.state == "starting" else card.badge["label"])
    busy = card.state in ("starting", "stuck")
    seconds = PAUSES.get(StartStep(found.step), "1") if busy and is_new else ""
    return render_live(request, "addons/apps/instance", context, busy=busy, status=status, seconds=seconds)


@require_safe
@never_cache
def open_instance(request: HttpRequest, id: int) -> HttpResponse:
    found = access.instance_named(id)
    access.require_use(actor_of(request), found)
    return redirect(destination(found)) if found.state == "ready" else redirect("app-instance", id)


@require_POST
def keep_running(request: HttpRequest, id: int) -> HttpResponse:
    found = access.instance_named(id)
    instances.keep_running(actor=actor_of(request), instance=found)
    return redirect(_list_url(request, found.namespace.name))


@require_http_methods(["GET", "POST"])
def stop(request: HttpRequest, id: int) -> HttpResponse:
    """One's own is stopped at once. Where others may be at work in it, the page asks first."""
    actor, found = actor_of(request), access.instance_named(id)
    as_staff = access.require_stop(actor, found)
    if as_staff and access.oversees(actor, found.course):
        back = reverse("workspace-apps", args=[found.course])
    else:
        back = _list_url(request, found.namespace.name)
    if found.stopped_at:
        return redirect(back)
    if not is_confirmed(request):
        return render(request, "addons/apps/stop.html", {"instance": found, "back": back})
    with refusals_as_messages(request):
        instances.stop(actor=actor, instance=found)
        kept = _("“%s” is stopped. Its home folder is kept.") if found.has_home else _("“%s” is stopped.")
        messages.success(request, kept % found.title)
    return redirect(back)
