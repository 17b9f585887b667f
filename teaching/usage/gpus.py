"""What people's own GPU pods have used, and hold now."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from django.db.models import Sum

from core.quota import is_gpu
from teaching.usage.models import GpuPod, TenantDay


@dataclass
class GpuUse:
    hours: float = 0
    held: float = 0


def use_of(tenants: Collection[int], since: date) -> dict[int, GpuUse]:
    """By tenant id, for every pod that is theirs alone, whatever its labels. A team of several counts for nobody.

    It is as of the last write of totals, which is under a minute ago while a watcher runs. A gap adds nothing.
    """
    found: dict[int, GpuUse] = defaultdict(GpuUse)
    days = TenantDay.objects.filter(tenant__in=tenants, day__gte=since, is_own=True).exclude(resource="")
    for tenant, resource, hours in days.values_list("tenant", "resource").annotate(Sum("other_hours")):
        found[tenant].hours += hours if is_gpu(resource) else 0
    for tenant, held in GpuPod.objects.filter(tenant__in=tenants).values_list("tenant").annotate(Sum("gpus")):
        found[tenant].held = held
    return {tenant: found[tenant] for tenant in tenants}
