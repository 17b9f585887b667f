"""Switching an upgraded site from warnings to refusals, and back."""

from core.actor import Actor
from core.audit.models import record
from core.sync import queue, reconcilers
from core.sync.models import ManagedNamespace
from core.transactions import writing


@writing()
def switch(*, actor: Actor, enforced: bool) -> int:
    """For all namespaces, and for new ones from now on. Returns how many changed."""
    actor.require_admin()
    changing = ManagedNamespace.objects.exclude(enforced=enforced)
    for reconciler in reconcilers.of_resources():
        owners = changing.filter(owner_kind=reconciler.model.kind).values("owner_name")
        queue.mark_due(reconciler.model.objects.filter(name__in=owners), bulk=True)
    if count := changing.update(enforced=enforced):
        action = "enforce" if enforced else "only warn"
        record(actor, action, "site", "admission", before={"enforced": not enforced}, after={"enforced": enforced})
    return count
