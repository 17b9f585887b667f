from django.apps import AppConfig


class TenantsConfig(AppConfig):
    name = "tenants"

    def ready(self) -> None:
        from core.sync import reconcilers
        from tenants import signals
        from tenants.accounts import keycloak_check
        from tenants.reconciler import TenantReconciler
        from tenants.workloads import signals as workload_signals

        reconcilers.register(TenantReconciler())
