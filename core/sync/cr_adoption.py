"""Giving rows to what the cluster has and the database lacks. Caches can lag, so each case is read again live."""

import logging

from django.utils import timezone

from core.actor import CLUSTER
from core.audit.models import AuditEntry
from core.errors import Refused
from core.kube import apply, events, metadata
from core.kube.client import Client, ClusterClient
from core.kube.kinds import Kind, Object, annotations_of, is_terminating, name_of, uid_of
from core.sync import brake, cr_import, edits, lifecycle, restores, versions
from core.sync.cr_sync import read_crd_uid, status_patch
from core.sync.reconcilers import ResourceReconciler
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


def was_purged(reconciler: ResourceReconciler, name: str, item: Object) -> bool:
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
