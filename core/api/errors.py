"""The one shape of an error, whatever raised it."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.core.signals import got_request_exception
from django.db import DataError, OperationalError
from django.http import Http404
from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from core import support
from core.errors import Fault, Refusals, Refused
from core.text import printable

logger = logging.getLogger(__name__)

CODES = {
    400: "invalid",
    401: "unauthenticated",
    403: "forbidden",
    404: "notFound",
    405: "methodNotAllowed",
    412: "changed",
    413: "tooLarge",
    415: "unsupportedMediaType",
    429: "throttled",
    500: "internal",
    503: "unavailable",
}
MAX_LISTED = 100
RETRY_AFTER = "5"


class Changed(exceptions.APIException):
    status_code = 412


class TooLarge(exceptions.APIException):
    status_code = 413


class CauseSerializer(serializers.Serializer):
    field = serializers.CharField(allow_blank=True, help_text="Such as `quota.cpu`. Empty if no one field is at fault.")
    message = serializers.CharField()


class SupportSerializer(serializers.Serializer):
    contact = serializers.CharField(help_text="An e-mail address or a URL at which people get help.")
    reference = serializers.CharField(help_text="What to quote there.")


class ErrorSerializer(serializers.Serializer):
    sometimes = ("support",)  # as in a `Shape`

    code = serializers.ChoiceField(list(CODES.values()))
    message = serializers.CharField(help_text="For people: what happened and what to do.")
    errors = CauseSerializer(many=True, help_text="For a 400, each refused field.")  # type: ignore[assignment]
    support = SupportSerializer(required=False, help_text="Only on a site that has a contact.")


def within(path: str, field: str | int) -> str:
    """`quota` and `cpu` give `quota.cpu`; `tenants` and 2 give `tenants[2]`."""
    return f"{path}[{field}]" if isinstance(field, int) else ".".join(filter(None, (path, field)))


def refusals_in(detail: Any, path: str = "") -> Iterator[Refused]:
    """Flatten a serializer's errors."""
    if isinstance(detail, dict):
        for field, inner in detail.items():
            yield from refusals_in(inner, path if field == "non_field_errors" else within(path, field))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from refusals_in(inner, path if isinstance(inner, str) else within(path, index))
    else:
        yield Refused(path, str(detail))


def error(status: int, message: object, causes: list[dict[str, str]] | None = None, **headers: str) -> Response:
    body = {"code": CODES.get(status, CODES[400]), "message": printable(message, 2000), "errors": causes or []}
    return Response(body, status, headers={name.replace("_", "-"): value for name, value in headers.items()})


def unavailable() -> Response:
    return error(503, _("The database is busy or out of reach. Try again."), Retry_After=RETRY_AFTER)


def _refuse(refusals: list[Refused]) -> Response:
    causes = [
        {"field": printable(refusal.field), "message": printable(refusal.message, 2000)}
        for refusal in refusals[:MAX_LISTED]
    ]
    message = ": ".join(filter(None, causes[0].values()))
    if len(refusals) > 1:
        message += " " + _("(And %d more.)") % (len(refusals) - 1)
    return error(400, message, causes)


def handle(exception: Exception, context: dict[str, Any]) -> Response:
    response, request = _answer(exception, context), getattr(context.get("request"), "_request", None)
    if details := support.details(support.reference_for(request, failed=response.status_code >= 500)):
        response.data["support"] = details
    return response


def _answer(exception: Exception, context: dict[str, Any]) -> Response:
    match exception:
        case Refused():
            return _refuse([exception])
        case Refusals():
            return _refuse(exception.refusals)
        case exceptions.ValidationError() | exceptions.ParseError():
            return _refuse(list(refusals_in(exception.detail)))
        case exceptions.NotAuthenticated():
            return error(401, _("Send a token, as `Authorization: Bearer <token>`."), WWW_Authenticate="Bearer")
        case exceptions.AuthenticationFailed():
            return error(401, exception.detail, WWW_Authenticate='Bearer error="invalid_token"')
        case exceptions.UnsupportedMediaType():
            wanted = context["request"].parsers[0].media_type
            return error(415, f"{exception.detail} " + _("Send `Content-Type: %s`.") % wanted)
        case exceptions.Throttled():
            return error(429, exception.detail, Retry_After=str(getattr(exception, "wait", None) or 1))
        case exceptions.APIException():
            return error(exception.status_code, exception.detail)
        case PermissionDenied():
            return error(403, str(exception) or _("You may not do this."))
        case Http404():
            return error(404, str(exception) or _("There is no such thing."))
        case RequestDataTooBig():
            return error(413, _("This request is too large."))
        case SuspiciousOperation():
            return _refuse([Refused("", str(exception))])
        case Fault():
            return error(503, exception, Retry_After=str(round(exception.retry_after) or 5))
        case OperationalError():
            logger.exception("The database did not answer")
            return unavailable()
        case DataError():
            logger.exception("The database refused a value")
            return _refuse([Refused("", _("This request holds a value that cannot be stored."))])
    logger.exception("Unexpected error in the API")
    got_request_exception.send(None, request=context["request"]._request)
    return error(500, _("The portal failed. Its log has the cause."))
