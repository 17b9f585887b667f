from django.contrib import admin
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from core.console import display
from core.console.operations import Operation
from core.console.screens import Screen
from portal.console.resources import Choices
from tenants.accounts import services
from tenants.models import Account


class RoleFilter(Choices):
    title, parameter_name = _("role"), "role"
    options = {"admin": (_("Admin"), Q(is_admin=True)), "other": (_("Not an admin"), Q(is_admin=False))}


@admin.register(Account)
class AccountScreen(Screen):
    """Everyone who has signed in or used a token, scripts included. Roles are given in Keycloak."""

    list_display = ["username", "role", "enabled", "last_login", "sub"]
    list_filter = [RoleFilter, "enabled"]
    search_fields = ["username", "sub"]
    ordering = ["username"]
    fields = ["sub", "tenant_page", "enabled", "is_admin", "confirmed_at", "last_login", "access_ended_at"]
    operations = (
        Operation(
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
        return str(_("Admin")) if account.is_admin else None

    @admin.display(description=_("Tenant"))
    def tenant_page(self, account: Account) -> str | None:
        return display.link(display.url_of(account.tenant), account.tenant.name) if account.tenant else None
