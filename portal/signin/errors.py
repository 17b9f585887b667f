"""The pages for a sign-in that did not work: what happened, and what to do next."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from tenants.accounts.sign_in import SignInRefused


@dataclass(frozen=True)
class ErrorPage:
    status: int
    icon: str
    heading: Promise | str
    advice: Promise | str = ""


ERROR_PAGES = {
    "stale": ErrorPage(
        400,
        "clock",
        _("This sign-in has expired"),
        _("That happens after the back button, a bookmark or a long wait. If it keeps happening, allow cookies."),
    ),
    "cancelled": ErrorPage(403, "ban", _("You are not signed in"), _("The sign-in was cancelled or declined.")),
    "failed": ErrorPage(
        400,
        "alert-triangle",
        _("Signing in did not work"),
        _("Please try again. If it fails again, send this message to an admin:"),
    ),
    "outage": ErrorPage(
        503,
        "server",
        _("Signing in is unavailable"),
        _("The sign-in service does not answer. Your work is not affected. Please try again in a few minutes."),
    ),
    "spent-link": ErrorPage(
        400,
        "clock",
        _("This link no longer works"),
        _("An emergency link works once, for a few minutes. Make a new one on the command line."),
    ),
}

REFUSALS = {
    "username-taken": ("users", _("Your username is already in use")),
    "username-unproven": ("lock", _("We cannot confirm your username")),
    "bad-username": ("ban", _("This username cannot be used here")),
    "suspended": ("lock", _("Your account is suspended")),
    "deleted": ("trash", _("Your account was deleted")),
    "closed": ("user-plus", _("You have no account here yet")),
}


def error_page(
    request: HttpRequest, name: str, target: str = "/", detail: str = "", reference: str = ""
) -> HttpResponse:
    context = {"error": ERROR_PAGES[name], "next": target, "detail": detail, "support_reference": reference}
    return render(request, "portal/signin/error.html", context, status=ERROR_PAGES[name].status)


def refused(request: HttpRequest, refusal: SignInRefused) -> HttpResponse:
    """Keycloak knows this person and would sign them in again at once, so the way on is to sign out there."""
    context = {"error": ErrorPage(403, *REFUSALS[refusal.code], advice=str(refusal)), "refused": True}
    return render(request, "portal/signin/error.html", context | {"support_reference": refusal.reference}, status=403)
