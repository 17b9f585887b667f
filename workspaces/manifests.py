"""Pure builders for a workspace's CR and namespace."""

from collections.abc import Callable

from django.conf import settings

from core import names, quota
from core.kube import crownlabs, kinds, metadata
from core.kube.kinds import Kind, Object
from core.kube.manifests import ManifestBuilder, role_ref
from core.permissions import Permissions
from core.sync.namespaces import DesiredState, NamespacePlan, deletion_annotations, name_annotations
from core.text import timestamp
from workspaces.models import Workspace

WORKSPACE = Kind("Workspace", "crownlabs.polito.it/v1alpha1", "workspaces")
ROLE_PREFIX = "workspace-"
_GROUP_ROLES = {
    crownlabs.VIEW_TEMPLATES: "user",
    crownlabs.MANAGE_TEMPLATES: "manager",
    crownlabs.MANAGE_VOLUMES: "manager",
}

# What add-ons change in a workspace's namespace. They run in a batch's threads, which must not use the database.
extensions: list[Callable[[Workspace, NamespacePlan], NamespacePlan]] = []
prefetched: list[str] = []  # the relations of a workspace that they read


def keycloak_role(workspace: str, role: str) -> str:
    """Keycloak keeps 255 characters of a role's name."""
    return f"{ROLE_PREFIX}{names.fit(workspace, 230)}:{role}"


def custom_resource(workspace: Workspace) -> Object:
    annotations = {
        **name_annotations(workspace),
        metadata.DESCRIPTION: workspace.description,
        metadata.ENDS_AT: timestamp(workspace.ends_at),
        metadata.ARCHIVED_AT: timestamp(workspace.archived_at),
        metadata.ARCHIVED_BY: "admin" if workspace.archived_by_admin else "",
    }
    spec = {
        "prettyName": workspace.pretty_name,
        "autoEnroll": workspace.auto_enroll,
        "quota": quota.for_cluster(workspace.quota),
        **({"permissions": workspace.permissions} if workspace.permissions else {}),
        **({} if workspace.gpu_hours_per_week is None else {"gpuHoursPerWeek": workspace.gpu_hours_per_week}),
    }
    return WORKSPACE.new(
        workspace.name,
        labels={**metadata.selector(), metadata.AUTO_ENROLL: workspace.auto_enroll or "disabled"},
        annotations={key: value for key, value in annotations.items() if value},
        spec=spec,
    )


def namespace_plan(workspace: Workspace) -> NamespacePlan:
    """In our own layout it has no binding: each manager's is made by that manager's reconcile, from their own CR."""
    want = DesiredState.GONE if workspace.purging else DesiredState.OPEN if workspace.active else DesiredState.FROZEN
    permissions, name = Permissions.of(workspace.permissions), workspace.namespace.name
    builder = ManifestBuilder(workspace.owner, metadata.selector(), permissions, workspace.namespace.enforced)
    annotations = (
        name_annotations(workspace)
        | deletion_annotations(workspace)
        | {metadata.ARCHIVED_AT: timestamp(workspace.archived_at)}
    )
    groups = _GROUP_ROLES if settings.PORTAL_CROWNLABS else {}
    plan = NamespacePlan.build(
        want,
        builder,
        "workspace",
        builder.namespace(name, {metadata.TYPE: "workspace", metadata.COURSE: names.fit(workspace.name)}, annotations),
        settings.PORTAL_WORKSPACE_QUOTA,
        [builder.binding(role, name, role, _group(workspace, holders)) for role, holders in groups.items()],
    )
    for extend in extensions:
        plan = extend(workspace, plan)
    return plan


def _group(workspace: Workspace, role: str) -> list[Object]:
    return [crownlabs.group(keycloak_role(workspace.name, role))]


def cluster_bindings(workspace: Workspace) -> list[Object]:
    """CrownLabs' frontend needs a manager to reach every Instance and Tenant."""
    return [
        ManifestBuilder(workspace.owner, metadata.selector()).new(
            kinds.CLUSTER_ROLE_BINDING,
            f"{role}-{names.fit(workspace.name, 200)}",
            roleRef=role_ref(role),
            subjects=_group(workspace, "manager"),
        )
        for role in (crownlabs.MANAGE_INSTANCES, crownlabs.MANAGE_TENANTS)
        if settings.PORTAL_CROWNLABS and workspace.active
    ]
