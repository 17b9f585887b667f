from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from portal.console import display
from portal.console.operations import Operation
from portal.console.screens import Screen
from tenants.accounts import services
from tenants.models import Account


@admin.register(Account)
class AccountScreen(Screen):
    """Everyone who has signed in or used a token, scripts included. Roles are given in Keycloak."""

    list_display = ["username", "is_admin", "enabled", "last_login", "sub"]
    list_filter = ["is_admin", "enabled"]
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

    @admin.display(description=_("Tenant"))
    def tenant_page(self, account: Account) -> str | None:
        return display.link(display.url_of(account.tenant), account.tenant.name) if account.tenant else None
