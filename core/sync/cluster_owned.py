"""CRs whose truth is in the cluster. A row holds the CR as last seen, for pages, and an edit that is yet to be written.

Tenants and workspaces need more (serials, recovery, a grace period), and have `reconcile_steps` for that. The one
exception is a restore of etcd, after which the row is the truth.
"""

import logging
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from django.db import models
from django.utils import timezone

from core import names
from core.actor import CLUSTER, Actor
from core.audit.models import record
from core.errors import Fault
from core.kube import apply, kinds, metadata
from core.kube.client import Client
from core.kube.kinds import Kind, Object, is_terminating, name_of, namespace_of, uid_of
from core.sync import checkpoint, queue, restores, versions
from core.sync.batch import Steps
from core.sync.models import Queued, SeenVersion
from core.sync.reconcilers import Reconciler, ReconcileResult
from core.text import without_nul
from core.transactions import writing

logger = logging.getLogger(__name__)


class ClusterOwned(Queued):
    name = models.CharField(max_length=names.MAX_NAME)
    namespace = models.CharField(max_length=names.MAX_LABEL, blank=True)
    live = models.JSONField(default=dict, blank=True, help_text="The CR as last seen; empty until there is one.")
    edit = models.JSONField(default=dict, blank=True, help_text="A merge patch that is yet to be written.")
    crd_uid = models.CharField(max_length=64, blank=True)
    deleted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["namespace", "name"], name="%(app_label)s_%(class)s_one_per_cr")]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}".lstrip("/")

    @property
    def cr(self) -> Object:
        """A copy of the CR as it will be once our edit is written."""
        return apply.patched(self.live, self.edit)

    @property
    def spec(self) -> Object:
        return self.cr.get("spec", {})

    @property
    def status(self) -> Object:
        return self.live.get("status", {})


def stage(actor: Actor, row: ClusterOwned, cr: Object, action: str = "update", **details: Any) -> bool:
    """Store a new or freshly read row with `cr`, a changed `row.cr`. Call it inside `writing`."""
    edit, before = apply.merge_patch(row.live, cr), row.spec
    if row.pk and edit == row.edit:
        return False
    row.edit = edit
    row.save(update_fields=["edit"] if row.pk else None)
    record(actor, action, row.kind, row.name, **{"before": before, "after": row.spec, **details})
    queue.touch(row, bulk=actor.bulk)
    return True


def discard(actor: Actor, row: ClusterOwned, **details: Any) -> None:
    """Have the CR deleted, after any edit that is pending. The row goes when the CR has."""
    if type(row).objects.filter(pk=row.pk, deleted_at=None).update(deleted_at=timezone.now()):
        record(actor, "delete", row.kind, row.name, before=row.spec, **details)
        queue.touch(row, bulk=actor.bulk)


M = TypeVar("M", bound=ClusterOwned)


class ClusterOwnedReconciler(Reconciler, Generic[M]):
    model: type[M]
    kinds: ClassVar[tuple[Kind, ...]]  # the versions of one CRD that we speak, the preferred first
    rewrites_lost: ClassVar[bool] = True  # whether a CR that was lost with its CRD or to a restore is written again
    edits_terminating: ClassVar[bool] = True  # whether a pending edit is written to a CR that is being deleted

    def act(self, client: Client, kind: Kind, row: M, outcome: ReconcileResult) -> None:
        """The kind's own work, on a `row.live` that is current and may be terminating. It may raise `Fault`.

        After writing to the CR, set `row.live` to the server's answer. It is stored for you.
        """
        return

    def vet(self, kind: Kind, row: M) -> None:
        """Raise `Fault` if `row.spec` must not be written as this version, which may drop fields that it lacks."""
        return

    def accepts(self, cr: Object) -> bool:
        """Whether a CR without a row gets one. It may read the database."""
        return metadata.is_selected(cr)

    def adopt(self, cr: Object) -> M:
        """An unsaved row for such a CR."""
        return self.model(name=name_of(cr), namespace=namespace_of(cr))

    def clean_up(self, client: Client, row: M) -> None:
        """The CR is gone, and its row is about to go. It may raise `Fault`, which keeps the row for another try."""
        return

    def forget(self, row: M) -> None:
        """The CR is gone. Runs inside `writing`."""
        row.delete()

    def served(self, client: Client) -> tuple[Kind, str] | None:
        """The version to speak and the UID of its CRD, if the cluster has one."""
        crd = client.get(kinds.CRD, self.kinds[0].definition)
        if not crd or is_terminating(crd):
            return None
        versions = {f"{crd['spec']['group']}/{item['name']}" for item in crd["spec"]["versions"] if item["served"]}
        return next(((kind, uid_of(crd)) for kind in self.kinds if kind.api_version in versions), None)

    def watched(self) -> dict[Kind, dict[str, str]]:
        return {kind: {} for kind in self.kinds}

    def notice(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        if kind not in self.kinds:
            return
        rows = self.model.objects.filter(name=name_of(item), namespace=namespace_of(item))
        if row := rows.first():
            if deleted or _version(row.live) != _version(item):
                queue.touch(row)
        elif not deleted and self.accepts(item):
            with writing():
                if not rows.exists():
                    row = self.adopt(item)
                    row.live = _kept(item)
                    row.save()
                    record(CLUSTER, "create", row.kind, row.name, after=row.spec)
                    queue.touch(row)

    def resync(self, client: Client) -> None:
        served, rows = self.served(client), self.model.objects.values_list("namespace", "name", "pk")
        unseen = {(namespace, name): pk for namespace, name, pk in rows}
        for page in client.pages(served[0]) if served else ():
            for item in page["items"]:
                unseen.pop((namespace_of(item), name_of(item)), None)
                try:
                    self.notice(self.kinds[0], item, deleted=False)
                except Exception:  # one object that we cannot handle must hold up nobody else
                    logger.exception("%s %s cannot be taken in", self.kinds[0].name, name_of(item))
        queue.mark_due(self.model.objects.filter(pk__in=unseen.values()), bulk=True)

    def run(self, pk: int, still_leased: Callable[[], None]) -> ReconcileResult:
        client, steps, row = Client(still_leased), Steps(), self.model.objects.get(pk=pk)
        outcome = ReconcileResult(steps.faults)
        with steps.step():
            served = self.served(client)
            if not served:
                if row.deleted_at or (row.live and not self.rewrites_lost):
                    return self._forget(client, row)
                raise Fault(f"The cluster has no {self.kinds[0].name} CRD of a version that we know.", lasting=True)
            kind, crd_uid = served
            live = client.get(kind, row.name, row.namespace)
            if live and self.rewrites_lost:
                row = self._undo_restore(row, live)
            if row.live and (not live or uid_of(live) != uid_of(row.live)):
                if not self._is_lost(client, row, crd_uid):
                    self._forget(client, row, gone=True)
                    if live:
                        self.notice(kind, live, deleted=False)
                    return outcome
                if not live and not row.deleted_at:
                    live = self._write(client, kind, row, None, steps)
            if not live and row.deleted_at:
                return self._forget(client, row)
            live = self._write(client, kind, row, live, steps)
            row = self._store(client, row, live, crd_uid, written=not steps.faults)
            if row.deleted_at and not steps.faults and not is_terminating(live):
                client.delete(kind, live)
                if not (live := client.get(kind, row.name, row.namespace)):
                    return self._forget(client, row, gone=True)
                row.live = _kept(live)
            outcome.waiting = is_terminating(live)
            try:
                self.act(client, kind, row, outcome)
            finally:
                still_leased()
                self.model.objects.filter(pk=pk).update(live=_kept(row.live))
        return outcome

    def _undo_restore(self, seen: M, live: Object) -> M:
        """A CR that a restore of etcd has brought back is deleted again. One that it has undone gets our spec."""
        is_same = bool(seen.live) and uid_of(seen.live) == uid_of(live)
        is_undone = is_same and versions.version_of(live) < versions.version_of(seen.live)
        is_back = not is_terminating(live) and versions.is_behind(live) and not (is_same and seen.deleted_at)
        if not is_back and not (is_undone and live.get("spec") != seen.live.get("spec")):
            return seen
        with writing():
            row = self.model.objects.get(pk=seen.pk)
            if is_back and is_same:
                row.deleted_at = timezone.now()
            else:  # also where the row has been made since, under the name of the one that is back
                ours = apply.merge_patch({"spec": live.get("spec", {})}, {"spec": row.spec})
                row.live, row.edit = _kept(live), row.edit | {"spec": ours.get("spec", {})}
                SeenVersion.objects.filter(uid=uid_of(live)).delete()
            row.save(update_fields=["live", "edit", "deleted_at"])
            done = "Its CR is deleted again." if row.deleted_at else "Its CR is overwritten."
            restores.after_cluster_restore(row, done)
        return row

    def _is_lost(self, client: Client, row: M, crd_uid: str) -> bool:
        """Whether a CR that has vanished is to be written again, since nobody deleted it."""
        if not self.rewrites_lost or not row.crd_uid:
            return False
        if row.crd_uid != crd_uid:
            return True
        if row.deleted_at or is_terminating(row.live):
            return False
        checkpoint.compare(client)
        if not restores.predates_cluster_restore(row):
            return False
        with writing():
            restores.after_cluster_restore(row, "Its CR is made again.")
        return True

    def _write(self, client: Client, kind: Kind, row: M, live: Object | None, steps: Steps) -> Object:
        """Where the cluster changed the same field since we last looked, the cluster wins."""
        if not live:
            self.vet(kind, row)
            return client.create(kind, _fresh(kind, row))
        theirs = apply.merge_patch(row.live, _kept(live))
        ours, conflicts = apply.without(row.edit, theirs)
        if conflicts and row.live:
            note = f"The portal and the cluster both changed {', '.join(conflicts)}. The cluster's value was kept."
            record(CLUSTER, "conflict", row.kind, row.name, before=row.spec, after=live.get("spec", {}), note=note)
        if apply.patched(live, ours) != live:
            with steps.step():
                if is_terminating(live) and not self.edits_terminating:
                    raise Fault(f"This {kind.name} is being deleted, so nothing more is written to it.", lasting=True)
                self.vet(kind, row)
                return client.patch(kind, live, ours)
        return live

    def _store(self, client: Client, seen: M, live: Object, crd_uid: str, *, written: bool) -> M:
        client.before_write()
        with writing():
            row = self.model.objects.get(pk=seen.pk)
            if written:
                row.edit = apply.merge_patch(seen.cr, row.cr)  # what was edited during this reconcile
            else:  # the next reconcile can no longer tell what the cluster changed, so that wins now
                row.edit = apply.without(row.edit, apply.merge_patch(seen.live, _kept(live)))[0]
            if not row.crd_uid:
                restores.note_new([uid_of(live)])
            row.live, row.crd_uid = _kept(live), crd_uid
            row.save(update_fields=["edit", "live", "crd_uid"])
        return row

    def _forget(self, client: Client, row: M, *, gone: bool = False) -> ReconcileResult:
        """`gone` says that we have seen the CR missing, which a CRD that we cannot use does not show."""
        if gone:
            self.clean_up(client, row)
        client.before_write()
        with writing():
            if gone and self.rewrites_lost:
                versions.note_gone([uid_of(row.live)])
            if not row.deleted_at:
                record(CLUSTER, "delete", row.kind, row.name, before=row.spec)
            self.forget(row)
        return ReconcileResult()


def _version(cr: Object) -> str:
    return cr.get("metadata", {}).get("resourceVersion", "")


def _kept(cr: Object) -> Object:
    kept = {**cr, "metadata": {key: value for key, value in cr["metadata"].items() if key != "managedFields"}}
    return without_nul(kept)


def _fresh(kind: Kind, row: ClusterOwned) -> Object:
    given = row.cr.get("metadata", {})
    labels = given.get("labels", {}) | metadata.selector()
    return kind.new(row.name, row.namespace, labels=labels, annotations=given.get("annotations"), spec=row.spec)
