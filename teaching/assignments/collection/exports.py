"""A team's objects as they go into an archive. Pure."""

from core.kube import kinds
from core.kube.kinds import Kind, Object, annotations_of, name_of

KINDS = (
    *(kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.REPLICA_SET, kinds.JOB, Kind("CronJob", "batch/v1", "cronjobs")),
    *(kinds.POD, kinds.SERVICE, kinds.INGRESS, kinds.CONFIG_MAP, kinds.SECRET, kinds.CLAIM, kinds.SERVICE_ACCOUNT),
    *(Kind("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers"), kinds.DISRUPTION_BUDGET),
)
RBAC_KINDS = (kinds.ROLE, kinds.ROLE_BINDING, kinds.NETWORK_POLICY)
_BUILT_IN = {(kinds.CONFIG_MAP, "kube-root-ca.crt"), (kinds.SERVICE_ACCOUNT, "default")}
_METADATA = ("name", "labels", "annotations", "creationTimestamp")
_MADE_BY = {kinds.REPLICA_SET: "Deployment", kinds.JOB: "CronJob"}


def is_work(kind: Kind, item: Object) -> bool:
    """False for what Kubernetes makes by itself, and for a Deployment's or CronJob's copies of its template."""
    owners = {owner["kind"] for owner in item["metadata"].get("ownerReferences", ())}
    return (kind, name_of(item)) not in _BUILT_IN and _MADE_BY.get(kind) not in owners


def manifest(kind: Kind, item: Object) -> Object:
    """Of a Secret only the keys are left. Tools copy whole objects into annotations, so it keeps none of those."""
    notes = {key: text for key, text in annotations_of(item).items() if "last-applied" not in key}
    body = {key: value for key, value in item.items() if key not in ("apiVersion", "kind", "metadata")}
    if kind is kinds.SECRET:
        notes, body = {}, {"type": item.get("type", "Opaque"), "data": dict.fromkeys(item.get("data") or (), "")}
    metadata = {key: value for key in _METADATA if (value := (item["metadata"] | {"annotations": notes}).get(key))}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **body}
