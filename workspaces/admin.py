from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from core.actor import Actor
from core.admin import resources
from core.admin.forms import QUOTA_ROWS, LongTextField, QuotaServiceForm, TimeField
from core.kube.kinds import Object
from core.permissions import PARTS, Permissions
from workspaces import manifests, services
from workspaces.models import AutoEnroll, Workspace

EDITABLE = [
    (_("Course"), {"fields": ["name", "pretty_name", "description", "auto_enroll", "ends_at"]}),
    (
        _("Quota for each member"),
        {
            "fields": [*QUOTA_ROWS, "gpu_hours_per_week"],
            "description": _("Write CPU as 2 or 500m, and memory and storage as 4Gi. A change reaches every member."),
        },
    ),
    (_("Permissions for each member"), {"fields": ["ingress", "tolerations", "storage_classes"]}),
]


class WorkspaceForm(QuotaServiceForm):
    quota_required = True

    name = forms.CharField(label=_("Name"), help_text=_("Lower-case letters, digits and dashes. It cannot be changed."))
    pretty_name = forms.CharField(label=_("Display name"))
    description = LongTextField(label=_("Description"))
    auto_enroll = forms.ChoiceField(label=_("Enrolment"), choices=AutoEnroll.choices, required=False)
    ends_at = TimeField(label=_("Ends"))
    gpu_hours_per_week = forms.IntegerField(
        label=_("GPU hours a week"),
        required=False,
        help_text=_("They add up over a member’s workspaces, and limit all of their GPUs. Empty sets no limit."),
    )
    ingress = forms.BooleanField(
        label=_("Ingress"), required=False, help_text=_("For host names of their own below PORTAL_INGRESS_DOMAIN.")
    )
    tolerations = forms.CharField(
        label=_("Tolerations"), required=False, help_text=_("Keys of taints, with commas. A GPU brings its own.")
    )
    storage_classes = forms.CharField(
        label=_("Storage classes"), required=False, help_text=_("Names, with commas. Empty means the site's list.")
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        granted = Permissions.of(self.instance.permissions)
        self.initial["ingress"] = granted.ingress
        for name in ("tolerations", "storage_classes"):
            self.initial[name] = ", ".join(sorted(getattr(granted, name)))

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        typed = {part: changes.pop(part) for part in PARTS if part in changes}
        for part in typed.keys() - {"ingress"}:
            typed[part] = typed[part].replace(",", " ").split()
        return changes | ({"permissions": typed} if typed else {})


class WorkspaceStateFilter(resources.ChoicesFilter):
    title, parameter_name = _("state"), "state"
    options = {
        "active": (_("Active"), Q(deleted_at=None, archived_at=None)),
        "archived": (_("Archived"), Q(deleted_at=None, archived_at__isnull=False)),
        "deleted": (_("Deleted"), Q(deleted_at__isnull=False)),
    }


class EnrolmentFilter(resources.ChoicesFilter):
    title, parameter_name = _("enrolment"), "enrolment"
    options = {mode.value or "closed": (mode.label, Q(auto_enroll=mode)) for mode in AutoEnroll}


class WorkspaceAdmin(resources.ResourceAdmin):
    """`teaching.admin` adds what depends on members, and registers the result."""

    form = WorkspaceForm
    list_filter = [WorkspaceStateFilter, resources.SyncFilter, EnrolmentFilter]
    search_fields = ["name", "pretty_name"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return [(None, {"fields": self.readonly_fields}), *EDITABLE] if obj else EDITABLE

    def locked_fields(self, row: Workspace) -> list[str]:
        return ["name"]

    def create(self, actor: Actor, fields: dict[str, Any]) -> Workspace:
        return services.create(actor=actor, name=fields.pop("name"), fields=fields)

    def update(self, actor: Actor, row: Workspace, changes: Mapping[str, Any]) -> None:
        services.update(actor=actor, workspace=row, changes=changes)

    def manifests(self, row: Workspace) -> list[Object]:
        return [*([] if row.deleted_at else [manifests.custom_resource(row)]), *manifests.namespace_plan(row).objects]

    @admin.display(description=_("Display name"), ordering="pretty_name")
    def title(self, workspace: Workspace) -> str:
        return workspace.pretty_name

    # For those who may only look.

    @admin.display(description=_("Ingress"), boolean=True)
    def ingress(self, workspace: Workspace) -> bool:
        return Permissions.of(workspace.permissions).ingress

    @admin.display(description=_("Tolerations"))
    def tolerations(self, workspace: Workspace) -> str:
        return ", ".join(sorted(Permissions.of(workspace.permissions).tolerations))

    @admin.display(description=_("Storage classes"))
    def storage_classes(self, workspace: Workspace) -> str:
        return ", ".join(sorted(Permissions.of(workspace.permissions).storage_classes))
