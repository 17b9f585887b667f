"""What every template knows."""

from functools import partial

from django.conf import settings
from django.http import HttpRequest

from addons import hooks
from portal import languages


def site(request: HttpRequest) -> dict[str, object]:
    return {
        "site_name": settings.PORTAL_SITE_NAME,
        "languages": settings.LANGUAGES,
        "chosen_language": partial(languages.choice, request),
        "tenant_links": hooks.tenant_links,
        "dashboard_panels": hooks.dashboard_panels,
        "workspace_panels": hooks.workspace_panels,
        "admin_links": hooks.admin_links,
        "workspace_tabs": hooks.workspace_tabs,
        "workspace_notices": hooks.workspace_notices,
    }
