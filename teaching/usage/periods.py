"""The days of a report, and which part of them nobody watched."""

from datetime import date, datetime, timedelta
from functools import cached_property

from django.utils import timezone
from django.utils.translation import gettext as _

from core.errors import Refused
from teaching.usage.models import UsageCursor, UsageGap
from teaching.usage.timeline import HOUR, Interval, start_of, within

DAY = timedelta(days=1)
LATE = timedelta(minutes=2)  # a cursor that is older has stopped
_EPOCH = date(1970, 1, 1)


def hours_of(intervals: list[Interval]) -> float:
    return sum((until - since) / HOUR for since, until in intervals)


class Period:
    """Both ends are included. They default to the first day on record, and to today."""

    def __init__(self, first: date | None = None, last: date | None = None) -> None:
        if first and last and last < first:
            raise Refused("to", _("The last day cannot be before the first."))
        self.now, self.cursor = timezone.now(), UsageCursor.objects.first()
        today = timezone.localdate(self.now)
        self.began = timezone.localdate(self.cursor.since) if self.cursor else today
        self.last = max(_EPOCH, min(last or today, today))
        self.first = max(_EPOCH, min(first or min(self.began, self.last), today + DAY))
        start = max(self.first, self.began)
        self.days = [start + DAY * number for number in range((self.last - start).days + 1)]  # those on record
        # The present month is whole as soon as today is in.
        cut = None if self.last == today or (self.last + DAY).day == 1 else self.last.replace(day=1)
        self.months = [day for day in self.days if day.day == 1 and day != cut]
        whole = set(self.months)
        self.other_days = [day for day in self.days if day.replace(day=1) not in whole]

    @property
    def counted_until(self) -> datetime | None:
        return self.cursor.until if self.cursor else None

    @cached_property
    def gaps(self) -> list[Interval]:
        """Whole days before the records begin are one too, and so is the time since the watcher stopped."""
        since, until = start_of(self.first), min(start_of(self.last + DAY), self.now)
        if not self.cursor:
            return within([(since, until)], since, until)
        before = [(since, self.cursor.since)] if self.first < self.began else []
        stored = UsageGap.objects.filter(until__gt=since, since__lt=until).values_list("since", "until")
        going_on = [(self.cursor.until, until)] if self.now - self.cursor.until > LATE else []
        return within([*before, *within([*stored, *going_on], self.cursor.since, until)], since, until)
