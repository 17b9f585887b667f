"""What a reconcile does for a workspace: its namespace, and its two roles in Keycloak."""

from collections.abc import Mapping

from django.db.models import QuerySet

from core import permissions, quota
from core.actor import CLUSTER
from core.errors import Fault, Refused
from core.keycloak.client import Keycloak
from core.kube import apply, kinds, metadata
from core.kube.client import ClusterClient
from core.kube.kinds import Object
from core.kube.rest import KubeError
from core.sync import edits, namespaces
from core.sync.batch import Batch, BatchItem, Steps
from core.sync.merge import Spec
from core.sync.reconcilers import ResourceReconciler
from core.text import printable, time_or_none
from workspaces import manifests, services
from workspaces.models import Workspace

ROLES = ("user", "manager")


class WorkspaceReconciler(ResourceReconciler[Workspace]):
    model = Workspace
    kind = manifests.WORKSPACE
    blank = {"prettyName": None, "autoEnroll": "", "quota": None, "permissions": None, "gpuHoursPerWeek": None}
    readers = {name: services.FIELDS[name] for name in blank}
    refused_status = {"ready": False}

    def rows(self) -> QuerySet[Workspace]:
        return Workspace.objects.select_related("namespace").prefetch_related(*manifests.prefetched)

    def spec(self, row: Workspace) -> Spec:
        return {
            "prettyName": row.pretty_name,
            "autoEnroll": row.auto_enroll,
            "quota": row.quota,
            "permissions": row.permissions,
            "gpuHoursPerWeek": row.gpu_hours_per_week,
        }

    def manifest(self, row: Workspace, live: Object | None = None) -> Object:
        return manifests.custom_resource(row)

    def adopt(self, name: str, item: Object) -> Workspace:
        # A deleted workspace is known only by its namespace; if restored, it grants nothing until it is given a quota.
        fields = {"prettyName": name, "quota": {"cpu": "0", "memory": "0", "instances": 1}} | self.read(item)[0]
        known = namespaces.known_name(item, "workspace")
        return services.create(actor=CLUSTER, name=name, fields=fields, known_namespace=known)

    def store(self, row: Workspace, spec: Spec, *, recovering: bool = False) -> list[str]:
        granted = permissions.Permissions.of(spec.get("permissions")).spec()
        whole = {"quota": quota.whole(spec["quota"]), "permissions": granted}
        services.update(actor=CLUSTER, workspace=row, changes=spec | whole)
        return []

    def recover(self, row: Workspace, annotations: Mapping[str, str]) -> None:
        description = annotations.get(metadata.DESCRIPTION, "")[:2000]
        try:
            description = services.FIELDS["description"](description)
        except Refused:
            description = "\n".join(printable(line, 2000) for line in description.splitlines())
        edits.edit(
            CLUSTER,
            row,
            "update",
            description=description,
            ends_at=time_or_none(annotations.get(metadata.ENDS_AT)),
            archived_at=time_or_none(annotations.get(metadata.ARCHIVED_AT)),
            archived_by_admin=metadata.ARCHIVED_AT in annotations and annotations.get(metadata.ARCHIVED_BY) == "admin",
        )

    def plans(self, row: Workspace) -> list[namespaces.NamespacePlan]:
        return [manifests.namespace_plan(row)]

    def converge(self, cluster: ClusterClient, row: Workspace, steps: Steps) -> None:
        steps.faults[:] = [_explained(fault, row) for fault in steps.faults]
        plan, everywhere = manifests.namespace_plan(row), manifests.cluster_bindings(row)
        with steps.step():
            apply.prune(cluster, kinds.CLUSTER_ROLE_BINDING, row.owner, everywhere)
        with steps.step():
            apply.prune(cluster, kinds.ROLE_BINDING, row.owner, plan.objects, row.namespace.name)
        with steps.step():
            namespaces.converge(cluster, row.namespace, plan)
        for item in everywhere:
            with steps.step():
                apply.ensure(cluster, item)

    def sync_keycloak(self, batch: Batch, keycloak: Keycloak, items: list[BatchItem[Workspace]]) -> None:
        batch.each(items, lambda item: self._sync_roles(keycloak, item.row))

    def _sync_roles(self, keycloak: Keycloak, row: Workspace) -> None:
        """The roles outlive a deletion until the purge; each member's own reconcile has taken theirs away by then."""
        for role in (manifests.keycloak_role(row.name, role) for role in ROLES):
            if row.purging:
                keycloak.delete_role(role)
            elif row.active:
                keycloak.ensure_role(role, row.pretty_name)

    def keycloak_drift(self, keycloak: Keycloak) -> list[Workspace]:
        present = keycloak.role_names()
        return [
            row
            for row in Workspace.objects.all()
            if row.active and not present.issuperset(manifests.keycloak_role(row.name, role) for role in ROLES)
        ]

    def status(self, row: Workspace, *, healthy: bool, subscriptions: dict[str, str]) -> Object:
        return {
            "ready": healthy and row.namespace.usable,
            "namespace": row.namespace.cr_status(),
            "subscription": subscriptions,
        }


def _explained(fault: Fault, row: Workspace) -> Fault:
    """The latest CRD holds fewer quotas than the baseline, and the API server says so in terms of its schema."""
    is_invalid = isinstance(fault, KubeError) and fault.status == 422
    if not is_invalid or not any(f"spec.quota.{part}" in str(fault) for part in ("cpu", "memory")):
        return fault
    message = (
        f"The installed Workspace CRD cannot hold a quota of `{row.quota['cpu']}` CPU and `{row.quota['memory']}`. "
        "Give CPU as a whole number from `1`, and at least `1Gi` of memory. Until then the Workspace is not written."
    )
    return Fault(message, lasting=True)
