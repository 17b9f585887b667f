"""Telling that the cluster went back in time, object by object.

An object's `resourceVersion` only grows, and the UID of a deleted object is never used again. Applying an old file
changes neither fact. Only a restore of etcd does, with or without a bump of its revision.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from core.kube import kinds, metadata
from core.kube.client import ClusterClient
from core.kube.kinds import Object, annotations_of, name_of, uid_of
from core.sync.models import ManagedNamespace, Resource, SeenVersion
from core.sync.reconcilers import ResourceReconciler
from core.text import time_or_none

GONE = 2**63 - 1  # later than any version
CLOCK_SKEW = timedelta(minutes=5)


def version_of(item: Object) -> int:
    version = item["metadata"].get("resourceVersion", "")
    return int(version) if version.isdecimal() else 0


def seen(uids: Iterable[str]) -> dict[str, int]:
    return dict(SeenVersion.objects.filter(uid__in=set(filter(None, uids))).values_list("uid", "version"))


def note(items: Iterable[Object]) -> None:
    """The database has taken in all that these versions say."""
    _store({uid_of(item): version_of(item) for item in items})


def note_gone(uids: Iterable[str]) -> None:
    _store(dict.fromkeys(uids, GONE))


def _store(versions: Mapping[str, int]) -> None:
    rows = [SeenVersion(uid=uid, version=version) for uid, version in versions.items() if uid and version]
    SeenVersion.objects.bulk_create(rows, update_conflicts=True, unique_fields=["uid"], update_fields=["version"])


def is_behind(item: Object, known: Mapping[str, int] | None = None) -> bool:
    """We have seen a later version of this very object, or seen it gone. A cached copy proves nothing."""
    return version_of(item) < (seen([uid_of(item)]) if known is None else known).get(uid_of(item), 0)


def was_made_before(item: Object, moment: datetime | None) -> bool:
    """For deletions from before UIDs were kept. A file that is applied again makes an object with a new date."""
    made = time_or_none(item["metadata"].get("creationTimestamp"))
    return bool(made and moment and made + CLOCK_SKEW < moment)


def is_outdated(cr: Object, row: Resource, known: Mapping[str, int] | None = None) -> bool:
    """Whether a restore of etcd has undone or brought back this row's CR."""
    return is_behind(cr, known) or (row.cr_removed and was_made_before(cr, row.deleted_at))


def left_no_trace(cluster: ClusterClient, reconciler: ResourceReconciler, row: Resource) -> bool:
    """Whether a missing CR took along all that we made for it. Deleting a CR leaves that; an older etcd never had it.

    A purge leaves no trace either, and nor does someone who deletes it all. So this alone proves no restore.
    """
    version = seen([row.cr_uid]).get(row.cr_uid)
    if not version:
        return False
    for record in row.namespaces:
        live = cluster.get(kinds.NAMESPACE, record.name)
        if live and (uid_of(live) == record.uid or row.owner.has_marked(live)):
            # One that is locked for a deletion which was undone before this CR was written is no trace of it.
            is_stale = metadata.DELETED_AT in annotations_of(live) and version_of(live) < version
            if not is_stale or record.state == ManagedNamespace.State.FROZEN:
                return False
    return not any(cluster.get(kinds.BY_NAME[item["kind"]], name_of(item)) for item in reconciler.cluster_scoped(row))


def forget_living() -> None:
    """In a restored database, a CR that it saw alive may have been purged since."""
    SeenVersion.objects.exclude(version=GONE).delete()
