"""A tenant's memberships and keys, on the tenant's page."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import BLANK_CHOICE_DASH
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from core import losses
from core.actor import Actor
from core.admin import display
from core.admin.forms import LongTextField, ServiceForm, blaming
from core.errors import Refused
from tenants.enrolment import services as enrolment
from tenants.enrolment.models import Membership, Role, ShownRole
from tenants.keys import services as keys
from tenants.models import SshKey, Tenant
from workspaces.models import Workspace


class ServiceFormSet(forms.BaseInlineFormSet):
    """Rows may have come and gone since the page was drawn. One that is gone stands in as a row without a tenant."""

    def _existing_object(self, pk: Any) -> Any:
        return super()._existing_object(pk) or self.model(pk=pk)  # type: ignore[misc]

    def add_fields(self, form: Any, index: int | None) -> None:
        form.gone = bool(form.instance.pk) and form.instance._state.adding
        super().add_fields(form, index)
        form.fields["id"] = forms.IntegerField(initial=form.instance.pk, required=False, widget=forms.HiddenInput)

    def validate_unique(self) -> None:
        pass

    def apply(self, actor: Actor, tenant: Tenant) -> None:
        form: Any
        for form in self.initial_forms:
            with blaming(form):
                if form not in self.deleted_forms:
                    self.change(actor, tenant, form)
                elif not form.gone:
                    self.remove(actor, tenant, form.instance)
        for form in self.extra_forms:
            if form.has_changed() and form not in self.deleted_forms:
                with blaming(form):
                    self.add(actor, tenant, form.cleaned_data)

    def add(self, actor: Actor, tenant: Tenant, values: dict[str, Any]) -> None:
        raise NotImplementedError

    def change(self, actor: Actor, tenant: Tenant, form: Any) -> None:
        pass

    def remove(self, actor: Actor, tenant: Tenant, row: Any) -> None:
        raise NotImplementedError


class MembershipForm(ServiceForm):
    workspace_name = forms.ChoiceField(label=_("Workspace"))
    role = forms.ChoiceField(label=_("Role"), choices=ShownRole.choices, initial=Role.USER)
    gone = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.is_assistant:
            self.initial["role"] = ShownRole.ASSISTANT.value

    def clashes(self, field: forms.BoundField, shown: str, stored: str) -> bool:
        return not self.gone and super().clashes(field, shown, stored)


class MembershipFormSet(ServiceFormSet):
    @cached_property
    def offered(self) -> list[tuple[str, str]]:
        names = Workspace.objects.filter(deleted_at=None, archived_at=None).values_list("name", flat=True)
        return [*BLANK_CHOICE_DASH, *((name, name) for name in names)]

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        if form.instance.pk:
            name = form.instance.workspace_id or _("(left meanwhile)")
            form.fields["workspace_name"] = forms.CharField(initial=name, disabled=True)
        elif "workspace_name" in form.fields:
            form.fields["workspace_name"].choices = self.offered
        for field in form.fields.keys() & {"workspace_name", "role", "DELETE"}:
            form.fields[field].widget.attrs["aria-label"] = form.fields[field].label or _("Workspace")

    def add(self, actor: Actor, tenant: Tenant, values: dict[str, Any]) -> None:
        enrolment.add(actor=actor, tenant=tenant, workspace_name=values["workspace_name"], role=values["role"])

    def change(self, actor: Actor, tenant: Tenant, form: Any) -> None:
        if "role" not in form.changed_data:
            return
        if form.gone:
            raise Refused(
                "", str(_("They left a workspace meanwhile. Tick its row to drop it; then add it anew if need be."))
            )
        name, role = form.instance.workspace_id, form.cleaned_data["role"]
        enrolment.set_shown_role(actor=actor, tenant=tenant, workspace_name=name, role=role)

    def remove(self, actor: Actor, tenant: Tenant, row: Any) -> None:
        enrolment.remove(actor=actor, tenant=tenant, workspace_name=row.workspace_id)


class MembershipInline(admin.TabularInline):
    model = Membership
    form = MembershipForm
    formset = MembershipFormSet
    fields = ["workspace_name", "role", "note"]
    readonly_fields = ["note"]
    extra = 0
    verbose_name = _("workspace")
    verbose_name_plural = _("Workspaces")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).select_related("workspace")

    @admin.display(description=_("Workspace"))
    def workspace_name(self, membership: Membership) -> str:
        return str(membership.workspace_id)

    @admin.display(description=_("About it"))
    def note(self, membership: Membership) -> str:
        if not membership.workspace_id:
            return ""
        if not (workspace := membership.workspace):
            return display.pill("bad", _("No such workspace"))
        state = "" if workspace.active else display.life_state(workspace)
        about = format_html("{} {}", display.link(display.url_of(workspace), workspace.pretty_name), state)
        tenant = membership.tenant
        lost = losses.of(workspace=workspace.name, tenants=[tenant.name]) if tenant.servers_held else []
        return display.lines([about, *(_("If you remove them: %s") % loss for loss in lost)])


class InlineKeyForm(ServiceForm):
    name = forms.CharField(label=_("Name"), required=False)
    key = LongTextField(label=_("Public key"))


class KeyFormSet(ServiceFormSet):
    def add(self, actor: Actor, tenant: Tenant, values: dict[str, Any]) -> None:
        keys.add(actor=actor, tenant=tenant, key=values["key"], name=values["name"])

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        for field in form.fields.keys() & {"name", "key", "DELETE"}:
            form.fields[field].widget.attrs["aria-label"] = form.fields[field].label

    def remove(self, actor: Actor, tenant: Tenant, row: Any) -> None:
        keys.remove(actor=actor, key=row)


class KeyInline(admin.TabularInline):
    model = SshKey
    form = InlineKeyForm
    formset = KeyFormSet
    fields = ["name", "key"]
    extra = 0
    verbose_name_plural = _("SSH keys")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description=_("Public key"))
    def key(self, key: SshKey) -> str:
        if not key.line:
            return str(_("(removed meanwhile)"))
        problem = display.pill("bad", key.problem) if key.problem else ""
        return format_html("{} <code>{}</code> {}", key.type, key.fingerprint, problem)
