"""The language of a request: the person's choice, then Keycloak's locale, then the browser's, then the site's.

A choice is stored with the account. One that is made before signing in waits in a cookie, and goes to whoever signs in.
"""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.cache import patch_vary_headers

from core import languages
from core.text import printable
from core.transactions import editing
from portal.errors import API_PATH
from tenants.models import Account

WAITING_SECONDS = 15 * 60  # a lab's browser stays open all day, and a stranger's choice would replace one's own


class LanguageMiddleware:
    """Knows no account, so that it works without the database. `follow` comes later, where the account is read."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path.startswith(API_PATH):  # a script gets English unless it asks
            language = _of_browser(request) or languages.ENGLISH
        else:
            language = waiting_choice(request) or _of_browser(request) or languages.default()
        with translation.override(language):
            response = self.get_response(request)
            response.headers.setdefault("Content-Language", translation.get_language() or language)
        patch_vary_headers(response, ["Accept-Language"])
        if settings.LANGUAGE_COOKIE_NAME in request.COOKIES and hasattr(request, "took_language"):
            response.delete_cookie(settings.LANGUAGE_COOKIE_NAME, samesite="Lax")  # the browser may be a shared one
        return response


def waiting_choice(request: HttpRequest) -> str:
    return languages.offered(request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, ""))


def choice(request: HttpRequest) -> str:
    user = getattr(request, "user", None)
    return languages.offered(user.language) if isinstance(user, Account) else waiting_choice(request)


def _of_browser(request: HttpRequest) -> str:
    return languages.accepted(request.headers.get("Accept-Language", ""))


def follow(request: HttpRequest, account: Account) -> None:
    if not request.path.startswith(API_PATH):
        translation.activate(account.own_language or _of_browser(request) or languages.default())


def note_sign_in(request: HttpRequest, account: Account, locale: object) -> None:
    chosen = waiting_choice(request) or account.language
    _store(request, account, language=chosen, keycloak_locale=printable(locale, 30))


def choose(request: HttpRequest, response: HttpResponseBase, language: str) -> None:
    """An empty `language` is "automatic"."""
    if isinstance(request.user, Account):
        _store(request, request.user, language=language)
    else:
        secure, age = settings.SESSION_COOKIE_SECURE, WAITING_SECONDS if language else 0
        response.set_cookie(settings.LANGUAGE_COOKIE_NAME, language, age, secure=secure, httponly=True, samesite="Lax")


def _store(request: HttpRequest, account: Account, **values: Any) -> None:
    """With the browser's language, since mail has no browser to ask."""
    values["browser_language"] = _of_browser(request)
    if any(getattr(account, name) != value for name, value in values.items()):
        with editing():
            Account.objects.filter(pk=account.pk).update(**values)
    request.took_language = True  # type: ignore[attr-defined]
