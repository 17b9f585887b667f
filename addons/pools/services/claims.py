"""Claiming a server and giving it back.

The database decides who gets which server, under the write lock, so claims never compete in the cluster. The
`handover` follows: in the request for a caller who waits, and otherwise in a worker.
"""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.pools import access, specs, status
from addons.pools.models import Claim, Ending, Pool, Server
from addons.pools.services import budgets, claim_endings, handover
from core.actor import SYSTEM, Actor
from core.errors import Fault, Forbidden, Refused
from core.kube.client import Client
from core.prepared import Argument, first, prepared
from core.querysets import first_or_404
from core.quota import names_gpu
from core.sync import queue
from core.text import clean_text
from core.transactions import editing
from tenants import exams, gpu_week, quota
from tenants.enrolment.access import require_manager
from tenants.enrolment.models import Membership
from tenants.models import Tenant

TRIES = 3
MAX_PLAYERS = 100
RUSH = timedelta(seconds=2)  # claims that are closer together than this belong to one
HEAD_START = timedelta(seconds=5)  # of a request that hands its server over itself, before a worker joins in
_HOLDER = [
    f"tenant__{name}"
    for name in ("name", "lapsed_at", "exam_until", "servers_held", "quota", "extra_quota", "personal__used")
] + ["tenant__gpu_week"]
_SHARES = [
    "tenant",
    "role",
    *(f"workspace__{name}" for name in ("name", "quota", "auto_enroll", "deleted_at", "archived_at")),
]


class Empty(Exception):
    """No server is standing by. The message says what to expect."""


def claim(
    *,
    actor: Actor,
    pool: Pool,
    tenant: str | None = None,
    session_id: str | None = None,
    cookie: str = "",
    players: Sequence[str] = (),
    wait: bool = True,
) -> Claim:
    """Asking again gives the same claim: the one with this `session_id`, or without one the holder's in this pool.

    Only an admin names another `tenant`. An admin who is no member gets a server without a holder or keys.
    Without `wait` the cluster is not asked, and a new claim's state is `starting`.
    """
    if len(players) > MAX_PLAYERS:
        raise Refused("initialPlayers", _("This can have %d entries at most.") % MAX_PLAYERS)
    wish = Claim(
        session_id="" if session_id is None else specs.clean_uuid("sessionID", session_id, random=True),
        cookie=clean_text("sessionCookie", cookie, limit=4096, required=False, lines=True),
        players=[clean_text("initialPlayers", player) for player in players],
    )
    holder = Tenant(pk=actor.tenant_id) if tenant is None else Tenant.objects.filter(name=tenant)
    with editing(pool, pool.workspace, holder):
        wish.hand_over_at = timezone.now() + (HEAD_START if wait else timedelta())
        held, new = _reserve(actor, pool, tenant, wish)
        if new and not wait:
            queue.nudge(pool)
    return _hand_over(pool, held, new=new) if wait and held.hand_over_at else held


def allocate(*, actor: Actor, build_id: str, session_id: str, cookie: str = "", players: Sequence[str] = ()) -> Claim:
    """`claim`, by Thundernetes' names. Should two workspaces use one `buildID`, the older pool has it."""
    build_id = specs.clean_uuid("buildID", build_id, random=True)
    specs.clean_uuid("sessionID", session_id, random=True)
    pools = access.visible_pools(actor).filter(build_id=build_id).order_by("pk")
    pool = first_or_404(pools, _("There is no pool with this `buildID`."))
    return claim(actor=actor, pool=pool, session_id=session_id, cookie=cookie, players=players)


def release(*, actor: Actor, claim: Claim) -> None:
    """The server is deleted, with all that is on it."""
    with editing(claim.pool, claim.workspace, claim.tenant):
        own = claim.tenant_id is not None and claim.tenant_id == actor.tenant_id
        if not own:
            access.visible_claim(actor, claim.pk)
            require_manager(actor, claim.workspace.name)
        claim_endings.end(actor, Claim.objects.filter(pk=claim.pk), Ending.RELEASED if own else Ending.STOPPED)


# A rush waits in line for these queries, so they are prepared, and read only the columns that a claim needs.
@prepared
def _open(pool: Argument) -> QuerySet[Pool, int]:
    pools = Pool.objects.filter(pk=pool, deleted_at=None, workspace__deleted_at=None, workspace__archived_at=None)
    return pools.order_by().values_list("pk", flat=True)


@prepared
def _members(workspace: Argument, who: Argument, *, by: str) -> QuerySet[Membership]:
    members = access.enrolments().filter(workspace_id=workspace, **{by: who})
    return members.select_related("tenant__personal").only(*_HOLDER).order_by()


@prepared
def _shares(tenant: Argument) -> QuerySet[Membership]:
    return Membership.objects.filter(tenant=tenant).select_related("workspace").only(*_SHARES)


@prepared
def _current(pool: Argument, value: Argument, *, by: str) -> QuerySet[Claim]:
    return Claim.objects.filter(pool=pool, ended_at=None, **{by: value})


def _holder(actor: Actor, pool: Pool, name: str | None) -> Tenant | None:
    if name is None:
        members = _members(pool.workspace.name, actor.tenant_id, by="tenant")
    else:
        actor.require_admin()
        members = _members(pool.workspace.name, name, by="tenant__name")
    if member := first(members):
        if member.tenant.in_exam:
            raise exams.refusal(member.tenant)
        vars(member.tenant)["_prefetched_objects_cache"] = {"memberships": _shares(member.tenant_id)}
        return member.tenant
    if name is not None:
        raise Refused("tenant", _("This is no active member of the workspace."))
    if not actor.is_admin:
        raise actor.refusal(_("Only members of this workspace can start its servers."))
    return None


def _reserve(actor: Actor, pool: Pool, name: str | None, wish: Claim) -> tuple[Claim, bool]:
    if not _open(pool.pk):
        raise Refused("", _("This pool is deleted, or its workspace has ended."))
    tenant, now = _holder(actor, pool, name), timezone.now()
    by, value = ("session_id", wish.session_id) if wish.session_id else ("tenant", tenant and tenant.pk)
    if held := first(_current(pool.pk, value, by=by)):
        if held.tenant_id != (tenant and tenant.pk):
            raise Refused("sessionID", _("Someone else uses this `sessionID`. Make a new one."))
        if held.expires_at > now:
            return held, False
        claim_endings.end(SYSTEM, Claim.objects.filter(pk=held.pk), Ending.EXPIRED)
        tenant = _holder(actor, pool, name)
    if tenant:
        if reason := lacks_hours(tenant, pool):
            raise Forbidden(reason)
        used, limit = quota.instances(tenant)
        if used >= limit:
            message = _("You use %(used)d of your %(limit)d instances. Release a server or stop an instance first.")
            raise Forbidden(message % {"used": used, "limit": limit})
    if not (server := status.next_free(pool)):
        raise Empty(status.outlook(pool))
    session_id = wish.session_id or str(uuid.uuid4())
    held = record_claim(pool, server, tenant, session_id, wish.cookie, wish.players, wish.hand_over_at)
    claim_endings.audit(actor, "start lab server", held)
    return held, True


def lacks_hours(tenant: Tenant, pool: Pool) -> str:
    """Why they get no server, if those have a GPU and their hours are used up."""
    week = tenant.gpu_hours
    is_refused = week and week.is_spent and names_gpu(budgets.server_size(pool.plan).other)
    return gpu_week.refusal(week.turns_at) if week and is_refused else ""


def record_claim(
    pool: Pool,
    server: Server,
    tenant: Tenant | None,
    session_id: str,
    cookie: str,
    players: list[str],
    hand_over_at: datetime | None = None,
) -> Claim:
    now = timezone.now().replace(microsecond=0)
    held = Claim.objects.create(
        workspace=pool.workspace,
        pool=pool,
        pool_name=pool.name,
        title=pool.title,
        server=server,
        server_name=server.name,
        tenant=tenant,
        session_id=session_id,
        cookie=cookie,
        players=players,
        started_at=now,
        hand_over_at=hand_over_at,
        expires_at=now + timedelta(minutes=pool.plan.session_minutes),
    )
    claim_endings.recount([held.tenant_id])
    return held


def _hand_over(pool: Pool, held: Claim, *, new: bool) -> Claim:
    """A `new` claim ends if this fails. An earlier one is still a worker's to finish."""
    client = Client()
    for tries_left in reversed(range(TRIES)):
        attempt = handover.Handover(held, handover.keys_of(held))
        attempt.write(client, pool.namespace)
        with editing(pool, held.tenant):
            handover.conclude(pool, [attempt], last=new and (bool(attempt.fault) or not tries_left))
            if attempt.done:
                _announce(pool, held)
            if held.hand_over_at:  # it has another server now, or has ended, or a worker was quicker
                held = Claim.objects.select_related("server", "tenant", "workspace").get(pk=held.pk)
        if not held.hand_over_at and not held.ended_at:
            return held
        if attempt.fault:
            raise attempt.fault
        if held.ended_at:
            if tries_left and not status.next_free(pool):
                raise Empty(status.outlook(pool))
            break
    raise Fault(_("The servers that we tried had just gone. Please try again."), retry_after=2)


def _announce(pool: Pool, held: Claim) -> None:
    """In a rush only the first claim wakes a worker. The pool is then reconciled again and again until it is over."""
    if not pool.claims.filter(pk__lt=held.pk, started_at__gt=held.started_at - RUSH).exists():
        queue.touch(pool)
