"""How a claim ends, whatever the cause, and the count of each tenant's claims. All run inside `writing`."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, Func, OuterRef, QuerySet
from django.utils import timezone

from addons.pools import access
from addons.pools.models import Claim, Ending, Pool, Server
from core.actor import SYSTEM, Actor
from core.audit.models import record
from core.prepared import Argument, prepared_update
from core.sync import queue
from tenants.models import Tenant


def audit(actor: Actor, action: str, claim: Claim, note: str = "") -> None:
    """Under its holder, so that it is part of their history and goes with it."""
    subject = (Tenant.kind, claim.tenant.name) if claim.tenant else (Pool.kind, claim.pool_name)
    after = {"pool": claim.pool_name, "server": claim.server_name}
    record(actor, action, *subject, workspace=claim.workspace.name, after=after, note=note)


@prepared_update
def _count_held(tenant: Argument) -> tuple[QuerySet[Tenant], dict[str, Any]]:
    held = Claim.objects.filter(tenant=OuterRef("pk"), ended_at=None).order_by()
    return Tenant.objects.filter(pk=tenant), {"servers_held": held.values(count=Func("pk", function="COUNT"))}


def recount(tenants: Iterable[int | None]) -> QuerySet[Tenant]:
    """Returns the tenants, whose next reconcile moves their namespace's quota of instances."""
    ids = set(filter(None, tenants))
    for pk in ids:
        _count_held(pk)
    return Tenant.objects.filter(pk__in=ids)


def end(actor: Actor, claims: QuerySet[Claim], ending: Ending) -> None:
    """The servers are retired, and their pools' next reconciles delete them."""
    ended = list(claims.filter(ended_at=None).select_related("tenant", "workspace"))
    if not ended:
        return
    Claim.objects.filter(pk__in=[claim.pk for claim in ended]).update(
        ended_at=timezone.now(), ending=ending, cookie="", players=[]
    )
    Server.objects.filter(pk__in=[claim.server_id for claim in ended]).update(retired=True)
    for claim in ended:
        audit(actor, "end lab server", claim, note=ending.value)
    queue.mark_quota_due(recount(claim.tenant_id for claim in ended))
    queue.mark_due(Pool.objects.filter(pk__in={claim.pool_id for claim in ended}))


def revoke(claims: QuerySet[Claim]) -> None:
    """End those of these claims whose holder may no longer have them."""
    enrolled = access.enrolments().filter(tenant=OuterRef("tenant"), workspace=OuterRef("workspace__name"))
    end(SYSTEM, claims.exclude(tenant=None).filter(~Exists(enrolled)), Ending.REVOKED)
