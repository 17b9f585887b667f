"""The pages for a sign-in that did not work: what happened, and what to do next."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from tenants.accounts.services import SignInRefused


@dataclass(frozen=True)
class Setback:
    status: int
    icon: str
    heading: Promise | str
    advice: Promise | str = ""


SETBACKS = {
    "stale": Setback(
        400,
        "clock",
        _("This sign-in has expired"),
        _("That happens after the back button, a bookmark or a long wait. If it keeps happening, allow cookies."),
    ),
    "cancelled": Setback(403, "ban", _("You are not signed in"), _("The sign-in was cancelled or declined.")),
    "failed": Setback(
        400,
        "alert-triangle",
        _("Signing in did not work"),
        _("Please try again. If it fails again, send this message to an admin:"),
    ),
    "outage": Setback(
        503,
        "server",
        _("Signing in is unavailable"),
        _("The sign-in service does not answer. Your work is not affected. Please try again in a few minutes."),
    ),
    "spent-link": Setback(
        400,
        "clock",
        _("This link no longer works"),
        _("An emergency link works once, for a few minutes. Make a new one on the command line."),
    ),
}

REFUSALS = {
    "username-taken": ("users", _("Your username is already in use")),
    "bad-username": ("ban", _("This username cannot be used here")),
    "suspended": ("lock", _("Your account is suspended")),
    "deleted": ("trash", _("Your account was deleted")),
    "closed": ("user-plus", _("You have no account here yet")),
}


def setback(request: HttpRequest, name: str, target: str = "/", detail: str = "") -> HttpResponse:
    context = {"setback": SETBACKS[name], "next": target, "detail": detail}
    return render(request, "signin/setback.html", context, status=SETBACKS[name].status)


def refused(request: HttpRequest, refusal: SignInRefused) -> HttpResponse:
    """Keycloak knows this person and would sign them in again at once, so the way on is to sign out there."""
    context = {"setback": Setback(403, *REFUSALS[refusal.code], advice=str(refusal)), "refused": True}
    return render(request, "signin/setback.html", context, status=403)
