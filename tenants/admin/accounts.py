from django.contrib import admin
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from core.admin import display
from core.admin.actions import AdminAction
from core.admin.base import ReadOnlyAdmin
from core.admin.resources import ChoicesFilter
from tenants.accounts import services
from tenants.models import Account


class RoleFilter(ChoicesFilter):
    title, parameter_name = _("role"), "role"
    options = {
        "admin": (_("Admin"), Q(is_admin=True)),
        "support": (_("Help desk"), Q(is_support=True)),
        "other": (_("Not an admin"), Q(is_admin=False)),
    }


@admin.register(Account)
class AccountAdmin(ReadOnlyAdmin):
    """Everyone who has signed in or used a token, scripts included. Roles are given in Keycloak."""

    list_display = ["username", "role", "enabled", "last_login", "sub"]
    list_filter = [RoleFilter, "enabled"]
    search_fields = ["username", "sub"]
    ordering = ["username"]
    fields = [
        "sub",
        "tenant_page",
        "enabled",
        "is_admin",
        "is_support",
        "confirmed_at",
        "last_login",
        "access_ended_at",
    ]
    operations = (
        AdminAction(
            "allow",
            _("Allow again"),
            _("For a script whose account is enabled in Keycloak again. If it is not, the next check locks it out."),
            lambda actor, row: services.allow_again(actor=actor, account=row),
            lambda row: [str(_("New tokens work. Those from before stay dead."))],
            lambda row: not row.enabled,
        ),
    )

    @admin.display(description=_("Role"), ordering="is_admin")
    def role(self, account: Account) -> str | None:
        return str(_("Admin")) if account.is_admin else str(_("Help desk")) if account.is_support else None

    @admin.display(description=_("Tenant"))
    def tenant_page(self, account: Account) -> str:
        return display.link(display.url_of(account.tenant), account.tenant.name) if account.tenant else display.NOTHING
