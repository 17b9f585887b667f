"""The room that pools have spoken for, for whoever plans capacity."""

from collections.abc import Iterator

from django.utils import timezone

from addons.hooks import Booking
from addons.pools import pod_template, status
from addons.pools.models import Budget, Pool
from addons.pools.services import budgets
from core.quota import Quota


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
