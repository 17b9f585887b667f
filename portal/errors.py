"""The answer to a request that the database could not serve. Django calls these for views and middleware alike.

Nothing here may use the database, so the pages are drawn without the request: no user, no session, no messages.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.db import DataError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.views import defaults

from core import support
from core.api import errors as api
from core.api.parsers import UNSTORABLE
from core.private_keys import holds_private_key

API_PATH = "/api/v1/"


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, OperationalError):
        return unavailable(request)
    if isinstance(error, DataError):
        return HttpResponse(render_to_string("400_unstorable.html"), status=400)
    context = {"support_reference": support.reference_for(request, failed=True)}
    return HttpResponse(render_to_string("500.html", context), status=500)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django takes any failure to save a session for a session that was deleted meanwhile."""
    if any(isinstance(cause, OperationalError) for cause in _causes(exception)):
        return unavailable(request)
    return defaults.bad_request(request, exception)


def unavailable(request: HttpRequest) -> HttpResponse:
    response: HttpResponse
    if request.path.startswith(API_PATH):
        response = JsonResponse(api.unavailable().data, status=503)
    else:
        context = _sent(request) if request.method == "POST" else {}
        response = HttpResponse(render_to_string("503.html", context), status=503)
    response["Retry-After"] = api.RETRY_AFTER
    add_never_cache_headers(response)
    return response


def _sent(request: HttpRequest) -> dict[str, object]:
    """The form, to be sent again. Its CSRF token is the one that it came with, so a forged form stays forged."""
    with suppress(BadRequest, SuspiciousOperation, MultiPartParserError, UnreadablePostError):
        fields = [(name, value) for name, values in request.POST.lists() for value in values]
        kept = [(name, value) for name, value in fields if _may_be_shown(name, value)]
        return {"fields": kept, "incomplete": kept != fields, "files": request.FILES.dict()}
    return {}


def _may_be_shown(name: str, value: str) -> bool:
    return name != "password" and not holds_private_key(value) and not UNSTORABLE.search(name + value)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__
