"""Pure builders for what every namespace of ours holds."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from ipaddress import ip_network
from typing import Any

from django.conf import settings

from core import quantity, quota
from core.kube import grants, kinds, metadata
from core.kube.kinds import RBAC_GROUP, Kind, Object
from core.kube.metadata import Owner
from core.permissions import Permissions

QUOTA_NAMES = {
    "tenant": "crownlabs-resource-quota",
    "sandbox": "sandbox-resource-quota",
    "workspace": "workspace-resource-quota",
    "team": "team-resource-quota",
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
    "count/poddisruptionbudgets.policy": "10",
    "count/ingresses.networking.k8s.io": "0",  # one could claim any host name, the portal's included
}

MAX_INGRESSES = "10"  # with the permission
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


def gateway_peers() -> list[Object]:
    """The gateway's pods, for a NetworkPolicy. One peer, since anyone can put those labels on a pod of their own."""
    home = {"matchLabels": {"kubernetes.io/metadata.name": settings.PORTAL_NAMESPACE}}
    peer = {"namespaceSelector": home, "podSelector": {"matchLabels": dict(metadata.GATEWAY)}}
    return [peer] if settings.PORTAL_APPS_DOMAIN else []


def egress() -> list[Object]:
    """Rules that leave all open but PORTAL_BLOCKED_NETWORKS and PORTAL_BLOCKED_NAMESPACES. None if both are empty."""
    return json.loads(_egress(tuple(settings.PORTAL_BLOCKED_NETWORKS), tuple(settings.PORTAL_BLOCKED_NAMESPACES)))


@lru_cache(1)
def _egress(networks: tuple[str, ...], namespaces: tuple[str, ...]) -> str:
    """As JSON, so that each caller gets a copy."""
    blocked = [ip_network(text) for text in networks]
    closed = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": namespaces}
    # Under some network plugins an `ipBlock` never matches a pod, so pods are named as well.
    peers: list[Object] = [
        {"podSelector": {}},
        {"namespaceSelector": {"matchExpressions": [closed]} if closed["values"] else {}},
    ]
    for everything in map(ip_network, ("0.0.0.0/0", "::/0")):
        if everything not in blocked:
            holes = [str(network) for network in blocked if network.version == everything.version]
            peers.append({"ipBlock": {"cidr": str(everything), **({"except": holes} if holes else {})}})
    # To any address: a node-local DNS cache is link-local, and a cloud's resolver can be its metadata address.
    dns = {"ports": [{"port": 53, "protocol": protocol} for protocol in ("UDP", "TCP")]}
    return json.dumps([{"to": peers}, dns] if blocked or namespaces else [])


@lru_cache(1024)
def _quarter(resource: str, whole: str | int, least: str, most: str) -> str:
    step, spell = ("1m", quantity.spell_cpu) if resource == "cpu" else ("1Mi", quantity.spell_memory)
    share = quantity.parse(whole) / 4
    size = min(quantity.parse(most), share - share % quantity.parse(step))
    return spell(size) if size > quantity.parse(least) else least


def _less_storage(amounts: Mapping[str, str]) -> dict[str, str]:
    return {resource: amount for resource, amount in amounts.items() if resource != "ephemeral-storage"}


@dataclass(frozen=True)
class ManifestBuilder:
    """Builds objects that carry an owner's labels."""

    owner: Owner
    labels: Mapping[str, str] = field(default_factory=dict)
    permissions: Permissions = field(default_factory=Permissions)
    enforced: bool = False  # without it, a namespace keeps the quota, defaults and outgoing traffic of release 0.1
    own_layout: bool = False  # even with PORTAL_CROWNLABS, for a kind of namespace that CrownLabs does not have
    gpus_return_at: datetime | None = None  # until then it has none

    @property
    def _as_crownlabs(self) -> bool:
        return settings.PORTAL_CROWNLABS and not self.own_layout

    def new(self, kind: Kind, name: str, namespace: str = "", **body: Any) -> Object:
        labels = {**self.owner.labels, **self.labels}
        return kind.new(name, namespace, labels=labels, annotations=self.owner.annotations, **body)

    def namespace(self, name: str, labels: Mapping[str, str], annotations: Mapping[str, str | None]) -> Object:
        namespace = self.new(kinds.NAMESPACE, name)
        namespace["metadata"]["labels"] |= {**labels, **({} if self._as_crownlabs else pod_security())}
        namespace["metadata"]["annotations"] |= {key: value for key, value in annotations.items() if value}
        return namespace

    def grant(self, namespace: Object, guards: list[Object], compute: Mapping[str, str]) -> None:
        """Tell the admission policies, on the namespace, what it may do."""
        hard = self._hard(compute)
        granted = grants.annotations(kinds.name_of(namespace), hard, self.permissions)
        granted |= grants.without_gpus(hard, self.gpus_return_at)
        mode = "enforce" if self.enforced else "warn"
        namespace["metadata"]["labels"][metadata.ADMISSION] = mode
        if self.enforced and self.labels.get(metadata.TYPE) == "sandbox":  # CrownLabs' own has no level
            namespace["metadata"]["labels"] |= pod_security()
        namespace["metadata"]["annotations"] |= granted
        # A reconcile that reads only the ResourceQuota tells from this whether the rest must change too.
        digest = hashlib.sha256(repr((mode, granted, self._default_limits(compute))).encode()).hexdigest()[:16]
        for guard in guards:
            if guard["kind"] == kinds.RESOURCE_QUOTA.name:
                guard["metadata"]["annotations"] |= {metadata.GRANTS_DIGEST: digest, metadata.ADMISSION: mode}

    def binding(self, name: str, namespace: str, role: str, subjects: list[Object]) -> Object:
        return self.new(kinds.ROLE_BINDING, name, namespace, roleRef=role_ref(role), subjects=subjects)

    def quota(self, prefix: str, namespace: str, compute: Mapping[str, str], *, frozen: bool) -> Object:
        hard = self._hard(compute) | ({"pods": "0"} if frozen else {})
        if self.gpus_return_at:
            hard |= {key: "0" for key in hard if quota.is_gpu(quota.resource_name(key))}
        return self.new(kinds.RESOURCE_QUOTA, QUOTA_NAMES[prefix], namespace, spec={"hard": hard})

    def _hard(self, compute: Mapping[str, str]) -> dict[str, str]:
        usual = {} if self._as_crownlabs else NAMESPACE_LIMITS
        closed = {quota.GPU: "0"} if self.enforced else {}  # the admission policies close all other resources
        hard = {**usual, **closed, **settings.PORTAL_NAMESPACE_LIMITS, **compute}
        if self.permissions.ingress and settings.PORTAL_INGRESS_DOMAIN:
            hard[grants.INGRESSES] = max(hard.get(grants.INGRESSES, "0"), MAX_INGRESSES, key=quantity.parse)
        return {quota.quota_key(quota.resource_name(key)): amount for key, amount in hard.items()}

    def _default_limits(self, compute: Mapping[str, str]) -> dict[str, str]:
        """A container whose request is above its default limit is refused, so a larger quota gets a larger default."""
        limits = dict(settings.PORTAL_CONTAINER_LIMIT)
        if self.enforced and not settings.PORTAL_MUTATING_POLICY:
            for name in ("cpu", "memory"):
                most = settings.PORTAL_CONTAINER_LIMIT_MAX[name]
                limits[name] = _quarter(name, compute.get(f"limits.{name}", 0), limits[name], most)
        return limits

    def limit_range(self, prefix: str, namespace: str, compute: Mapping[str, str] = {}) -> Object:
        limits: Object = {
            "type": "Container",
            "default": self._default_limits(compute),
            "defaultRequest": settings.PORTAL_CONTAINER_REQUEST,
            "min": settings.PORTAL_CONTAINER_MIN,  # without it a pod that asks for 0 passes any quota
        }
        if self._as_crownlabs:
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
        policies = [
            self.new(
                kinds.NETWORK_POLICY,
                name,
                namespace,
                spec={"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": [peer]}]},
            )
            for name, peer in peers.items()
        ]
        policies[1]["spec"]["ingress"][0]["from"] += gateway_peers()
        if self.enforced and (rules := egress()):  # in the second, which selects a pool's servers too
            policies[1]["spec"] |= {"policyTypes": ["Ingress", "Egress"], "egress": rules}
        return policies

    def guards(self, prefix: str, namespace: str, compute: Mapping[str, str], *, frozen: bool) -> list[Object]:
        """All that must be in place before anyone is let in. The quota is listed first, and repaired first."""
        every = self._guards(prefix, namespace, compute, frozen)
        return [item for item in every if not self._as_crownlabs or _is_wanted(prefix, item, frozen=frozen)]

    def retired(self, prefix: str, namespace: str, *, frozen: bool) -> list[Object]:
        """The guards of our own layout that CrownLabs' has no place for."""
        every = self._guards(prefix, namespace, {}, frozen) if self._as_crownlabs else []
        return [item for item in every if not _is_wanted(prefix, item, frozen=frozen)]

    def _guards(self, prefix: str, namespace: str, compute: Mapping[str, str], frozen: bool) -> list[Object]:
        policies = self.network_policies(namespace)
        if self._as_crownlabs and prefix == "sandbox" and (rules := policies[1]["spec"].get("egress")):
            # CrownLabs lets all traffic in here. The name stays, so that a change of layout leaves no policy behind.
            policies[1]["spec"] = {"podSelector": {}, "policyTypes": ["Egress"], "egress": rules}
        if self._as_crownlabs and prefix == "sandbox" and gateway_peers():
            # An app has no password of its own, so its pods are closed even here.
            policies[0]["spec"]["podSelector"] = {"matchExpressions": [{"key": metadata.APP, "operator": "Exists"}]}
            policies[0]["spec"]["ingress"][0]["from"] += gateway_peers()
        return [
            self.quota(prefix, namespace, compute, frozen=frozen),
            self.limit_range(prefix, namespace, compute),
            *policies,
        ]


def _is_wanted(prefix: str, guard: Object, *, frozen: bool) -> bool:
    """In CrownLabs' layout. There too it is the quota that keeps a frozen namespace from running anything."""
    kind = kinds.BY_NAME[guard["kind"]]
    is_narrow = guard["spec"].get("policyTypes") == ["Egress"] or bool(guard["spec"].get("podSelector"))
    return is_narrow or (kind in _CROWNLABS_GUARDS[prefix] or (frozen and kind is kinds.RESOURCE_QUOTA))


def rule(group: str, resources: str, verbs: str, names: list[str] | None = None) -> Object:
    """An RBAC rule. `resources` and `verbs` are separated by spaces."""
    granted = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return granted | ({"resourceNames": names} if names else {})
