"""The kinds of object we handle, and which parts of each are ours."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

Object = dict[str, Any]


@dataclass(frozen=True)
class Kind:
    name: str
    api_version: str
    plural: str
    owned: tuple[str, ...] = ()  # top-level fields that we own whole
    fixed: tuple[tuple[str, ...], ...] = ()  # paths that we cannot patch: a difference there means replacing the object
    quantities: bool = False  # its values are compared as numbers
    subset: str = ""  # keeps these apart, in a cache, from others of their kind

    @property
    def definition(self) -> str:
        """The name of this kind's CRD."""
        return f"{self.plural}.{self.api_version.partition('/')[0]}"

    def path(self, name: str = "", namespace: str = "") -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{root}/{self.api_version}{scope}/{self.plural}" + (f"/{quote(name, safe='')}" if name else "")

    def new(
        self,
        name: str,
        namespace: str = "",
        *,
        labels: Object | None = None,
        annotations: Object | None = None,
        **body: Any,
    ) -> Object:
        metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
        return {
            "apiVersion": self.api_version,
            "kind": self.name,
            "metadata": {key: value for key, value in metadata.items() if value},
            **body,
        }


RBAC_GROUP = "rbac.authorization.k8s.io"
_RBAC = f"{RBAC_GROUP}/v1"

NAMESPACE = Kind("Namespace", "v1", "namespaces")
RESOURCE_QUOTA = Kind("ResourceQuota", "v1", "resourcequotas", ("spec",), (("spec", "scopes"),), quantities=True)
LIMIT_RANGE = Kind("LimitRange", "v1", "limitranges", ("spec",), quantities=True)
NETWORK_POLICY = Kind("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies", ("spec",))
ROLE = Kind("Role", _RBAC, "roles", ("rules",))
ROLE_BINDING = Kind("RoleBinding", _RBAC, "rolebindings", ("subjects",), (("roleRef",),))
CLUSTER_ROLE = Kind("ClusterRole", _RBAC, "clusterroles", ("rules",), (("aggregationRule",),))
CLUSTER_ROLE_BINDING = Kind("ClusterRoleBinding", _RBAC, "clusterrolebindings", ("subjects",), (("roleRef",),))
SERVICE_ACCOUNT = Kind("ServiceAccount", "v1", "serviceaccounts")
CLAIM = Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims")
MIRROR = replace(CLAIM, subset="mirrors")  # a tenant can label a claim, so none outside may pass for a drive
VOLUME = Kind("PersistentVolume", "v1", "persistentvolumes")
SECRET = Kind("Secret", "v1", "secrets", ("data",), (("type",),))
CONFIG_MAP = Kind("ConfigMap", "v1", "configmaps")
NODE = Kind("Node", "v1", "nodes")
POD = Kind("Pod", "v1", "pods")
SERVICE = Kind("Service", "v1", "services")
INGRESS = Kind("Ingress", "networking.k8s.io/v1", "ingresses")
DEPLOYMENT = Kind("Deployment", "apps/v1", "deployments")
REPLICA_SET = Kind("ReplicaSet", "apps/v1", "replicasets")
STATEFUL_SET = Kind("StatefulSet", "apps/v1", "statefulsets")
JOB = Kind("Job", "batch/v1", "jobs")
DISRUPTION_BUDGET = Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets")
EVENT = Kind("Event", "v1", "events")
CRD = Kind("CustomResourceDefinition", "apiextensions.k8s.io/v1", "customresourcedefinitions")

# What we make for an owner, namespaces aside.
CHILDREN = (
    RESOURCE_QUOTA,
    LIMIT_RANGE,
    NETWORK_POLICY,
    ROLE_BINDING,
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    SERVICE_ACCOUNT,
)
BY_NAME = {kind.name: kind for kind in (NAMESPACE, *CHILDREN, CLAIM, SECRET)}


def name_of(item: Object) -> str:
    return item["metadata"]["name"]


def namespace_of(item: Object) -> str:
    return item["metadata"].get("namespace", "")


def key_of(item: Object) -> str:
    return f"{namespace_of(item)}/{name_of(item)}".lstrip("/")


def uid_of(item: Object) -> str:
    return item["metadata"].get("uid", "")


def labels_of(item: Object) -> dict[str, str]:
    return item["metadata"].get("labels") or {}


def annotations_of(item: Object) -> dict[str, str]:
    return item["metadata"].get("annotations") or {}


def is_terminating(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]
