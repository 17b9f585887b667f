from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.actor import Actor
from core.admin import display, resources
from core.admin.actions import AdminAction
from core.admin.base import only_supports
from core.admin.forms import QUOTA_ROWS, QuotaServiceForm, TimeField
from core.kube.kinds import Object
from tenants import access, manifests, services
from tenants.accounts import services as accounts
from tenants.admin import previews
from tenants.admin.inlines import KeyInline, MembershipInline
from tenants.models import Tenant
from tenants.quota import Breakdown

PROFILE = ["first_name", "last_name", "email"]
LISTED = (  # what the list's columns read
    *("name", "username", *PROFILE, "last_login", "deleted_at", "suspended_at", "purge_after", "purge_approved"),
    *("last_error", "problems", "generation", "synced_generation", "status"),
)
OVERRIDE = (
    _("Personal quota"),
    {
        "fields": [*QUOTA_ROWS, "quota_expires_at"],
        "description": _(
            "Replaces the sum of the workspaces, and no cap applies. GPUs, storage and other resources that are left "
            "empty still come from the workspaces. Empty all of it to use the sum."
        ),
    },
)


class TenantForm(QuotaServiceForm):
    username = forms.CharField(label=_("Username"), help_text=_("As in Keycloak. The tenant's name follows from it."))
    first_name = forms.CharField(label=_("First name"), required=False)
    last_name = forms.CharField(label=_("Last name"), required=False)
    email = forms.CharField(label=_("E-mail"), required=False)
    create_sandbox = forms.BooleanField(
        label=_("Sandbox"),
        required=False,
        help_text=_("Switched off here, it is locked, and deleted after the grace period."),
    )
    quota_expires_at = TimeField(label=_("Until"), help_text=_("Leave empty to keep it for good."))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in () if self.instance.pk else PROFILE:
            self.fields[name].required = True


class SuspendForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), required=False, help_text=_("For other admins and the audit trail."))


class RebindForm(forms.Form):
    username = forms.CharField(
        label=_("New username"), required=False, help_text=_("Only if the new Keycloak account has another one.")
    )


class TenantStateFilter(resources.ChoicesFilter):
    title, parameter_name = _("state"), "state"
    options = {
        "active": (_("Active"), Q(deleted_at=None, suspended_at=None)),
        "suspended": (_("Suspended"), Q(deleted_at=None, suspended_at__isnull=False)),
        "deleted": (_("Deleted"), Q(deleted_at__isnull=False)),
    }


class TraitFilter(resources.ChoicesFilter):
    title, parameter_name = _("trait"), "trait"
    options = {
        "new": (_("Never signed in"), Q(last_login=None)),
        "idle": (_("Idle"), Q(idle=True)),
        "lapsing": (_("Keys and tokens lapse soon"), Q(lapses_at__isnull=False)),
        "lapsed": (_("Keys and tokens lapsed"), Q(lapsed_at__isnull=False)),
        "alone": (_("In no workspace"), Q(memberships=None)),
        "sandbox": (_("Has a sandbox"), Q(create_sandbox=True)),
        "override": (_("Has a personal quota"), Q(quota__isnull=False)),
        "unsent": (_("Password link unsent"), Q(password_link_due__isnull=False, deleted_at=None)),
    }


@admin.register(Tenant)
class TenantAdmin(resources.ResourceAdmin):
    form = TenantForm
    inlines = [MembershipInline, KeyInline]
    list_display = ["name", "full_name", "email", "state", "sync", "last_login"]
    list_filter = [TenantStateFilter, resources.SyncFilter, TraitFilter]
    search_fields = ["name", "username", "first_name", "last_name", "email"]
    search_help_text = _("Name, username or e-mail")
    readonly_fields = ["condition", "namespace_states", "granted", "account"]
    support_routes = ("changelist", "change", "do")
    operations: tuple[AdminAction, ...] = (
        resources.RESYNC,
        AdminAction(
            "suspend",
            _("Suspend"),
            _("Sessions, tokens, SSH keys and cluster rights end at once. Volumes and enrolments stay."),
            lambda actor, row, reason="": services.suspend(actor=actor, tenant=row, reason=reason),
            previews.tenant_locked_out,
            lambda row: row.active,
            SuspendForm,
            danger=True,
        ),
        AdminAction(
            "resume",
            _("Resume"),
            _("Gives access back. Sessions and tokens from before stay dead."),
            lambda actor, row: services.resume(actor=actor, tenant=row),
            previews.tenant_let_in,
            lambda row: row.suspended_at and not row.deleted_at,
        ),
        AdminAction(
            "rebind",
            _("Rebind"),
            _("Hands the tenant to the Keycloak account that now has its username. Make sure it is the same person."),
            lambda actor, row, username="": accounts.rebind(actor=actor, tenant=row, username=username),
            previews.rebound,
            lambda row: not row.deleted_at,
            RebindForm,
            danger=True,
        ),
        *resources.deletion(previews.tenant_locked_out, previews.tenant_let_in),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tenant]:
        rows = super().get_queryset(request)
        is_list = (
            request.method == "GET"
            and request.resolver_match
            and request.resolver_match.url_name == self.route("changelist")
        )
        return rows.only(*LISTED) if is_list else access.with_details(rows)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        if (tenant := super().get_object(request, object_id)) and only_supports(request):
            tenant.suspended_for = ""  # admins write it for admins
        return tenant

    def tools(self, row: Any) -> list[tuple[Any, str]]:
        return [(_("Help desk"), reverse("help-desk-person", args=[row.reference])), *super().tools(row)]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        person = (_("Person"), {"fields": ["username", *PROFILE, "create_sandbox"]})
        return [(None, {"fields": self.readonly_fields}), person, OVERRIDE] if obj else [person, OVERRIDE]

    def locked_fields(self, row: Tenant) -> list[str]:
        return ["username", *(PROFILE if row.keycloak_owns_profile else [])]

    def create(self, actor: Actor, fields: dict[str, Any]) -> Tenant:
        return services.create(actor=actor, username=fields.pop("username"), fields=fields)

    def update(self, actor: Actor, row: Tenant, changes: Mapping[str, Any]) -> None:
        services.update(actor=actor, tenant=row, changes=changes)

    def manifests(self, row: Tenant) -> list[Object]:
        return manifests.everything(row)

    @admin.display(description=_("Person"), ordering="last_name")
    def full_name(self, tenant: Tenant) -> str:
        return tenant.display_name

    @admin.display(description=_("Quota"))
    def granted(self, tenant: Tenant) -> str:
        breakdown = Breakdown.of(tenant)
        source = _("the sum of the workspaces") if breakdown.granted == breakdown.total else _("capped")
        source = _("personal") if breakdown.override else source
        told = [f"{display.quota(breakdown.granted.spec())} ({source})"]
        if tenant.active and (over := tenant.personal.over_quota):
            told.append(display.pill("warning", _("Over quota: %s") % ", ".join(over)))
        return display.lines(told)

    @admin.display(description=_("Account"))
    def account(self, tenant: Tenant) -> str:
        told = [tenant.sub or _("Not bound to a Keycloak account yet.")]
        if tenant.keycloak_owns_profile:
            told.append(_("Names and e-mail come from Keycloak."))
        if tenant.password_link_due:
            told.append(tenant.password_link_error or _("The password link is about to be sent."))
        return display.lines(told)
