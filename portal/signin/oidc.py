"""The trip to Keycloak and back. Whatever goes wrong on it ends on a page that helps, and signs nobody out."""

import logging
from urllib.parse import parse_qs, urlencode, urlsplit

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST
from mozilla_django_oidc.views import OIDCAuthenticationRequestView

from core.errors import Fault
from core.text import printable
from portal import languages
from portal.signin import keycloak_sessions, provider, refusals, sessions
from portal.signin.backend import CodeExpired, KeycloakBackend, library_setting
from portal.signin.errors import error_page, refused
from portal.signin.provider import InvalidToken
from tenants.accounts.sign_in import SignInRefused

logger = logging.getLogger(__name__)

ATTEMPTS = "oidc_states"  # the library's record of sign-ins under way, by `state`


class AuthorizationRequest(OIDCAuthenticationRequestView):
    get_settings = staticmethod(library_setting)

    def get_extra_params(self, request: HttpRequest) -> dict[str, str]:
        chosen = languages.waiting_choice(request)
        return {"ui_locales": chosen} if chosen else {}


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    target = sessions.safe_target(request.GET.get("next"))
    if request.user.is_authenticated:
        return HttpResponseRedirect(target)
    if not settings.PORTAL_KEYCLOAK_URL:
        return redirect("sign-in")
    if request.get_host() != urlsplit(settings.PORTAL_URL).netloc and "moved" not in request.GET:
        # Keycloak returns people to one address only, and the session cookie must be set there.
        return HttpResponseRedirect(f"{settings.PORTAL_URL}{request.path}?{urlencode({'next': target, 'moved': 1})}")
    if not provider.answers():
        return error_page(request, "outage", target)
    if (earlier := sessions.at_keycloak(request)) and earlier.signed_out:
        try:
            keycloak_sessions.finish_sign_out(earlier)  # or the next person would get in as the last one
        except Fault:
            return error_page(request, "outage", target)
    request.GET = QueryDict()  # the library keeps one `next` for all tabs; we keep one for each
    response = AuthorizationRequest().get(request)
    state = parse_qs(urlsplit(response.url).query)["state"][0]
    request.session[ATTEMPTS][state]["next"] = target
    return response


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    attempt = request.session.get(ATTEMPTS, {}).pop(request.GET.get("state"), None)
    target = attempt.get("next", "/") if attempt else "/"
    if attempt:
        request.session.modified = True
    if request.user.is_authenticated:  # another tab was quicker, or this is the back button
        return HttpResponseRedirect(target)
    if not attempt:
        return error_page(request, "stale", target)
    if not request.GET.get("code"):
        return _declined(request, target)

    backend = KeycloakBackend()
    try:
        account = backend.authenticate(request, nonce=attempt["nonce"], code_verifier=attempt["code_verifier"])
    except SignInRefused as refusal:
        return refused(request, refusal)
    except CodeExpired:
        return error_page(request, "stale", target)
    except InvalidToken as error:
        logger.warning("A sign-in failed: %s", error)
        return error_page(request, "failed", target, error.message, refusals.record("invalid-token"))
    except Fault:
        return error_page(request, "outage", target)
    sessions.start(request, account, claims=backend.claims)
    response = HttpResponseRedirect(target)
    if backend.claims.get("sid"):
        sessions.mark_browser(response, keycloak_sessions.remember(account, backend.claims, backend.grant))
    return response


def _declined(request: HttpRequest, target: str) -> HttpResponse:
    error = printable(request.GET.get("error"), 60)
    if error == "access_denied":
        return error_page(request, "cancelled", target)
    if error in ("", "temporarily_unavailable", "login_required"):  # Keycloak's words for a form left open too long
        return error_page(request, "stale", target)
    return error_page(
        request, "failed", target, _("Keycloak answered `%s`.") % error, refusals.record("keycloak-error")
    )


@login_not_required
@csrf_exempt
@never_cache
@require_POST
def backchannel_logout(request: HttpRequest) -> HttpResponse:
    try:
        sessions.accept_logout(request.POST.get("logout_token", ""))
    except InvalidToken as error:
        return JsonResponse({"error": "invalid_request", "error_description": error.message}, status=400)
    except Fault as fault:
        return JsonResponse({"error": "temporarily_unavailable", "error_description": str(fault)}, status=503)
    return HttpResponse()
