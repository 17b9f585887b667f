from importlib import import_module

from django.contrib.admin import apps

SCREENS = ("tenants", "workspaces", "memberships", "namespaces", "holds", "accounts", "audit")


class ConsoleConfig(apps.AdminConfig):
    default_site = "portal.console.site.Console"

    def ready(self) -> None:
        for name in SCREENS:
            import_module(f"portal.console.{name}")
        super().ready()
