from django.contrib.admin import apps


class PortalAdminConfig(apps.AdminConfig):
    default_site = "portal.admin.site.PortalAdminSite"
