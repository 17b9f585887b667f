"""What a page gives its browser to open one stream with.

A ticket is of no use without the cookie of the session that it was made for, so it may stand in an address.
It grants nothing: the streams process asks about access itself.
"""

from dataclasses import astuple, dataclass
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.core import signing
from django.http import HttpRequest
from django.http.request import split_domain_port
from django.utils import translation
from django.utils.translation import gettext as _

from core.errors import Forbidden

PREFIX = "/streams/"
LIFETIME_SECONDS = 300


@dataclass(frozen=True)
class StreamTicket:
    arguments: dict[str, Any]
    origin: str  # of the page
    language: str


def streams_origin(request: HttpRequest) -> str:
    """The page's own host, or the session's cookie would not be sent."""
    host, port = request.get_host(), settings.PORTAL_STREAMS_PORT
    return f"{request.scheme}://{split_domain_port(host)[0]}:{port}" if port else f"{request.scheme}://{host}"


def issue(request: HttpRequest, route: str, **arguments: Any) -> str:
    """The address of the stream, with its ticket."""
    ticket = StreamTicket(
        arguments, f"{request.scheme}://{request.get_host()}", translation.get_language() or settings.LANGUAGE_CODE
    )
    signed = signing.dumps(astuple(ticket), salt=_salt(route, request.session.session_key or ""))
    return f"{streams_origin(request)}{PREFIX}{route}?{urlencode({'ticket': signed})}"


def read(signed: str, route: str, session_key: str) -> StreamTicket:
    try:
        return StreamTicket(*signing.loads(signed, salt=_salt(route, session_key), max_age=LIFETIME_SECONDS))
    except signing.BadSignature:
        raise Forbidden(_("This link has run out. Start again from the page that it was on.")) from None


def _salt(route: str, session_key: str) -> str:
    return f"streams {route} {session_key}"
