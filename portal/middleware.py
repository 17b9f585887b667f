"""What happens to every request: it gets an id and a log line, and is rid of NULs."""

import logging
import re
import time
import uuid
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, HttpResponseNotFound, QueryDict
from django.template.loader import render_to_string

from core import logs
from core.api.parsers import UNSTORABLE
from portal import errors
from tenants.models import Account

logger = logging.getLogger("portal.request")

HEADER = "X-Request-ID"
_ROUTINE = ("/healthz", "/readyz", "/metrics")


class RequestLogMiddleware:
    """Keeps the id that a proxy has given. The query is never logged: sign-in codes travel in it."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        given, started = request.headers.get(HEADER, ""), time.monotonic()
        request_id = given if re.fullmatch(r"[A-Za-z0-9-]{8,64}", given) else uuid.uuid4().hex
        request.log_ids = {"request_id": request_id}  # type: ignore[attr-defined]
        with logs.context(request_id=request_id):
            response = self.get_response(request)
            response[HEADER] = request_id
            status, path = response.status_code, request.path[:500]
            if status >= 400 or not path.startswith((*_ROUTINE, settings.STATIC_URL)):
                fields = {"method": request.method, "path": path, "status": status, **_who(request)}
                fields["milliseconds"] = round((time.monotonic() - started) * 1000)
                logger.info("%s %s %s", request.method, path, status, extra={"fields": fields})
        return response


class NulMiddleware:
    """PostgreSQL cannot even compare with a NUL. With one, a path names nothing, a cookie is dropped, and a query reads
    it as a space.

    The API words its own refusal of an address. So does a form of its fields, and it then keeps what was typed.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        request.COOKIES = {name: value for name, value in request.COOKIES.items() if not UNSTORABLE.search(value)}
        if not request.path.startswith(errors.API_PATH):
            if UNSTORABLE.search(request.path):
                return HttpResponseNotFound(render_to_string("404.html"))
            if any(UNSTORABLE.search(text) for name, values in request.GET.lists() for text in (name, *values)):
                request.GET = QueryDict(UNSTORABLE.sub(" ", request.META["QUERY_STRING"].replace("%00", "+")))
        return self.get_response(request)


def _who(request: HttpRequest) -> dict[str, int]:
    """By number, which means nothing once the person is erased. Only if it is known already, so it costs no query."""
    known = (vars(request).get(name) for name in ("user", "_cached_user"))
    return next(({"account": account.pk} for account in known if type(account) is Account), {})
