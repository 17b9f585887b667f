"""The first page: what to do next, what is ready, and why the quota is what it is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from core.quota import Quota
from tenants import sandbox
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant
from tenants.quota import Breakdown
from tenants.views import first_steps, namespaces, pod_errors, polls, usage_bars
from tenants.views.base import Visitor, own_page
from tenants.views.live import render_live
from tenants.views.workspace_cards import own_cards

extensions: list[Callable[[Visitor], dict[str, Any]]] = []  # further context, from the layers above
# The same, for what `polls.further_columns` follows. A poll of an overview with any `extensions` is always drawn.
followed: list[Callable[[HttpRequest, Visitor], dict[str, Any]]] = []


@require_safe
@polls.unless_unchanged
@own_page
def dashboard(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    tenant = visitor.tenant
    barred = sandbox.why_not_allowed(visitor.actor, tenant)
    personal, spare = namespaces.personal(tenant), namespaces.sandbox(tenant, barred=bool(barred))
    entitlements = Entitlements.of(tenant)
    steps = [] if entitlements.only_teaches else first_steps.first_steps(tenant)
    context = {
        "tenant": tenant,
        "personal": personal,
        "sandbox": spare,
        "sandbox_barred": barred,
        "notices": namespaces.notices(tenant),
        "steps": steps,
        "steps_done": sum(step.done for step in steps),
        "next_step": first_steps.next_of(steps),
        "cards": [card for card in own_cards(tenant) if card.workspace not in entitlements.managed],
        "quota": _quota(tenant),
        "refusal": pod_errors.latest(tenant.namespaces),
        "causes": pod_errors.CAUSES,
    }
    for source in followed:
        context |= source(request, visitor)
    added = {name: value for extension in extensions for name, value in extension(visitor).items()}
    busy = tenant.pending or personal.busy or spare.busy
    status = f"{tenant.personal}: {personal.label}"
    if added:
        polls.always_draw(request)
    return render_live(request, "tenants/dashboard", context | added, busy=busy, status=status)


def _quota(tenant: Tenant) -> dict[str, Any]:
    breakdown, workspaces = Breakdown.of(tenant), Entitlements.of(tenant).workspaces
    granted = breakdown.granted
    columns = usage_bars.extras(granted)
    units = replace(granted, memory=granted.memory or breakdown.total.memory)

    def row(quota: Quota, missing: str = "\N{EN DASH}") -> dict[str, Any]:
        named = usage_bars.extras(quota)
        cells = [usage_bars.amount(key, named[key], like) if key in named else missing for key, like in columns.items()]
        return {**usage_bars.in_words(quota, units), "extras": cells, "phrases": usage_bars.phrases(quota, units)}

    shares = []
    for name, share in breakdown.shares.items():
        without = breakdown.without(name).granted
        shares.append(
            {
                "workspace": {"name": name, "pretty_name": workspaces[name].pretty_name},
                "gives": row(share),
                "without": usage_bars.in_words(without, units),
                "instances_without": without.instances,
                "extras_without": usage_bars.losses(granted, without),
                "matters": without != granted,
            }
        )
    unlimited = {part: "" for part in ("cpu", "memory", "instances") if not getattr(breakdown.caps, part)}
    uncapped = breakdown.override.replacing(breakdown.total) if breakdown.override else breakdown.total
    return {
        "columns": [usage_bars.label(key) for key in columns],
        "shares": shares,
        "personal": row(breakdown.personal) if tenant.extra_quota else None,
        "total": row(breakdown.total),
        "caps": row(breakdown.caps, "") | unlimited if granted != uncapped else None,
        "override": bool(breakdown.override),
        "granted": row(granted),
        "nothing": granted == Quota(),
    }
