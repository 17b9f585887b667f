"""Starting, reaching and releasing one's own servers."""

from datetime import timedelta

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from addons import hooks
from addons.pools import access, connection, status
from addons.pools.key_delivery import speaks
from addons.pools.models import Ending
from addons.pools.services import claims
from addons.pools.views import cards
from core.actor import Actor
from core.errors import Fault
from core.views import refusals_as_messages
from tenants import quota
from tenants.models import Tenant
from tenants.views.base import Visitor, actor_of, own_page
from tenants.views.live import render_live

RECENT = timedelta(hours=12)
SLOW = timedelta(seconds=15)  # a hand-over that takes longer has met trouble


def _page() -> str:
    return reverse("apps" if "apps" in settings.PORTAL_ADDONS else "lab-servers")


@require_safe
@own_page
def servers(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    own = section(visitor.actor, visitor.tenant)
    return render_live(request, "addons/pools/servers", own.context, busy=own.busy, status=own.status)


def section(actor: Actor, tenant: Tenant) -> hooks.StartSection:
    now = timezone.now()
    held = list(tenant.claims.filter(ended_at=None).select_related("server", "workspace"))
    ways = {claim: connection.to_ports(claim.server) for claim in held}
    pools = status.with_servers(access.own_pools(actor).exclude(pk__in=[claim.pool_id for claim in held]))
    offers = [cards.PoolCard(pool) for pool in pools]
    last = tenant.claims.filter(ended_at__gt=now - RECENT).order_by("ended_at").last()
    unasked = last and last.ending != Ending.RELEASED and all(claim.pk < last.pk for claim in held)
    ports = [way.name for found in ways.values() for way in found]
    ports += [port.name for card in offers for port in card.plan.ports]
    used, limit = quota.instances(tenant)
    context = {
        "held": ways.items(),
        "slow": [claim for claim in held if claim.hand_over_at and now > claim.started_at + SLOW],
        "offers": offers,
        "without_hours": [card for card in offers if claims.lacks_hours(tenant, card.pool)],
        "ended": last if unasked else None,
        "needs_key": any(speaks(port, "ssh") for port in ports) and all(key.problem for key in tenant.keys.all()),
        "used": used,
        "limit": limit,
    }
    summary = _("Your servers: %(held)d. Free: %(free)d.") % {
        "held": len(held),
        "free": sum(bool(card.counts.free) for card in offers),
    }
    starting = any(claim.hand_over_at for claim in held)
    if starting:
        summary = _("Your server is getting ready.")
    busy = starting or any(card.busy and not card.counts.free for card in offers)
    lead = _("A server is yours at once, for one session. Its files are deleted afterwards.")
    parts = ("addons/pools/servers_live.html", "pools.css", context, summary)
    return hooks.StartSection(_("Lab servers"), lead, *parts, busy=busy, is_empty=not (held or offers or unasked))


@require_POST
def start(request: HttpRequest, name: str, pool: str) -> HttpResponse:
    """With `wait` this process hands the server over itself, which works while the workers are down."""
    actor = actor_of(request)
    found = access.own_pool(actor, name, pool)
    with refusals_as_messages(request):
        try:
            claims.claim(actor=actor, pool=found, wait=request.POST.get("wait") == "yes")
        except claims.Empty as empty:
            messages.error(request, str(empty))
        except Fault:
            messages.error(request, _("The cluster could not hand you a server just now. Please try again."))
    return redirect(_page())


@require_http_methods(["GET", "POST"])
def release(request: HttpRequest, id: int) -> HttpResponse:
    """For its holder, and for a teacher who stops someone's server."""
    actor = actor_of(request)
    claim = access.visible_claim(actor, id)
    own = claim.tenant_id is not None and claim.tenant_id == actor.tenant_id
    back = _page()
    if not own:
        back = reverse("pool", args=[claim.workspace.name, claim.pool_name]) if claim.pool_id else back
    if claim.ended_at:
        return redirect(back)
    if request.POST.get("confirm") == "yes":
        with refusals_as_messages(request):
            claims.release(actor=actor, claim=claim)
            messages.success(request, _("`%s` is being deleted.") % claim.server_name)
        return redirect(back)
    return render(
        request, "addons/pools/release.html", {"claim": claim, "own": own, "holder": cards.holder(claim), "back": back}
    )
