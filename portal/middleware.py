"""An id and a log line for each request."""

import logging
import re
import time
import uuid
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from core import logs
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


def _who(request: HttpRequest) -> dict[str, int]:
    """By number, which means nothing once the person is erased. Only if it is known already, so it costs no query."""
    known = (vars(request).get(name) for name in ("user", "_cached_user"))
    return next(({"account": account.pk} for account in known if type(account) is Account), {})
