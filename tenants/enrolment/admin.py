"""Members as a list of their own, because a course of a thousand does not fit into an inline."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import escape
from django.utils.translation import gettext_lazy as _

from core import losses
from core.actor import Actor
from core.admin import display
from core.admin.actions import AdminAction
from core.admin.forms import EditableAdmin, ServiceForm
from core.errors import Refused
from tenants.admin import previews
from tenants.enrolment import services
from tenants.enrolment.models import Membership, Role, ShownRole
from tenants.models import Tenant
from workspaces.models import Workspace


class MemberForm(ServiceForm):
    person = forms.CharField(label=_("Person"), help_text=_("A tenant's name or username."))
    workspace_name = forms.ModelChoiceField(
        Workspace.objects.filter(deleted_at=None, archived_at=None), label=_("Workspace"), to_field_name="name"
    )
    role = forms.ChoiceField(label=_("Role"), choices=ShownRole.choices, initial=Role.USER)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        row = self.instance
        if row.pk:
            self.initial["role"] = row.shown_role.value
        if row.pk and (lost := losses.of(workspace=row.workspace_id, tenants=[row.tenant.name])):
            self.fields["role"].help_text = escape(_("If you set them back to waiting: %s") % " ".join(lost))


class WorkspaceFilter(admin.SimpleListFilter):
    """Shows only the chosen workspace: there may be hundreds, and each one's page leads here."""

    title, parameter_name = _("workspace"), "workspace_name"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in filter(None, [self.value()])]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(workspace_id=self.value()) if self.value() else queryset


@admin.register(Membership)
class MembershipAdmin(EditableAdmin):
    section = _("Members")
    form = MemberForm
    fields = ["person", "workspace_name", "role"]
    list_display = ["person", "workspace_name", "role_link", "since"]
    list_display_links = None
    list_filter = [WorkspaceFilter, "role", "assistant"]
    search_fields = ["tenant__name", "tenant__first_name", "tenant__last_name", "tenant__email", "workspace__name"]
    search_help_text = _("Person or workspace")
    ordering = ["-id"]
    support_routes = ("changelist", "change")
    operations = (
        AdminAction(
            "remove",
            _("Remove from the workspace"),
            _("They lose the workspace's quota and rights. Their own namespaces and volumes stay."),
            lambda actor, row: services.remove(actor=actor, tenant=row.tenant, workspace_name=row.workspace_id),
            previews.member_removed,
            danger=True,
        ),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        others = Prefetch("tenant__memberships", Membership.objects.select_related("workspace"))
        return super().get_queryset(request).select_related("tenant", "workspace").prefetch_related(others)

    def name_of(self, row: Membership) -> str:
        return _("%(person)s in %(workspace)s") % {"person": row.tenant.name, "workspace": row.workspace_id}

    def looked_at(self, row: Membership) -> tuple[str, str]:
        return Tenant.kind, row.tenant.name

    def locked_fields(self, row: Membership) -> list[str]:
        return ["person", "workspace_name"]

    def create(self, actor: Actor, fields: dict[str, Any]) -> Membership:
        person, name = fields["person"], fields["workspaceName"].name
        found = list(Tenant.objects.filter(Q(name=person) | Q(username_key=person.lower())))
        if len(found) != 1:
            problem = _("`%s` is one tenant's name and another's username.") if found else _("There is no tenant `%s`.")
            raise Refused("person", problem % person)
        services.add(actor=actor, tenant=found[0], workspace_name=name, role=fields["role"])
        return Membership.objects.get(tenant=found[0], workspace_id=name)

    def update(self, actor: Actor, row: Membership, changes: Mapping[str, Any]) -> None:
        if "role" in changes:
            services.set_shown_role(
                actor=actor, tenant=row.tenant, workspace_name=str(row.workspace_id), role=changes["role"]
            )

    @admin.display(description=_("Person"), ordering="tenant__name")
    def person(self, membership: Membership) -> str:
        tenant = membership.tenant
        return display.link(display.url_of(tenant), f"{tenant.display_name} ({tenant.name})")

    @admin.display(description=_("Workspace"), ordering="workspace_id")
    def workspace_name(self, membership: Membership) -> str:
        if workspace := membership.workspace:
            return display.link(display.url_of(workspace), workspace.name)
        return display.pill("bad", _("%s is missing") % membership.workspace_id)

    @admin.display(description=_("Role"), ordering="role")
    def role_link(self, membership: Membership) -> str:
        return display.link(display.url_of(membership), membership.shown_role.label)
