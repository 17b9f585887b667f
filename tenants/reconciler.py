"""What a reconcile does for a tenant: take away what is no longer theirs, then give what is."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.db.models import Prefetch, QuerySet

from core import names, quota
from core.actor import CLUSTER
from core.errors import Fault
from core.keycloak.client import Keycloak
from core.kube import apply, crownlabs, kinds, metadata
from core.kube.client import Client, ClusterClient
from core.kube.kinds import Kind, Object
from core.kube.manifests import INSTANCES, QUOTA_NAMES
from core.kube.metadata import Owner
from core.sync import cr_fallback, lifecycle, namespaces, queue
from core.sync.batch import Batch, BatchItem, Steps
from core.sync.merge import Spec
from core.sync.models import ManagedNamespace
from core.sync.reconcilers import ParsedCR, ResourceReconciler
from core.text import time_or_none
from core.transactions import writing
from tenants import access, adoption, crd_versions, drive, manifests, services, specs
from tenants.accounts import keycloak_users, reconciler
from tenants.enrolment import assistants
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Block
from tenants.models import Tenant
from tenants.quota import Breakdown
from workspaces.models import Workspace

State = ManagedNamespace.State


class TenantReconciler(ResourceReconciler[Tenant]):
    model = Tenant
    kind = manifests.TENANT
    blank = specs.BLANK
    readers = specs.READERS
    by_entry = ("workspaces",)
    extra_fields = ("personalWorkspace",)
    refused_status = {
        "ready": False,
        "personalNamespace": {"created": False},
        "sandboxNamespace": {"created": False},
        "failingWorkspaces": [],
        "subscriptions": {},
    }

    def rows(self) -> QuerySet[Tenant]:
        blocks = Prefetch("blocks", Block.objects.select_related("workspace"))
        return access.with_details(Tenant.objects.all()).prefetch_related(blocks)

    def spec(self, row: Tenant) -> Spec:
        return specs.of(row)

    def manifest(self, row: Tenant, live: Object | None = None) -> Object:
        return manifests.custom_resource(row, live)

    def adopt(self, name: str, item: Object) -> Tenant:
        return specs.adopt(name, item)

    def adopt_many(self, crs: Sequence[tuple[Object, ParsedCR]]) -> list[Tenant]:
        return adoption.adopt_many(crs)

    def store(self, row: Tenant, spec: Spec, *, recovering: bool = False) -> list[str]:
        return specs.store(row, spec, recovering=recovering)

    def recover(self, row: Tenant, annotations: Mapping[str, str]) -> None:
        specs.recover(row, annotations)

    def recover_entries(self, row: Tenant, annotations: Mapping[str, str]) -> None:
        assistants.recover(row, annotations)

    def extras(self, cr: Object) -> dict[str, Any]:
        return {"extra_quota": specs.personal_workspace(cr)}

    def fit_spec(self, cr: Object, spec: Spec) -> Spec:
        return crd_versions.with_override(cr, spec)

    def withheld(self, cr: Object) -> list[str]:
        return ["publicKeys"] if metadata.WITHHELD_KEYS in kinds.annotations_of(cr) else []

    def fit_status(self, row: Tenant | None, cr: Object, status: Object) -> Object:
        return crd_versions.status(row, cr, status)

    def prerequisites(self, cr: Object) -> list[Owner]:
        return [Owner(Workspace.kind, name) for name in self.read(cr)[0].get("workspaces", ())]

    def inherit(self, row: Tenant, cr: Object, own: list[tuple[Kind, Object]], *, is_new: bool) -> None:
        """Its ClusterRole keeps its name, and the keep-alive goes on from the last visit to CrownLabs."""
        for name in (kinds.name_of(item) for kind, item in own if kind is kinds.CLUSTER_ROLE):
            if not row.access_name and name != manifests.usual_access_name(row):
                row.access_name = name
        if is_new:
            row.active_at = row.last_login or time_or_none(cr["metadata"].get("creationTimestamp")) or row.active_at
            row.idle = row.is_away()
        row.save(update_fields=["access_name", "active_at", "idle"])

    def plans(self, row: Tenant) -> list[namespaces.NamespacePlan]:
        return [manifests.personal_plan(row), manifests.sandbox_plan(row)]

    def converge(self, cluster: ClusterClient, row: Tenant, steps: Steps) -> None:
        plans = [_personal_plan(cluster, row), manifests.sandbox_plan(row)]
        managing = manifests.manager_bindings(row)
        accounts = [*manifests.token_accounts(row), *manifests.share_accounts(row)]
        with steps.step():
            apply.prune(
                cluster, kinds.ROLE_BINDING, row.owner, [*managing, *(item for plan in plans for item in plan.granted)]
            )
        with steps.step():
            apply.prune(cluster, kinds.SERVICE_ACCOUNT, row.owner, accounts, settings.PORTAL_TOKEN_NAMESPACE)
        for record, plan in zip(row.namespaces, plans, strict=True):
            with steps.step():
                namespaces.converge(cluster, record, plan)
        with steps.step():
            _converge_self_access(cluster, row, steps)
        if settings.PORTAL_DRIVE_CLASS:
            with steps.step():
                drive.converge(cluster, row)
        for item in accounts:
            with steps.step():
                apply.ensure(cluster, item)
        for item in managing:
            with steps.step():
                _grant_in_workspace(cluster, item)

    def settle(self, row: Tenant) -> None:
        """A sandbox that is kept though switched off has a purge date; one that is gone has none."""
        if row.access_name:
            stale = Tenant.objects.filter(pk=row.pk, access_name="")
            if stale.exists():
                with writing():
                    stale.update(access_name=row.access_name)
                    queue.touch(row, bulk=True)
        kept = row.sandbox.state == State.FROZEN and not row.create_sandbox
        record = ManagedNamespace.objects.filter(pk=row.sandbox_id)
        if row.sandbox.state == State.ABSENT and row.sandbox.purge_after:
            record.update(purge_after=None, purge_approved=False)
        elif kept and not row.sandbox.purge_after:
            with writing():
                if Tenant.objects.filter(pk=row.pk, create_sandbox=False).exists():
                    record.filter(purge_after=None).update(purge_after=lifecycle.end_of_grace(), purge_approved=False)
                    queue.touch(row, bulk=True)

    def converge_quota(self, cluster: ClusterClient, row: Tenant) -> bool:
        wanted = _personal_plan(cluster, row).guards[0]
        live = cluster.get(kinds.RESOURCE_QUOTA, kinds.name_of(wanted), kinds.namespace_of(wanted))
        if not live or not row.owner.has_marked(live) or not row.personal.usable:
            return False
        if len({kinds.annotations_of(one).get(metadata.GRANTS_DIGEST) for one in (live, wanted)}) > 1:
            return False
        apply.converge(cluster, wanted, live)
        return True

    def write_quota(self, cluster: Client, row: Tenant) -> bool:
        """The API server checks what `converge_quota` does. Its answer shows whether any other limit differs."""
        if not row.personal.usable:
            return False
        wanted = _personal_plan(cluster, row).guards[0]
        marks, hard = kinds.annotations_of(wanted), wanted["spec"]["hard"]
        granted = hard.keys() & {*Breakdown.of(row).granted.hard(), INSTANCES}
        live = cluster.set_if(
            kinds.RESOURCE_QUOTA,
            wanted,
            {("metadata", "annotations", key): marks[key] for key in (metadata.OWNER, metadata.GRANTS_DIGEST)},
            {("spec", "hard", key): hard[key] for key in granted},
        )
        apply.converge(cluster, wanted, live)
        return True

    def cluster_scoped(self, row: Tenant) -> list[Object]:
        return manifests.self_access(row)

    def distrust(self, row: Tenant) -> None:
        reason = "Deleted since the database's backup. Its keys, roles and blocks are the backup's: check them first."
        services.suspend(actor=CLUSTER, tenant=row, reason=reason)

    def prepare_keycloak(self, batch: Batch, keycloak: Keycloak, items: list[BatchItem[Tenant]]) -> None:
        keycloak_users.bind(batch, keycloak, items)

    def sync_keycloak(self, batch: Batch, keycloak: Keycloak, items: list[BatchItem[Tenant]]) -> None:
        reconciler.sync(batch, keycloak, items)

    def keycloak_drift(self, keycloak: Keycloak) -> list[Tenant]:
        return reconciler.drifted(keycloak)

    def status(self, row: Tenant, *, healthy: bool, subscriptions: dict[str, str]) -> Object:
        failing = Entitlements.of(row).failing
        provided = (row.idle or row.personal.usable) and (not row.create_sandbox or row.sandbox.usable)
        return {
            "ready": healthy and row.active and provided and not failing,
            "personalNamespace": row.personal.cr_status(),
            "sandboxNamespace": row.sandbox.cr_status(),
            "failingWorkspaces": failing,
            "subscriptions": subscriptions,
            "quota": quota.for_cluster(Breakdown.of(row).granted.spec()),
        }

    def warnings(self, row: Tenant, cr: Object) -> list[tuple[str, str]]:
        problems = {key.line: key.problem for key in row.keys.all()}
        unstorable = "This is a private key, or not text. It is ignored; remove it and replace the key pair."
        failing = Entitlements.of(row).failing
        return [
            *(
                ("BadKey", f"spec.publicKeys[{index}] is not served. {problem}")
                for index, line in enumerate(cr.get("spec", {}).get("publicKeys") or [])
                if (problem := problems.get(line) if specs.is_storable(line) else unstorable)
            ),
            *(("FailingWorkspace", f"Workspace {name} does not exist, or takes no candidates.") for name in failing),
            *([("QuotaInAnnotation", crd_versions.OVERRIDE_NOTE)] if row.quota and crd_versions.is_latest(cr) else []),
        ]


def _personal_plan(cluster: ClusterClient, row: Tenant) -> namespaces.NamespacePlan:
    """The CrownLabs of the latest CRDs gives no storage but what a workspace grants, and in its place neither do we."""
    closed = settings.PORTAL_CROWNLABS and not row.deleted_at and _has_latest_crd(cluster, row)
    if closed and not row.personal.enforced:  # while a site only warns, this limit is kept but not added
        live = cluster.get(kinds.RESOURCE_QUOTA, QUOTA_NAMES["tenant"], row.personal.name)
        closed = not live or quota.STORAGE in live["spec"].get("hard", {})
    return manifests.personal_plan(row, storage_by_grant=closed)


def _has_latest_crd(cluster: ClusterClient, row: Tenant) -> bool:
    """A dry run has no CRDs to read, and a new Tenant no status to tell from."""
    cr = cluster.get(manifests.TENANT, row.name)
    if cr and cr.get("status"):
        return crd_versions.is_latest(cr)
    crd = cluster.get(kinds.CRD, manifests.TENANT.definition)
    return crd is not None and cr_fallback.can_hold(crd, ("personalWorkspace",))


def _converge_self_access(cluster: ClusterClient, row: Tenant, steps: Steps) -> None:
    """CrownLabs gave `a.b` the name that `a-b` would get. That one then takes another, which `settle` stores."""
    role, binding = manifests.self_access(row)
    if not row.active or not settings.PORTAL_SELF_ACCESS:
        with steps.step():
            apply.remove(cluster, binding)
        apply.remove(cluster, role)
        return
    try:
        apply.ensure(cluster, role)
    except apply.NotOurs as fault:
        holder = Owner.of(fault.live) or crownlabs.made_for(fault.live)
        if holder == row.owner:
            raise namespaces.NotTakenOver(kinds.CLUSTER_ROLE, kinds.name_of(role)) from None
        if not holder or row.access_name:
            raise
        row.access_name = names.hashed(manifests.usual_access_name(row), row.name, names.MAX_NAME)
        role, binding = manifests.self_access(row)
        apply.ensure(cluster, role)
    apply.ensure(cluster, binding)


def _grant_in_workspace(cluster: ClusterClient, binding: Object) -> None:
    """The database may lag, so check that the namespace is still an open workspace's before letting anyone in."""
    name = kinds.namespace_of(binding)
    namespace = cluster.get(kinds.NAMESPACE, name) or kinds.NAMESPACE.new(name)
    owner = Owner.of(namespace)
    ended = kinds.annotations_of(namespace).keys() & {metadata.DELETED_AT, metadata.ARCHIVED_AT}
    closed = kinds.is_terminating(namespace) or ended
    if closed or not owner or owner.kind != Workspace.kind:
        raise Fault(f"Waiting for namespace {name}.")
    apply.ensure(cluster, binding)
