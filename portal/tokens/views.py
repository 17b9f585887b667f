"""The page where people make and revoke their API tokens."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from core.actor import Door
from core.views import refusals_on
from portal.tokens import services
from tenants.models import Account


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("What will use it, such as “grading script”."))
    days = forms.TypedChoiceField(
        label=_("Expires after"),
        coerce=int,
        initial=services.DEFAULT_DAYS,
        choices=[(1, _("1 day")), (7, _("7 days")), (30, _("30 days")), (90, _("90 days")), (365, _("1 year"))],
    )
    access = forms.ChoiceField(
        label=_("Access"),
        widget=forms.RadioSelect,
        initial="read",
        choices=[("read", _("Read only")), ("write", _("Read and write"))],
    )


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def tokens(request: HttpRequest) -> HttpResponse:
    """The secret is in the answer to the POST and nowhere else: a redirect would have to store it."""
    account = request.user
    assert isinstance(account, Account)
    form, issued = TokenForm(request.POST if request.method == "POST" else None), {}
    if form.is_valid():
        with refusals_on(form):
            token, secret = services.issue(
                actor=account.actor(Door.PAGE),
                account=account,
                name=form.cleaned_data["name"],
                days=form.cleaned_data["days"],
                read_only=form.cleaned_data["access"] == "read",
            )
            example = f'curl -H "Authorization: Bearer {secret}" {settings.PORTAL_URL}/api/v1/account/'
            form, issued = TokenForm(), {"issued": token, "secret": secret, "example": example}
    return render(request, "portal/tokens/list.html", {"form": form, "tokens": services.live(account), **issued})


@require_http_methods(["GET", "HEAD", "POST"])
def revoke(request: HttpRequest, id: int) -> HttpResponse:
    account = request.user
    assert isinstance(account, Account)
    token = get_object_or_404(account.tokens, pk=id)
    if request.POST.get("confirm") == "yes" or token.revoked_at:
        services.revoke(actor=account.actor(Door.PAGE), token=token, caller=account)
        messages.success(request, _("The token `%s` is revoked.") % token.name)
        return redirect("tokens")
    return render(request, "portal/tokens/revoke.html", {"question": _("Revoke “%s”?") % token.name})
