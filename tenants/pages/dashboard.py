"""The first page: what to do next, what is ready, and why the quota is what it is."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from core.quota import Quota
from tenants import sandbox
from tenants.enrolment.pages.cards import own_cards
from tenants.enrolment.standing import Standing
from tenants.models import Tenant
from tenants.pages import amounts, refusals, spaces, steps
from tenants.pages.live import render_live
from tenants.pages.visitor import Visitor, own_page
from tenants.quota import Breakdown


@require_safe
@own_page
def dashboard(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    tenant = visitor.tenant
    personal, spare = spaces.personal(tenant), spaces.sandbox(tenant)
    first_steps = steps.first_steps(tenant)
    context = {
        "tenant": tenant,
        "personal": personal,
        "sandbox": spare,
        "sandbox_barred": sandbox.why_not_allowed(visitor.actor, tenant),
        "notices": spaces.notices(tenant),
        "steps": first_steps,
        "steps_done": sum(step.done for step in first_steps),
        "next_step": steps.next_of(first_steps),
        "cards": own_cards(tenant),
        "quota": _quota(tenant),
        "refusal": refusals.latest(tenant.namespaces),
        "causes": refusals.CAUSES,
    }
    busy = tenant.pending or personal.busy or spare.busy
    return render_live(request, "dashboard", context, busy=busy, status=f"{tenant.personal}: {personal.label}")


def _quota(tenant: Tenant) -> dict[str, Any]:
    breakdown, workspaces = Breakdown.of(tenant), Standing.of(tenant).workspaces
    shares = [
        {
            "workspace": workspaces[name],
            "gives": amounts.in_words(share),
            "without": amounts.in_words(breakdown.without(name).granted),
            "instances_without": breakdown.without(name).granted.instances,
            "matters": breakdown.without(name).granted != breakdown.granted,
        }
        for name, share in breakdown.shares.items()
    ]
    capped = not breakdown.override and breakdown.granted != breakdown.total
    caps = {part: text for part, text in amounts.in_words(breakdown.caps).items() if getattr(breakdown.caps, part)}
    return {
        "shares": shares,
        "total": amounts.in_words(breakdown.total),
        "caps": caps if capped else None,
        "override": bool(breakdown.override),
        "granted": amounts.in_words(breakdown.granted),
        "nothing": breakdown.granted == Quota(),
    }
