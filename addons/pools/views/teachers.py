"""A manager's view of the pools of a workspace, and the buttons on it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from addons.pools import access, status
from addons.pools.services import budgets
from addons.pools.services import pools as pool_services
from addons.pools.views import cards
from core.actor import Actor
from core.views import refusals_as_messages
from teaching.views.base import managers_page
from tenants.views.live import render_live
from workspaces.models import Workspace


@require_safe
@managers_page
def pools(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    rows = status.with_servers(access.visible_pools(actor).filter(workspace=workspace))
    shown = [cards.PoolCard(row) for row in rows]
    context = {"workspace": workspace, "cards": shown, "bars": cards.budget_bars(workspace)}
    summary = " ".join(f"{card.pool.title}: {card.badge.label}." for card in shown)
    return render_live(request, "addons/pools/pools", context, busy=any(card.busy for card in shown), status=summary)


@require_safe
@managers_page
def pool(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    card = cards.PoolCard(access.visible_pool(actor, workspace.name, pool))
    fits = budgets.room_for(workspace, card.plan)
    context = {"workspace": workspace, "card": card, "pool": card.pool, "fits": fits}
    return render_live(request, "addons/pools/pool", context, busy=card.busy, status=card.badge.label)


@require_POST
@managers_page
def reset(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    with refusals_as_messages(request):
        pool_services.reset(actor=actor, pool=access.visible_pool(actor, workspace.name, pool))
        messages.success(request, _("The pool starts afresh. Servers that are in use are left alone."))
    return redirect("pool", workspace.name, pool)


@require_POST
@managers_page
def cancel_warm_up(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    found, (start, end) = access.visible_pool(actor, workspace.name, pool), map(request.POST.get, ("starts", "ends"))
    with refusals_as_messages(request):
        pool_services.cancel_warm_up(actor=actor, pool=found, starts_at=start or "", ends_at=end or "")
        messages.success(request, _("The warm-up is cancelled."))
    return redirect("pool", workspace.name, pool)


@require_http_methods(["GET", "POST"])
@managers_page
def delete(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    card = cards.PoolCard(access.visible_pool(actor, workspace.name, pool))
    if request.POST.get("confirm") == "yes":
        with refusals_as_messages(request):
            pool_services.delete(actor=actor, pool=card.pool)
            messages.success(request, _("`%s` is being deleted.") % pool)
        return redirect("pools", workspace.name)
    losses = [_("%s loses their server, and all that is on it.") % row.holder for row in card.rows if row.claim]
    return render(request, "addons/pools/delete.html", {"workspace": workspace, "pool": card.pool, "losses": losses})
