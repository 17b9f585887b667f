"""How a claim ends, whatever the cause, and the count of each tenant's claims. All run inside `writing`."""

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from addons.held_instances import recount
from addons.pools import access
from addons.pools.models import Claim, Ending, Pool, Server
from core.actor import SYSTEM, Actor
from core.audit.models import record
from core.quota import Quota, names_gpu
from core.sync import brake, queue
from core.sync.models import Hold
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


def out_of_gpu_hours() -> list[int]:
    """Those with a GPU whose holder's warning has run out. Files go with a server, so a mass cut of hours ends none."""
    due = {
        claim.pk: week.is_cut
        for claim in held().filter(tenant__gpu_week__left=0).select_related("tenant", "server")
        if claim.tenant and claim.server and not claim.tenant.in_exam and (week := claim.tenant.gpu_hours)
        if week.stop_at and week.stop_at <= timezone.now() and names_gpu(Quota.of(claim.server.size).other)
    }
    cuts = sum(due.values())
    is_held = cuts and (cuts > settings.PORTAL_BRAKE or brake.open_hold(Hold.Action.STOP))
    return [pk for pk, is_cut in due.items() if not (is_cut and is_held)]


def revoke(claims: QuerySet[Claim]) -> None:
    """End those of these claims whose holder may no longer have them."""
    enrolled = access.enrolments().filter(tenant=OuterRef("tenant"), workspace=OuterRef("workspace__name"))
    end(SYSTEM, claims.exclude(tenant=None).filter(~Exists(enrolled)), Ending.REVOKED)
