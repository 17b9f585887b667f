"""Downloads that are too large or too slow for the web process. An app offers one, and its view starts it:

@downloads.offer("report")
def report(actor, name):
    course = access.workspace_for(actor, name)
    return Download(f"{name}.csv", lambda: rows(course))

def view(request, name):
    return downloads.start(request, "report", name=name)
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme

from core.actor import Actor
from tenants.streams import tickets
from tenants.views.base import actor_of

ROUTE = "download"
_FAILURE = "failed download"


@dataclass(frozen=True)
class Download:
    """An error before the first chunk, which may be empty, is shown on the page. A later one breaks the file off."""

    name: str
    chunks: Callable[[], AsyncIterator[bytes]]
    on_start: Callable[[], object] = lambda: None  # runs once, in a thread: the place for an audit entry


Offer = TypeVar("Offer", bound=Callable[..., Download])
_offers: dict[str, Callable[..., Download]] = {}


def offer(kind: str) -> Callable[[Offer], Offer]:
    """The function raises if the actor may not. It only reads the database, since it is asked again and again.

    Its module must be one that the URLconf imports.
    """

    def register(function: Offer) -> Offer:
        _offers[kind] = function
        return function

    return register


def offered(actor: Actor, kind: str, given: dict[str, Any]) -> Download:
    return _offers[kind](actor, **given)


def start(request: HttpRequest, kind: str, /, **given: Any) -> HttpResponse:
    """Send the browser to the streams process. `given` must be JSON."""
    offered(actor_of(request), kind, given)
    response = HttpResponseRedirect(tickets.issue(request, ROUTE, kind=kind, given=given, back=_page_before(request)))
    add_never_cache_headers(response)
    return response


def _page_before(request: HttpRequest) -> str:
    page = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(page, request.get_host()) or len(page) > 1000:
        return "/"
    path = urlsplit(page)._replace(scheme="", netloc="").geturl()
    return path if path.startswith("/") and url_has_allowed_host_and_scheme(path, None) else "/"


def failure_path(sentence: str, back: str, session_key: str) -> str:
    """Where the streams process sends a browser, so that the page that it came from shows the sentence."""
    return f"{reverse('download-failed')}?why={signing.dumps([sentence, back], salt=_FAILURE + session_key)}"


def failure(request: HttpRequest) -> tuple[str, str] | None:
    salt = _FAILURE + (request.session.session_key or "")
    try:
        sentence, back = signing.loads(request.GET.get("why", ""), salt=salt, max_age=tickets.LIFETIME_SECONDS)
    except signing.BadSignature:
        return None
    return sentence, back
