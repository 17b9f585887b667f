"""A namespace that uses more than its quota: warn its owner, and when their time is up stop pods until it fits.

Kubernetes applies a lowered quota only to new pods. So deleting a pod is enough, since its replacement is refused.
The database says where to look and remembers the warnings. What is over, and what goes, is decided from a live read.
"""

import logging
import random
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction

from django.conf import settings
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone

from core import quantity, quota
from core.actor import SYSTEM
from core.audit.models import record
from core.errors import Fault
from core.kube import events, kinds, metadata, pods, readers
from core.kube.client import Client
from core.kube.kinds import Object, labels_of, name_of
from core.kube.manifests import QUOTA_NAMES
from core.kube.metadata import Owner
from core.sync import brake, reconcilers
from core.sync.models import OVER_QUOTA, WARNED, ManagedNamespace, QuotaWarning
from core.text import timestamp
from core.transactions import writing

logger = logging.getLogger(__name__)

ROUND_SECONDS = 10  # then the worker is handed back, and the next round carries on
LEASE = timedelta(minutes=5)

# Both are sent inside the transaction, with `namespace` and `overruns`. The second also has `pods`.
warned = Signal()
stopped = Signal()


@dataclass(frozen=True)
class Overrun:
    key: str  # of the ResourceQuota
    used: Fraction
    limit: Fraction
    stoppable: bool = False  # pods that the portal may stop exceed it by themselves

    def __str__(self) -> str:
        return f"{self.key} {quota.spell(self.key, self.used)} / {quota.spell(self.key, self.limit)}"


def review() -> None:
    rows = ManagedNamespace.objects.filter(OVER_QUOTA | WARNED)
    if found := list(rows):
        _check_each(filter(_has_changed, found))
        brake.review_stops()
        _check_each(namespace for namespace in rows.all() if namespace.due_to_stop)


def _has_changed(namespace: ManagedNamespace) -> bool:
    """Since its owner was warned. One that only waits for its time costs no request."""
    now = {key: (namespace.hard[key], namespace.stops_pods) for key in namespace.over_quota if namespace.usable}
    return now != {key: (one["limit"], one["stopping"]) for key, one in namespace.quota_warnings.items()}


def _check_each(namespaces: Iterable[ManagedNamespace]) -> None:
    """Each under a lease. The order is random, so that a slow one does not use up every round."""
    waiting, end = list(namespaces), time.monotonic() + ROUND_SECONDS
    random.shuffle(waiting)
    while waiting and time.monotonic() < end:
        namespace, now = waiting.pop(), timezone.now()
        row = ManagedNamespace.objects.filter(pk=namespace.pk)
        if not row.filter(Q(quota_lease_until=None) | Q(quota_lease_until__lt=now)).update(
            quota_lease_until=now + LEASE
        ):
            continue
        try:
            _check(row.get())
        except Fault as fault:
            logger.warning("The quota of %s could not be checked or enforced: %s", namespace, fault)
        except Exception:
            logger.exception("Checking the quota of %s failed", namespace)
        finally:
            row.filter(quota_lease_until=now + LEASE).update(quota_lease_until=None)


def _check(namespace: ManagedNamespace) -> None:
    client = Client()
    live = client.get(kinds.RESOURCE_QUOTA, QUOTA_NAMES[namespace.prefix], namespace.name) if namespace.usable else None
    if not live or Owner.of(live) != namespace.owner:
        _store(namespace, {})
        return
    if live["spec"].get("hard") != live.get("status", {}).get("hard"):
        return  # it has just changed, and Kubernetes still admits pods by the old one
    found = [pod for page in client.pages(kinds.POD, namespace.name) for pod in page["items"]]
    staying = [pod for pod in found if pods.is_staying(pod) and not readers.is_reader(pod)]
    stoppable = [pod for pod in staying if not _is_pool_server(namespace, pod)]
    overruns = _overruns(live["status"], staying, stoppable, sum(map(readers.is_reader, found)))
    with writing():
        is_news = _warn(namespace, overruns, live["status"]["hard"], may_warn=_still_hold(namespace, overruns))
    due = [overrun for overrun in overruns if overrun.key in namespace.due_to_stop]
    gone = []
    try:
        for pod in pods.surplus(stoppable, {overrun.key: overrun.limit for overrun in due}):
            if _still_hold(namespace, due) and client.stop_pod(pod):
                gone.append(pod)
    finally:
        if gone:
            _report(namespace, due, gone)
    if is_news:
        _post_event(client, namespace, "OverQuota", _summary(namespace, overruns))
    if gone:
        text = f"Stopped in {namespace} for {', '.join(map(str, due))}: {', '.join(map(name_of, gone))}."
        _post_event(client, namespace, "PodsStopped", text)


def _still_hold(namespace: ManagedNamespace, overruns: list[Overrun]) -> bool:
    """Whether no raise of these limits is on its way to the cluster.

    That a sync is pending or failing is no reason to wait. Owners can keep theirs so, say with a finalizer.
    """
    reconciler = reconcilers.of(namespace.owner_kind)
    if not reconciler or not (plan := reconciler.open_plan(namespace)):
        return False
    wanted = plan.guards[0]["spec"]["hard"]
    return all(quantity.parse(wanted.get(overrun.key, 0)) <= overrun.limit for overrun in overruns)


def _is_pool_server(namespace: ManagedNamespace, pod: Object) -> bool:
    """Its pool's budget decides about it. The label means nothing in a namespace that can have no pool."""
    return namespace.prefix == "workspace" and metadata.POOL in labels_of(pod)


def _overruns(status: Object, staying: list[Object], stoppable: list[Object], reading: int = 0) -> list[Overrun]:
    """The quota's own count lags behind the pods, so a compute resource is over only if both say so.

    `reading` is the number of volumes' readers, which are let in past the quota.
    """
    found = []
    for key, text in sorted(status["hard"].items()):
        used, limit = quantity.parse(status.get("used", {}).get(key, 0)), quantity.parse(text)
        if key in ("pods", "count/pods"):
            used -= reading
        if used > limit and not pods.is_compute(key):
            found.append(Overrun(key, used, limit))
        elif used > limit and (held := pods.total(staying, key)) > limit:
            found.append(Overrun(key, held, limit, pods.total(stoppable, key) > limit))
    return found


def _warn(namespace: ManagedNamespace, overruns: list[Overrun], hard: dict[str, str], *, may_warn: bool) -> bool:
    """Start and stop each resource's clock. Returns whether the owner was told anything."""
    namespace.refresh_from_db()  # the brake may have been released meanwhile
    warnings: dict[str, QuotaWarning] = {}
    is_news = False
    for overrun in overruns:
        key, stops = overrun.key, overrun.stoppable and namespace.stops_pods
        old = namespace.quota_warnings.get(key)
        new = QuotaWarning(limit=hard[key], stopping=namespace.stops_pods, stop_at=None, approved=False)
        if old and not stops:
            warnings[key] = new
        elif (announced := namespace.announced_stop(key)) and (not old or old["stop_at"]):
            approved = bool(old and old["approved"])
            warnings[key] = {**new, "stop_at": timestamp(announced) if stops else None, "approved": approved}
        elif old and old["stop_at"]:
            warnings[key] = {**new, "stop_at": old["stop_at"], "approved": old["approved"]}
        elif may_warn:
            warnings[key] = {**new, "stop_at": timestamp(timezone.now() + _time_given(key)) if stops else None}
            is_news = True
    _store(namespace, warnings)
    if is_news:
        note = _summary(namespace, overruns)
        record(SYSTEM, "over-quota warning", namespace.owner_kind, namespace.owner_name, note=note)
        warned.send(ManagedNamespace, namespace=namespace, overruns=overruns)
    return is_news


def _time_given(key: str) -> timedelta:
    is_other = quota.is_extended(quota.resource_name(key))
    return timedelta(
        seconds=settings.PORTAL_OVER_QUOTA_OTHER_SECONDS if is_other else settings.PORTAL_OVER_QUOTA_SECONDS
    )


def _store(namespace: ManagedNamespace, warnings: dict[str, QuotaWarning]) -> None:
    if warnings != namespace.quota_warnings:
        namespace.quota_warnings = warnings
        namespace.save(update_fields=["quota_warnings"])


@writing()
def _report(namespace: ManagedNamespace, due: list[Overrun], gone: list[Object]) -> None:
    after = {"namespace": namespace.name, "pods": list(map(name_of, gone))}
    note = ", ".join(map(str, due))
    record(SYSTEM, "over-quota pods stopped", namespace.owner_kind, namespace.owner_name, after=after, note=note)
    stopped.send(ManagedNamespace, namespace=namespace, overruns=due, pods=gone)


def _post_event(client: Client, namespace: ManagedNamespace, reason: str, text: str) -> None:
    """On the owner's CR. The portal's account may write no Events in a tenant's namespace."""
    reconciler = reconcilers.of(namespace.owner_kind)
    if not isinstance(reconciler, reconcilers.ResourceReconciler):  # it has no CR
        events.warn(client, kinds.NAMESPACE, {"metadata": {"name": namespace.name, "uid": namespace.uid}}, reason, text)
    elif owner := reconciler.model.objects.filter(name=namespace.owner_name).first():
        events.warn(client, reconciler.kind, {"metadata": {"name": owner.name, "uid": owner.cr_uid}}, reason, text)


def _summary(namespace: ManagedNamespace, overruns: list[Overrun]) -> str:
    times = {key: f" (pods are stopped at {timestamp(at)})" for key, at in namespace.stop_times.items()}
    listed = ", ".join(f"{overrun}{times.get(overrun.key, '')}" for overrun in overruns)
    return f"{namespace} is over its quota: {listed}. Delete what you do not need, or ask for more quota."
