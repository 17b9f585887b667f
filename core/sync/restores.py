"""What follows when the database or the cluster turns out to have gone back in time. All run inside `writing`.

`checkpoint` and a CR's serial tell that the database did. `versions` tells that the cluster did.
"""

import logging

from django.db import transaction
from django.db.models import F
from django.dispatch import Signal

from core.actor import SYSTEM
from core.audit.models import record
from core.sync import brake, queue
from core.sync.models import UNPUBLISHED, Checkpoint, Resource

logger = logging.getLogger(__name__)

ACTION = "recover"

# Whoever keeps a credential that the cluster knows nothing of must end it: it may have been revoked since the backup.
database_restored = Signal()


def note_revocation() -> None:
    """Something was taken away that a restored database would give back. The checkpoint will tell of it."""
    more = {"revocations": F("revocations") + 1}
    if not Checkpoint.objects.filter(UNPUBLISHED).update(**more):
        Checkpoint.load()
        Checkpoint.objects.update(**more)
        transaction.on_commit(lambda: queue.send("core.tasks.publish_checkpoint"))


def after_database_restore(*, again: bool = False) -> None:
    """Every CR that has changed tells of the same restore. So without `again`, this acts once while the brake holds."""
    brake.hold_after_restore()
    if brake.hold_for(brake.CREDENTIALS_ENDED, again=again):
        database_restored.send(Checkpoint)
        note_revocation()
        _announce("database", f"The database is older than the cluster. {brake.CREDENTIALS_ENDED}")


def after_cluster_restore(row: Resource | None = None, done: str = "") -> None:
    """`done` says what became of this row's CR."""
    if brake.hold_for(brake.CLUSTER_RESTORED):
        _announce("cluster", "The cluster is older than the database, whose state is written to it again.")
    if row:
        record(SYSTEM, ACTION, row.kind, row.name, note=f"The cluster is older than the database. {done}")


def _announce(side: str, note: str) -> None:
    logger.warning(note)
    record(SYSTEM, ACTION, "restore", side, note=note)
    transaction.on_commit(lambda: queue.send("core.tasks.full_pass", queue=queue.BULK))
