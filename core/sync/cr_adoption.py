"""Giving rows to what the cluster has and the database lacks.

Caches can lag, so whatever has a past is read again live. Only CRs that are plainly new are taken as they were seen.
"""

import logging
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from core import bulk
from core.actor import CLUSTER
from core.audit.models import AuditEntry
from core.errors import Refused
from core.kube import apply, crownlabs, events, metadata
from core.kube.client import Client, ClusterClient
from core.kube.kinds import Kind, Object, annotations_of, is_terminating, name_of, uid_of
from core.sync import brake, cr_import, edits, lifecycle, restores, versions
from core.sync.cr_sync import read_crd_uid, status_patch
from core.sync.models import IssuedSpec
from core.sync.reconcilers import Reconciler, ResourceReconciler
from core.text import clean_time
from core.transactions import writing

logger = logging.getLogger(__name__)


def is_adoptable(cr: Object | None) -> bool:
    return cr is not None and metadata.is_selected(cr) and not is_terminating(cr)


def is_deleted_owners(kept: Object) -> bool:
    """A namespace or drive in its grace period. Its CR is gone, so it is all an empty database can restore from."""
    return metadata.DELETED_AT in annotations_of(kept) and is_adoptable(kept)


def adopt(client: Client, reconciler: ResourceReconciler, name: str) -> None:
    crd_uid = read_crd_uid(client, reconciler)
    cr = client.get(reconciler.kind, name)
    if cr is None or not is_adoptable(cr):
        return
    try:
        with writing():
            add_row(reconciler, cr, crd_uid)
    except Refused as refusal:
        refuse(client, reconciler, cr, refusal)


def looks_new(cr: Object) -> bool:
    """It shows no sign that we or the CrownLabs operator have ever had it."""
    ours = set(filter(metadata.is_ours, annotations_of(cr)))
    return is_adoptable(cr) and ours <= {metadata.USERNAME} and not crownlabs.has_finalizer(cr)


def adopt_new(reconciler: ResourceReconciler, crs: Sequence[Object], crd_uid: str) -> set[str]:
    """Adopt in one transaction CRs that `looks_new`, and return their names. Any in doubt is left to `adopt`.

    They may come from a cache. Nothing has been made for them, and their first reconcile reads them before it grants
    anything. So one that has changed since is merged or deleted, as if the change had come just after this.
    """
    parsed = [(cr, cr_import.read(reconciler, cr)) for cr in crs]
    uids = {name_of(cr): uid_of(cr) for cr in crs}
    with writing():
        purges = AuditEntry.objects.filter(kind=reconciler.model.kind, action="purged")
        known = {name for rows in (reconciler.model.objects, purges) for name in _names(rows.filter(name__in=uids))}
        seen = versions.seen(uids.values())
        new = {
            name_of(cr): (cr, read)
            for cr, read in parsed
            if not read.problems and name_of(cr) not in known and uid_of(cr) not in seen
        }
        rows = reconciler.adopt_many(list(new.values()))
        for row in rows:
            row.cr_uid, row.crd_uid = uids[row.name], crd_uid
        bulk.update(rows, ["cr_uid", "crd_uid"])
        bases = [
            IssuedSpec(owner=str(row.owner), serial=0, spec=reconciler.blank | new[row.name][1].spec) for row in rows
        ]
        IssuedSpec.objects.bulk_create(
            bases, update_conflicts=True, unique_fields=["owner", "serial"], update_fields=["spec"]
        )
    return {row.name for row in rows}


def _names(rows: QuerySet[Any]) -> list[str]:
    return list(rows.order_by().values_list("name", flat=True))


def add_row(reconciler: ResourceReconciler, cr: Object, crd_uid: str) -> bool:
    """Inside a transaction. False if the CR has a row already."""
    if reconciler.model.objects.filter(name=name_of(cr)).exists():
        return False
    if was_purged(reconciler, name_of(cr), cr):
        _adopt_purged(reconciler, name_of(cr), cr)
    else:
        row = cr_import.adopt(reconciler, cr)
        reconciler.model.objects.filter(pk=row.pk).update(cr_uid=uid_of(cr), crd_uid=crd_uid)
    return True


def was_purged(reconciler: Reconciler, name: str, item: Object) -> bool:
    """For a CR or a namespace without a row: it is one that a restore of etcd has brought back."""
    purges = AuditEntry.objects.filter(kind=reconciler.model.kind, name=name, action="purged")
    return versions.is_behind(item) or versions.was_made_before(item, purges.values_list("at", flat=True).first())


def _adopt_purged(reconciler: ResourceReconciler, name: str, item: Object) -> None:
    """A deleted row, whose reconcile ends all access. It has no account or username: those may be in use again."""
    nobodys = apply.patched(item, {"metadata": {"annotations": {metadata.USERNAME: f"purged-{uid_of(item)}"}}})
    row, now = reconciler.adopt(name, nobodys), timezone.now()
    edits.edit(CLUSTER, row, "delete", deleted_at=now, purge_after=now)
    versions.note_gone([uid_of(item)])
    restores.after_cluster_restore(row, "It had been purged, and is locked until it is purged again.")


def refuse(cluster: ClusterClient, reconciler: ResourceReconciler, cr: Object, refusal: Refused) -> None:
    logger.warning("%s %s cannot be accepted: %s", reconciler.kind.name, name_of(cr), refusal.message)
    if patch := status_patch(cr, reconciler.fit_status(None, cr, reconciler.refused_status)):
        cluster.patch(reconciler.kind, cr, patch, "status")
    events.warn(cluster, reconciler.kind, cr, "InvalidSpec", refusal.message)


def adopt_deleted(client: Client, reconciler: ResourceReconciler, name: str, kind: Kind, path: str) -> None:
    """From one of its namespaces, or from its drive. `path` is `name` or `namespace/name`."""
    inside, _, own_name = path.rpartition("/")
    kept = client.get(kind, own_name, inside)
    if not kept or not is_deleted_owners(kept) or client.get(reconciler.kind, name):
        return
    annotations = annotations_of(kept)
    try:
        with writing():
            if reconciler.model.objects.filter(name=name).exists():
                return
            if was_purged(reconciler, name, kept):
                _adopt_purged(reconciler, name, kept)
                return
            row = reconciler.adopt(name, kept)
            reconciler.recover(row, annotations)
            deleted_at = clean_time(metadata.DELETED_AT, annotations[metadata.DELETED_AT])
            until = clean_time(metadata.PURGE_AFTER, annotations.get(metadata.PURGE_AFTER)) or lifecycle.end_of_grace()
            note = "Found in the cluster, in its grace period."
            edits.edit(CLUSTER, row, "delete", note=note, deleted_at=deleted_at, purge_after=until)
            brake.hold_after_restore()
    except Refused as refusal:
        logger.warning("%s %s is left as it is: %s", kind.name, path, refusal.message)
