"""What an operator installs once: the CRDs, the roles that we hand out, the portal's own account, and its limits."""

from django.conf import settings

from core.kube import events, inspection, kinds, marks
from core.kube.kinds import RBAC_GROUP, Object
from core.kube.manifests import role_ref, service_account
from portal import policies
from portal.webhook import configuration as webhook
from tenants.definition import definition as tenant_definition
from tenants.manifests import INSTANCES_ROLE
from workspaces.manifests import definition as workspace_definition

ACCOUNT = marks.MANAGER
CROWNLABS = "crownlabs.polito.it"
READ = "get list watch"
WRITE = f"{READ} create patch delete"
ALL = f"{WRITE} update deletecollection"


def _rule(group: str, resources: str, verbs: str, names: list[str] | None = None) -> Object:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return rule | ({"resourceNames": names} if names else {})


def _workload_rules() -> list[Object]:
    """No Roles, RoleBindings or NetworkPolicies; no Endpoints either, which could point a Service past the policies."""
    return [
        _rule("", "pods configmaps secrets services serviceaccounts persistentvolumeclaims", ALL),
        _rule("", "pods/attach pods/exec pods/portforward pods/proxy services/proxy", "get create"),
        _rule("", "pods/log pods/status endpoints events limitranges resourcequotas", READ),
        _rule("", "namespaces", "get"),
        _rule(
            "apps", "deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale", ALL
        ),
        _rule("apps", "controllerrevisions daemonsets", READ),
        _rule("", "replicationcontrollers", READ),  # `kubectl get all` asks for these and for daemonsets
        _rule("autoscaling", "horizontalpodautoscalers", ALL),
        _rule("batch", "jobs cronjobs", ALL),
        _rule("networking.k8s.io", "ingresses", ALL),
        _rule("networking.k8s.io", "networkpolicies", READ),
        _rule("discovery.k8s.io", "endpointslices", READ),
        _rule("events.k8s.io", "events", READ),
        _rule("metrics.k8s.io", "pods", READ),
    ]


def handed_out() -> list[str]:
    return sorted({INSTANCES_ROLE, inspection.ROLE, settings.PORTAL_TENANT_ROLE, settings.PORTAL_MANAGER_ROLE})


def _portal_rules() -> list[Object]:
    """We hand roles out with `bind`, so this account holds none of their rights: it reads no secret, starts no pod."""
    return [
        _rule(CROWNLABS, "tenants workspaces", WRITE),
        _rule(CROWNLABS, "tenants/status workspaces/status", "patch"),
        _rule(
            "apiextensions.k8s.io",
            "customresourcedefinitions",
            "get",
            [f"tenants.{CROWNLABS}", f"workspaces.{CROWNLABS}"],
        ),
        _rule("", "namespaces resourcequotas limitranges", WRITE),
        _rule("networking.k8s.io", "networkpolicies", WRITE),
        _rule(RBAC_GROUP, "rolebindings clusterroles clusterrolebindings", WRITE),
        _rule(RBAC_GROUP, "clusterroles", "bind", handed_out()),
        _rule("", "pods", "list deletecollection"),  # to stop a suspended tenant's workloads
        _rule("", "events", "list watch"),
    ]


def _local_rules() -> dict[str, list[Object]]:
    return {
        events.NAMESPACE: [_rule("", "events", "get create")],
        settings.PORTAL_TOKEN_NAMESPACE: [
            _rule("", "serviceaccounts", WRITE),
            _rule("", "serviceaccounts/token", "create"),
        ],
    }


def needed_rights() -> dict[str, list[Object]]:
    """The portal's rules by namespace; the empty name stands for the whole cluster."""
    return {"": _portal_rules(), **_local_rules()}


def everything() -> list[Object]:
    subjects = [service_account(ACCOUNT, settings.PORTAL_NAMESPACE)]
    restricted = {marks.POD_SECURITY + "enforce": "restricted"}
    local = [
        item
        for namespace, rules in _local_rules().items()
        for item in (
            kinds.ROLE.new(ACCOUNT, namespace, rules=rules),
            kinds.ROLE_BINDING.new(ACCOUNT, namespace, roleRef=role_ref(ACCOUNT, "Role"), subjects=subjects),
        )
    ]
    return [
        tenant_definition(),
        workspace_definition(),
        kinds.NAMESPACE.new(settings.PORTAL_NAMESPACE),
        kinds.NAMESPACE.new(settings.PORTAL_TOKEN_NAMESPACE, labels=restricted),
        kinds.SERVICE_ACCOUNT.new(ACCOUNT, settings.PORTAL_NAMESPACE),
        kinds.CLUSTER_ROLE.new(INSTANCES_ROLE, rules=[_rule(CROWNLABS, "instances instances/status", ALL)]),
        kinds.CLUSTER_ROLE.new("tenant-portal-workloads", rules=_workload_rules()),
        kinds.CLUSTER_ROLE.new(
            "tenant-portal-workspace-manager", rules=[*_workload_rules(), _rule(CROWNLABS, "templates", ALL)]
        ),
        kinds.CLUSTER_ROLE.new(
            inspection.ROLE,
            rules=[_rule(kind.api_version.rpartition("/")[0], kind.plural, "list") for kind in inspection.KINDS],
        ),
        kinds.CLUSTER_ROLE.new(ACCOUNT, rules=_portal_rules()),
        kinds.CLUSTER_ROLE_BINDING.new(ACCOUNT, roleRef=role_ref(ACCOUNT), subjects=subjects),
        *local,
        *policies.everything(needed_rights()),
        *(webhook.configurations() if settings.PORTAL_CROWNLABS else ()),
    ]
