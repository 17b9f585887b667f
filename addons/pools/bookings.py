"""The room that pools have spoken for, and how many they can serve, for whoever plans capacity."""

import math
from collections.abc import Iterator

from django.utils import timezone
from django.utils.translation import gettext as _

from addons.hooks import Booking, ServerOffer, unmet
from addons.pools import pod_template, status
from addons.pools.models import Budget, Pool
from addons.pools.services import budgets
from core.quota import Quota, is_extended
from workspaces.models import Workspace


def bookings() -> Iterator[Booking]:
    """A pool's standing need, and for each warm-up what it adds to that, so that bookings can be summed."""
    now = timezone.now()
    pools = Pool.objects.filter(deleted_at=None, workspace__deleted_at=None, workspace__archived_at=None)
    own = dict(Budget.objects.values_list("workspace_id", "quota"))
    for pool in status.with_servers(pools.select_related("workspace__namespace")):
        plan = pool.plan
        if "template" not in plan.fields:
            continue
        size = pod_template.size(plan.fields["template"], "requests")
        active = status.Counts.of(status.servers_of(pool)).active
        budget = Quota.of(quota) if (quota := own.get(pool.workspace.pk)) else budgets.default()
        most = max(active, min(plan.most, budgets.room(budget, Quota(), budgets.counted(pool.workspace, budget, plan))))
        base = min(plan.standing_by + active, most)
        yield Booking(pool.workspace.name, pool.title, base, most, size.cpu, size.memory)
        for item in plan.warm_ups:
            if item.ends_at > now and (extra := min(item.servers, most) - base) > 0:
                yield Booking(
                    pool.workspace.name, pool.title, extra, 0, size.cpu, size.memory, item.starts_at, item.ends_at
                )


def offers(workspace: Workspace) -> Iterator[ServerOffer]:
    pools = list(status.with_servers(Pool.objects.filter(workspace=workspace, deleted_at=None)))
    for pool in pools:
        if template := pool.plan.fields.get("template"):
            others = (server for other in pools if other != pool for server in status.servers_of(other))
            most, reason = _ceiling(workspace, pool, Quota.total(Quota.of(server.size) for server in others))
            size, extended = pod_template.size(template, "requests"), budgets.size_of(template).other
            other = {name: math.ceil(amount) for name, amount in extended.items() if amount and is_extended(name)}
            yield ServerOffer(pool.title, most, reason, size.cpu, size.memory, other)


def _ceiling(workspace: Workspace, pool: Pool, taken: Quota) -> tuple[int, str]:
    """The most servers that a pool can have beside what other pools have `taken`, and why."""
    plan, present = pool.plan, len(status.servers_of(pool))
    if lacking := [item for item in unmet(workspace, plan.required_labels) if item not in unmet(workspace, {})]:
        words = {"label": lacking[0].label, "reason": lacking[0].reason}
        return 0, _("It needs `%(label)s`, which the cluster lacks. %(reason)s") % words
    if pool.unhealthy or plan.refusals:
        return present, _("It starts no new server. Its page says why.")
    if (room := budgets.room_for(workspace, plan, taken)) < plan.most:
        return max(room, 0), _("The workspace's budget for pools allows no more.")
    return plan.most, _("Raise its `max`.")
