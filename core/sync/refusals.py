"""Forgetting a refused pod once its owner has corrected or deleted what made it."""

import logging
import random
import time
from datetime import datetime, timedelta
from functools import cache, partial

from django.utils import timezone

from core.errors import Fault
from core.kube import kinds
from core.kube.client import Client
from core.kube.kinds import Object, name_of
from core.sync.models import ManagedNamespace
from core.sync.quota_usage import record_refusals, subject_of, time_of
from core.text import clean_time
from core.transactions import writing

logger = logging.getLogger(__name__)

RECENT = timedelta(minutes=20)  # a controller tries again after 1000 seconds at the latest
ROUND_SECONDS = 10  # then the worker is handed back; the order is random, so everyone gets a turn

_WORKLOADS = {kind.name: kind for kind in (kinds.REPLICA_SET, kinds.STATEFUL_SET, kinds.JOB)}


def review() -> None:
    waiting = list(ManagedNamespace.objects.filter(refusal_at__gt=timezone.now() - RECENT))
    random.shuffle(waiting)
    end = time.monotonic() + ROUND_SECONDS
    while waiting and time.monotonic() < end:
        namespace = waiting.pop()
        try:
            _check(namespace)
        except Fault as fault:
            logger.warning("The refusal in %s could not be checked: %s", namespace, fault)


def _check(namespace: ManagedNamespace) -> None:
    """If it is mended, the latest refusal that is not takes its place."""
    client = Client()
    events, pods = (
        [item for page in client.pages(kind, namespace.name) for item in page["items"]]
        for kind in (kinds.EVENT, kinds.POD)
    )
    is_deleted = cache(partial(_is_deleted, client, namespace.name))

    def is_over(subject: str, refused_at: datetime) -> bool:
        return _is_mended(subject, refused_at, events, pods) or is_deleted(subject)

    if not namespace.refusal_at or not is_over(namespace.refusal_object, namespace.refusal_at):
        return
    recent = [one for one in events if one.get("reason") == "FailedCreate" and time_of(one) > timezone.now() - RECENT]
    standing = [one for one in recent if not is_over(subject_of(one), time_of(one))]
    unchanged = {"refusal_at": namespace.refusal_at, "refusal_object": namespace.refusal_object}
    with writing():
        ManagedNamespace.objects.filter(pk=namespace.pk, **unchanged).update(
            refusal="", refusal_object="", refusal_at=None
        )
        record_refusals(standing)


def _is_deleted(client: Client, namespace: str, subject: str) -> bool:
    """A Deployment's ReplicaSets go with it."""
    kind, _, name = subject.partition("/")
    if kind not in _WORKLOADS:
        return False
    pages = client.pages(_WORKLOADS[kind], namespace, fieldSelector=f"metadata.name={name}")
    return not any(page["items"] for page in pages)


def _is_mended(subject: str, refused_at: datetime, events: list[Object], pods: list[Object]) -> bool:
    """Whether `subject`, such as `Job/train`, has got a pod since, or is a ReplicaSet that is no longer wanted."""
    kind, _, name = subject.partition("/")
    for pod in pods:
        owners = [(owner["kind"], owner["name"]) for owner in pod["metadata"].get("ownerReferences", ())]
        if (kind, name) in owners and (clean_time("", pod["metadata"]["creationTimestamp"]) or refused_at) > refused_at:
            return True
    return kind == "ReplicaSet" and _is_dropped(name, events)


def _is_dropped(replica_set: str, events: list[Object]) -> bool:
    """Its Deployment has since scaled it to zero, or scaled up another, as it does for a corrected template."""
    deployment = f"Deployment/{replica_set.rpartition('-')[0]}"
    scalings = [one for one in events if one.get("reason") == "ScalingReplicaSet" and subject_of(one) == deployment]
    for event in sorted(scalings, key=lambda one: (time_of(one), name_of(one)), reverse=True):
        message = f"{event.get('message', '')} "  # such as "Scaled down replica set web-5d4f from 1 to 0"
        if "Scaled up " in message:
            return f" {replica_set} " not in message
        if f" {replica_set} " in message and " to 0 " in message:
            return True
    return False
