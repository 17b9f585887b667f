"""Claiming a server and giving it back.

The database decides who gets which server, under the write lock, so claims never compete in the cluster. Then two
patches hand it over: the GameServer turns Active, and the pod gets its keys. Should the process die in between, the
pool's next reconcile does the same.
"""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from addons.pools import access, key_delivery, kinds, server_state, specs, status
from addons.pools.models import Claim, Ending, Pool, Server
from addons.pools.scaling import ACTIVE, STANDING_BY
from addons.pools.services import claim_endings
from core.actor import SYSTEM, Actor
from core.errors import Fault, Forbidden, Refused
from core.kube.client import Client
from core.kube.kinds import POD, Object, uid_of
from core.kube.rest import KubeError
from core.querysets import first_or_404
from core.sync import queue
from core.text import clean_text, timestamp
from core.transactions import editing
from tenants import quota
from tenants.enrolment.access import require_manager
from tenants.keys import authorized_keys
from tenants.models import Tenant

TRIES = 3
MAX_PLAYERS = 100
RUSH = timedelta(seconds=2)  # claims that are closer together than this belong to one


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
) -> Claim:
    """Asking again gives the same claim: the one with this `session_id`, or without one the holder's in this pool.

    Only an admin names another `tenant`. An admin who is no member gets a server without a holder or keys.
    """
    if len(players) > MAX_PLAYERS:
        raise Refused("initialPlayers", _("This can have %d entries at most.") % MAX_PLAYERS)
    wish = Claim(
        session_id="" if session_id is None else specs.clean_uuid("sessionID", session_id, random=True),
        cookie=clean_text("sessionCookie", cookie, limit=4096, required=False, lines=True),
        players=[clean_text("initialPlayers", player) for player in players],
    )
    client = Client()
    holder = Tenant.objects.filter(pk=actor.tenant_id or 0) if tenant is None else Tenant.objects.filter(name=tenant)
    for _attempt in range(TRIES):
        with editing(pool, pool.workspace, holder):
            held, new = _reserve(actor, pool, tenant, wish)
        if not new:
            return held
        if _hand_over(client, pool, held):
            _announce(actor, pool, held)
            return held
    raise Fault(_("The servers that we tried had just gone. Please try again."), retry_after=2)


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


def keys_of(claim: Claim) -> str:
    if not (tenant := claim.tenant) or tenant.lapsed_at:
        return ""
    return authorized_keys.lines((key.type, key.blob, tenant.name) for key in tenant.keys.all() if not key.problem)


def activation(claim: Claim) -> Object:
    return {"state": ACTIVE, "ReachedActiveOn": timestamp(claim.started_at), **claim.session}


def _holder(actor: Actor, pool: Pool, name: str | None) -> Tenant | None:
    members = access.enrolments().filter(workspace_id=pool.workspace.name).select_related("tenant__personal")
    if name is not None:
        actor.require_admin()
        if not (member := members.filter(tenant__name=name).first()):
            raise Refused("tenant", _("This is no active member of the workspace."))
        return member.tenant
    if member := members.filter(tenant_id=actor.tenant_id or 0).first():
        return member.tenant
    if not actor.is_admin:
        raise actor.refusal(_("Only members of this workspace can start its servers."))
    return None


def _reserve(actor: Actor, pool: Pool, name: str | None, wish: Claim) -> tuple[Claim, bool]:
    live = Pool.objects.filter(pk=pool.pk, deleted_at=None, workspace__deleted_at=None, workspace__archived_at=None)
    if not live.exists():
        raise Refused("", _("This pool is deleted, or its workspace has ended."))
    tenant, now = _holder(actor, pool, name), timezone.now()
    current = pool.claims.filter(ended_at=None)
    same = current.filter(session_id=wish.session_id) if wish.session_id else current.filter(tenant=tenant)
    if (wish.session_id or tenant) and (held := same.first()):
        if held.tenant_id != (tenant and tenant.pk):
            raise Refused("sessionID", _("Someone else uses this `sessionID`. Make a new one."))
        if held.expires_at > now:
            return held, False
        claim_endings.end(SYSTEM, same, Ending.EXPIRED)
        tenant = _holder(actor, pool, name)
    if tenant:
        used, limit = quota.instances(tenant)
        if used >= limit:
            message = _("You use %(used)d of your %(limit)d instances. Release a server or stop an instance first.")
            raise Forbidden(message % {"used": used, "limit": limit})
    free = pool.servers.filter(state=STANDING_BY, ready=True, retired=False, claim=None)
    if not (server := free.order_by("node_age", "pk").first()):
        raise Empty(status.outlook(pool))
    held = record_claim(pool, server, tenant, wish.session_id or str(uuid.uuid4()), wish.cookie, wish.players)
    return held, True


def record_claim(
    pool: Pool, server: Server, tenant: Tenant | None, session_id: str, cookie: str, players: list[str]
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
        expires_at=now + timedelta(minutes=pool.plan.session_minutes),
    )
    claim_endings.recount([held.tenant_id])
    return held


def _announce(actor: Actor, pool: Pool, held: Claim) -> None:
    """In a rush only the first claim wakes a worker.

    The pool is then reconciled again and again until the rush is over, and each sweep takes the holders together.
    """
    with editing(pool, held.tenant):
        claim_endings.audit(actor, "start lab server", held)
        is_first = not pool.claims.filter(pk__lt=held.pk, started_at__gt=held.started_at - RUSH).exists()
        queue.mark_quota_due(Tenant.objects.filter(pk=held.tenant_id or 0), wake=is_first)
        if is_first:
            queue.touch(pool)


def _hand_over(client: Client, pool: Pool, held: Claim) -> bool:
    server, activated, done, answered = held.server, False, False, False
    assert server
    try:
        if activated := _activate(client, pool, server, held):
            metadata = {"uid": server.pod_uid, **key_delivery.pod_metadata(held.session, keys_of(held))}
            pod = client.request("PATCH", POD.path(server.name, pool.namespace), {"metadata": metadata})
            done = server_state.is_ready(pod)
        answered = True
    except KubeError as error:
        if not (answered := error.absent or error.status in (409, 422)):
            raise
    finally:
        if not done:
            _withdraw(pool, held, spoiled=activated, stale=answered)
    return done


def _activate(client: Client, pool: Pool, server: Server, held: Claim) -> bool:
    known = kinds.SERVER.new(server.name, pool.namespace)
    known["metadata"]["resourceVersion"] = server.version
    try:
        client.patch(kinds.SERVER, known, {"status": activation(held)}, "status")
    except KubeError as error:
        if error.status != 409:
            raise
        live = client.get(kinds.SERVER, server.name, pool.namespace)
        status = live.get("status", {}) if live and uid_of(live) == server.uid else {}
        if not live or status.get("state") != STANDING_BY:
            return status.get("state") == ACTIVE and status.get("sessionID") == held.session_id
        client.patch(kinds.SERVER, live, {"status": activation(held)}, "status")
    return True


def _withdraw(pool: Pool, held: Claim, *, spoiled: bool, stale: bool) -> None:
    """A server that we never reached stays in the pool, so that a cluster's outage does not use them all up."""
    with editing(pool, held.tenant):
        if spoiled or stale:
            Server.objects.filter(pk=held.server_id or 0).update(ready=False, **({"retired": True} if spoiled else {}))
        Claim.objects.filter(pk=held.pk).update(server=None, ended_at=timezone.now(), ending=Ending.FAILED)
        claim_endings.recount([held.tenant_id])
        queue.touch(pool)
