"""The checkpoint: a serial that the database and one ConfigMap both hold. Whichever has the lower one was restored.

Revoking an API token or a join link changes no CR, and neither a purge nor an older etcd leaves one. So the serial
moves on after each revocation, and soon after each write of a CR. It is stored before it is written, and is issued only
after a comparison, so a restored database cannot overtake the cluster unnoticed.
"""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Value
from django.db.models.functions import Greatest
from django.utils import timezone

from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.kinds import Object
from core.kube.rest import KubeError
from core.sync import restores, versions
from core.sync.models import Checkpoint, UnpublishedChange
from core.transactions import writing

TRIES = 3
INTERVAL = timedelta(seconds=15)


def name() -> str:
    """Portals that share a cluster have a selector each."""
    selector = settings.PORTAL_SELECTOR
    suffix = f"-{hashlib.sha256(selector.encode()).hexdigest()[:8]}" if selector else ""
    return f"{metadata.MANAGER}-checkpoint{suffix}"


def is_ahead(client: Client) -> bool:
    """Whether the cluster knows of changes that this database does not. Writes nothing."""
    return _read(client)[1] > Checkpoint.current().serial


def compare(client: Client) -> bool:
    """Act on a restore of either side. False if the portal may not read the checkpoint."""
    with _if_allowed():
        _compare(client)
        return True
    return False


def has_witnessed(client: Client, cr: Object) -> bool:
    """Compare, and say whether the checkpoint was kept when this CR was last written. If so, it has the last word.

    A CR's serial is weaker evidence: it may come from a file, or from another portal that had the CR for a while.
    """
    with _if_allowed():
        live = _compare(client)
        writes = [one.get("time", "") for one in cr["metadata"].get("managedFields", ()) if not one.get("subresource")]
        return bool(live and live["metadata"]["creationTimestamp"] <= max(writes, default=""))
    return False


def publish(client: Client) -> None:
    """Compare, and see to it that the cluster knows of every change so far."""
    with _if_allowed():
        for tries_left in reversed(range(TRIES)):
            try:
                _advance(client, _compare(client))
                return
            except KubeError as error:
                if not error.raced or not tries_left:
                    raise


def take_turn() -> bool:
    """Whether this sweep should publish. Seldom, so that a cluster which hangs does not take up every worker."""
    due_at, now = Checkpoint.load().due_at, timezone.now()
    if due_at > now:
        return False
    return bool(Checkpoint.objects.filter(due_at__lte=now).update(due_at=now + INTERVAL))


@contextmanager
def _if_allowed() -> Iterator[None]:
    """An upgraded site works on until its manifests are applied again, and `doctor` tells it to."""
    try:
        yield
    except KubeError as error:
        if error.status != 403:
            raise


def _read(client: Client) -> tuple[Object | None, int]:
    live = client.get(kinds.CONFIG_MAP, name(), settings.PORTAL_TOKEN_NAMESPACE)
    serial = ((live or {}).get("data") or {}).get("serial", "")
    return live, int(serial) if re.fullmatch(r"[0-9]{1,15}", serial) else 0


def _compare(client: Client) -> Object | None:
    confirmed = Checkpoint.current().confirmed  # before the read, as `serial` is after it: a worker may be publishing
    live, theirs = _read(client)
    if not confirmed <= theirs <= Checkpoint.current().serial:
        with writing():
            ours = Checkpoint.load()
            if theirs > ours.serial:
                Checkpoint.objects.update(serial=theirs, confirmed=theirs, set_back_at=None)
                versions.forget_living()
                restores.after_database_restore(again=True)
            elif theirs < confirmed == ours.confirmed:
                Checkpoint.objects.update(confirmed=theirs)
                restores.note_set_back()
                restores.note_revocation()
                if theirs:  # one that is missing may just have been deleted, which is no cause for alarm
                    restores.after_cluster_restore()
    return live


def _advance(client: Client, live: Object | None) -> None:
    if not UnpublishedChange.objects.exists():
        return
    with writing():
        ours = Checkpoint.load()
        ours.serial = max(ours.serial + 1, time.time_ns() // 1_000_000)
        ours.save(update_fields=["serial"])
        UnpublishedChange.objects.filter(serial=None).update(serial=ours.serial)
    data = {"serial": str(ours.serial)}
    if live:
        client.patch(kinds.CONFIG_MAP, live, {"data": data})
    else:
        labels = {metadata.MANAGED_BY: metadata.MANAGER}
        item = kinds.CONFIG_MAP.new(name(), settings.PORTAL_TOKEN_NAMESPACE, labels=labels, data=data)
        client.create(kinds.CONFIG_MAP, item)
    with writing():
        Checkpoint.objects.update(confirmed=Greatest("confirmed", Value(ours.serial)))
        UnpublishedChange.objects.filter(serial__lte=ours.serial).delete()
