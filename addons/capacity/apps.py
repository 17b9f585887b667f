from django.apps import AppConfig
from django.core.checks import register
from django.utils.translation import gettext_lazy as _


class CapacityConfig(AppConfig):
    name = "addons.capacity"
    verbose_name = _("Capacity")

    def ready(self) -> None:
        from addons import hooks
        from addons.capacity import checks, manifests
        from addons.capacity.crossplane.reconciler import RECONCILERS
        from core.sync import reconcilers

        for reconciler in RECONCILERS:
            reconcilers.register(reconciler)
        register(checks.settings_are_usable)
        hooks.rights.append(manifests.rights)
        hooks.admin_links.append(hooks.Link("capacity", "server", _("Capacity")))
