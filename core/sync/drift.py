"""Finding where the cluster and the database differ, by dry runs: for the watcher, the drift check and `plan`."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial

from django.conf import settings
from django.utils import timezone

from core.actor import SYSTEM
from core.errors import Fault
from core.keycloak import client as keycloak
from core.kube import crownlabs, kinds, metadata
from core.kube.cache import ClusterCache
from core.kube.client import Client
from core.kube.dry_run import DryRunClient, PlannedChange
from core.kube.kinds import Kind, is_terminating, key_of, uid_of
from core.kube.metadata import Owner
from core.metrics import recording
from core.querysets import CHUNK_SIZE, chunks, frozen_heap
from core.sync import (
    checkpoint,
    cr_adoption,
    cr_import,
    crownlabs_takeover,
    edits,
    merge,
    namespaces,
    queue,
    quota_changes,
    reconcilers,
    versions,
)
from core.sync.batch import Steps
from core.sync.cr_sync import cr_patch, read_crd_uid, status_patch
from core.sync.crownlabs_objects import KindAndObject
from core.sync.models import Queued, Resource
from core.sync.quota_usage import REFUSALS, record_quotas, record_refusals
from core.sync.reconcilers import NamespaceReconciler, ResourceReconciler
from core.transactions import writing

logger = logging.getLogger(__name__)

LABELLED = {"labelSelector": metadata.CROWNLABS_MANAGED_BY}  # ours carry it, and so do those that we take over
FEW = 10  # up to so many repairs at once go ahead of bulk work
OLDER = "the cluster is older than the database"
KEPT = (kinds.NAMESPACE, kinds.CLAIM)  # what outlasts a deleted CR


@dataclass(frozen=True)
class Drift:
    reconciler: ResourceReconciler
    name: str
    row: Resource | None
    changes: list[PlannedChange]
    inherited: list[KindAndObject] | None = None  # set if it is to be taken over from CrownLabs first

    @property
    def owner(self) -> Owner:
        return Owner(self.reconciler.model.kind, self.name)


@dataclass(frozen=True)
class NamespaceDrift:
    """The same for an owner that has no CR."""

    reconciler: NamespaceReconciler
    name: str
    row: Queued | None
    changes: list[PlannedChange]

    @property
    def owner(self) -> Owner:
        return Owner(self.reconciler.model.kind, self.name)


def cached_kinds() -> dict[Kind, dict[str, str]]:
    """The kinds in a cache, with the query for each. Namespaces and CRs come whole, since others' names matter."""
    whole = [kinds.NAMESPACE, *(reconciler.kind for reconciler in reconcilers.of_resources())]
    queries: dict[Kind, dict[str, str]] = {kind: {} for kind in whole} | dict.fromkeys(kinds.CHILDREN, LABELLED)
    if settings.PORTAL_DRIVE_CLASS:
        named = {"fieldSelector": f"metadata.name={crownlabs.DRIVE_SECRET}"}
        queries |= {kinds.CLAIM: {}, kinds.VOLUME: {}, kinds.SECRET: named}
    if crownlabs.has_mirrors():
        mirrors = {"labelSelector": f"{metadata.CROWNLABS_MANAGED_BY}=tenant,{metadata.VOLUME_TYPE}=mirror"}
        queries |= {kinds.MIRROR: mirrors, kinds.JOB: {}}
    return queries


def scope(kind: Kind) -> str:
    """The one namespace where we may list this kind; empty for all."""
    if kind in (kinds.CLAIM, kinds.JOB):
        return settings.PORTAL_DRIVE_NAMESPACE
    return settings.PORTAL_TOKEN_NAMESPACE if kind is kinds.SERVICE_ACCOUNT else ""


def snapshot(client: Client) -> ClusterCache:
    cache = ClusterCache()
    for kind, query in cached_kinds().items():
        for page in client.pages(kind, scope(kind), **query):
            for item in page["items"]:
                cache.put(kind, item)
    return cache


def differences(
    cache: ClusterCache, reconciler: ResourceReconciler, row: Resource, known: Mapping[str, int] | None = None
) -> list[PlannedChange]:
    """What a reconcile of this row would do. `known` saves a query for `versions.seen`."""
    dry_run, steps = DryRunClient(cache), Steps()
    note = partial(dry_run.note, kind=reconciler.kind, item=reconciler.kind.new(row.name))
    cr = cache.get(reconciler.kind, row.name)
    if cr and not metadata.is_selected(cr):
        return []
    if not cr or is_terminating(cr):
        if not cr and not row.deleted_at and versions.left_no_trace(dry_run, reconciler, row):
            note("merge", detail="gone without a trace: written again if etcd was restored, or else deleted")
        elif not row.deleted_at:
            note(
                "import" if row.cr_uid else "create",
                detail="gone: deleted, or written again if its CRD was lost" if row.cr_uid else "",
            )
    elif versions.is_outdated(cr, row, known):
        note("delete" if row.deleted_at else "overwrite", detail=OLDER)
    elif row.deleted_at:
        note("import" if row.cr_removed else "delete")
    else:
        parsed, ours = cr_import.read(reconciler, cr), reconciler.spec(row)
        differing = [field for field, value in parsed.spec.items() if not merge.same(value, ours[field])]
        if cr_import.is_ahead(row, parsed):
            note("import", detail="the cluster is newer than the database")
            return dry_run.changes  # what follows depends on what is imported
        if differing:
            note("merge", detail=", ".join(f"spec.{field}" for field in differing))
        if cr_import.has_new_extras(row, parsed):
            note("merge", detail="quota fields of the latest CRD")
        if parsed.gitops != row.gitops or uid_of(cr) != row.cr_uid or parsed.serial != row.base_serial:
            note("merge", detail="metadata")
        if patch := cr_patch(reconciler, row, cr, ours) | status_patch(cr, reconciler.fit_status(row, cr, row.status)):
            dry_run.patch(reconciler.kind, cr, patch)
        if parsed.problems != row.problems:
            note("change", detail=" ".join(parsed.problems) or "valid again")

    before = [namespaces.observed(namespace) for namespace in row.namespaces]
    reconciler.converge(dry_run, row, steps)
    changes = dry_run.changes + [
        PlannedChange("report", reconciler.kind.name, row.name, str(fault)) for fault in steps.faults
    ]
    if not changes and before != [namespaces.observed(namespace) for namespace in row.namespaces]:
        changes.append(PlannedChange("change", reconciler.kind.name, row.name, "state of its namespaces"))
    return changes


def _unknown(cache: ClusterCache, reconciler: ResourceReconciler, name: str) -> list[PlannedChange]:
    """What would become of a CR or of namespaces that have no row."""
    if cr := cache.get(reconciler.kind, name):
        if cr_adoption.is_adoptable(cr) and cr_adoption.was_purged(reconciler, name, cr):
            return [PlannedChange("delete", reconciler.kind.name, name, f"it was purged; {OLDER}")]
        problems = " ".join(cr_import.read(reconciler, cr).problems)
        return [
            PlannedChange("refuse" if problems else "adopt", reconciler.kind.name, name, problems)
        ] * cr_adoption.is_adoptable(cr)
    changes = []
    for kind in KEPT:
        for item in filter(cr_adoption.is_adoptable, cache.owned(kind, Owner(reconciler.model.kind, name))):
            path, whose = key_of(item), f"{reconciler.model.kind} {name}"
            if cr_adoption.is_deleted_owners(item):
                changes.append(PlannedChange("adopt", kind.name, path, f"of deleted {whose}"))
            else:
                changes.append(PlannedChange("report", kind.name, path, f"its {whose} is unknown; left as it is"))
    return changes


def everyone(cache: ClusterCache) -> set[Owner]:
    """Every owner that the database or the cluster knows of."""
    owners = {owner for kind in KEPT for owner in cache.owners(kind)}
    for reconciler in reconcilers.of_resources():
        names = [
            *reconciler.model.objects.values_list("name", flat=True),
            *(name for _, name in cache.keys(reconciler.kind)),
        ]
        owners.update(Owner(reconciler.model.kind, name) for name in names)
    for other in reconcilers.of_namespaces():
        keys = other.model.objects.values_list(other.owner_field, flat=True)
        owners.update(Owner(other.model.kind, name) for name in keys)
    return owners


def inspect(cache: ClusterCache, owners: Collection[Owner]) -> Iterator[Drift]:
    """Those of `owners` for which a reconcile would do something. Writes nothing."""
    with frozen_heap() if len(owners) > 4 * CHUNK_SIZE else nullcontext():
        yield from _inspect(cache, owners)


def _inspect(cache: ClusterCache, owners: Collection[Owner]) -> Iterator[Drift]:
    for reconciler in reconcilers.of_resources():
        for names in chunks(sorted(owner.name for owner in owners if owner.kind == reconciler.model.kind)):
            rows = {row.name: row for row in reconciler.rows().filter(name__in=names)}
            known = versions.seen(uid_of(cr) for name in rows if (cr := cache.get(reconciler.kind, name)))
            for name in names:
                row = rows.get(name)
                if changes := crownlabs_takeover.pending(cache, reconciler, name, row):
                    yield Drift(reconciler, name, row, changes, cache.inherited(Owner(reconciler.model.kind, name)))
                    continue
                changes = differences(cache, reconciler, row, known) if row else _unknown(cache, reconciler, name)
                if changes:
                    yield Drift(reconciler, name, row, changes)


def act(client: Client, findings: list[Drift], *, bulk: bool = False) -> list[Owner]:
    """Mark drifted rows due and adopt what is new. Returns the owners that must be tried again."""
    failed, crd_uid = [], lru_cache(partial(read_crd_uid, client))
    for drift in findings:
        reconciler, first = drift.reconciler, drift.changes[0]
        try:
            if drift.inherited is not None:
                crownlabs_takeover.take_over(
                    client, reconciler, drift.name, drift.inherited, partial(crd_uid, reconciler)
                )
            elif drift.row:
                logger.info("%s needs a reconcile: %s", drift.row.owner, first)
                queue.touch(drift.row, bulk=bulk or len(findings) > FEW)
                if first.verb in ("create", "change", "delete") and not drift.row.due_at:
                    recording.count(recording.DRIFT_REPAIRS, drift.row.kind)
            elif first.kind == reconciler.kind.name:
                cr_adoption.adopt(client, reconciler, drift.name)
            elif kept := next((change for change in drift.changes if change.verb == "adopt"), None):
                cr_adoption.adopt_deleted(client, reconciler, drift.name, kinds.BY_NAME[kept.kind], kept.name)
        except Exception as error:  # one object that we cannot handle must hold up nobody else
            logger.warning("%s %s: %s", reconciler.kind.name, drift.name, error, exc_info=not isinstance(error, Fault))
            failed.append(drift.owner)
    return failed


def inspect_namespaces(cache: ClusterCache, owners: Collection[Owner]) -> Iterator[NamespaceDrift]:
    """`inspect` for the owners that have no CR."""
    for reconciler in reconcilers.of_namespaces():
        for names in chunks(sorted(owner.name for owner in owners if owner.kind == reconciler.model.kind)):
            for name, row, changes in reconciler.differences(cache, names):
                if changes:
                    yield NamespaceDrift(reconciler, name, row, changes)


def act_on_namespaces(client: Client, findings: list[NamespaceDrift]) -> list[Owner]:
    failed = []
    for drift in findings:
        first = drift.changes[0]
        try:
            if drift.row:
                logger.info("%s needs a reconcile: %s", drift.owner, first)
                drift.reconciler.repair(drift.row, bulk=len(findings) > FEW)
                recording.count(recording.DRIFT_REPAIRS, drift.row.kind)
            elif first.verb == "adopt":
                drift.reconciler.adopt(client, first.name)
        except Exception as error:  # as in `act`
            logger.warning("%s: %s", drift.owner, error, exc_info=not isinstance(error, Fault))
            failed.append(drift.owner)
    return failed


def _is_changing(row: Queued | None, cached_at: datetime) -> bool:
    """It is due, or has had a reconcile since the cache was made."""
    is_due = row and row.due_at and row.due_at <= timezone.now()
    return bool(row and (is_due or row.attempts or (row.synced_at and row.synced_at > cached_at)))


def keycloak_drift() -> list[Resource]:
    if not keycloak.is_configured():
        return []
    client = keycloak.Keycloak()
    with frozen_heap():
        return [row for reconciler in reconcilers.of_resources() for row in reconciler.keycloak_drift(client)]


def is_seen_to(drift: Drift, cached_at: datetime) -> bool:
    """A row that is due gets its reconcile anyway. One that has just had it is newer than the cache.

    A reconcile of the quota alone looks at nothing but that and the CR.
    """
    row = drift.row
    if not row or drift.inherited is not None or not (row.due_at or (row.synced_at and row.synced_at > cached_at)):
        return False
    looked_at = (kinds.RESOURCE_QUOTA.name, drift.reconciler.kind.name)
    return not quota_changes.is_all_that_is_due(row) or all(change.kind in looked_at for change in drift.changes)


def _check_cluster(client: Client) -> None:
    started, cache = timezone.now(), snapshot(client)
    owners = everyone(cache)
    pending = (one for one in inspect(cache, owners) if not is_seen_to(one, started))
    for earlier, some in enumerate(chunks(pending)):
        act(client, some, bulk=bool(earlier))
    act_on_namespaces(client, [one for one in inspect_namespaces(cache, owners) if not _is_changing(one.row, started)])
    record_quotas(cache, cache.keys(kinds.RESOURCE_QUOTA))
    for page in client.pages(kinds.EVENT, **REFUSALS):
        record_refusals(page["items"])


def check_all() -> list[Fault]:
    """The guarantee behind the watcher: find every difference, using list calls only."""
    steps = Steps()
    with steps.step():
        checkpoint.compare(Client())
    with steps.step():
        _check_cluster(Client())
    for reconciler in reconcilers.registered():
        with steps.step():
            reconciler.resync(Client())
    with steps.step():
        for row in keycloak_drift():
            if not row.due_at:
                with writing():
                    edits.recheck(SYSTEM, row)
                recording.count(recording.DRIFT_REPAIRS, row.kind)
    return steps.faults
