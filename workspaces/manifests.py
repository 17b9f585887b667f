"""Pure builders for a workspace's CRD, CR and namespace."""

from collections.abc import Callable

from django.conf import settings

from core import names, quota
from core.kube import crownlabs, definitions, kinds, marks
from core.kube.definitions import column, record, typed
from core.kube.kinds import Kind, Object
from core.kube.manifests import Builder, role_ref
from core.sync.namespaces import Plan, Want, deletion_marks, name_marks
from core.text import timestamp
from workspaces.models import AutoEnroll, Workspace

WORKSPACE = Kind("Workspace", "crownlabs.polito.it/v1alpha1", "workspaces")
ROLE_PREFIX = "workspace-"
_GROUP_ROLES = {
    crownlabs.VIEW_TEMPLATES: "user",
    crownlabs.MANAGE_TEMPLATES: "manager",
    crownlabs.MANAGE_VOLUMES: "manager",
}

# What add-ons change in a workspace's namespace. They may read the database.
extensions: list[Callable[[Workspace, Plan], Plan]] = []


def keycloak_role(workspace: str, role: str) -> str:
    """Keycloak keeps 255 characters of a role's name."""
    return f"{ROLE_PREFIX}{names.fit(workspace, 230)}:{role}"


def custom_resource(workspace: Workspace) -> Object:
    annotations = {
        **name_marks(workspace),
        marks.DESCRIPTION: workspace.description,
        marks.ENDS_AT: timestamp(workspace.ends_at),
        marks.ARCHIVED_AT: timestamp(workspace.archived_at),
        marks.ARCHIVED_BY: "admin" if workspace.archived_by_admin else "",
    }
    spec = {
        "prettyName": workspace.pretty_name,
        "autoEnroll": workspace.auto_enroll,
        "quota": quota.for_cluster(workspace.quota) | (workspace.extra_quota or {}),
    }
    return WORKSPACE.new(
        workspace.name,
        labels={**marks.selector(), marks.AUTO_ENROLL: workspace.auto_enroll or "disabled"},
        annotations={key: value for key, value in annotations.items() if value},
        spec=spec,
    )


def namespace_plan(workspace: Workspace) -> Plan:
    """In our own layout it has no binding: each manager's is made by that manager's pass, from their own CR."""
    want = Want.GONE if workspace.purging else Want.OPEN if workspace.active else Want.FROZEN
    builder, name = Builder(workspace.owner, marks.selector()), workspace.namespace.name
    annotations = (
        name_marks(workspace) | deletion_marks(workspace) | {marks.ARCHIVED_AT: timestamp(workspace.archived_at)}
    )
    groups = _GROUP_ROLES if settings.PORTAL_CROWNLABS else {}
    plan = Plan(
        want,
        builder.namespace(name, {marks.TYPE: "workspace"}, annotations),
        builder.guards("workspace", name, settings.PORTAL_WORKSPACE_QUOTA, frozen=want is Want.FROZEN),
        [builder.binding(role, name, role, _group(workspace, holders)) for role, holders in groups.items()],
        builder.retired("workspace", name, frozen=want is Want.FROZEN),
    )
    for extend in extensions:
        plan = extend(workspace, plan)
    return plan


def _group(workspace: Workspace, role: str) -> list[Object]:
    return [crownlabs.group(keycloak_role(workspace.name, role))]


def cluster_bindings(workspace: Workspace) -> list[Object]:
    """CrownLabs' frontend needs a manager to reach every Instance and Tenant."""
    return [
        Builder(workspace.owner, marks.selector()).new(
            kinds.CLUSTER_ROLE_BINDING,
            f"{role}-{names.fit(workspace.name, 200)}",
            roleRef=role_ref(role),
            subjects=_group(workspace, "manager"),
        )
        for role in (crownlabs.MANAGE_INSTANCES, crownlabs.MANAGE_TENANTS)
        if settings.PORTAL_CROWNLABS and workspace.active
    ]


def definition() -> Object:
    spec = {
        "prettyName": typed("string", "The name that people see."),
        "autoEnroll": typed("string", "Whether people can join by themselves. Empty means no.", enum=AutoEnroll.values),
        "quota": definitions.quota("What each member adds to their own quota.", min_instances=1),
    }
    status = {
        "namespace": definitions.namespace_status("The namespace that the managers share."),
        "subscription": definitions.subscriptions(),
        "ready": typed("boolean", "True when the last pass went through."),
    }
    return definitions.definition(
        WORKSPACE,
        "A course.",
        record("What the course should be.", spec, ("prettyName", "quota")),
        record("What the portal last saw.", status),
        [
            column("Pretty Name", ".spec.prettyName"),
            column("Namespace", ".status.namespace.name"),
            column("Ready", ".status.ready"),
        ],
    )
