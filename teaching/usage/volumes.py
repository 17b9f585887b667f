"""Storage hours. Volumes last for months, so their sizes are stored, and a write counts only some namespaces' hours."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from core import bulk, quota
from core.sync.models import ManagedNamespace
from teaching.usage.attribution import Attribution, UsageShare
from teaching.usage.models import DiskReservation, UsageGap
from teaching.usage.timeline import Interval, hours_by_day, within
from teaching.usage.totals import NewHours

CHANGED, IN_TURN = 1000, 200  # namespaces in one write


def note_changes(namespaces: Iterable[int], at: datetime) -> None:
    rows = [DiskReservation(id=pk, changed_at=at) for pk in sorted(namespaces)]
    DiskReservation.objects.bulk_create(
        rows, 500, update_conflicts=True, unique_fields=["id"], update_fields=["changed_at"]
    )


def note_all(at: datetime) -> None:
    sizes = ManagedNamespace.objects.filter(used__has_key=quota.STORAGE).values_list("pk", "used")
    note_changes((pk for pk, used in sizes if used[quota.STORAGE] != "0"), at)


def count(hours: NewHours, began: datetime, until: datetime) -> None:
    """Those that have changed, and those that have waited longest. Nothing before `began` counts."""
    locked = DiskReservation.objects.select_for_update()  # so that a change noted meanwhile is not cleared
    rows = [
        *locked.filter(changed_at__lte=until).order_by("changed_at")[:CHANGED],
        *locked.filter(changed_at=None).order_by("since")[:IN_TURN],
    ]
    if not rows:
        return
    namespaces = ManagedNamespace.objects.filter(pk__in=[row.pk for row in rows])
    attribution, used = Attribution(namespaces), dict(namespaces.values_list("pk", "used"))
    watched = list(_watched(max(began, min(row.since or row.changed_at or began for row in rows)), until))
    for row in rows:
        shares = attribution.of_volumes(row.pk, used.get(row.pk, {}))
        # What was read is as it is now, and so a change cannot be older than the hours that are counted already.
        turn = max(row.changed_at or until, row.since or began)
        for held, since, end in ((row.shares, row.since or turn, turn), (shares, turn, until)):
            days = [part for interval in within(watched, since, end) for part in hours_by_day(*interval)]
            for share, (day, length) in ((share, part) for share in held for part in days):
                hours.add(UsageShare(*share), day, length, [("disk", 1)])
        row.shares, row.since, row.changed_at = shares, until, None
    DiskReservation.objects.filter(pk__in=[row.pk for row in rows if not row.shares]).delete()
    bulk.update([row for row in rows if row.shares], ["shares", "since", "changed_at"])


def _watched(since: datetime, until: datetime) -> Iterator[Interval]:
    for start, end in UsageGap.objects.filter(until__gt=since).values_list("since", "until"):
        yield since, start
        since = end
    yield since, until
