from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class LmsConfig(AppConfig):
    name = "addons.lms"

    def ready(self) -> None:
        from addons import hooks
        from addons.lms import doctor, signals

        hooks.admin_links.append(hooks.Link("lms-platforms", "school", _("Learning platforms")))
        hooks.workspace_tabs.append(hooks.Link("lms", "link", _("Learning platform")))
        hooks.workspace_notices.append("addons/lms/notice.html")
        hooks.doctor_checks.append(doctor.examine)
