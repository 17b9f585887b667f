from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import formats, timezone
from django.utils.html import escape, format_html
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext_lazy as _

from core.admin import display
from core.admin.base import ReadOnlyAdmin
from core.audit.models import AuditEntry
from core.audit.wording import NOTHING, differences, readable
from core.templatetags.ui import shortened

__all__ = ["AboutFilter", "AuditEntryAdmin", "DateFilter", "DoorFilter", "EntryNames", "differences", "readable"]


@dataclass
class EntryNames:
    """What people call those whom an entry speaks of. Empty where that is not known."""

    actor: str = ""
    subject: str = ""
    workspace: str = ""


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


class DoorFilter(admin.ChoicesFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title = _("entry point")


class AuditEntryAdmin(ReadOnlyAdmin):
    """It is registered by a layer that knows people and courses, and gives their `names`."""

    section = _("Audit trail")
    list_display = ["when", "who", "deed", "subject", "summary"]
    list_filter = [AboutFilter, ("door", DoorFilter), ("at", DateFilter)]
    search_fields = ["actor", "name", "workspace", "action"]
    search_help_text = _("Who, what or to whom")
    sortable_by = ["when"]
    fields = ["when", "who", "deed", "subject", "remark", "changes"]

    def names(self, entries: Sequence[AuditEntry]) -> list[EntryNames]:
        return [EntryNames() for _entry in entries]

    def _names_of(self, entry: AuditEntry) -> EntryNames:
        if "names" not in vars(entry):
            self._look_up([entry])
        return vars(entry)["names"]

    def _look_up(self, entries: Sequence[AuditEntry]) -> None:
        for entry, names in zip(entries, self.names(entries), strict=True):
            vars(entry)["names"] = names

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        self._look_up(list(listing.result_list))
        return listing

    def name_of(self, row: AuditEntry) -> str:
        return f"{self.deed(row)}: {self._names_of(row).subject or row.name}"

    @admin.display(description=_("When"), ordering="at")
    def when(self, entry: AuditEntry) -> str:
        return formats.date_format(timezone.localtime(entry.at), "j M Y, H:i:s T")

    @admin.display(description=_("Who"))
    def who(self, entry: AuditEntry) -> str:
        name, door = self._names_of(entry).actor, entry.get_door_display()
        return _with_detail(name or entry.actor, f"{entry.actor} · {door}" if name else door)

    @admin.display(description=_("Action"))
    def deed(self, entry: AuditEntry) -> str:
        verb, _space, _kind = entry.action.rpartition(" ")  # a request's action ends in the request's kind
        if entry.kind == "request" and verb in ("approve", "decline", "withdraw"):
            return capfirst(_("%s request") % verb)
        return str(_("Make request")) if entry.kind == "request" else capfirst(entry.action)

    @admin.display(description=_("Subject"))
    def subject(self, entry: AuditEntry) -> str:
        names = self._names_of(entry)
        text = names.subject or entry.name
        if entry.workspace and entry.kind not in ("workspace", "request"):
            text = _("%(person)s in %(workspace)s") % {"person": text, "workspace": names.workspace or entry.workspace}
        link = display.link(display.list_url(AuditEntry, about=f"{entry.kind}/{entry.name}"), text)
        return _with_detail(link, f"{entry.kind} {entry.name}" if names.subject else entry.kind)

    @admin.display(description=_("Change"))
    def summary(self, entry: AuditEntry) -> str:
        rows = [(name, *(Truncator(value).chars(60) for value in values)) for name, *values in differences(entry)]
        told = [escape(f"{name}: {new}" if old == NOTHING else f"{name}: {old} → {new}") for name, old, new in rows]
        told += filter(None, [shortened(entry.note, 100)])
        return display.lines([*told[:3], *("…" if told[3:] else "")])

    @admin.display(description=_("Note"))
    def remark(self, entry: AuditEntry) -> str:
        return display.lines(entry.note.splitlines()) or NOTHING

    @admin.display(description=_("Changes"))
    def changes(self, entry: AuditEntry) -> str:
        rows, headings = differences(entry), [_("Field"), _("Before"), _("After")]
        return render_to_string("core/admin/table.html", {"headings": headings, "rows": rows}) if rows else NOTHING


def _with_detail(text: str, detail: str) -> str:
    return format_html('{}<br><span class="quiet">{}</span>', text, detail)
