from django.apps import AppConfig
from django.conf import settings
from django.core.checks import register
from django.utils.translation import gettext_lazy as _


class PoolsConfig(AppConfig):
    name = "addons.pools"

    def ready(self) -> None:
        from addons import hooks
        from addons.pools import (
            bookings,
            checks,
            crd,
            demo,
            key_uses,
            kinds,
            losses,
            metrics,
            signals,
            usage,
            web_ports,
        )
        from addons.pools.reconciler.pools import PoolReconciler
        from addons.pools.services import budgets, claim_endings
        from addons.pools.views import students
        from core.losses import sources as loss_sources
        from core.sync import reconcilers
        from teaching.usage import attribution
        from tenants.keys import uses
        from workspaces.manifests import extensions, prefetched

        register(checks.check)
        reconcilers.register(PoolReconciler())
        extensions.append(budgets.extend)
        prefetched.extend(["pool_budget", "pools"])
        uses.sources.append(key_uses.with_ssh)
        attribution.holder_sources.append(usage.holders)
        hooks.manifests.append(crd.installed)
        hooks.rights.append(crd.rights)
        hooks.handed_out.append(kinds.ROLE)
        hooks.manager_rules.extend(crd.manager_rules())
        hooks.bookings.append(bookings.bookings)
        loss_sources.append(losses.of)
        hooks.server_offers.append(bookings.offers)
        hooks.service_grants.append(web_ports.grants)
        hooks.collectors.append(metrics.Pools())
        hooks.demo_data.append(demo.load)
        hooks.held_instances.append(claim_endings.held)
        hooks.start_sections.append(students.section)
        if "apps" not in settings.PORTAL_ADDONS:  # whose page has that section
            hooks.tenant_links.append(hooks.Link("lab-servers", "server", _("Lab servers")))
        hooks.workspace_tabs.append(hooks.Link("pools", "server", _("Pools")))
        hooks.dashboard_panels.append("addons/pools/panel.html")
