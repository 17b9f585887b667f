"""Handing a claimed server over: the GameServer turns Active, and then the pod gets its holder's keys.

A claim has a `hand_over_at` until both are done, so whoever dies in between leaves the rest to the pool's next
reconcile. Both writes can be repeated, and a request and a worker may make them side by side.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import Max, Min, QuerySet
from django.utils import timezone

from addons.pools import key_delivery, kinds, server_state, status
from addons.pools.models import Claim, Ending, Pool, Server
from addons.pools.scaling import ACTIVE, STANDING_BY
from addons.pools.services import claim_endings
from core.actor import SYSTEM
from core.errors import Fault
from core.kube.client import Client
from core.kube.kinds import POD, Object, is_terminating, uid_of
from core.kube.rest import KubeError
from core.sync import queue
from core.text import timestamp
from core.transactions import editing
from tenants.keys import authorized_keys
from tenants.models import Tenant

ROUND = 10  # claims that a worker hands over together
LULL = timedelta(seconds=0.1)  # without a new claim: a rush is over
RIGHT_OF_WAY = timedelta(seconds=1.5)  # the longest that a claim waits for a rush to be answered
PATIENCE = timedelta(minutes=2)  # then a claim that cannot be handed over ends


def keys_of(claim: Claim) -> str:
    if not (tenant := claim.tenant) or tenant.lapsed_at or tenant.in_exam:
        return ""
    return authorized_keys.lines((key.type, key.blob, tenant.name) for key in tenant.keys.all() if not key.problem)


def pod_metadata_of(claim: Claim) -> Object:
    closed = claim.tenant is not None and claim.tenant.in_exam
    return key_delivery.pod_metadata(claim.session, keys_of(claim), closed=closed)


def activation(claim: Claim) -> Object:
    return {"state": ACTIVE, "ReachedActiveOn": timestamp(claim.started_at), **claim.session}


@dataclass
class Handover:
    """One try. With neither `done` nor a `fault`, the cluster has said that the server is of no use."""

    claim: Claim
    keys: str
    activated: bool = False
    done: bool = False
    fault: Fault | None = None

    def write(self, client: Client, namespace: str) -> None:
        """It does not use the database."""
        server = self.claim.server
        if not server or server.retired:
            return
        try:
            self.activated = _activate(client, namespace, server, self.claim)
            if self.activated:
                metadata = {"uid": server.pod_uid, **key_delivery.pod_metadata(self.claim.session, self.keys)}
                pod = client.request("PATCH", POD.path(server.name, namespace), {"metadata": metadata})
                self.done = server_state.is_ready(pod) and not kinds.is_orphan(pod)
        except Fault as fault:
            if not _is_gone(fault):
                self.fault = fault


def _is_gone(fault: Fault) -> bool:
    """A site's admission policy refuses with 422 too. It would refuse the next server, and so use up the whole pool."""
    if not isinstance(fault, KubeError):
        return False
    return fault.absent or fault.raced or (fault.status == 422 and "metadata.uid" in str(fault))


def _activate(client: Client, namespace: str, server: Server, claim: Claim) -> bool:
    """Only ever over a version that stood by, so that nobody's server is taken from them."""
    if server.state == STANDING_BY:
        known = kinds.SERVER.new(server.name, namespace)
        known["metadata"]["resourceVersion"] = server.version
        try:
            client.patch(kinds.SERVER, known, {"status": activation(claim)}, "status")
            return True
        except KubeError as error:
            if not error.raced:
                raise
    for _attempt in range(2):
        live = client.get(kinds.SERVER, server.name, namespace)
        if not live or uid_of(live) != server.uid or is_terminating(live) or kinds.is_orphan(live):
            return False
        seen = live.get("status", {})
        if seen.get("state") != STANDING_BY:
            return seen.get("state") == ACTIVE and seen.get("sessionID") == claim.session_id
        try:
            client.patch(kinds.SERVER, live, {"status": activation(claim)}, "status")
            return True
        except KubeError as error:
            if not error.raced:
                raise
    raise Fault(f"Something else keeps changing the GameServer {server.name}.")


def unfinished(pool: Pool) -> QuerySet[Claim]:
    return pool.claims.filter(ended_at=None, hand_over_at__isnull=False)


def is_rush(due: QuerySet[Claim]) -> bool:
    """Hand-overs would slow its answers down: they need the same write lock, and often the same processors."""
    first, last = due.aggregate(Min("hand_over_at"), Max("hand_over_at")).values()
    now = timezone.now()
    return first != last and now - last < LULL and now - first < RIGHT_OF_WAY


def work_off(client: Client, pool: Pool) -> list[Fault]:
    """Hand over the claims that are due, and those that arrive meanwhile. One that fails waits for the next call."""
    faults: dict[int, Fault] = {}
    with ThreadPoolExecutor(settings.PORTAL_SYNC_THREADS) as threads:
        while True:
            due = unfinished(pool).filter(hand_over_at__lte=timezone.now()).exclude(pk__in=faults)
            if is_rush(due):
                time.sleep(LULL.total_seconds())
                continue
            claims = due.select_related("server", "tenant", "workspace").prefetch_related("tenant__keys")[:ROUND]
            if not (tries := [Handover(claim, keys_of(claim)) for claim in claims]):
                return list(faults.values())
            client.before_write()
            list(threads.map(lambda one: one.write(client, pool.namespace), tries))
            with editing(pool, Tenant.objects.filter(pk__in=[one.claim.tenant_id for one in tries])):
                conclude(pool, tries)
            faults |= {one.claim.pk: one.fault for one in tries if one.fault}


def conclude(pool: Pool, tries: Sequence[Handover], *, last: bool = False) -> None:
    """Store what came of them, inside `editing`. After the `last` try a claim is either handed over or ended.

    The holders' quotas are left to the next sweep, which takes a whole class together.
    """
    rows = unfinished(pool).filter(pk__in=[one.claim.pk for one in tries])
    columns = rows.values_list("pk", "server_name", "server__retired")
    kept = {(pk, name): retired is False for pk, name, retired in columns}
    tries = [one for one in tries if (one.claim.pk, one.claim.server_name) in kept]
    for one in tries:
        # A reconcile may have retired the server since. It has left the claim to us, and will not look at it again.
        one.done &= kept[one.claim.pk, one.claim.server_name]
    if done := [one.claim for one in tries if one.done]:
        Claim.objects.filter(pk__in=[claim.pk for claim in done]).update(hand_over_at=None)
        for claim in done:
            claim.hand_over_at = None
        queue.mark_quota_due(Tenant.objects.filter(pk__in=[claim.tenant_id for claim in done]), wake=False)
    for one in tries:
        is_last = last or timezone.now() > one.claim.started_at + PATIENCE
        if not one.done and (is_last or not one.fault):
            _withdraw(pool, one, replace=not is_last and not one.fault)


def _withdraw(pool: Pool, failed: Handover, *, replace: bool) -> None:
    """A server that we never reached stays in the pool, so that a cluster's outage does not use them all up."""
    claim, server = failed.claim, Server.objects.filter(pk=failed.claim.server_id or 0)
    if failed.activated:
        server.update(ready=False, retired=True)
    elif not failed.fault:
        server.update(ready=False)
    if replace and (other := status.next_free(pool)):
        claim.server, claim.server_name = other, other.name
        claim.save(update_fields=["server", "server_name"])
        claim_endings.audit(SYSTEM, "replace lab server", claim)
    else:
        Claim.objects.filter(pk=claim.pk).update(server=None)
        claim_endings.end(SYSTEM, Claim.objects.filter(pk=claim.pk), Ending.FAILED)
    queue.touch(pool)
