"""The short cut for rows whose quota alone has changed: two writes each, and no read.

The CR's status goes first, on the condition that the CR is still at the version that we last took in. That proves what
a read would: nobody has edited, deselected, deleted or restored it. A row for which anything is not as expected is left
to the usual steps, in the same batch.
"""

from core.kube import apply
from core.kube.client import BatchClient, Client
from core.kube.kinds import CRD, Object, uid_of
from core.sync import cr_fallback, versions
from core.sync.batch import Batch, BatchItem
from core.sync.cr_sync import status_patch
from core.sync.models import Resource
from core.sync.reconcilers import ResourceReconciler
from core.sync.statuses import store_statuses


def is_all_that_is_due(row: Resource) -> bool:
    return row.generation == row.narrow_generation and not row.attempts


def write(batch: Batch, client: Client, reconciler: ResourceReconciler, items: list[BatchItem]) -> set[int]:
    """Returns the rows that are in step now."""
    pks = [item.row.pk for item in items if is_all_that_is_due(item.row)]
    if not pks:
        return set()
    rows = [row for row in reconciler.rows().filter(pk__in=pks) if is_all_that_is_due(row) and row.ready]
    seen = versions.seen(row.cr_uid for row in rows)
    statuses = {BatchItem(row): status for row in rows if row.cr_uid in seen and (status := _status(reconciler, row))}
    shared, done = BatchClient(client, []), set()

    def change(item: BatchItem) -> None:
        row, status = item.row, statuses[item]
        known = reconciler.kind.new(row.name)
        known["metadata"] |= {"uid": row.cr_uid, "resourceVersion": str(seen[row.cr_uid])}
        crd = shared.get(CRD, reconciler.kind.definition)
        if crd and cr_fallback.can_hold(crd, ("quota",), "status"):
            gone = apply.merge_patch(row.status["quota"], status["quota"])
            patch = {"status": {"quota": status["quota"] | gone}}
            cr = item.reported = client.patch(reconciler.kind, known, patch, "status")
        elif (live := client.get(reconciler.kind, row.name)) and _version(live) == _version(known):
            cr = live
        else:
            return
        if uid_of(cr) == row.cr_uid and _says(reconciler, row, cr, status) and reconciler.write_quota(shared, row):
            done.add(item)

    def store(ended: list[BatchItem]) -> None:
        store_statuses(batch, {item: statuses[item] for item in ended if item in done})

    batch.each(statuses, change, store)
    return {item.row.pk for item in done}


def _status(reconciler: ResourceReconciler, row: Resource) -> Object | None:
    """The row's new status, if it differs in its quota and in nothing else."""
    status = reconciler.status(row, healthy=True, subscriptions=row.status.get("subscriptions", {}))
    differing = apply.merge_patch(row.status, status).keys()
    return status if differing == {"quota"} and "quota" in row.status else None


def _version(cr: Object) -> tuple[str, int]:
    return uid_of(cr), versions.version_of(cr)


def _says(reconciler: ResourceReconciler, row: Resource, cr: Object, status: Object) -> bool:
    """Whether the rest of the CR's status is right too."""
    patch = status_patch(cr, reconciler.fit_status(row, cr, status))
    return patch.get("status", {}).keys() <= {"quota"}
