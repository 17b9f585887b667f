from django.apps import AppConfig


class TenantsConfig(AppConfig):
    name = "tenants"

    def ready(self) -> None:
        from core.mail import outbox
        from core.sync import reconcilers
        from tenants import signals
        from tenants.accounts import keycloak_check, mail_languages
        from tenants.reconciler import TenantReconciler
        from tenants.workloads import signals as workload_signals

        reconcilers.register(TenantReconciler())
        outbox.language_sources.append(mail_languages.by_address)
