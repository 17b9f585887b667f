"""How states, links and quotas are shown in the Django admin."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from django.db.models import Model
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeData, SafeString, mark_safe
from django.utils.translation import gettext as _

from core.quota import GPU, resource_name
from core.sync.models import Resource
from core.templatetags.ui import backticks

NOTHING = "–"  # Django shows this for None in a list, but the word "None" on a row's page


def pill(tone: str, text: object) -> SafeString:
    """`tone` is good, warning, bad or quiet."""
    return _pill(tone, str(text))


@lru_cache(256, typed=True)
def _pill(tone: str, text: str) -> SafeString:
    return format_html('<span class="pill {}">{}</span>', tone, backticks(text))


def url_of(row: Model) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


def list_url(model: type[Model], **query: object) -> str:
    url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
    return f"{url}?{urlencode(query)}" if query else url


def link(url: str, text: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)


def lines(items: Iterable[object]) -> SafeString:
    """Messages, with their `literal values` as code. What is HTML already stays as it is."""
    shown = (item if isinstance(item, SafeData) else backticks(item) for item in items)
    return format_html_join(mark_safe("<br>"), "{}", ((item,) for item in shown))


def quota(spec: Mapping[str, Any]) -> str:
    other = {resource_name(key): amount for key, amount in (spec.get("otherResources") or {}).items()}
    return ", ".join(
        [
            _("CPU %(cpu)s, memory %(memory)s, instances %(instances)s") % spec,
            *("{} {}".format(_("GPUs") if name == GPU else name, amount) for name, amount in other.items()),
            *([_("storage %s") % spec["disk"]] if spec.get("disk") else []),
        ]
    )


def sync_state(row: Resource) -> SafeString:
    if row.last_error or row.problems:
        return pill("bad", _("Failing"))
    if row.pending:
        return pill("warning", _("Waiting"))
    return pill("warning", _("Not ready")) if row.active and not row.ready else pill("good", _("In sync"))


def life_state(row: Resource) -> SafeString:
    if row.deleted_at:
        return pill("bad", _("Being purged") if row.purging else _("Deleted"))
    if row.active:
        return pill("quiet", _("Active"))
    return pill("warning", _("Suspended") if row.kind == "tenant" else _("Archived"))
