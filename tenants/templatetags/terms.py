"""Quotas, permissions and end dates in words, for pages and mail."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.utils import formats, timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core import dates, losses
from core.permissions import EVERY, Permissions
from core.quota import Quota
from tenants.views import usage_bars

register = template.Library()


@register.filter
def losses_at_end(workspace_name: str) -> str:
    """For a site's own mail templates. Ours get these sentences once for all readers."""
    return " ".join(losses.of(workspace=workspace_name, later=True))


@register.filter
def quota_words(value: Quota | Mapping[str, Any], like: Quota | Mapping[str, Any] | None = None) -> str:
    """Such as "2 cores, 4 GiB, 1 instance, 1 GPU". `like` is a quota shown beside it, whose units it takes."""
    quota, model = (one if isinstance(one, Quota) else Quota.of(one) for one in (value, like or value))
    if quota == Quota():
        return _("no quota")
    words = usage_bars.in_words(quota, model)
    memory = words["memory"] if quota.memory else _("no memory")
    instances = ngettext("%d instance", "%d instances", quota.instances) % quota.instances
    return ", ".join([words["cpu"], memory, instances, *usage_bars.phrases(quota, model)])


@register.filter
def permission_words(spec: Mapping[str, Any] | None) -> list[str]:
    """What a workspace's permissions let its members do, with names in backticks."""
    granted, found = Permissions.of(spec), []
    if granted.ingress and settings.PORTAL_INGRESS_DOMAIN:
        found.append(_("Publish web pages under host names of their own, with an Ingress."))
    if EVERY in granted.tolerations:
        found.append(_("Run on any reserved machine."))
    elif granted.tolerations:
        found.append(_("Run on reserved machines, with a toleration for %s.") % _listed(granted.tolerations))
    if EVERY in granted.storage_classes:
        found.append(_("Use any kind of storage."))
    elif granted.storage_classes:
        found.append(_("Use these kinds of storage: %s.") % _listed(granted.storage_classes))
    return found


def _listed(names: frozenset[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


@register.filter
def day(moment: datetime) -> str:
    return formats.date_format(timezone.localtime(moment), "j F Y")


@register.filter
def days_left(moment: datetime) -> str:
    days = dates.days_until(moment)
    if days <= 0:
        return _("today") if days == 0 else _("overdue")
    return ngettext("in %d day", "in %d days", days) % days
