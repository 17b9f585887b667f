"""A reconcile's bookkeeping: what it saw goes into the database, which then says which servers go and how many start.

It runs under the same lock as a claim, so a server is either claimed or scaled away, never both. A crash is counted
in the transaction that retires its server, and so exactly once, whenever a worker dies.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_noop

from addons.pools import access, kinds, manifests, scaling, server_state, status
from addons.pools.models import Claim, Ending, Pool, Server
from addons.pools.reconciler.servers import LiveServer
from addons.pools.scaling import ACTIVE, COMPLETED, CRASHED, STANDING_BY, WARM
from addons.pools.services import budgets, claim_endings, claims
from core.actor import CLUSTER, SYSTEM
from core.kube.kinds import name_of, uid_of
from core.quota import Quota
from core.sync import queue
from core.text import printable, time_or_none
from core.transactions import writing
from tenants.models import Tenant

YOUNG = timedelta(minutes=2)
FREE_EXITS = 3  # reconciles with an early exit before starts are slowed down
LONGEST_PAUSE = 300


@dataclass
class ScalingDecision:
    retired: set[str]  # UIDs
    create: int = 0
    more: bool = False
    over_budget: bool = False


def _columns(found: LiveServer) -> dict[str, Any]:
    columns: dict[str, Any] = {"version": found.server["metadata"]["resourceVersion"]}
    if not found.observed or not found.pod:
        return columns | {"state": found.status.get("state", "")}
    outer = server_state.outer_ports(found.service)
    return columns | {
        "state": found.observed.state,
        "ready": found.observed.ready,
        "note": found.observed.note,
        "pod_uid": uid_of(found.pod),
        "node_age": found.status.get("nodeAge", 0),
        "address": found.status.get("publicIP", ""),
        "port_pairs": found.status.get("ports", ""),
        "ports": [
            {"name": port.name, "protocol": port.protocol, "port": outer[port.name]}
            for port in found.ports
            if port.name in outer
        ],
        "password": manifests.password_of(found.server, found.pod)[:64],
    }


def enter(pool: Pool, found: LiveServer) -> Server:
    size = Quota() if found.void else budgets.size_of(found.server["spec"]["template"])
    return Server.objects.create(
        pool=pool,
        name=name_of(found.server),
        uid=uid_of(found.server),
        revision=found.annotations.get(kinds.REVISION, "")[:16],
        ssh_user=manifests.ssh_user(found.server)[:32],
        size=size.spec(),
        **_columns(found),
    )


@writing()
def settle(pool: Pool, servers: list[LiveServer], *, closed: bool, growing: bool) -> ScalingDecision:
    """A `closed` pool keeps no unclaimed server. One that is not `growing` starts none."""
    pool.refresh_from_db(fields=["crashes", "last_crash", "early_exits", "paused_until", "revision"])
    if pool.revision != pool.plan.revision:
        pool.revision, pool.early_exits, pool.paused_until = pool.plan.revision, 0, None
    _take_in(pool, servers)
    claim_endings.end(SYSTEM, pool.claims.filter(expires_at__lte=timezone.now()), Ending.EXPIRED)
    claim_endings.revoke(pool.claims.all())
    pool.save(update_fields=["crashes", "last_crash", "early_exits", "paused_until", "revision"])
    paused = bool(pool.paused_until and pool.paused_until > timezone.now())
    decision = _scale(pool, closed=closed, growing=growing and not pool.unhealthy and not paused)
    decision.retired = set(pool.servers.filter(retired=True).values_list("uid", flat=True))
    return decision


def _take_in(pool: Pool, servers: list[LiveServer]) -> None:
    rows = {row.uid: row for row in pool.servers.select_related("claim")}
    now, early, lasting = timezone.now(), False, False
    for found in servers:
        row = rows.pop(uid_of(found.server), None) or enter(pool, found)
        if row.retired:
            continue
        if changed := {name: value for name, value in _columns(found).items() if getattr(row, name) != value}:
            vars(row).update(changed)
            row.save(update_fields=list(changed))
        crashed = row.state == CRASHED or found.status.get("health") == "Unhealthy"
        young, claim = now - row.created_at < YOUNG, status.claim_on(row)
        if crashed:
            cause = row.note or gettext_noop("It crashed.")
            pool.crashes, pool.last_crash = pool.crashes + 1, f"`{row.name}`: {cause}"
        if crashed or row.state == COMPLETED:
            early |= young and not claim
            _retire(row, Ending.CRASHED if crashed else Ending.COMPLETED)
        elif found.void:
            _retire(row, Ending.LOST)
        elif row.state == ACTIVE and not claim:
            _recover(pool, row, found)
        elif row.state in WARM[:2] and row.revision != pool.revision and not pool.plan.refusals:
            _retire(row, Ending.LOST)  # or a mistyped image would hold its places for ever
        else:
            lasting |= row.ready and not young
    for row in rows.values():
        _retire(row, Ending.LOST)
        row.delete()
    if early:
        pool.early_exits += 1
        if pool.early_exits >= FREE_EXITS:
            pool.paused_until = now + timedelta(seconds=min(2 ** min(pool.early_exits, 10), LONGEST_PAUSE))
    elif lasting:
        pool.early_exits = 0


def _retire(row: Server, ending: Ending) -> None:
    """A claim that is yet to be handed over stays, and gets another server."""
    if (claim := status.claim_on(row)) and not claim.hand_over_at:
        claim_endings.end(SYSTEM, Claim.objects.filter(server=row), ending)
    Server.objects.filter(pk=row.pk).update(retired=True)


def _recover(pool: Pool, row: Server, found: LiveServer) -> None:
    """An Active server that the database has no claim for: it was emptied or restored, or a script set the status."""
    session, name = printable(found.status.get("sessionID")), found.annotations.get(kinds.HOLDER)
    expires_at = time_or_none(found.annotations.get(kinds.EXPIRES_AT))
    withdrawn = pool.claims.filter(server_name=row.name, session_id=session).exists()
    if withdrawn or (expires_at and expires_at <= timezone.now()):
        return _retire(row, Ending.EXPIRED)
    if found.holder_unread:
        return None
    tenant = Tenant.objects.filter(name=name).first() if name else None
    if name and not access.enrolments().filter(tenant__name=name, workspace_id=pool.workspace.name).exists():
        if tenant and not tenant.pending:
            _retire(row, Ending.REVOKED)
        return None  # its holder may be yet to be read from the cluster
    cookie, players = printable(found.status.get("sessionCookie"), 4096), found.status.get("initialPlayers") or []
    claim = claims.record_claim(pool, row, tenant, session, cookie, list(map(printable, players)))
    claim.started_at = time_or_none(found.status.get("ReachedActiveOn")) or claim.started_at
    claim.expires_at = expires_at or claim.expires_at
    claim.save(update_fields=["started_at", "expires_at"])
    claim_endings.audit(CLUSTER, "start lab server", claim)
    queue.mark_quota_due(Tenant.objects.filter(pk=claim.tenant_id or 0))
    queue.touch(pool)
    return None


def _scale(pool: Pool, *, closed: bool, growing: bool) -> ScalingDecision:
    plan = pool.plan
    if not closed and not plan.fields.keys() >= {"standingBy", "max"}:
        return ScalingDecision(set())
    # Within a state, those that are not ready or run an earlier template go first, then the newest.
    servers = sorted(status.servers_of(pool), key=lambda row: (row.ready, row.revision == pool.revision, -row.pk))
    states = [status.state_of(server) for server in servers]
    active = states.count(ACTIVE)
    wanted = 0 if closed else min(plan.wanted(timezone.now(), active), plan.most - active)
    affordable = len(states) - active + budgets.room_for(pool.workspace, plan, budgets.used(pool.workspace))
    step = scaling.step(states, min(wanted, affordable), plan.most)
    Server.objects.filter(pk__in=[servers[place].pk for place in step.remove]).update(retired=True)
    create = step.create if growing else 0
    return ScalingDecision(set(), create, step.more and bool(create or step.remove), affordable < wanted and wanted > 0)


def suspend_claims(pool: Pool) -> None:
    """Nothing is handed out until a reconcile has seen the servers again."""
    pool.servers.filter(state=STANDING_BY).update(ready=False)
