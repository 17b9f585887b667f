from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from core.actor import Actor
from core.console import display
from core.console.editing import LongTextField, ServiceForm, TimeField
from core.console.operations import Operation
from core.kube.kinds import Object
from portal.console import effects, resources
from tenants.enrolment.models import Membership, Role
from workspaces import manifests, services
from workspaces.models import AutoEnroll, Workspace

EDITABLE = [
    (_("Course"), {"fields": ["name", "pretty_name", "description", "auto_enroll", "ends_at"]}),
    (
        _("Quota for each member"),
        {
            "fields": [("cpu", "memory", "instances")],
            "description": _("Write CPU as 2 or 500m, and memory as 4Gi. A change reaches every member."),
        },
    ),
]


class WorkspaceForm(ServiceForm):
    name = forms.CharField(label=_("Name"), help_text=_("Lower-case letters, digits and dashes. It cannot be changed."))
    pretty_name = forms.CharField(label=_("Display name"))
    description = LongTextField(label=_("Description"))
    auto_enroll = forms.ChoiceField(label=_("Enrolment"), choices=AutoEnroll.choices, required=False)
    ends_at = TimeField(label=_("Ends"))
    cpu = forms.CharField(label=_("CPU"), widget=forms.TextInput({"size": 8}))
    memory = forms.CharField(label=_("Memory"), widget=forms.TextInput({"size": 8}))
    instances = forms.IntegerField(label=_("Instances"))


class StateFilter(resources.Choices):
    title, parameter_name = _("state"), "state"
    options = {
        "active": (_("Active"), Q(deleted_at=None, archived_at=None)),
        "archived": (_("Archived"), Q(deleted_at=None, archived_at__isnull=False)),
        "deleted": (_("Deleted"), Q(deleted_at__isnull=False)),
    }


class EnrolmentFilter(resources.Choices):
    title, parameter_name = _("enrolment"), "enrolment"
    options = {mode.value or "closed": (mode.label, Q(auto_enroll=mode)) for mode in AutoEnroll}


@admin.register(Workspace)
class WorkspaceScreen(resources.ResourceScreen):
    form = WorkspaceForm
    list_display = ["name", "title", "members", "cpu", "memory", "instances", "state", "sync"]
    list_filter = [StateFilter, resources.SyncFilter, EnrolmentFilter]
    search_fields = ["name", "pretty_name"]
    readonly_fields = ["condition", "namespace_states", "members"]
    operations = (
        resources.RESYNC,
        Operation(
            "archive",
            _("Archive"),
            _("It grants no more quota or rights. Its members and volumes stay. Only an admin can reopen it."),
            lambda actor, row: services.set_archived(actor=actor, workspace=row, archived=True),
            effects.workspace_closed,
            lambda row: row.active,
            danger=True,
        ),
        Operation(
            "reopen",
            _("Reopen"),
            _("The workspace grants its quota and rights again."),
            lambda actor, row: services.set_archived(actor=actor, workspace=row, archived=False),
            effects.workspace_opened,
            lambda row: row.archived_at and not row.deleted_at,
        ),
        *resources.deletion(effects.workspace_closed, effects.workspace_opened),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workspace]:
        members = Membership.objects.filter(workspace=OuterRef("name"), tenant__deleted_at=None)
        counted = members.exclude(role=Role.CANDIDATE).order_by().values("workspace").annotate(count=Count("pk"))
        rows = super().get_queryset(request).select_related("namespace")
        return rows.annotate(member_count=Coalesce(Subquery(counted.values("count")), 0))

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return [(None, {"fields": self.readonly_fields}), *EDITABLE] if obj else EDITABLE

    def locked_fields(self, row: Workspace) -> list[str]:
        return ["name"]

    def tools(self, row: Any) -> list[tuple[Any, str]]:
        return [(_("Members"), display.list_url(Membership, workspace_name=row.name)), *super().tools(row)]

    def create(self, actor: Actor, fields: dict[str, Any]) -> Workspace:
        return services.create(actor=actor, name=fields.pop("name"), fields=fields)

    def update(self, actor: Actor, row: Workspace, changes: Mapping[str, Any]) -> None:
        services.update(actor=actor, workspace=row, changes=changes)

    def manifests(self, row: Workspace) -> list[Object]:
        return [*([] if row.deleted_at else [manifests.custom_resource(row)]), *manifests.namespace_plan(row).objects]

    @admin.display(description=_("Display name"), ordering="pretty_name")
    def title(self, workspace: Workspace) -> str:
        return workspace.pretty_name

    @admin.display(description=_("Members"), ordering="member_count")
    def members(self, workspace: Any) -> str:
        return display.link(display.list_url(Membership, workspace_name=workspace.name), workspace.member_count)
