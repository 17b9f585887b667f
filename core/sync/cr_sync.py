"""The first step of a reconcile: make rows and their CRs agree.

There is no finalizer, so `kubectl delete` never waits for us. A CR that we have seen and that is now missing was
deleted if its CRD is still the same object, and was lost with its CRD or cluster if not. One that a restore
of etcd has undone or brought back is told by `versions`, and the row wins.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from django.db.models import Q

from core import bulk
from core.actor import CLUSTER
from core.audit.models import record
from core.errors import Fault, Refused
from core.fields import as_attributes
from core.kube import apply, crownlabs, kinds, metadata
from core.kube.client import Client, ClusterClient
from core.kube.kinds import Object, is_terminating, uid_of
from core.kube.rest import KubeError
from core.sync import checkpoint, cr_fallback, cr_import, crownlabs_objects, lifecycle, merge, restores, versions
from core.sync.batch import Batch, BatchItem
from core.sync.leases import LeaseLost
from core.sync.merge import Spec
from core.sync.models import IssuedSpec, Resource, UnpublishedChange
from core.sync.namespaces import NotTakenOver
from core.sync.reconcilers import ParsedCR, ResourceReconciler
from core.transactions import writing

KEPT_SERIALS = 20  # so that an older export or etcd snapshot still finds its merge base


class NotSelected(Fault):
    def __init__(self, reconciler: ResourceReconciler, name: str) -> None:
        label = "=".join(*metadata.selector().items())
        super().__init__(
            f"{reconciler.kind.name} {name} lacks the label {label}, so the portal leaves it alone.", lasting=True
        )


class Unwritten(Fault):
    """The CR was merged in, so the row is current, but the cluster failed to store our answer."""


@dataclass
class _Write:
    """What is to be done to a CR. Without a `body` it is deleted; without a `live` it is created."""

    live: Object | None
    body: Object | None = None


def fetch(batch: Batch, client: Client, reconciler: ResourceReconciler, items: list[BatchItem]) -> str:
    """Read each CR. Returns the UID of their CRD, if one of them is not the CR that we know."""

    def read(item: BatchItem) -> None:
        cr = client.get(reconciler.kind, item.row.name)
        if cr and not metadata.is_selected(cr):
            raise NotSelected(reconciler, item.row.name)
        is_inherited = cr and not item.row.serial and crownlabs.has_finalizer(cr)
        if cr and is_inherited and crownlabs_objects.untrusted_annotations(client, item.row.owner, cr):
            raise NotTakenOver(reconciler.kind, item.row.name)  # its row comes from a sign-in that was quicker
        item.cr, item.first = cr, not cr and not item.row.serial and not item.row.cr_uid
        item.unstorable = _unstorable(client, reconciler, item.row, cr) if cr else []

    fetched = batch.each(items, read)
    for item in fetched:
        if item.cr and (cr_import.serial_of(item.cr) or 0) > item.row.serial and uid_of(item.cr) == item.row.cr_uid:
            with item.steps.step():
                item.witnessed = checkpoint.has_witnessed(client, item.cr)
    strange = [one for one in fetched if not _is_there(one) or uid_of(one.cr or {}) != one.row.cr_uid]
    try:
        crd_uid = read_crd_uid(client, reconciler) if strange else ""
    except Fault as fault:
        for item in strange:
            item.steps.faults.append(fault)
        return ""
    for item in strange:
        if not item.cr and item.row.cr_uid and item.row.crd_uid == crd_uid and not item.row.deleted_at:
            with item.steps.step():
                item.rolled_back = _is_rolled_back(client, reconciler, item.row)
    return crd_uid


def _is_rolled_back(client: Client, reconciler: ResourceReconciler, row: Resource) -> bool:
    """Whether a CR is missing because etcd was restored. On doubt it was deleted, which grants nothing."""
    is_compared = checkpoint.compare(client)  # first, since a deletion means more in a restored database
    if not versions.left_no_trace(client, reconciler, row):
        return False
    if restores.predates_cluster_restore(row):
        return True
    # The checkpoint cannot tell of a CR that it has not moved on for. A restored database has just forgotten the CR.
    is_untold = UnpublishedChange.objects.filter(cr_uid=row.cr_uid).exists() and versions.seen([row.cr_uid])
    return bool(is_compared and is_untold and (row.ready or any(one.uid for one in row.namespaces)))


def announce_purges(client: Client, items: list[BatchItem]) -> None:
    """A purge waits until the cluster has shown that the database is not the older, and has word of the deletion."""
    if waiting := [one for one in items if not one.steps.faults and one.row.purging]:
        try:
            checkpoint.publish(client)
        except Fault as fault:
            message = f"The purge waits until the cluster confirms it. {fault}"
            for item in waiting:
                item.steps.faults.append(Fault(message, retry_after=fault.retry_after))


def _unstorable(client: Client, reconciler: ResourceReconciler, row: Resource, cr: Object) -> list[cr_fallback.Path]:
    """What this CR lacks only because its CRD does. What a GitOps file leaves out is removed all the same."""
    attributes = as_attributes({field: field for field in cr_fallback.FIELDS if not row.file_owns(field)})
    ours = {field: getattr(row, attribute, None) for attribute, field in attributes.items()}
    paths = cr_fallback.vanished(cr, ours)
    crd = client.get(kinds.CRD, reconciler.kind.definition) if paths else None
    return [path for path in paths if crd and not cr_fallback.can_hold(crd, path)]


def _is_there(item: BatchItem) -> bool:
    return item.cr is not None and not is_terminating(item.cr)


def sync(batch: Batch, client: Client, reconciler: ResourceReconciler, items: list[BatchItem], crd_uid: str) -> None:
    """Merge the fetched CRs in, and write our answers. Afterwards each item has a current row with all its details."""
    batch.still_leased()
    with writing():
        writes = _merge_all(reconciler, items, crd_uid)
        _issue(reconciler, [item.row for item, write in writes.items() if write.body is not None])

    def store(sent: list[BatchItem]) -> None:
        if written := [item for item in sent if not item.steps.faults]:
            _note_written({item: writes[item] for item in written}, crd_uid)

    batch.each(writes, lambda item: _send(client, reconciler, item, writes[item]), store)
    for item in items:
        item.cr_synced = not item.steps.faults
        if not item.cr_synced:
            item.cr, item.first, item.problems, item.declined = None, False, [], []


@writing()
def _note_written(writes: dict[BatchItem, _Write], crd_uid: str) -> None:
    for item, write in writes.items():
        if not item.cr:
            _note_removed(item.row, write.live)
        elif not write.live:
            versions.note_gone([item.row.cr_uid])
            item.row.cr_uid, item.row.crd_uid = uid_of(item.cr), crd_uid
    restores.note_new({"" if write.live else item.row.cr_uid for item, write in writes.items()})
    versions.note(item.cr for item in writes if item.cr)
    _confirm([item.row for item in writes if item.cr])


def _merge_all(reconciler: ResourceReconciler, items: list[BatchItem], crd_uid: str) -> dict[BatchItem, _Write]:
    rows = reconciler.rows().in_bulk([item.row.pk for item in items])
    known = {str(row.owner): row.base_serial for row in rows.values() if row.base_serial or row.cr_uid}
    issued = IssuedSpec.objects.filter(owner__in=known, serial__in=known.values())
    bases = {item.owner: item.spec for item in issued if known[item.owner] == item.serial}
    seen_versions = versions.seen(uid_of(item.cr) if item.cr else item.row.cr_uid for item in items)
    writes, merged = {}, []
    write: _Write | None
    for item in items:
        seen, item.row = item.row, rows[item.row.pk]
        if item.row.lease != seen.lease:
            raise LeaseLost  # another worker may have seen a later CR, and ours would look like a restored one
        if item.steps.faults:
            continue
        with item.steps.step():
            if item.cr and _is_there(item):
                is_known = uid_of(item.cr) == seen.cr_uid  # as `fetch` judged it, which then read no CRD
                its_crd = seen.crd_uid if is_known else crd_uid
                if versions.is_outdated(item.cr, item.row, seen_versions):
                    write = _overwrite(reconciler, item, its_crd)
                else:
                    write = _merge(reconciler, item, its_crd, bases.get(str(seen.owner)))
                    merged.append(item.cr)
                    item.first = is_known and _has_nothing_yet(item.row, item.cr)
                if not is_known:
                    versions.note_gone([seen.cr_uid])
            else:
                write = _without_cr(reconciler, item, seen, crd_uid)
            if write:
                writes[item] = write
    restores.note_new(uid_of(cr) for cr in merged if uid_of(cr) not in seen_versions)
    versions.note(cr for cr in merged if versions.version_of(cr) != seen_versions.get(uid_of(cr)))
    if len(items) > 1 and any(item.row is not rows[item.row.pk] for item in items):
        # Taking in one CR can change the other rows: one that shows a restored database holds their purges.
        rows = reconciler.rows().in_bulk(list(rows))
        for item in items:
            item.row = rows[item.row.pk]
    return writes


def _has_nothing_yet(row: Resource, cr: Object) -> bool:
    """Just adopted, from a CR that no portal has written. If an object is there after all, a 409 ends the short cut.

    So the row must be one that gets objects: a reconcile that only locks out would meet no 409.
    """
    is_unwritten = not row.serial and cr_import.serial_of(cr) is None and not crownlabs.has_finalizer(cr)
    was_served = cr.get("status") or any(namespace.uid for namespace in row.namespaces)  # as one that was taken over
    return is_unwritten and row.active and not was_served


def _merge(reconciler: ResourceReconciler, item: BatchItem, crd_uid: str, base: Spec | None) -> _Write | None:
    row, cr = item.row, item.cr
    assert cr
    parsed = cr_import.read(reconciler, cr)
    if base and item.unstorable:
        parsed = replace(parsed, spec=cr_fallback.filled(parsed.spec, base, item.unstorable))
    if row.deleted_at and not row.cr_removed and not cr_import.is_ahead(row, parsed):
        return _Write(cr)
    if base and _says_nothing_new(reconciler, row, cr, parsed, base):
        theirs = base
    else:
        try:
            with writing():
                theirs, item.declined = cr_import.merge_in(
                    reconciler, row, cr, parsed, lost=row.crd_uid != crd_uid, witnessed=item.witnessed
                )
                type(row).objects.filter(pk=row.pk).update(cr_uid=uid_of(cr), crd_uid=crd_uid, narrow_generation=0)
        except Refused as refusal:
            raise Fault(f"The cluster's state cannot be taken in yet: {refusal.message}") from refusal
        finally:
            item.row = reconciler.rows().get(pk=row.pk)
    item.problems = parsed.problems
    patch = cr_patch(reconciler, item.row, cr, theirs)
    return _Write(cr, patch) if patch or parsed.serial is None else None


def _overwrite(reconciler: ResourceReconciler, item: BatchItem, crd_uid: str) -> _Write:
    """Nothing is taken from a CR that went back in time. It counts as behind until this write has been confirmed."""
    row, cr = item.row, item.cr
    assert cr
    restores.after_cluster_restore(row, "Its CR is deleted again." if row.deleted_at else "Its CR is overwritten.")
    type(row).objects.filter(pk=row.pk).update(cr_uid=uid_of(cr), crd_uid=crd_uid, narrow_generation=0)
    row = item.row = reconciler.rows().get(pk=row.pk)
    if row.deleted_at:
        return _Write(cr)
    parsed = cr_import.read(reconciler, cr)
    patch = cr_patch(reconciler, row, cr, reconciler.blank | parsed.spec)
    if cr_import.has_new_extras(row, parsed):
        live, wanted = cr.get("spec") or {}, reconciler.manifest(row, cr)["spec"]
        for name in reconciler.extra_fields:
            patch.setdefault("spec", {})[name] = cr_fallback.replacement(name, live.get(name), wanted.get(name))
    if parsed.gitops != row.gitops:
        owned = None if row.gitops is None else ",".join(row.gitops)
        patch.setdefault("metadata", {}).setdefault("annotations", {})[metadata.GITOPS] = owned
    return _Write(cr, patch)


def _says_nothing_new(reconciler: ResourceReconciler, row: Resource, cr: Object, parsed: ParsedCR, base: Spec) -> bool:
    """It is the CR as we last wrote it, or as we adopted it. A GitOps file would also undo what the row has changed."""
    is_same = uid_of(cr) == row.cr_uid and (parsed.serial or 0) == row.base_serial and base | parsed.spec == base
    is_same = is_same and not cr_import.has_new_extras(row, parsed) and parsed.gitops == row.gitops
    return is_same and not row.deleted_at and (row.gitops is None or reconciler.spec(row) == base)


def _without_cr(reconciler: ResourceReconciler, item: BatchItem, seen: Resource, crd_uid: str) -> _Write | None:
    row, lingering, item.cr = item.row, item.cr is not None, None
    if row.cr_uid and row.cr_uid == seen.cr_uid and row.crd_uid == crd_uid:
        if item.rolled_back and not row.deleted_at:
            restores.after_cluster_restore(row, "Its CR and namespaces are made again, empty.")
            versions.note_gone([row.cr_uid])
            type(row).objects.filter(pk=row.pk).update(cr_uid="")
        else:
            if not row.deleted_at and restores.is_database_restored():
                record(CLUSTER, restores.ACTION, row.kind, row.name, note="It was deleted since the backup.")
                reconciler.distrust(row)
            lifecycle.delete(actor=CLUSTER, row=row)
        row = item.row = reconciler.rows().get(pk=row.pk)
    if row.deleted_at:
        _note_removed(row)
        item.first = False
        return None
    if lingering:
        raise Fault(f"The old {reconciler.kind.name} {row.name} is still held by a finalizer.", lasting=True)
    if row.narrow_generation:
        row.narrow_generation = 0
        row.save(update_fields=["narrow_generation"])
    manifest = reconciler.manifest(row)
    manifest["metadata"]["annotations"] |= cr_fallback.annotation(manifest["spec"], None)
    if row.gitops is not None:
        manifest["metadata"]["annotations"][metadata.GITOPS] = ",".join(row.gitops)
    return _Write(None, manifest)


def _send(client: Client, reconciler: ResourceReconciler, item: BatchItem, write: _Write) -> None:
    if write.body is None:
        assert write.live
        client.delete(reconciler.kind, write.live)
        item.cr = None
        return
    write.body.setdefault("metadata", {}).setdefault("annotations", {})[metadata.SERIAL] = str(item.row.serial)
    if write.live:
        item.cr = _patch(client, reconciler, write.live, write.body)
    else:
        item.cr = client.create(reconciler.kind, write.body)
    if patch := cr_fallback.tidying(item.cr):
        item.cr = _patch(client, reconciler, item.cr, patch)


def _patch(client: Client, reconciler: ResourceReconciler, cr: Object, patch: Object) -> Object:
    try:
        return client.patch(reconciler.kind, cr, patch)
    except KubeError as error:
        if error.status < 500:
            raise
        raise Unwritten(str(error), retry_after=error.retry_after) from error


def cr_patch(reconciler: ResourceReconciler, row: Resource, cr: Object, theirs: Spec) -> Object:
    """What differs in a CR, other than its serial. Fields that are equal in meaning keep their author's spelling."""
    wanted, ours = reconciler.manifest(row, cr), reconciler.spec(row)
    if serial := kinds.annotations_of(cr).get(metadata.SERIAL):
        wanted["metadata"]["annotations"][metadata.SERIAL] = serial
    changed = {name: wanted["spec"].get(name) for name in ours if not merge.same(ours[name], theirs[name])}
    wanted["metadata"]["annotations"] |= cr_fallback.annotation(_said(cr, wanted) | changed, cr)
    live = cr.get("spec") or {}
    spec = {name: cr_fallback.replacement(name, live.get(name), value) for name, value in changed.items()}
    return apply.metadata_patch(cr, wanted) | ({"spec": spec} if spec else {})


def _said(cr: Object, wanted: Object) -> Object:
    """What a CR says in its own spelling. An annotation that is missing or unreadable is made anew from `wanted`."""
    spec = cr.get("spec") or {}
    with suppress(Refused):
        spec = cr_fallback.spec_of(cr)
    return cr_fallback.filled(spec, wanted["spec"])


def read_crd_uid(cluster: ClusterClient, reconciler: ResourceReconciler) -> str:
    crd = cluster.get(kinds.CRD, reconciler.kind.definition)
    if crd is None or is_terminating(crd):
        message = (
            f"The {reconciler.kind.name} CRD is missing. Install it: `tenant-portal manifests | kubectl apply -f -`."
        )
        raise Fault(message, lasting=True)
    return uid_of(crd)


def _note_removed(row: Resource, cr: Object | None = None) -> None:
    versions.note_gone([row.cr_uid, uid_of(cr) if cr else ""])
    rows = type(row).objects.filter(pk=row.pk)
    rows.update(cr_uid="")
    rows.filter(deleted_at__isnull=False).update(cr_removed=True)


def _issue(reconciler: ResourceReconciler, rows: list[Resource]) -> None:
    """Store each spec before it is written: whenever we crash, the serial on the CR names the right merge base."""
    for row in rows:
        # Counting starts at the clock, so that a successor of the same name is ahead of a backup of its predecessor.
        row.serial = row.serial + 1 if row.serial else time.time_ns() // 1_000_000
    bulk.update(rows, ["serial"])
    IssuedSpec.objects.bulk_create(
        [IssuedSpec(owner=str(row.owner), serial=row.serial, spec=reconciler.spec(row)) for row in rows],
        update_conflicts=True,
        unique_fields=["owner", "serial"],
        update_fields=["spec"],
    )


def _confirm(rows: list[Resource]) -> None:
    old = [Q(owner=str(row.owner), serial__lt=row.serial - KEPT_SERIALS) for row in rows if row.base_serial]
    if old:
        IssuedSpec.objects.filter(Q(*old, _connector=Q.OR)).delete()
    for row in rows:
        row.base_serial = row.serial
    bulk.update(rows, ["base_serial", "cr_uid", "crd_uid"])


def status_patch(cr: Object, status: Object) -> Object:
    """Status fields that we do not know are someone else's, and stay."""
    live = {key: value for key, value in (cr.get("status") or {}).items() if key in status}
    patch = apply.merge_patch(live, status)
    return {"status": patch} if patch else {}
