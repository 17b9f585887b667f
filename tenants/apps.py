from importlib import import_module

from django.apps import AppConfig


class TenantsConfig(AppConfig):
    name = "tenants"

    def ready(self) -> None:
        from core.sync import reconcilers
        from tenants.reconciler import TenantReconciler

        reconcilers.register(TenantReconciler())
        import_module("tenants.signals")
        import_module("tenants.accounts.keycloak_check")
