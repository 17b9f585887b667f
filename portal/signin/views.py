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
from django.views.decorators.http import require_http_methods

from portal.signin import emergency, passwords, provider, sessions
from portal.signin.errors import error_page, refused
from tenants.accounts.sign_in import SignInRefused

page = require_http_methods(["GET", "HEAD", "POST"])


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
    return render(request, "portal/signin/sign_in.html", context)


@login_not_required  # someone whom we refused still needs to sign out at Keycloak
@never_cache
@page
def sign_out(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "portal/signin/sign_out.html") if request.user.is_authenticated else redirect("sign-in")
    id_token = request.session.get(sessions.ID_TOKEN)
    auth.logout(request)
    if id_token and not provider.answers():
        warning = _("You are signed out here, but the sign-in service does not answer. Close the browser to finish.")
        messages.warning(request, warning)
        return redirect("sign-in")
    messages.success(request, _("You are signed out."))
    if not id_token:
        return redirect("sign-in")
    query = {"id_token_hint": id_token, "post_logout_redirect_uri": settings.PORTAL_URL + reverse("sign-in")}
    return HttpResponseRedirect(f"{provider.endpoint('logout')}?{urlencode(query)}")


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
