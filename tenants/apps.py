from importlib import import_module

from django.apps import AppConfig


class TenantsConfig(AppConfig):
    name = "tenants"

    def ready(self) -> None:
        from core.sync import controllers
        from tenants.reconciler import TenantController

        controllers.register(TenantController())
        import_module("tenants.reactions")
        import_module("tenants.accounts.check")
