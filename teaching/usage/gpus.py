"""What people's own GPU pods have used, and hold now."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet, Sum
from django.dispatch import Signal

from teaching.usage.models import GpuPod, TenantDay

# Sent by the watcher after each write of totals has been committed, with `tenants`: the ids of those whose own GPU
# pods have added hours or hold a GPU now.
recorded = Signal()


def is_gpu(resource: str) -> bool:
    """Of any maker, whole or a slice: `nvidia.com/gpu`, `amd.com/gpu`, `gpu.intel.com/xe`, `nvidia.com/mig-1g.5gb`."""
    return "gpu" in resource.lower() or resource.startswith("nvidia.com/mig-")


@dataclass
class GpuUse:
    hours: float = 0
    held: float = 0


def own_days(since: date) -> QuerySet[TenantDay]:
    """Rows of other resources than CPU, memory and disk, from people's personal namespaces and sandboxes."""
    return TenantDay.objects.filter(day__gte=since, in_own_namespace=True).exclude(resource="")


def use_of(tenants: Collection[int], since: date) -> dict[int, GpuUse]:
    """By tenant id, for every pod in their personal namespace and sandbox, whatever its labels.

    It is as of the last write of totals, which is under a minute ago while a watcher runs. A gap adds nothing.
    """
    found: dict[int, GpuUse] = defaultdict(GpuUse)
    days = own_days(since).filter(tenant__in=tenants).values_list("tenant", "resource").annotate(Sum("other_hours"))
    for tenant, resource, hours in days:
        found[tenant].hours += hours if is_gpu(resource) else 0
    pods = GpuPod.objects.filter(tenant__in=tenants, in_own_namespace=True)
    for tenant, held in pods.values_list("tenant").annotate(Sum("gpus")):
        found[tenant].held = held
    return {tenant: found[tenant] for tenant in tenants}
