"""What follows when the database or the cluster turns out to have gone back in time.

`checkpoint` tells of either. A CR's serial tells that the database did, and `versions` that the cluster did. What
writes here runs inside `writing`.
"""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from core.actor import SYSTEM
from core.audit.models import record
from core.sync import brake, queue, reconcilers
from core.sync.models import Checkpoint, Hold, Queued, Resource, UnpublishedChange

logger = logging.getLogger(__name__)

ACTION, KIND = "recover", "restore"  # in the audit trail
AFTERMATH = timedelta(days=1)  # for so long, a CR that is found missing may be one that the snapshot lacks

# Whoever keeps a credential that the cluster knows nothing of must end it: it may have been revoked since the backup.
database_restored = Signal()


def note_revocation() -> None:
    """Something was taken away that a restored database would give back. The checkpoint will tell of it."""
    UnpublishedChange.objects.create()
    if not any(entry[1] is publish_soon for entry in transaction.get_connection().run_on_commit):
        transaction.on_commit(publish_soon)


def note_new(uids: Iterable[str]) -> None:
    """An older etcd would lack these CRs. An empty UID stands for changes to others.

    They wait for the sweep's turn, so that provisioning sends no request.
    """
    UnpublishedChange.objects.bulk_create(UnpublishedChange(cr_uid=uid) for uid in uids)


def publish_soon() -> None:
    queue.send("core.tasks.publish_checkpoint")


def predates_cluster_restore(row: Queued) -> bool:
    """Whether the cluster has lately been found to be older, and this row has not been in step with it since."""
    found_at = Checkpoint.current().set_back_at
    if not found_at or timezone.now() - found_at > AFTERMATH:
        return False
    return not row.synced_at or row.synced_at < found_at


def is_database_restored() -> bool:
    """Until the operator has released the brake."""
    held = brake.open_hold(Hold.Action.PURGE)
    return held is not None and brake.CREDENTIALS_ENDED in held.reason


def after_database_restore(*, again: bool = False) -> None:
    """Every CR that has changed tells of the same restore. So without `again`, this acts once while the brake holds."""
    brake.hold_after_restore()
    if brake.hold_for(brake.CREDENTIALS_ENDED, again=again):
        database_restored.send(Checkpoint)
        note_revocation()
        _announce("database", f"The database is older than the cluster. {brake.CREDENTIALS_ENDED}")


def note_set_back() -> None:
    """An add-on's CR leaves no trace, so each is looked at now. One that goes missing after that was deleted."""
    Checkpoint.load()
    Checkpoint.objects.update(set_back_at=timezone.now())
    for model in reconcilers.queued_models():
        if not issubclass(model, Resource):
            queue.mark_due(model.objects.all(), bulk=True)


def after_cluster_restore(row: Queued | None = None, done: str = "") -> None:
    """`done` says what became of this row's CR."""
    if brake.hold_for(brake.CLUSTER_RESTORED):
        note_set_back()
        _announce("cluster", "The cluster is older than the database, whose state is written to it again.")
    if row:
        record(SYSTEM, ACTION, row.kind, str(row), note=f"The cluster is older than the database. {done}")


def _announce(side: str, note: str) -> None:
    logger.warning(note)
    record(SYSTEM, ACTION, KIND, side, note=note)
    transaction.on_commit(lambda: queue.send("core.tasks.full_pass", queue=queue.BULK))
