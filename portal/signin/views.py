"""The sign-in and sign-out pages."""

from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_POST

from core.languages import offered
from portal import languages
from portal.signin import emergency, keycloak_sessions, passwords, provider, sessions
from portal.signin.errors import error_page, refused
from portal.signin.middleware import page_in_view
from tenants.accounts.sign_in import SignInRefused

page = require_http_methods(["GET", "HEAD", "POST"])
BACK_FROM_KEYCLOAK = "signed-out"


class PasswordForm(forms.Form):
    username = forms.CharField(
        label=_("Username"),
        widget=forms.TextInput({"autofocus": True, "autocomplete": "username", "autocapitalize": "none"}),
    )
    password = forms.CharField(label=_("Password"), widget=forms.PasswordInput({"autocomplete": "current-password"}))


@login_not_required
@never_cache
@page
def sign_in(request: HttpRequest) -> HttpResponse:
    target = sessions.safe_target(request.GET.get("next"))
    if request.user.is_authenticated:
        return HttpResponseRedirect(target)
    if request.GET.get("state") == BACK_FROM_KEYCLOAK:
        return _signed_out(request)
    people = passwords.people()
    form = PasswordForm(request.POST if people and request.method == "POST" else None)
    if form.is_valid():
        try:
            account = passwords.authenticate(**form.cleaned_data)
        except SignInRefused as refusal:
            return refused(request, refusal)
        if account:
            sessions.start(request, account)
            return HttpResponseRedirect(target)
        form.add_error(None, _("That username and password do not match a demo account."))
    context = {"next": target, "keycloak": bool(settings.PORTAL_KEYCLOAK_URL), "people": people, "form": form}
    return render(request, "portal/signin/sign_in.html", context | {"lingering": sessions.COOKIE in request.COOKIES})


@login_not_required  # someone whom we refused, or whose session has run out, still needs to sign out at Keycloak
@csrf_exempt
@never_cache
@page
def sign_out(request: HttpRequest) -> HttpResponse:
    """Each sign-in changes the CSRF token, so an older tab has a wrong one. The browser's `Origin` is proof enough."""
    if request.method == "POST" and request.headers.get("Origin") == f"{request.scheme}://{request.get_host()}":
        return _leave(request)
    return _ask_or_leave(request)


@csrf_protect
def _ask_or_leave(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _leave(request)
    return render(request, "portal/signin/sign_out.html") if request.user.is_authenticated else redirect("sign-in")


def _leave(request: HttpRequest) -> HttpResponse:
    session = sessions.at_keycloak(request)
    id_token = request.session.get(sessions.ID_TOKEN) or (session and session.id_token)
    is_local = request.user.is_authenticated and not id_token  # an emergency or a demo sign-in
    auth.logout(request)
    if is_local or not settings.PORTAL_KEYCLOAK_URL:
        return _signed_out(request)
    if session:
        keycloak_sessions.note_sign_out(session)
    if not provider.answers():
        warning = _("You are signed out here, but the sign-in service does not answer. Close the browser to finish.")
        messages.warning(request, warning)
        return redirect("sign-in")
    # Without the hint, Keycloak asks whoever it still knows whether they mean it.
    query = {"id_token_hint": id_token} if id_token else {"client_id": settings.PORTAL_OIDC_CLIENT_ID}
    query |= {"post_logout_redirect_uri": settings.PORTAL_URL + reverse("sign-in"), "state": BACK_FROM_KEYCLOAK}
    return HttpResponseRedirect(f"{provider.endpoint('logout')}?{urlencode(query)}")


def _signed_out(request: HttpRequest) -> HttpResponse:
    messages.success(request, _("You are signed out."))
    response = redirect("sign-in")
    response.delete_cookie(sessions.COOKIE, samesite="Lax")
    return response


@login_not_required
@never_cache
@page
def emergency_sign_in(request: HttpRequest) -> HttpResponse:
    """Only the button spends the link, so a chat program's preview of it does not."""
    secret = request.GET.get("key", "")
    if request.method != "POST" and emergency.usable(secret).exists():
        return render(request, "portal/signin/emergency.html", {"minutes": emergency.SESSION_MINUTES})
    if request.method == "POST" and (account := emergency.redeem(secret)):
        sessions.start(request, account, seconds=emergency.SESSION_MINUTES * 60)
        return redirect("admin:index")
    return error_page(request, "spent-link")


@login_not_required
@require_POST
def language(request: HttpRequest) -> HttpResponse:
    """A page that answered a form may have no address to come back to."""
    response = HttpResponseRedirect(sessions.safe_target(page_in_view(request) if "stay" in request.POST else "/"))
    languages.choose(request, response, offered(request.POST.get("language", "")))
    return response
