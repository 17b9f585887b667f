"""Assignments and their budgets in the Django admin. An assignment is edited on its course's own pages."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from core.actor import Actor
from core.admin import display
from core.admin.actions import AdminAction
from core.admin.base import ReadOnlyAdmin
from core.admin.forms import QUOTA_ROWS, EditableAdmin, QuotaServiceForm
from core.errors import Refused
from teaching.assignments.models import Assignment, AssignmentBudget
from teaching.assignments.services import assignments, budgets
from workspaces.models import Workspace


def _teams(assignment: Assignment) -> list[str]:
    count = assignment.teams.filter(deleted_at=None).count()
    return [ngettext("It has %d team.", "It has %d teams.", count) % count]


@admin.register(Assignment)
class AssignmentAdmin(ReadOnlyAdmin):
    list_display = ["title", "workspace", "teams", "opens_at", "closes_at", "state"]
    list_filter = ["exclusive"]
    search_fields = ["name", "title", "workspace__name"]
    fields = readonly_fields = [  # type: ignore[assignment]
        *("workspace", "name", "title", "state", "teams", "each_team", "opens_at", "closes_at"),
        *("individual", "internet", "exclusive", "rbac", "purge_after"),
    ]
    operations = (
        AdminAction(
            "delete",
            _("Delete"),
            _("Its teams lose their access, and their workloads stop. Volumes are kept for the grace period."),
            lambda actor, row: assignments.delete(actor=actor, assignment=row),
            _teams,
            lambda row: not row.deleted_at,
            danger=True,
        ),
        AdminAction(
            "restore",
            _("Restore"),
            _("Its teams get their namespaces back, if the course's budget has room."),
            lambda actor, row: assignments.restore(actor=actor, assignment=row),
            _teams,
            lambda row: row.deleted_at,
        ),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Assignment]:
        rows = super().get_queryset(request).select_related("workspace").defer("starter")
        return rows.annotate(team_count=Count("teams", Q(teams__deleted_at=None))).order_by("-id")

    def tools(self, row: Any) -> list[tuple[Any, str]]:
        names = [row.workspace.name, row.name]
        return [
            (_("Board"), reverse("assignment-board", args=names)),
            (_("Edit"), reverse("assignment-edit", args=names)),
        ]

    @admin.display(description=_("Teams"), ordering="team_count")
    def teams(self, assignment: Any) -> int:
        return assignment.team_count

    @admin.display(description=_("Each team gets"))
    def each_team(self, assignment: Assignment) -> str:
        return display.quota(assignment.quota)

    @admin.display(description=_("State"))
    def state(self, assignment: Assignment) -> str:
        return (
            display.pill("bad", _("Deleted"))
            if assignment.deleted_at
            else display.pill("quiet", assignment.phase.label)
        )


class AssignmentBudgetAdminForm(QuotaServiceForm):
    workspace = forms.ModelChoiceField(Workspace.objects.filter(deleted_at=None), label=_("Workspace"))
    allowed = forms.CharField(
        label=_("Examiners"),
        required=False,
        help_text=_("The managers who may hold exclusive exams: their tenants' names, with commas."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["allowed"] = ", ".join(budgets.examiners(self.instance.workspace))

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        if "allowed" in changes:
            changes["examiners"] = changes.pop("allowed").replace(",", " ").split()
        return changes


@admin.register(AssignmentBudget)
class AssignmentBudgetAdmin(EditableAdmin):
    section = _("Budgets")
    form = AssignmentBudgetAdminForm
    list_display = ["workspace", "limit"]
    list_select_related = ["workspace"]
    search_fields = ["workspace__name"]
    ordering = ["workspace__name"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        shown = [(None, {"fields": ["workspace", *(["limit", "used"] if obj else [])]})]
        about = _("For all teams together, at one time. Leave all of it empty for the default.")
        typed = [(_("Budget"), {"fields": QUOTA_ROWS, "description": about}), (_("Exams"), {"fields": ["allowed"]})]
        return [*shown, *typed] if self.has_change_permission(request, obj) else shown

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        if obj:
            form.base_fields.pop("workspace", None)
        return form

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["workspace", "limit", "used"] if obj else []

    def create(self, actor: Actor, fields: dict[str, Any]) -> AssignmentBudget:
        workspace = fields.pop("workspace")
        if AssignmentBudget.objects.filter(workspace=workspace).exists():
            raise Refused("workspace", str(_("It has an entry already. Open that in the list to change it.")))
        if not any(fields.values()):
            raise Refused("cpu", str(_("Give a budget, or name an examiner.")))
        budgets.change(actor=actor, workspace=workspace, changes=fields)
        return AssignmentBudget.objects.get(workspace=workspace)

    def update(self, actor: Actor, row: AssignmentBudget, changes: Mapping[str, Any]) -> None:
        budgets.change(actor=actor, workspace=row.workspace, changes=changes)

    @admin.display(description=_("Budget"))
    def limit(self, budget: AssignmentBudget) -> str:
        return display.quota(budget.quota) if budget.quota else _("Default: %s") % display.quota(budgets.default())

    @admin.display(description=_("At the busiest time"))
    def used(self, budget: AssignmentBudget) -> str:
        return display.lines(f"{line.label}: {line.text}" for line in budgets.use(budget.workspace))
