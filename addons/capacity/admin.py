from typing import Any

from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from addons.capacity.crossplane import services
from addons.capacity.models import CapacityProviders, CloudResource, NodePool
from core.admin import display
from core.admin.actions import AdminAction
from core.admin.base import ReadOnlyAdmin
from core.kube import documents
from core.templatetags.ui import backticks

_PILLS = {"success": "good", "danger": "bad", "warning": "warning", "info": "quiet"}


@admin.register(NodePool, CapacityProviders)
class CloudResourceAdmin(ReadOnlyAdmin):
    list_display = ["name", "state", "policies", "synced_at"]
    fields = ["state", "detail", "policies", "broken_rules", "synced_at", "manifest"]
    search_fields = ["name"]
    ordering = ["name"]
    view_on_site = False
    operations = (
        AdminAction(
            "pause",
            _("Pause"),
            _("The provider then changes and deletes nothing. What runs in the cloud goes on running."),
            lambda actor, row: services.update(actor=actor, row=row, fields={"paused": True}),
            applies=lambda row: not row.managed.pause_marked,
        ),
        AdminAction(
            "resume",
            _("Resume"),
            _("The provider then applies the spec, with every change that was made during the pause."),
            lambda actor, row: services.update(actor=actor, row=row, fields={"paused": False}),
            applies=lambda row: row.managed.pause_marked,
        ),
    )

    def tools(self, row: CloudResource) -> list[tuple[Any, str]]:
        return [
            (_("Open in the portal"), row.get_absolute_url()),
            (_("Edit"), reverse(f"{row.route}-edit", args=[row.name])),
        ]

    @admin.display(description=_("State"))
    def state(self, row: CloudResource) -> str:
        return display.pill(_PILLS[row.progress.tone], row.progress.state.label)

    @admin.display(description=_("Detail"))
    def detail(self, row: CloudResource) -> str:
        return backticks(row.progress.message)

    @admin.display(description=_("Management policies"))
    def policies(self, row: CloudResource) -> str:
        return ", ".join(row.managed.policies)

    @admin.display(description=_("Problems"))
    def broken_rules(self, row: CloudResource) -> str:
        return display.lines(backticks(f"`{found.field}`: {found.message}") for found in services.problems(row)) or str(
            _("None")
        )

    @admin.display(description=_("Object"))
    def manifest(self, row: CloudResource) -> str:
        return format_html('<pre tabindex="0">{}</pre>', documents.dump([row.cr]))
