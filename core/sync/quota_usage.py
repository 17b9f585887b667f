"""Copying quota usage and the latest refusals into the database, where pages can read them."""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.db.models import Q
from django.dispatch import Signal

from core import bulk
from core.kube import kinds
from core.kube.cache import ClusterCache
from core.kube.kinds import Object, namespace_of
from core.kube.manifests import QUOTA_NAMES
from core.quota import STORAGE
from core.sync.models import ManagedNamespace
from core.text import printable
from core.transactions import writing

# A controller reports a pod that it may not create with this event. A refused `kubectl run` leaves no trace in the
# cluster: its author sees the reason in their terminal.
REFUSALS = {"fieldSelector": "reason=FailedCreate"}
# The first instants of a new namespace, the last of an old one, and one that we froze or stopped.
_OUR_DOING = (
    "status unknown for quota",
    'serviceaccount "default" not found',
    "being terminated",
    "limited: pods=0",
    "Workloads are stopped in this namespace",
)

# Sent inside the transaction, with the `namespaces` in which something was made or removed.
usage_changed = Signal()
storage_changed = Signal()  # the same, with those whose volumes add up to another size


def record_quotas(cache: ClusterCache, keys: Collection[tuple[str, str]]) -> None:
    names = sorted({namespace for namespace, _ in keys})
    for start in range(0, len(names), 500):
        changed, stirred, resized = [], [], []
        for record in ManagedNamespace.objects.filter(name__in=names[start : start + 500]):
            quota = cache.get(kinds.RESOURCE_QUOTA, QUOTA_NAMES[record.prefix], record.name) or {}
            hard, used = (quota.get("status", {}).get(part, {}) for part in ("hard", "used"))
            if (hard, used) != (record.hard, record.used):
                if record.used and hard == record.hard:
                    stirred.append(record)
                if used.get(STORAGE, "0") != record.used.get(STORAGE, "0"):
                    resized.append(record)
                record.hard, record.used = hard, used
                record.is_over_quota = bool(record.over_quota)
                changed.append(record)
        if changed:
            with writing():
                bulk.update(changed, ["hard", "used", "is_over_quota"])
                usage_changed.send(ManagedNamespace, namespaces=stirred)
                storage_changed.send(ManagedNamespace, namespaces=resized)


def time_of(event: Object) -> datetime:
    """When it last happened."""
    moment = event.get("lastTimestamp") or event.get("eventTime") or event["metadata"]["creationTimestamp"]
    return datetime.fromisoformat(moment).replace(microsecond=0)


def subject_of(event: Object) -> str:
    subject = event.get("involvedObject", {})
    return printable(f"{subject.get('kind')}/{subject.get('name')}", 300)


def record_refusals(events: Iterable[Object]) -> None:
    for event in events:
        at, message = time_of(event), event.get("message", "")
        if any(phrase in message for phrase in _OUR_DOING):
            continue
        ManagedNamespace.objects.filter(
            Q(refusal_at=None) | Q(refusal_at__lte=at), name=namespace_of(event), state=ManagedNamespace.State.READY
        ).update(
            refusal=printable(message, 2000),
            refusal_object=subject_of(event),
            refusal_at=at,
        )
