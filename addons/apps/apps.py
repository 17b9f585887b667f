from django.apps import AppConfig
from django.core.checks import register
from django.db.models import F
from django.utils.translation import gettext_lazy as _


class AppsConfig(AppConfig):
    name = "addons.apps"

    def ready(self) -> None:
        from addons import hooks
        from addons.apps import checks, demo, losses, manifests, signals, usage
        from addons.apps.reconciler.instances import InstanceReconciler
        from addons.apps.services import instances
        from core.losses import sources as loss_sources
        from core.sync import reconcilers
        from teaching.usage import attribution
        from tenants.views import polls

        register(checks.check)
        reconcilers.register(InstanceReconciler())
        loss_sources.append(losses.of)
        attribution.app_sources.append(usage.started)
        hooks.rights.append(manifests.rights)
        hooks.held_instances.append(instances.counted)
        hooks.demo_data.append(demo.load)
        hooks.tenant_links.insert(0, hooks.Link("apps", "app-window", _("Apps")))
        hooks.workspace_tabs.insert(0, hooks.Link("workspace-apps", "app-window", _("Apps"), for_assistants=True))
        hooks.dashboard_panels.insert(0, "addons/apps/panel.html")
        polls.further_columns.append(lambda: [F(f"memberships__workspace__apps__{name}") for name in ("id", "title")])
        hooks.workspace_panels.append("addons/apps/panel.html")
