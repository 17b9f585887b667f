"""Pure builders for a workspace's CRD, CR and namespace."""

from collections.abc import Callable

from django.conf import settings

from core import names, quota
from core.kube import definitions, marks
from core.kube.definitions import column, record, typed
from core.kube.kinds import Kind, Object
from core.kube.manifests import Builder
from core.sync.namespaces import Plan, Want, deletion_marks, name_marks
from core.text import timestamp
from workspaces.models import AutoEnroll, Workspace

WORKSPACE = Kind("Workspace", "crownlabs.polito.it/v1alpha1", "workspaces")
ROLE_PREFIX = "workspace-"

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
        "quota": quota.for_cluster(workspace.quota),
    }
    return WORKSPACE.new(
        workspace.name,
        labels={**marks.selector(), marks.AUTO_ENROLL: workspace.auto_enroll or "disabled"},
        annotations={key: value for key, value in annotations.items() if value},
        spec=spec,
    )


def namespace_plan(workspace: Workspace) -> Plan:
    """It has no binding of its own: each manager's is made by that manager's pass, from their own CR."""
    want = Want.GONE if workspace.purging else Want.OPEN if workspace.active else Want.FROZEN
    builder, name = Builder(workspace.owner, marks.selector()), workspace.namespace.name
    annotations = (
        name_marks(workspace) | deletion_marks(workspace) | {marks.ARCHIVED_AT: timestamp(workspace.archived_at)}
    )
    plan = Plan(
        want,
        builder.namespace(name, {marks.TYPE: "workspace"}, annotations),
        builder.guards("workspace", name, settings.PORTAL_WORKSPACE_QUOTA, frozen=want is Want.FROZEN),
        bindings=[],
    )
    for extend in extensions:
        plan = extend(workspace, plan)
    return plan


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
