from django.apps import AppConfig
from django.core.checks import register


class GatewayConfig(AppConfig):
    name = "addons.apps.gateway"

    def ready(self) -> None:
        from addons import hooks
        from addons.apps.gateway import addresses, checks
        from tenants.workloads.hooks import port_links

        register(checks.check, "portal")
        hooks.service_urls.append(addresses.open_url_if_on)
        port_links.append(addresses.open_url_if_on)
