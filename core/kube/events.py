"""Kubernetes Events, for people who work with `kubectl describe`."""

import hashlib

from django.utils import timezone

from core.kube import kinds, metadata
from core.kube.client import ClusterClient
from core.kube.kinds import Kind, Object, name_of, namespace_of, uid_of
from core.kube.rest import KubeError
from core.text import timestamp

NAMESPACE = "default"  # where the events of cluster-scoped objects live


def warn(cluster: ClusterClient, kind: Kind, item: Object, reason: str, message: str) -> None:
    """Say it once: the event's name comes from its content, so a repeated reconcile writes nothing."""
    digest = hashlib.sha256(f"{uid_of(item)} {reason} {message}".encode()).hexdigest()[:16]
    name = f"{name_of(item)[:200].rstrip('-.')}.{digest}"
    home = {"namespace": namespace_of(item)} if namespace_of(item) else {}
    namespace = namespace_of(item) or NAMESPACE
    if cluster.get(kinds.EVENT, name, namespace):
        return
    now = timestamp(timezone.now())
    event = kinds.EVENT.new(
        name,
        namespace,
        type="Warning",
        reason=reason,
        message=message[:1000],
        involvedObject={
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "name": name_of(item),
            "uid": uid_of(item),
            **home,
        },
        source={"component": metadata.MANAGER},
        firstTimestamp=now,
        lastTimestamp=now,
        count=1,
    )
    try:
        cluster.create(kinds.EVENT, event)
    except KubeError as error:
        if error.status != 409:
            raise
