"""What a platform opens. These pages never touch the session: its cookie is not sent from another site."""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from urllib.parse import urlencode

from csp.decorators import csp_replace
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from addons.lms import keys, launches
from addons.lms.client import PlatformFault
from addons.lms.services import links, places, registration
from core.errors import Refused
from core.text import printable

LAUNCH = "lti-launch"
_ASKED = ("iss", "client_id", "login_hint", "lti_message_hint")


def cookie_name(name: str) -> str:
    """With the prefix, no page on a neighbouring host can set it."""
    return f"__Host-{name}" if settings.SESSION_COOKIE_SECURE else name


def keep(response: HttpResponse, name: str, value: str, lasts: timedelta) -> None:
    """The platform posts the launch from its own site, and a cookie comes along only with `SameSite=None`."""
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(
        cookie_name(name), value, lasts, secure=secure, httponly=True, samesite="None" if secure else None
    )


def from_platform(view: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    """It may be shown in the platform's frame, since it shows and does nothing in the name of whoever is signed in."""

    @login_not_required
    @csrf_exempt
    @never_cache
    @xframe_options_exempt
    @csp_replace({"frame-ancestors": ["*"]})
    @require_http_methods(["GET", "POST"])
    @wraps(view)
    def page(request: HttpRequest) -> HttpResponse:
        try:
            return view(request)
        except (Refused, PlatformFault) as refusal:
            context = {"reason": str(refusal), "registering": view.__name__ == "register"}
            return render(
                request, "addons/lms/refused.html", context, status=400 if isinstance(refusal, Refused) else 502
            )

    return page


@from_platform
def login(request: HttpRequest) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    asked = {name: printable(given[name], 5000) for name in _ASKED if name in given}
    platform = launches.asking_platform(asked)
    if request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame"):
        return render(request, "addons/lms/leave_frame.html", {"address": f"{request.path}?{urlencode(asked)}"})
    onward, state, kept = launches.begin(platform, asked, registration.tool_urls()["launch"])
    keep(response := redirect(onward), f"lti-state-{state}", kept, launches.STATE_LASTS)
    return response


@from_platform
def launch(request: HttpRequest) -> HttpResponse:
    state = request.POST.get("state", "")
    if error := printable(request.POST.get("error"), 100):
        raise Refused("", _("The learning platform refused to open the portal: `%s`.") % error)
    if not re.fullmatch("[0-9a-f]{32}", state):
        raise Refused("", _("This address works only when a course opens it."))
    kept = request.COOKIES.get(cookie_name(f"lti-state-{state}"), "")
    accepted = launches.accept(state, kept, request.POST.get("id_token", ""))
    if link := links.of_launch(accepted):
        places.admit(link, accepted)
    keep(response := redirect("lti-arrive"), LAUNCH, accepted.signed(), launches.LAUNCH_LASTS)
    keep(response, f"lti-state-{state}", "", timedelta())
    return response


@from_platform
def register(request: HttpRequest) -> HttpResponse:
    """Only the button spends the link."""
    secret, configuration = request.GET.get("key", ""), request.GET.get("openid_configuration", "")
    context: dict[str, object] = {"link": registration.find_link(secret), "from_platform": bool(configuration)}
    if configuration and request.method == "POST":
        token = printable(request.GET.get("registration_token"), 5000)
        context["platform"] = registration.register(secret=secret, configuration_url=configuration, token=token)
    return render(request, "addons/lms/register.html", context)


@login_not_required
@never_cache
@require_safe
def jwks(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"keys": keys.published()})
