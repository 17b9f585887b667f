"""Workspaces in the Django admin, with what each action means for their members."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from core import losses
from core.admin import display, resources
from core.admin.actions import AdminAction
from core.admin.resources import locked
from teaching import audit_admin  # noqa: F401 (it registers its screen)
from tenants.enrolment.access import active_managers
from tenants.enrolment.models import Membership, Role
from workspaces import services
from workspaces.admin import WorkspaceAdmin
from workspaces.models import Workspace


def _members(workspace: Workspace) -> Any:
    return Membership.objects.filter(workspace=workspace, tenant__deleted_at=None).exclude(role=Role.CANDIDATE)


def workspace_closed(workspace: Workspace) -> list[Any]:
    if not workspace.active:
        return [_("It already grants nothing.")]
    elsewhere = (
        Membership.objects.filter(tenant=OuterRef("tenant"), workspace__deleted_at=None, workspace__archived_at=None)
        .filter(workspace__created_at__isnull=False)
        .exclude(workspace=workspace)
        .exclude(role=Role.CANDIDATE)
    )
    count = _members(workspace).count()
    stranded = _members(workspace).filter(~Exists(elsewhere), tenant__quota__isnull=True).count()
    managers = ", ".join(active_managers(workspace).values_list("tenant__name", flat=True))
    losing = ngettext("%(count)d member loses %(quota)s.", "%(count)d members each lose %(quota)s.", count)
    return [
        losing % {"count": count, "quota": display.quota(workspace.quota)} if count else _("It has no members."),
        *([_("Left with no quota at all: %d.") % stranded] if stranded else []),
        *([_("Managers who lose its namespace: %s.") % managers] if managers else []),
        *locked(workspace),
        *losses.of(workspace=workspace.name),
        *(
            [_("It is a base workspace: everyone is in it.")]
            if workspace.name in settings.PORTAL_BASE_WORKSPACES
            else []
        ),
    ]


def workspace_archived(workspace: Workspace) -> list[Any]:
    if workspace.archived_at and not workspace.archived_by_admin:
        return [_("It is archived already. Its managers can no longer restore it.")]
    return workspace_closed(workspace)


def workspace_opened(workspace: Workspace) -> list[Any]:
    if workspace.deleted_at and workspace.archived_at:
        return [_("It stays archived until you reopen it.")]
    count = _members(workspace).count()
    gaining = ngettext("%(count)d member regains %(quota)s.", "%(count)d members each regain %(quota)s.", count)
    return [gaining % {"count": count, "quota": display.quota(workspace.quota)}]


@admin.register(Workspace)
class WorkspaceWithMembersAdmin(WorkspaceAdmin):
    list_display = ["name", "title", "members", "cpu", "memory", "instances", "state", "sync"]
    readonly_fields = ["condition", "namespace_states", "members"]
    support_routes = ("changelist", "change", "do")
    operations = (
        resources.RESYNC,
        AdminAction(
            "archive",
            _("Archive"),
            _("It grants no more quota or rights. Its members and volumes stay. Only an admin can reopen it."),
            lambda actor, row: services.set_archived(actor=actor, workspace=row, archived=True),
            workspace_archived,
            lambda row: not row.deleted_at and not row.archived_by_admin,
            danger=True,
        ),
        AdminAction(
            "reopen",
            _("Reopen"),
            _("The workspace grants its quota and rights again."),
            lambda actor, row: services.set_archived(actor=actor, workspace=row, archived=False),
            workspace_opened,
            lambda row: row.archived_at and not row.deleted_at,
        ),
        *resources.deletion(workspace_closed, workspace_opened),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workspace]:
        members = Membership.objects.filter(workspace=OuterRef("name"), tenant__deleted_at=None)
        counted = members.exclude(role=Role.CANDIDATE).order_by().values("workspace").annotate(count=Count("pk"))
        rows = super().get_queryset(request).select_related("namespace")
        return rows.annotate(member_count=Coalesce(Subquery(counted.values("count")), 0))

    def tools(self, row: Any) -> list[tuple[Any, str]]:
        return [(_("Members"), display.list_url(Membership, workspace_name=row.name)), *super().tools(row)]

    @admin.display(description=_("Members"), ordering="member_count")
    def members(self, workspace: Any) -> str:
        return display.link(display.list_url(Membership, workspace_name=workspace.name), workspace.member_count)
