"""The checkpoint: a serial that the database and one ConfigMap both hold, and that moves on after each revocation.

Revoking an API token or a join link changes no CR, and a purge leaves none. Without this, a restored database could not
tell that it has missed them. A serial is stored before it is written, and is issued only after a comparison, so a
restored database cannot overtake the cluster unnoticed.
"""

import hashlib
import re
import time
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
from core.sync.models import UNPUBLISHED, Checkpoint
from core.transactions import writing

TRIES = 3
RETRY = timedelta(seconds=15)


def name() -> str:
    """Portals that share a cluster have a selector each."""
    selector = settings.PORTAL_SELECTOR
    return f"{metadata.MANAGER}-checkpoint" + (f"-{hashlib.sha256(selector.encode()).hexdigest()[:8]}" * bool(selector))


def _read(client: Client) -> tuple[Object | None, int]:
    live = client.get(kinds.CONFIG_MAP, name(), settings.PORTAL_TOKEN_NAMESPACE)
    serial = ((live or {}).get("data") or {}).get("serial", "")
    return live, int(serial) if re.fullmatch(r"[0-9]{1,15}", serial) else 0


def _stored() -> Checkpoint:
    return Checkpoint.objects.first() or Checkpoint()


def is_ahead(client: Client) -> bool:
    """Whether the cluster knows of revocations that this database does not. Writes nothing."""
    return _read(client)[1] > _stored().serial


def compare(client: Client) -> Object | None:
    """Act on a restore of either side. Returns the ConfigMap. One that is missing proves nothing, and is made again."""
    confirmed = _stored().confirmed  # before the read, as `serial` is after it: another worker may be publishing
    live, theirs = _read(client)
    if not confirmed <= theirs <= _stored().serial:
        with writing():
            ours = Checkpoint.load()
            if theirs > ours.serial:
                Checkpoint.objects.update(serial=theirs, confirmed=theirs)
                versions.forget_living()
                restores.after_database_restore(again=True)
            elif theirs < confirmed == ours.confirmed:
                Checkpoint.objects.update(confirmed=theirs)
                restores.note_revocation()
                if theirs:
                    restores.after_cluster_restore()
    return live


def publish(client: Client) -> None:
    """Compare, and see to it that the cluster knows of every revocation so far."""
    for tries_left in reversed(range(TRIES)):
        live = compare(client)
        if not Checkpoint.objects.filter(UNPUBLISHED).exists():
            return
        with writing():
            ours = Checkpoint.load()
            ours.serial = max(ours.serial + 1, time.time_ns() // 1_000_000)
            ours.save(update_fields=["serial"])
        try:
            _write(client, live, ours.serial)
        except KubeError as error:
            if error.status != 409 or not tries_left:
                raise
            continue
        with writing():
            Checkpoint.objects.update(
                confirmed=Greatest("confirmed", Value(ours.serial)),
                published=Greatest("published", Value(ours.revocations)),
            )
        if not Checkpoint.objects.filter(UNPUBLISHED).exists():
            return


def _write(client: Client, live: Object | None, serial: int) -> None:
    data = {"serial": str(serial)}
    if live:
        client.patch(kinds.CONFIG_MAP, live, {"data": data})
    else:
        labels = {metadata.MANAGED_BY: metadata.MANAGER}
        item = kinds.CONFIG_MAP.new(name(), settings.PORTAL_TOKEN_NAMESPACE, labels=labels, data=data)
        client.create(kinds.CONFIG_MAP, item)


def take_retry() -> bool:
    """Whether the sweep should try to publish. Seldom, so that a cluster which hangs does not take up every worker."""
    due = Checkpoint.objects.filter(UNPUBLISHED, retry_at__lte=timezone.now())
    return due.exists() and bool(due.update(retry_at=timezone.now() + RETRY))
