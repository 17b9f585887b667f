"""The first page: what to do next, what is ready, and why the quota is what it is."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from core.quota import Quota
from tenants import sandbox
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant
from tenants.quota import Breakdown
from tenants.views import first_steps, namespaces, pod_errors, usage_bars
from tenants.views.base import Visitor, own_page
from tenants.views.live import render_live
from tenants.views.workspace_cards import own_cards


@require_safe
@own_page
def dashboard(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    tenant = visitor.tenant
    personal, spare = namespaces.personal(tenant), namespaces.sandbox(tenant)
    steps = first_steps.first_steps(tenant)
    context = {
        "tenant": tenant,
        "personal": personal,
        "sandbox": spare,
        "sandbox_barred": sandbox.why_not_allowed(visitor.actor, tenant),
        "notices": namespaces.notices(tenant),
        "steps": steps,
        "steps_done": sum(step.done for step in steps),
        "next_step": first_steps.next_of(steps),
        "cards": own_cards(tenant),
        "quota": _quota(tenant),
        "refusal": pod_errors.latest(tenant.namespaces),
        "causes": pod_errors.CAUSES,
    }
    busy = tenant.pending or personal.busy or spare.busy
    return render_live(request, "tenants/dashboard", context, busy=busy, status=f"{tenant.personal}: {personal.label}")


def _quota(tenant: Tenant) -> dict[str, Any]:
    breakdown, workspaces = Breakdown.of(tenant), Entitlements.of(tenant).workspaces
    shares = [
        {
            "workspace": workspaces[name],
            "gives": usage_bars.in_words(share),
            "without": usage_bars.in_words(breakdown.without(name).granted),
            "instances_without": breakdown.without(name).granted.instances,
            "matters": breakdown.without(name).granted != breakdown.granted,
        }
        for name, share in breakdown.shares.items()
    ]
    capped = not breakdown.override and breakdown.granted != breakdown.total
    caps = {part: text for part, text in usage_bars.in_words(breakdown.caps).items() if getattr(breakdown.caps, part)}
    return {
        "shares": shares,
        "total": usage_bars.in_words(breakdown.total),
        "caps": caps if capped else None,
        "override": bool(breakdown.override),
        "granted": usage_bars.in_words(breakdown.granted),
        "nothing": breakdown.granted == Quota(),
    }
