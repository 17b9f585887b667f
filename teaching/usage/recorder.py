"""Writing what a watcher has seen.

One cursor says up to when time is counted. A write locks it, counts only what comes after it, and moves it on, all in
one transaction. So a second watcher, a kill or a repeated write counts nothing twice. It takes no other lock, and no
edit waits for it.
"""

import logging
from datetime import datetime, timedelta

from django.db import close_old_connections, transaction

from core import quota
from core.sync.models import ManagedNamespace
from teaching.usage import volumes
from teaching.usage.attribution import Attribution
from teaching.usage.models import GpuPod, UsageCursor, UsageGap
from teaching.usage.timeline import Interval, Observation, ReservedPod, Timeline, hours_by_day, within
from teaching.usage.totals import NewHours

logger = logging.getLogger(__name__)

INTERVAL = timedelta(seconds=20)  # at least, between two writes
HAND_OVER = timedelta(seconds=55)  # within this another watcher writes what it has seen, so no gap is stored sooner
MOST_GPUS = 2**31 - 1  # that the column holds. A pod that names its node can ask for any number


class UsageRecorder(Timeline):
    _tried_at: datetime | None = None

    def deliver(self) -> None:
        if not self._tried_at or self.heard_at - self._tried_at >= INTERVAL:
            self._write(HAND_OVER)

    def finish(self) -> None:
        self._write(timedelta(0))

    def _write(self, patience: timedelta) -> None:
        self._tried_at = self.heard_at
        try:
            if seen := self.observation():
                self.drop_until(record(seen, patience))
        except Exception:  # it is all still here for the next write, and holds up no tenant
            logger.exception("Usage will be recorded later")
            close_old_connections()


@transaction.atomic
def record(seen: Observation, patience: timedelta = HAND_OVER) -> datetime:
    """Returns the time up to which all is counted."""
    first, last = seen.watched[0][0], seen.watched[-1][1]
    cursor, is_new = UsageCursor.objects.select_for_update().get_or_create(defaults={"since": first, "until": first})
    if is_new:
        volumes.note_all(first)
    counted: list[Interval] = []
    for since, until in within(seen.watched, cursor.until, last):
        if since > cursor.until:
            if last - since < patience and since - cursor.until < patience:
                break
            UsageGap.objects.create(since=cursor.until, until=since)
        counted.append((since, until))
        cursor.until = until
    if counted:
        names = {pod.namespace for pod, _, _ in seen.stays}
        attribution = Attribution(ManagedNamespace.objects.filter(name__in=names), (pod for pod, _, _ in seen.stays))
        hours = NewHours()
        for pod, start, end in seen.stays:
            for since, until in within(counted, start, end):
                for share in attribution.of_pod(pod, since):
                    for day, length in hours_by_day(since, until):
                        hours.add(share, day, length, pod.amounts)
        volumes.count(hours, cursor.since, cursor.until)
        hours.store()
        _list_gpu_pods(seen.running, attribution, cursor.until)
        cursor.save(update_fields=["until"])
    return cursor.until


def _list_gpu_pods(running: list[ReservedPod], attribution: Attribution, now: datetime) -> None:
    rows = {}
    for pod in running:
        gpus = sum(amount for resource, amount in pod.amounts if quota.is_gpu(resource))
        for share in attribution.of_pod(pod, now)[:1] if gpus else ():
            rows[pod.uid] = {
                "uid": pod.uid,
                "namespace_id": attribution.ids[pod.namespace],
                "name": pod.name,
                "workspace_id": share.workspace,
                "tenant_id": share.tenant if share.is_own else None,
                "gpus": round(min(gpus, MOST_GPUS)),
                "since": datetime.fromisoformat(pod.placed_at),
            }
    stored = {row["uid"]: row for row in GpuPod.objects.values()}
    GpuPod.objects.filter(uid__in=[uid for uid, row in stored.items() if rows.get(uid) != row]).delete()
    GpuPod.objects.bulk_create(GpuPod(**row) for uid, row in rows.items() if stored.get(uid) != row)
