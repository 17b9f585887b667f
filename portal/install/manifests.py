"""What an operator installs once: the CRDs, the roles that we hand out, the portal's own account, and its limits."""

from collections.abc import Iterator

from django.conf import settings

from addons import hooks
from core.kube import crownlabs, events, inspection, kinds, metadata
from core.kube.kinds import RBAC_GROUP, Object
from core.kube.manifests import role_ref, rule, service_account
from portal.install import default_limits, guards, policies, teams
from portal.webhook import configuration as webhook
from teaching.assignments.manifests import RBAC_ROLE, READ_ROLE
from teaching.assignments.starter import account as starter_account
from tenants.crd import definition as tenant_definition
from tenants.manifests import INSTANCES_ROLE
from workspaces.crd import definition as workspace_definition

ACCOUNT = metadata.MANAGER
CROWNLABS = "crownlabs.polito.it"
READ = "get list watch"
WRITE = f"{READ} create patch delete"
ALL = f"{WRITE} update deletecollection"
STORAGE_READER = "tenant-portal-storage-classes"
_JUDGED = {
    "": "persistentvolumeclaims services",
    "apps": "deployments statefulsets",
    "batch": "cronjobs",
    "networking.k8s.io": "ingresses",
    "policy": "poddisruptionbudgets",
}


def _workload_rules() -> list[Object]:
    """No Roles, RoleBindings or NetworkPolicies; no Endpoints either, which could point a Service past the policies."""
    return [
        rule("", "pods configmaps secrets services serviceaccounts persistentvolumeclaims", ALL),
        rule("", "pods/attach pods/exec pods/portforward pods/proxy services/proxy", "get create"),
        rule("", "pods/ephemeralcontainers pods/resize", "get patch update"),  # the first is for `kubectl debug`
        rule("", "pods/log pods/status endpoints events limitranges resourcequotas", READ),
        rule("", "namespaces", "get"),
        rule(
            "apps", "deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale", ALL
        ),
        rule("apps", "controllerrevisions daemonsets", READ),
        rule("", "replicationcontrollers", READ),  # `kubectl get all` asks for these and for daemonsets
        rule("autoscaling", "horizontalpodautoscalers", ALL),
        rule("batch", "jobs cronjobs", ALL),
        rule("policy", "poddisruptionbudgets", ALL),
        rule("networking.k8s.io", "ingresses", ALL),
        rule("networking.k8s.io", "networkpolicies", READ),
        rule("discovery.k8s.io", "endpointslices", READ),
        rule("events.k8s.io", "events", READ),
        rule("metrics.k8s.io", "pods", READ),
    ]


def _read_rules() -> list[Object]:
    """For a team after its deadline. `get` on the subresources left out opens a shell or a connection."""
    closed = {"secrets", "pods/attach", "pods/exec", "pods/portforward", "pods/proxy", "services/proxy"}
    rules = [*_workload_rules(), rule(RBAC_GROUP, "roles rolebindings", READ)]
    return [
        one | {"resources": resources, "verbs": [verb for verb in one["verbs"] if verb in READ.split()]}
        for one in rules
        if (resources := [name for name in one["resources"] if name not in closed])
    ]


def _rbac_rules() -> list[Object]:
    """Beside the workloads, in a Kubernetes course. The policies of `teams` keep it all inside the namespace."""
    return [
        rule(RBAC_GROUP, "roles rolebindings", ALL),
        rule("networking.k8s.io", "networkpolicies", ALL),
        rule("", "serviceaccounts/token", "create"),
        rule("", "serviceaccounts", "impersonate"),  # for `kubectl auth can-i --as`
    ]


def handed_out() -> list[str]:
    own = {INSTANCES_ROLE, inspection.ROLE, settings.PORTAL_TENANT_ROLE, settings.PORTAL_MANAGER_ROLE}
    return sorted(own.union([READ_ROLE, RBAC_ROLE], hooks.handed_out))


def _portal_rules() -> list[Object]:
    """We hand roles out with `bind`, so this account holds none of their rights: it reads no secret, starts no pod."""
    return [
        rule(CROWNLABS, "tenants workspaces", WRITE),
        rule(CROWNLABS, "tenants", "update"),  # CrownLabs grants it to each tenant, and we keep or take over that role
        rule(CROWNLABS, "tenants/status workspaces/status", "patch"),
        rule(
            "apiextensions.k8s.io",
            "customresourcedefinitions",
            "get",
            [f"tenants.{CROWNLABS}", f"workspaces.{CROWNLABS}"],
        ),
        rule("", "namespaces resourcequotas limitranges", WRITE),
        rule("networking.k8s.io", "networkpolicies", WRITE),
        rule(RBAC_GROUP, "rolebindings clusterroles clusterrolebindings", WRITE),
        rule(
            RBAC_GROUP, "clusterroles", "bind", sorted({*handed_out(), *crownlabs.ROLES})
        ),  # marking theirs takes this too
        rule("", "pods", "list watch deletecollection"),  # to record usage, and stop a suspended tenant's workloads
        rule("", "events", "list watch"),
        *(rule(group, resources, "list") for group, resources in _JUDGED.items()),  # for `plan`
        rule("apps", "replicasets", "list"),  # this and the next, to see that a refused workload is deleted
        rule("batch", "jobs", "list"),
        rule("apps", "replicasets/status statefulsets/status", "patch"),  # this and the next, for `stalled`
        rule("batch", "jobs/status", "patch"),
        rule("", "serviceaccounts", "get list create patch delete"),  # to end the tokens that a team has made
        *(_drive_rules() if settings.PORTAL_DRIVE_CLASS else ()),
    ]


def _drive_rules() -> list[Object]:
    """RBAC cannot confine `create` to a name, so a policy does."""
    return [
        rule("", "persistentvolumes", READ),
        rule("", "secrets", "create"),
        rule("", "secrets", f"{READ} patch delete", [crownlabs.DRIVE_SECRET]),
        *([rule("", "persistentvolumeclaims", "get watch create patch")] if crownlabs.has_mirrors() else ()),
    ]


def _rules_by_use() -> Iterator[tuple[str, list[Object]]]:
    """A namespace comes once for each of its uses."""
    yield "", _portal_rules()
    if settings.PORTAL_DRIVE_CLASS:
        yield settings.PORTAL_DRIVE_NAMESPACE, [rule("", "persistentvolumeclaims", WRITE)]
    if crownlabs.has_mirrors():
        yield settings.PORTAL_DRIVE_NAMESPACE, [rule("batch", "jobs", "get watch create")]
    yield policies.PROBE, [rule(group, resources, "create") for group, resources in [("", "pods"), *_JUDGED.items()]]
    yield events.NAMESPACE, [rule("", "events", "get create")]
    tokens = [rule("", "serviceaccounts", WRITE), rule("", "serviceaccounts/token", "create")]
    records = rule("", "configmaps", "get list create patch delete")  # the checkpoint, and the assignments
    yield settings.PORTAL_TOKEN_NAMESPACE, [*tokens, records]
    for source in hooks.rights:
        yield from source().items()


def needed_rights() -> dict[str, list[Object]]:
    """The portal's rules by namespace; the empty name stands for the whole cluster."""
    rights: dict[str, list[Object]] = {}
    for namespace, rules in _rules_by_use():
        rights.setdefault(namespace, []).extend(rules)
    return rights


def _namespaces() -> list[Object]:
    """Each once: applying one a second time would take away the labels of the first."""
    enforce = metadata.POD_SECURITY + "enforce"
    labels: dict[str, Object] = {settings.PORTAL_NAMESPACE: {}}
    labels[settings.PORTAL_TOKEN_NAMESPACE] = {enforce: "restricted"}
    labels[policies.PROBE] = {metadata.ADMISSION: "enforce", enforce: settings.PORTAL_POD_SECURITY}
    if settings.PORTAL_DRIVE_CLASS:
        labels.setdefault(settings.PORTAL_DRIVE_NAMESPACE, {})
    return [kinds.NAMESPACE.new(name, labels=own or None) for name, own in labels.items()]


def _starter_account() -> list[Object]:
    """With a team's roles in the probe namespace. A binding's role cannot change, so it is in the binding's name."""
    name, subjects = starter_account.NAME, [starter_account.subject()]
    return [
        kinds.SERVICE_ACCOUNT.new(name, settings.PORTAL_TOKEN_NAMESPACE),
        *(
            kinds.ROLE_BINDING.new(f"{name}-{role}", policies.PROBE, roleRef=role_ref(role), subjects=subjects)
            for role in (settings.PORTAL_TENANT_ROLE, RBAC_ROLE)
        ),
    ]


def everything() -> list[Object]:
    subjects = [service_account(ACCOUNT, settings.PORTAL_NAMESPACE)]
    everyone = {"apiGroup": RBAC_GROUP, "kind": "Group", "name": "system:authenticated"}
    rights = needed_rights()
    local = [
        item
        for namespace, rules in rights.items()
        if namespace
        for item in (
            kinds.ROLE.new(ACCOUNT, namespace, rules=rules),
            kinds.ROLE_BINDING.new(ACCOUNT, namespace, roleRef=role_ref(ACCOUNT, "Role"), subjects=subjects),
        )
    ]
    return [
        tenant_definition(),
        workspace_definition(),
        *_namespaces(),
        kinds.SERVICE_ACCOUNT.new(ACCOUNT, settings.PORTAL_NAMESPACE),
        kinds.CLUSTER_ROLE.new(INSTANCES_ROLE, rules=[rule(CROWNLABS, "instances instances/status", ALL)]),
        kinds.CLUSTER_ROLE.new("tenant-portal-workloads", rules=_workload_rules()),
        kinds.CLUSTER_ROLE.new(READ_ROLE, rules=_read_rules()),
        kinds.CLUSTER_ROLE.new(RBAC_ROLE, rules=_rbac_rules()),
        kinds.CLUSTER_ROLE.new(
            "tenant-portal-workspace-manager",
            rules=[*_workload_rules(), rule(CROWNLABS, "templates", ALL), *hooks.manager_rules],
        ),
        kinds.CLUSTER_ROLE.new(
            inspection.ROLE,
            rules=[rule(kind.api_version.rpartition("/")[0], kind.plural, "list") for kind in inspection.KINDS],
        ),
        kinds.CLUSTER_ROLE.new(STORAGE_READER, rules=[rule("storage.k8s.io", "storageclasses", READ)]),
        kinds.CLUSTER_ROLE_BINDING.new(STORAGE_READER, roleRef=role_ref(STORAGE_READER), subjects=[everyone]),
        kinds.CLUSTER_ROLE.new(ACCOUNT, rules=rights[""]),
        kinds.CLUSTER_ROLE_BINDING.new(ACCOUNT, roleRef=role_ref(ACCOUNT), subjects=subjects),
        *(item for source in hooks.manifests for item in source()),
        *local,
        *_starter_account(),
        *policies.everything(needed_rights()),
        *guards.everything(),
        *teams.everything(),
        *(default_limits.everything(version) if (version := settings.PORTAL_MUTATING_POLICY) else ()),
        *(webhook.configurations() if settings.PORTAL_CROWNLABS else ()),
    ]
