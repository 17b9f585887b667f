"""A manager's view of the pools of a workspace, and the buttons on it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from addons.pools import access, budgets, services, standing
from addons.pools.pages import cards
from core.actor import Actor
from core.pages import refusals_as_messages
from core.quota import Quota
from tenants.enrolment.teaching.frame import managers_page
from tenants.pages.live import render_live
from workspaces.models import Workspace


@require_safe
@managers_page
def pools(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    shown = [cards.Card(row) for row in standing.with_servers(access.visible_pools(actor).filter(workspace=workspace))]
    context = {"workspace": workspace, "cards": shown, "bars": cards.budget_bars(workspace)}
    status = " ".join(f"{card.pool.title}: {card.badge.label}." for card in shown)
    return render_live(request, "pools/pools", context, busy=any(card.busy for card in shown), status=status)


@require_safe
@managers_page
def pool(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    card = cards.Card(access.visible_pool(actor, workspace.name, pool))
    fits = budgets.room(budgets.of(workspace), Quota(), card.plan.size)
    context = {"workspace": workspace, "card": card, "pool": card.pool, "fits": fits}
    return render_live(request, "pools/pool", context, busy=card.busy, status=card.badge.label)


@require_POST
@managers_page
def reset(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    with refusals_as_messages(request):
        services.reset(actor=actor, pool=access.visible_pool(actor, workspace.name, pool))
        messages.success(request, _("The pool starts afresh. Servers that are in use are left alone."))
    return redirect("pool", workspace.name, pool)


@require_POST
@managers_page
def cancel_warm_up(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    found, (start, end) = access.visible_pool(actor, workspace.name, pool), map(request.POST.get, ("starts", "ends"))
    with refusals_as_messages(request):
        services.cancel_warm_up(actor=actor, pool=found, starts_at=start or "", ends_at=end or "")
        messages.success(request, _("The warm-up is cancelled."))
    return redirect("pool", workspace.name, pool)


@require_http_methods(["GET", "POST"])
@managers_page
def delete(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    card = cards.Card(access.visible_pool(actor, workspace.name, pool))
    if request.POST.get("confirm") == "yes":
        with refusals_as_messages(request):
            services.delete(actor=actor, pool=card.pool)
            messages.success(request, _("`%s` is being deleted.") % pool)
        return redirect("pools", workspace.name)
    losses = [_("%s loses their server, and all that is on it.") % row.holder for row in card.rows if row.claim]
    return render(request, "pools/delete.html", {"workspace": workspace, "pool": card.pool, "losses": losses})
