"""Pure builders for what every namespace of ours holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from core.kube import kinds, metadata
from core.kube.kinds import RBAC_GROUP, Kind, Object
from core.kube.metadata import Owner

QUOTA_NAMES = {
    "tenant": "crownlabs-resource-quota",
    "sandbox": "sandbox-resource-quota",
    "workspace": "workspace-resource-quota",
}
INSTANCES = "count/instances.crownlabs.polito.it"

# Every kind that a tenant may create is counted, which bounds etcd and also tells when a namespace is empty.
NAMESPACE_LIMITS = {
    "requests.storage": "20Gi",
    "requests.ephemeral-storage": "20Gi",
    "limits.ephemeral-storage": "50Gi",
    "services.loadbalancers": "0",
    "services.nodeports": "0",
    "pods": "50",
    "count/pods": "200",
    "services": "20",
    "configmaps": "50",
    "secrets": "50",
    "persistentvolumeclaims": "10",
    "count/serviceaccounts": "20",
    "count/deployments.apps": "20",
    "count/replicasets.apps": "220",
    "count/statefulsets.apps": "20",
    "count/jobs.batch": "50",
    "count/cronjobs.batch": "10",
    "count/horizontalpodautoscalers.autoscaling": "10",
    "count/ingresses.networking.k8s.io": "0",  # one could claim any host name, the portal's included
}

_CROWNLABS_GUARDS: dict[str, tuple[Kind, ...]] = {
    "tenant": (kinds.RESOURCE_QUOTA, kinds.NETWORK_POLICY),
    "sandbox": (kinds.RESOURCE_QUOTA, kinds.LIMIT_RANGE),
    "workspace": (),
}


def user(username: str) -> Object:
    return {"apiGroup": RBAC_GROUP, "kind": "User", "name": settings.PORTAL_USERNAME_PREFIX + username}


def service_account(name: str, namespace: str) -> Object:
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def role_ref(name: str, kind: str = "ClusterRole") -> Object:
    return {"apiGroup": RBAC_GROUP, "kind": kind, "name": name}


def pod_security() -> dict[str, str]:
    return {metadata.POD_SECURITY + mode: settings.PORTAL_POD_SECURITY for mode in ("enforce", "warn")}


def _less_storage(amounts: Mapping[str, str]) -> dict[str, str]:
    return {resource: amount for resource, amount in amounts.items() if resource != "ephemeral-storage"}


@dataclass(frozen=True)
class ManifestBuilder:
    """Builds objects that carry an owner's labels."""

    owner: Owner
    labels: Mapping[str, str] = field(default_factory=dict)

    def new(self, kind: Kind, name: str, namespace: str = "", **body: Any) -> Object:
        labels = {**self.owner.labels, **self.labels}
        return kind.new(name, namespace, labels=labels, annotations=self.owner.annotations, **body)

    def namespace(self, name: str, labels: Mapping[str, str], annotations: Mapping[str, str | None]) -> Object:
        namespace = self.new(kinds.NAMESPACE, name)
        namespace["metadata"]["labels"] |= {**labels, **({} if settings.PORTAL_CROWNLABS else pod_security())}
        namespace["metadata"]["annotations"] |= {key: value for key, value in annotations.items() if value}
        return namespace

    def binding(self, name: str, namespace: str, role: str, subjects: list[Object]) -> Object:
        return self.new(kinds.ROLE_BINDING, name, namespace, roleRef=role_ref(role), subjects=subjects)

    def quota(self, prefix: str, namespace: str, compute: Mapping[str, str], *, frozen: bool) -> Object:
        usual = {} if settings.PORTAL_CROWNLABS else NAMESPACE_LIMITS
        hard = {**usual, **settings.PORTAL_NAMESPACE_LIMITS, **compute, **({"pods": "0"} if frozen else {})}
        return self.new(kinds.RESOURCE_QUOTA, QUOTA_NAMES[prefix], namespace, spec={"hard": hard})

    def limit_range(self, prefix: str, namespace: str) -> Object:
        limits: Object = {
            "type": "Container",
            "default": settings.PORTAL_CONTAINER_LIMIT,
            "defaultRequest": settings.PORTAL_CONTAINER_REQUEST,
            "min": settings.PORTAL_CONTAINER_MIN,  # without it a pod that asks for 0 passes any quota
        }
        if settings.PORTAL_CROWNLABS:
            limits = {
                "type": "Container",
                **{part: _less_storage(limits[part]) for part in ("default", "defaultRequest")},
            }
        return self.new(kinds.LIMIT_RANGE, f"{prefix}-limit-range", namespace, spec={"limits": [limits]})

    def network_policies(self, namespace: str) -> list[Object]:
        peers: dict[str, Object] = {
            "crownlabs-deny-ingress-traffic": {"podSelector": {}},
            "crownlabs-allow-trusted-ingress-traffic": {
                "namespaceSelector": {"matchLabels": {metadata.TRUSTED: "true"}}
            },
        }
        return [
            self.new(
                kinds.NETWORK_POLICY,
                name,
                namespace,
                spec={"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": [peer]}]},
            )
            for name, peer in peers.items()
        ]

    def guards(self, prefix: str, namespace: str, compute: Mapping[str, str], *, frozen: bool) -> list[Object]:
        """All that must be in place before anyone is let in. The quota comes first."""
        return [
            item for item in self._guards(prefix, namespace, compute, frozen) if _is_wanted(prefix, item, frozen=frozen)
        ]

    def retired(self, prefix: str, namespace: str, *, frozen: bool) -> list[Object]:
        """The guards of our own layout that CrownLabs' has no place for."""
        every = self._guards(prefix, namespace, {}, frozen) if settings.PORTAL_CROWNLABS else []
        return [item for item in every if not _is_wanted(prefix, item, frozen=frozen)]

    def _guards(self, prefix: str, namespace: str, compute: Mapping[str, str], frozen: bool) -> list[Object]:
        return [
            self.quota(prefix, namespace, compute, frozen=frozen),
            self.limit_range(prefix, namespace),
            *self.network_policies(namespace),
        ]


def _is_wanted(prefix: str, guard: Object, *, frozen: bool) -> bool:
    """Under either layout it is the quota that keeps a frozen namespace from running anything."""
    kind = kinds.BY_NAME[guard["kind"]]
    return (
        not settings.PORTAL_CROWNLABS or kind in _CROWNLABS_GUARDS[prefix] or (frozen and kind is kinds.RESOURCE_QUOTA)
    )


def rule(group: str, resources: str, verbs: str, names: list[str] | None = None) -> Object:
    """An RBAC rule. `resources` and `verbs` are separated by spaces."""
    granted = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return granted | ({"resourceNames": names} if names else {})
