"""Whether a browser's session still holds, for what outlasts a request: a terminal, a download, an app."""

from collections.abc import Callable
from importlib import import_module

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.base import SessionBase
from django.http import HttpRequest

from tenants.models import Account

ended: list[Callable[[SessionBase], bool]] = []  # each says whether a session was signed out somewhere else


def account_of(session_key: str) -> Account | None:
    """Who is signed in with this session, by the tests that a page makes. It reads the database each time."""
    if not session_key.isalnum():
        return None
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    account = auth.get_user(request)
    if isinstance(account, Account) and not any(has_ended(request.session) for has_ended in ended):
        return account
    return None
