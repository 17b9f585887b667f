from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class PoolsConfig(AppConfig):
    name = "addons.pools"

    def ready(self) -> None:
        from addons import hooks
        from addons.pools import bookings, budgets, configuration, definitions, demo, kinds, metrics, reconciler
        from addons.pools import reactions as reactions
        from core.sync import reconcilers
        from workspaces.manifests import extensions

        checks.register(configuration.check)
        reconcilers.register(reconciler.PoolReconciler())
        extensions.append(budgets.extend)
        hooks.manifests.append(definitions.installed)
        hooks.rights.append(definitions.rights)
        hooks.handed_out.append(kinds.ROLE)
        hooks.manager_rules.extend(definitions.manager_rules())
        hooks.bookings.append(bookings.bookings)
        hooks.collectors.append(metrics.Pools())
        hooks.demo_data.append(demo.load)
        hooks.tenant_links.append(hooks.Link("lab-servers", "server", _("Lab servers")))
        hooks.workspace_tabs.append(hooks.Link("pools", "server", _("Pools")))
        hooks.dashboard_panels.append("pools/panel.html")
