"""Storing what a reconcile has reported."""

from collections.abc import Mapping

from core import bulk
from core.kube.kinds import Object
from core.sync import versions
from core.sync.batch import Batch, BatchItem
from core.transactions import writing


def store_statuses(batch: Batch, statuses: Mapping[BatchItem, Object]) -> None:
    """A status is written on the condition that the CR is as we took it in. So its new version is taken in too."""
    batch.still_leased()
    changed = [item for item, status in statuses.items() if status != item.row.status]
    written = [item.reported for item in statuses if item.reported]
    for item in changed:
        item.row.status = statuses[item]
    if changed or written:
        with writing():
            bulk.update([item.row for item in changed], ["status"])
            versions.note(written)
