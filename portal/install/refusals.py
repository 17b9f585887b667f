"""For `plan`: the existing objects that the admission rules would refuse, if they were made again."""

import json
from collections.abc import Collection, Iterator

from django.conf import settings

from core import quantity, quota
from core.kube import kinds, metadata
from core.kube.cache import ClusterCache
from core.kube.client import Client
from core.kube.kinds import Kind, Object, annotations_of, name_of, namespace_of
from core.kube.manifests import QUOTA_NAMES
from portal.install import probe

_POOL = Kind("GameServerBuild", "mps.playfab.com/v1alpha1", "gameserverbuilds")
_KINDS = (
    kinds.DEPLOYMENT,
    kinds.STATEFUL_SET,
    Kind("CronJob", "batch/v1", "cronjobs"),
    kinds.POD,
    kinds.CLAIM,
    kinds.SERVICE,
    kinds.INGRESS,
    kinds.DISRUPTION_BUDGET,
)
# What Kubernetes filled in, or would look for in the probe namespace.
_LOCAL = (
    *("serviceAccount", "serviceAccountName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers"),
    *("clusterIP", "clusterIPs", "healthCheckNodePort", "externalIPs"),
)
_NO_STORAGE = "The quota of this namespace has no storage. Give one of its courses some `disk`."


def existing(client: Client, cache: ClusterCache, namespaces: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each object and the reason. The cache holds these namespaces as they will be. One pod stands for its siblings."""
    pools = [_POOL] if "pools" in settings.PORTAL_ADDONS else []
    seen = set()
    for kind in (*pools, *_KINDS) if namespaces else ():
        for item in (item for page in client.pages(kind) for item in page["items"]):
            home, owners = namespace_of(item), item["metadata"].get("ownerReferences")
            family = (kind, owners[0]["uid"] if owners and kind is kinds.POD else kinds.uid_of(item))
            is_over = kinds.is_terminating(item) or item.get("status", {}).get("phase") in ("Succeeded", "Failed")
            if home in namespaces and family not in seen and not is_over:
                seen.add(family)
                if why := _judge(client, cache, kind, item):
                    yield f"{kind.name} {home}/{name_of(item)}", why


def _judge(client: Client, cache: ClusterCache, kind: Kind, item: Object) -> str:
    home = namespace_of(item)
    notes = annotations_of(cache.get(kinds.NAMESPACE, home) or kinds.NAMESPACE.new(home))
    granted = {key: text for key, text in notes.items() if metadata.OURS in key}
    by_portal = kind is _POOL or any(entry["manager"] == metadata.MANAGER for entry in _authors(item))
    by_crownlabs = settings.PORTAL_CROWNLABS and not home.startswith("sandbox-")
    writer = "portal" if by_portal else "platform" if by_crownlabs else "person"
    why = probe.refusal(client, _as_written(kind, item), home, granted, writer)
    if writer == "platform" and "PodSecurity" in why:  # which only the probe namespace has
        why = ""
    return why or (_NO_STORAGE if kind is kinds.CLAIM and _has_no_storage(cache, home) else "")


def _has_no_storage(cache: ClusterCache, home: str) -> bool:
    found = cache.get(kinds.RESOURCE_QUOTA, QUOTA_NAMES[home.partition("-")[0]], home) or {"spec": {}}
    return not quantity.parse(found["spec"].get("hard", {}).get(quota.STORAGE, 1))


def _authors(item: Object) -> list[Object]:
    """Of its `managedFields`, whoever wrote most of the spec, and people's tools."""
    entries = [entry for entry in item["metadata"].get("managedFields") or [] if not entry.get("subresource")]
    entries.sort(key=lambda entry: -len(json.dumps(entry.get("fieldsV1", {}).get("f:spec", {}))))
    return entries[:1] + [entry for entry in entries[1:] if entry["manager"].startswith(("kubectl", "helm"))]


def _as_written(kind: Kind, item: Object) -> Object:
    """Without what the scheduler, the volume binder and other components have added since."""
    if kind is _POOL:
        template = item["spec"].get("template") or {}
        notes = (template.get("metadata") or {}).get("annotations")
        return kinds.POD.new(name_of(item), annotations=notes, spec=template.get("spec") or {})
    fields = [entry.get("fieldsV1", {}) for entry in _authors(item)]
    notes = {
        key: text
        for key, text in annotations_of(item).items()
        if any(f"f:{key}" in one.get("f:metadata", {}).get("f:annotations", {}) for one in fields)
        and metadata.OURS not in key
    }
    spec = {key: value for key, value in item["spec"].items() if key not in _LOCAL}
    if not any("f:nodeName" in one.get("f:spec", {}) for one in fields):
        spec.pop("nodeName", None)
    if kind is kinds.SERVICE:
        spec["ports"] = [{**port, "nodePort": 0} for port in spec.get("ports", [])]
        spec |= {"clusterIP": "None"} if item["spec"].get("clusterIP") == "None" else {}
    # The binder has the same name in `managedFields` as the controller that makes a StatefulSet's claims.
    if "pv.kubernetes.io/bound-by-controller" in annotations_of(item):
        spec.pop("volumeName", None)
    if kind is kinds.CLAIM and any(entry["manager"] == "kube-controller-manager" for entry in _authors(item)):
        notes = {key: text for key, text in notes.items() if "kubernetes.io/" not in key or key.endswith("-class")}
    return kind.new(name_of(item), annotations=notes, spec=spec)
