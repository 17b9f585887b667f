from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.contrib import auth, messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from portal import languages
from portal.signin import sessions
from tenants import services as tenants
from tenants.models import Account


class SignInMiddleware(LoginRequiredMiddleware):
    """Ends dead sessions, asks for sign-in unless a view is `login_not_required`, and notes each visit."""

    def process_request(self, request: HttpRequest) -> None:
        if request.path_info == "/healthz":  # whose answer must not depend on the database
            return
        # Without a cookie the session is left untouched, so probes and API calls cost no query.
        if request.session.session_key and auth.SESSION_KEY in request.session:
            origin = request.session.get(sessions.ORIGIN)
            if not request.user.is_authenticated or (origin and sessions.signed_out_since(origin)):
                auth.logout(request)
                messages.info(request, _("Your session has ended. Please sign in again."))
            else:
                languages.follow(request, request.user)

    def process_view(
        self, request: HttpRequest, view_func: Callable[..., HttpResponseBase], view_args: Any, view_kwargs: Any
    ) -> HttpResponse | None:
        if not getattr(view_func, "login_required", True):
            return None
        if not isinstance(request.user, Account):
            return ask_to_sign_in(request)
        polling = _is_htmx(request) and request.method == "GET"
        if request.user.tenant and not polling:
            tenants.keep_alive(request.user.tenant)
        return None


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    target = sessions.safe_target(page_in_view(request))
    url = reverse("sign-in") + ("" if target == "/" else "?" + urlencode({"next": target}, safe="/"))
    return HttpResponseClientRedirect(url) if _is_htmx(request) else HttpResponseRedirect(url)


def _is_htmx(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


def page_in_view(request: HttpRequest) -> str:
    """A fragment or a form's target is no page to come back to."""
    if request.method in ("GET", "HEAD") and not _is_htmx(request):
        return request.get_full_path()
    try:
        page = urlsplit(request.headers.get("HX-Current-URL") or request.headers.get("Referer", ""))
    except ValueError:
        return "/"
    return page._replace(scheme="", netloc="").geturl() if page.netloc == request.get_host() else "/"
