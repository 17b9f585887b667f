"""What the proxy says itself. Its page needs nothing from the portal, which may be down."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web
from django.conf import settings
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext_lazy as _
from multidict import CIMultiDict

from addons.apps.gateway.places import Obstacle
from addons.apps.gateway.proxy import headers
from core import languages

LANGUAGE = web.RequestKey("language", str)  # the person's own, once the portal has said who they are
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


@dataclass(frozen=True)
class GatewayPage:
    status: int
    heading: Any
    advice: Any
    again_seconds: int = 0  # after which the browser tries again by itself
    can_retry: bool = True


FOR_OBSTACLE: dict[str, GatewayPage] = {
    Obstacle.STARTING: GatewayPage(
        503,
        _("This app is starting"),
        _("This page opens it as soon as it is ready. If that takes more than a few minutes, the portal says why."),
        again_seconds=2,
    ),
    Obstacle.STOPPED: GatewayPage(
        503, _("This app is stopped"), _("Start it again in the portal. Files in its home folder or volumes are kept.")
    ),
    Obstacle.GONE: GatewayPage(
        404, _("This app is no longer there"), _("Its Service was deleted, or no longer has this port.")
    ),
    Obstacle.NO_PODS: GatewayPage(
        404,
        _("This Service cannot be opened"),
        _("Only a Service that selects your own pods can be. Check its type, its selector and its targetPort."),
    ),
    Obstacle.UNKNOWN: GatewayPage(
        503,
        _("This app cannot be reached just now"),
        _("The portal or the cluster does not answer. Your running work is not affected. This page keeps trying."),
        again_seconds=10,
    ),
}
SILENT = GatewayPage(
    502,
    _("This app does not answer yet"),
    _("This page keeps trying. If you made the app, check that it serves plain HTTP on 0.0.0.0 and on this port."),
    again_seconds=3,
)
CROWDED = GatewayPage(429, _("You have too many connections open"), _("Close some tabs of your apps, and try again."))
SIGNED_OUT = GatewayPage(403, _("Please sign in again"), _("Reload the page, or open this app from the portal."))
FOREIGN = GatewayPage(
    403, _("Another site cannot use this app"), _("Open it from the portal instead."), can_retry=False
)
STALE_LINK = GatewayPage(
    403,
    _("That link has run out"),
    _("It works once, in the browser that asked for it. If this keeps happening, allow cookies for this site."),
)
UNKNOWN_PATH = GatewayPage(404, _("We could not find that page"), _("The link may be mistyped."), can_retry=False)


def own_headers() -> CIMultiDict[str]:
    own = {"Cache-Control": "no-store", "Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer"}
    return headers.isolated(CIMultiDict(own))


def redirect(url: str) -> web.Response:
    response = web.Response(status=302, headers=own_headers())
    response.headers["Location"] = url
    return response


def show(request: web.Request, page: GatewayPage, retry_url: str = "") -> web.Response:
    """A page for a person, and a line of text for a script. Without `retry_url`, trying again is reloading."""
    sent, browsers = own_headers(), languages.accepted(request.headers.get("Accept-Language", ""))
    with translation.override(languages.offered(request.get(LANGUAGE, ""), browsers) or languages.default()):
        if "text/html" not in request.headers.get("Accept", ""):
            return web.Response(status=page.status, headers=sent, text=f"{page.heading}\n{page.advice}\n")
        context = {"page": page, "retry_url": retry_url, "portal": settings.PORTAL_URL}
        html = render_to_string("addons/apps/gateway/page.html", context)
    if page.again_seconds and request.method == "GET":
        sent["Refresh"] = str(page.again_seconds)
    return web.Response(status=page.status, headers=sent, text=html, content_type="text/html")
