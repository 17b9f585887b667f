"""A person's GPU hours in one week, and when they are warned and stopped. Pure.

The tenant's row keeps the last result, so pages need no query for it.
"""

import math
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from core.text import time_or_none, timestamp

AHEAD = timedelta(hours=1)  # so long before the hours run out at the present rate, the warning goes


def first_day(now: datetime) -> date:
    today = timezone.localdate(now, timezone.get_default_timezone())
    return today - timedelta(days=today.weekday())


def next_turn(now: datetime) -> datetime:
    return datetime.combine(first_day(now) + timedelta(days=7), time(), timezone.get_default_timezone())


def refusal(until: datetime) -> str:
    message = _("It needs a GPU, and the GPU hours for this week are used up. The next week begins on %(time)s.")
    return message % {"time": date_format(timezone.localtime(until), "D j M, H:i T")}


@dataclass(frozen=True)
class GpuWeek:
    allowed: int
    left: float  # rounded up to a tenth, so 0 means none
    turns_at: datetime
    warned_at: datetime | None = None
    stop_at: datetime | None = None  # while GPUs are held, and the hours are nearly or wholly used up
    is_cut: bool = False  # a new or lower limit brought the warning or the zero, and not their own use
    workspaces: tuple[str, ...] = ()  # that gave the hours

    @classmethod
    def of(cls, stored: dict[str, Any] | None, now: datetime) -> "GpuWeek | None":
        """A week that is over has given way to a whole new one, whether or not a worker has said so."""
        if not stored:
            return None
        turns_at, warned_at, stop_at = (time_or_none(stored[key]) for key in ("turnsAt", "warnedAt", "stopAt"))
        if not turns_at or turns_at <= now:
            return cls(stored["allowed"], stored["allowed"], next_turn(now))
        is_cut, workspaces = stored["isCut"], tuple(stored["workspaces"])
        return cls(stored["allowed"], stored["left"], turns_at, warned_at, stop_at, is_cut, workspaces)

    def stored(self) -> dict[str, Any]:
        times = {"turnsAt": self.turns_at, "warnedAt": self.warned_at, "stopAt": self.stop_at}
        plain = {"allowed": self.allowed, "left": self.left, "isCut": self.is_cut, "workspaces": [*self.workspaces]}
        return plain | {key: timestamp(at) for key, at in times.items()}

    @property
    def is_spent(self) -> bool:
        return not self.left

    @property
    def percent_used(self) -> int:
        return int(100 - 100 * self.left / self.allowed) if self.allowed else 100


def following(old: GpuWeek | None, *, allowed: int, used: float, held: float, now: datetime) -> GpuWeek:
    """The week as it stands `now`. A `warned_at` that differs from the old one asks for a warning.

    A warning counts while it is recent and the allowance is the same. No stop comes sooner after it than the time
    that any GPU over quota gets.
    """
    left, notice = max(allowed - used, 0), timedelta(seconds=settings.PORTAL_OVER_QUOTA_OTHER_SECONDS)
    if old and old.is_spent and old.stop_at and held and not left:
        return replace(old, allowed=allowed)  # or joining and leaving a course would put the stop off for ever
    ahead = max(AHEAD, notice)
    stands = old and old.allowed == allowed and old.warned_at and now < old.warned_at + 2 * ahead
    week = GpuWeek(allowed, math.ceil(left * 10) / 10, next_turn(now), old.warned_at if old and stands else None)
    runs_out = now + timedelta(hours=left / held) if held else week.turns_at
    if runs_out < min(week.turns_at, now + ahead):
        warned_at = week.warned_at or now.replace(microsecond=0)
        stop_at = max(runs_out.replace(second=0, microsecond=0), warned_at + notice)
        week = replace(week, warned_at=warned_at, stop_at=stop_at)
    if old and (stands or (old.is_spent and week.is_spent)):
        return replace(week, is_cut=old.is_cut)
    return replace(week, is_cut=(not old or allowed < old.allowed) and bool(week.is_spent or week.stop_at))
