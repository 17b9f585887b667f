"""Where a pool stands, from the database alone: its counts, and what someone who finds it empty can expect."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Prefetch, QuerySet
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from addons.pools.models import Claim, Pool, Server
from addons.pools.scaling import ACTIVE, INITIALIZING, PENDING, STANDING_BY
from core.prepared import Argument, first, prepared


def with_servers(pools: QuerySet[Pool]) -> QuerySet[Pool]:
    return pools.prefetch_related(Prefetch("servers", Server.objects.select_related("claim__tenant")))


def servers_of(pool: Pool) -> list[Server]:
    servers = pool.servers.all()
    if "servers" not in getattr(pool, "_prefetched_objects_cache", ()):
        servers = servers.select_related("claim__tenant")
    return [server for server in servers if not server.retired]


def claim_on(server: Server) -> Claim | None:
    return getattr(server, "claim", None)


@prepared
def _free(pool: Argument) -> QuerySet[Server]:
    free = Server.objects.filter(pool=pool, state=STANDING_BY, ready=True, retired=False, claim=None)
    return free.order_by("node_age", "pk")[:1]


def next_free(pool: Pool) -> Server | None:
    return first(_free(pool.pk))


def state_of(server: Server) -> str:
    """A claim counts from the moment that it is stored."""
    return ACTIVE if claim_on(server) else server.state


@dataclass(frozen=True)
class Counts:
    pending: int
    initializing: int
    standing_by: int
    active: int
    free: int  # of those standing by, the ones that can be claimed this moment

    @classmethod
    def of(cls, servers: Iterable[Server]) -> "Counts":
        states = [(state_of(server), server.ready) for server in servers]
        count = Counter(state for state, _ready in states)
        free = states.count((STANDING_BY, True))
        return cls(count[PENDING], count[INITIALIZING], count[STANDING_BY], count[ACTIVE], free)

    @property
    def starting(self) -> int:
        return self.pending + self.initializing


def status(pool: Pool) -> dict[str, object]:
    """The GameServerBuild's status, with its zeros."""
    counts = Counts.of(servers_of(pool))
    return {
        "currentPending": counts.pending,
        "currentInitializing": counts.initializing,
        "currentStandingBy": counts.standing_by,
        "currentActive": counts.active,
        "crashesCount": pool.crashes,
        "currentStandingByReadyDesired": f"{counts.standing_by}/{pool.plan.wanted(timezone.now(), counts.active)}",
        "health": "Unhealthy" if pool.unhealthy else "Healthy",
    }


def _moment(at: datetime) -> str:
    local = timezone.localtime(at)
    return date_format(local, "H:i T" if local.date() == timezone.localdate() else "D j M, H:i T")


def outlook(pool: Pool) -> str:
    """For a pool with no server free."""
    servers, now, plan = servers_of(pool), timezone.now(), pool.plan
    counts = Counts.of(servers)
    ends = [claim.expires_at for claim in map(claim_on, servers) if claim]
    starting = [server for server in servers if not claim_on(server)]
    if any(not server.note for server in starting) and not pool.last_error:
        return _("No server is free, but more are starting. That usually takes less than a minute.")
    if ends and counts.active >= plan.most:
        message = _("Every server is in use. A new one starts when someone releases theirs, and at %s at the latest.")
        return message % _moment(min(ends))
    if starting or pool.unhealthy or pool.obstacles or pool.last_error:
        return _("No server is free, and new ones cannot start at the moment. Please tell your teacher.")
    if plan.most and plan.wanted(now, counts.active):
        return _("No server is free, but more are starting. That usually takes less than a minute.")
    if coming := [item.starts_at for item in plan.warm_ups if item.starts_at > now]:
        return _("No server is standing by now. The next ones start at %s.") % _moment(min(coming))
    return _("No server is standing by, and none is planned. Your teacher decides when there are some.")
