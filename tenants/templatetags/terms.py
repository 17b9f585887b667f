"""Quotas and end dates in words, for pages and mail."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django import template
from django.utils import formats, timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core import dates
from core.quota import Quota
from tenants.views import usage_bars

register = template.Library()


@register.filter
def quota_words(value: Quota | Mapping[str, Any]) -> str:
    """Such as "2 cores, 4 GiB, 1 instance"."""
    quota = value if isinstance(value, Quota) else Quota.of(value)
    if quota == Quota():
        return _("no quota")
    words = usage_bars.in_words(quota)
    memory = words["memory"] if quota.memory else _("no memory")
    return f"{words['cpu']}, {memory}, {ngettext('%d instance', '%d instances', quota.instances) % quota.instances}"


@register.filter
def day(moment: datetime) -> str:
    return formats.date_format(timezone.localtime(moment), "j F Y")


@register.filter
def days_left(moment: datetime) -> str:
    days = dates.days_until(moment)
    if days <= 0:
        return _("today") if days == 0 else _("overdue")
    return ngettext("in %d day", "in %d days", days) % days
