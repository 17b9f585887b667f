from collections.abc import Mapping
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from core.admin import display
from core.admin.base import ReadOnlyAdmin
from core.audit.models import AuditEntry


def readable(value: object) -> str:
    if value is None or value in ("", [], {}):
        return "–"
    if isinstance(value, bool):
        return str(_("yes") if value else _("no"))
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {readable(part)}" for key, part in value.items())
    return ", ".join(map(readable, value)) if isinstance(value, list) else str(value)


def differences(entry: AuditEntry) -> list[tuple[str, str, str]]:
    """Field, before and after."""
    rows = [
        (name, readable(entry.before.get(name)), readable(entry.after.get(name))) for name in entry.before | entry.after
    ]
    return [row for row in rows if row[1:] != ("–", "–")]


class AboutFilter(admin.SimpleListFilter):
    """The history of one thing, as `kind/name`. A workspace's includes its members' comings and goings."""

    title, parameter_name = _("subject"), "about"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(value, value.replace("/", " ")) for value in filter(None, [self.value()])]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        kind, _slash, name = (self.value() or "").partition("/")
        about = Q(kind=kind, name=name) | (Q(workspace=name) if kind == "workspace" else Q())
        return queryset.filter(about) if kind else queryset


class DateFilter(admin.DateFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title = _("date")


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    section = _("Audit trail")
    list_display = ["at", "actor", "door", "action", "subject", "summary"]
    list_filter = [AboutFilter, "door", ("at", DateFilter)]
    search_fields = ["actor", "name", "workspace", "action"]
    search_help_text = _("Who, what or to whom")
    sortable_by = ["at"]
    fields = ["at", "actor", "door", "action", "subject", "note", "changes"]

    @admin.display(description=_("Subject"))
    def subject(self, entry: AuditEntry) -> str:
        text = f"{entry.kind} {entry.name}"
        if entry.workspace and entry.kind != "workspace":
            text = _("%(person)s in %(workspace)s") % {"person": entry.name, "workspace": entry.workspace}
        return display.link(display.list_url(AuditEntry, about=f"{entry.kind}/{entry.name}"), text)

    @admin.display(description=_("Change"))
    def summary(self, entry: AuditEntry) -> str:
        told = [f"{name}: {new}" if old == "–" else f"{name}: {old} → {new}" for name, old, new in differences(entry)]
        told += filter(None, [entry.note])
        return display.lines([*(Truncator(line).chars(100) for line in told[:3]), *("…" if told[3:] else "")])

    @admin.display(description=_("Changes"))
    def changes(self, entry: AuditEntry) -> str | None:
        rows, headings = differences(entry), [_("Field"), _("Before"), _("After")]
        return render_to_string("core/admin/table.html", {"headings": headings, "rows": rows}) if rows else None
