"""How a claim ends, whatever the cause, and the count of each tenant's claims. All run inside `writing`."""

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from addons.held_instances import recount
from addons.pools import access
from addons.pools.models import Claim, Ending, Pool, Server
from core.actor import SYSTEM, Actor
from core.audit.models import record
from core.sync import queue
from tenants.models import Tenant


def audit(actor: Actor, action: str, claim: Claim, note: str = "") -> None:
    """Under its holder, so that it is part of their history and goes with it."""
    subject = (Tenant.kind, claim.tenant.name) if claim.tenant else (Pool.kind, claim.pool_name)
    after = {"pool": claim.pool_name, "server": claim.server_name}
    record(actor, action, *subject, workspace=claim.workspace.name, after=after, note=note)


def held() -> QuerySet[Claim]:
    return Claim.objects.filter(ended_at=None)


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
