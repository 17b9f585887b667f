"""What the end of access means for apps, in words. The mail before a course's end has it too."""

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from addons.apps.models import App
from addons.apps.services.instances import running
from core.losses import AccessEnd


def of(end: AccessEnd) -> list[str]:
    if end.later:
        if not App.objects.filter(workspace__name=end.workspace, home__isnull=False).exists():
            return []
        text = _("Its apps can then no longer be started. Home folders are kept; download yours beforehand at %s")
        return [text % (settings.PORTAL_URL + reverse("apps"))]
    found = running()
    if end.workspace is not None:
        found = found.filter(course=end.workspace)
    if end.tenants is not None:
        found = found.filter(tenant__name__in=end.tenants)
    if not (count := found.count()):
        return []
    text = ngettext(
        "%d running app is stopped. Its home folder is kept, but unsaved work in it is lost.",
        "%d running apps are stopped. Their home folders are kept, but unsaved work in them is lost.",
        count,
    )
    return [text % count]
