"""End dates. People think in days of the site's calendar; the database keeps moments."""

from datetime import date, datetime, time

from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor, Door
from core.errors import Refused
from core.text import clean_time


def end_of(day: date | None) -> datetime | None:
    """The last second of a day, so that what ends on Friday still works on Friday."""
    return timezone.make_aware(datetime.combine(day, time(23, 59, 59))) if day else None


def day_of(moment: datetime | None) -> date | None:
    return timezone.localdate(moment) if moment else None


def days_until(moment: datetime) -> int:
    """In calendar days: 0 is today, whatever the hour."""
    return (timezone.localdate(moment) - timezone.localdate()).days


def clean_future(field: str, value: object) -> datetime | None:
    moment = clean_time(field, value)
    if moment and moment <= timezone.now():
        raise Refused(field, _("This date has passed. Choose a later one."))
    return moment


def refuse_typed_past(actor: Actor, field: str, moment: datetime | None, present: datetime | None = None) -> None:
    """In a form, a new end in the past is a slip that would take effect at once. A script or a CR may mean it."""
    if actor.door in (Door.PAGE, Door.ADMIN) and moment != present:
        clean_future(field, moment)
